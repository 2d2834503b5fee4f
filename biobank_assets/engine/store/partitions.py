"""The store: a folder for each step, and in it a folder for each partition.

A partition's files are written first and its `record.json` last, by renaming. So however a run
ends, a partition holds either all its old outputs or all its new ones.
"""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from math import inf
from pathlib import Path

import polars as pl

from biobank_assets.engine.fingerprints import frame_digest
from biobank_assets.engine.parts import Gathered, Part
from biobank_assets.engine.rows import Rows
from biobank_assets.engine.step import table_step
from biobank_assets.engine.store.atomic import link_or_copy, replacing, write_text
from biobank_assets.engine.store.checksums import Checksums
from biobank_assets.engine.store.npz import read_record, write_record
from biobank_assets.engine.store.records import Failure, Link, Record
from biobank_assets.engine.store.spooling import Spooled
from biobank_assets.errors import BiobankError
from biobank_assets.storable import Storable
from biobank_assets.tables.view import View

FORMAT = 2

Value = pl.DataFrame | Spooled | Gathered | Storable

_RECORD, _FAILURE, _SCRATCH = "record.json", "failure.json", "scratch"
_ROLL = "_roll.parquet"
_MOST_ZSTD_BYTES = 300_000_000
"""Larger frames are mostly wide assays, which zstd hardly shrinks, and are read often."""


class Store:
    """Only the holder of the project's lock may call the methods that write."""

    def __init__(self, data: Path) -> None:
        self.root = data / "store"
        self._steps = self.root / "steps"
        self._format = self.root / "format"
        check_format(data)
        self.checksums = Checksums(self.root / "checksums.json")

    def prepare(self) -> None:
        """Migrates an earlier format. If that is interrupted, the next call does it again."""
        if check_format(self.root.parent) < 2:
            for path in self._steps.glob(f"*/*/{_RECORD}"):
                _renew_digests(path)
            # A pin has been checked against withdrawals whenever a run touched its step's folder.
            for pin in self.root.parent.glob("promoted/*.manifest"):
                if (step := self._folder(f"studies/{pin.stem}/model")).exists():
                    checked_at = max(pin.stat().st_mtime, step.stat().st_mtime)
                    os.utime(pin, (checked_at, checked_at))
            write_text(self._format, f"{FORMAT}\n")

    def records(self, step: str) -> dict[str, Record]:
        """The readable records of a step, by partition."""
        found = {}
        for path in self._folder(step).glob(f"*/{_RECORD}"):
            with suppress(ValueError, FileNotFoundError):
                record = Record.model_validate_json(path.read_bytes())
                found[record.partition] = record
        return dict(sorted(found.items()))

    def damage(self, step: str, partition: str, record: Record | None) -> Path | None:
        """A file of the partition that is no longer as it was written, if there is one."""
        folder = self._folder(step, partition)
        if record is None:
            return folder / _RECORD if (folder / _RECORD).exists() else None
        for output in record.outputs.values():
            for file, sha256 in output.files.items():
                if not (path := folder / file).is_file() or self.checksums.of(path) != sha256:
                    return path
        return None

    def failure(self, step: str, partition: str) -> Failure | None:
        with suppress(ValueError, FileNotFoundError):
            return Failure.model_validate_json(self.failure_path(step, partition).read_bytes())
        return None

    def failure_path(self, step: str, partition: str) -> Path:
        return self._folder(step, partition) / _FAILURE

    def path(self, step: str, record: Record, output: str) -> Path:
        return self._folder(step, record.partition) / record.outputs[output].file

    def rows(self, step: str, records: Sequence[Record], output: str) -> Rows:
        """An output of these partitions of a step, as far as they have it."""
        records = [record for record in records if output in record.outputs]
        if views := [record for record in records if record.outputs[output].is_view]:
            latest = max(views, key=lambda record: record.stored_at)
            view = read_record(self.path(step, latest, output), View)
            return self.viewed(view, [record.partition for record in records])
        parts = []
        for record in records:
            path, links = self.path(step, record, output), record.outputs[output].links
            parts += [Part(path), *(Part(path.with_name(link.file), link.flags) for link in links)]
        return Rows(parts)

    def viewed(self, view: View, partitions: Collection[str]) -> Rows:
        """A view of its tables as they are now: whole, or the same partitions of them."""
        sources = {}
        for table in view.reads:
            held = self.records(table_step(table))
            chosen = [held[p] for p in held if p in partitions or "" in partitions]
            sources[table] = self.rows(table_step(table), chosen, table)
        return Rows(view=view, sources=sources)

    def scratch(self, step: str, partition: str, fingerprint: str) -> Path:
        """A folder that lasts until the partition is stored."""
        folder = self._folder(step, partition) / _SCRATCH / fingerprint[:16]
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def roll(self, step: str) -> Path:
        """The file in which a cohort remembers its people, beyond the life of any partition."""
        return self._folder(step) / _ROLL

    def write(self, step: str, record: Record, values: Mapping[str, Value]) -> None:
        """Stores a partition, and fills in the files of its record."""
        folder = self._folder(step, record.partition)
        for name, value in values.items():
            output = record.outputs[name]
            suffix = "npz" if isinstance(value, Storable) else "parquet"
            output.file = f"{safe_name(name)}.{time.time_ns():x}.{suffix}"
            with replacing(folder / output.file) as temporary:
                if isinstance(value, Storable):
                    write_record(value, temporary)
                elif isinstance(value, Spooled):
                    value.path.replace(temporary)
                elif isinstance(value, Gathered):
                    _write_frame(value.rows.clear(), temporary)
                    output.links = self._link(value.parts, folder / output.file)
                else:
                    _write_frame(value, temporary)
            output.sha256 = self.checksums.of(folder / output.file)
        write_text(folder / _RECORD, record.model_dump_json())
        _keep_only(folder, {_RECORD, *(f for o in record.outputs.values() for f in o.files)})

    def write_failure(self, step: str, partition: str, failure: Failure) -> None:
        write_text(self.failure_path(step, partition), failure.model_dump_json(indent=1))

    def clear_failure(self, step: str, partition: str, before: float = inf) -> None:
        with suppress(FileNotFoundError):
            if (path := self.failure_path(step, partition)).stat().st_mtime < before:
                path.unlink()

    def erase(self, step: str, partition: str) -> None:
        """Deletes all of a partition but the note of its failure."""
        folder = self._folder(step, partition)
        (folder / _RECORD).unlink(missing_ok=True)
        _keep_only(folder, {_FAILURE})

    def keep_partitions(self, step: str, partitions: Collection[str]) -> None:
        folder = self._folder(step)
        kept = {safe_name(partition) for partition in partitions}
        for record in folder.glob(f"*/{_RECORD}"):
            if record.parent.name not in kept:
                record.unlink()
        _keep_only(folder, {*kept, _ROLL})

    def keep_steps(self, steps: Collection[str], unused_since: float) -> None:
        """Deletes other steps' folders, if they were last in use before the given time."""
        in_use = {self._folder(step) for step in steps}
        for folder in self._steps.glob("*"):
            if folder in in_use:
                folder.touch()
            elif folder.stat().st_mtime < unused_since:
                _delete(folder)

    def _link(self, parts: Sequence[Part], beside: Path) -> list[Link]:
        links = []
        for number, part in enumerate(parts):
            path, sha256 = beside.with_suffix(f".{number}.parquet"), self.checksums.of(part.path)
            link_or_copy(part.path, path)
            links.append(Link(file=path.name, sha256=sha256, flags=dict(part.flags)))
        return links

    def _folder(self, step: str, partition: str | None = None) -> Path:
        folder = self._steps / safe_name(step.replace("/", "."))
        return folder if partition is None else folder / safe_name(partition)


def check_format(data: Path) -> int:
    """The format. Refuses a `data/` folder that a later version of the product wrote."""
    path = data / "store" / "format"
    found = path.read_text(encoding="ascii", errors="replace").strip() if path.exists() else "1"
    if not found.isdigit():
        raise BiobankError(f"{path} is damaged. Delete that file and run again.")
    if int(found) > FORMAT:
        raise BiobankError(
            f"The store in {data} has format {found}, which is newer than this version reads "
            f"({FORMAT}). Upgrade biobank-assets. Nothing was changed."
        )
    return int(found)


def _write_frame(frame: pl.DataFrame, path: Path) -> None:
    if frame.estimated_size() > _MOST_ZSTD_BYTES:
        frame.write_parquet(path, compression="lz4")
    else:
        frame.write_parquet(path, compression="zstd")


def _renew_digests(path: Path) -> None:
    """Format 1 hashed frames with Polars. Unless their digests are renewed, unchanged data would
    pass for new, and an old list of withdrawals would delete the promoted models."""
    with suppress(ValueError):  # the planner rebuilds what is damaged
        record = Record.model_validate_json(path.read_bytes())
        for output in (output for output in record.outputs.values() if output.rows is not None):
            with suppress(OSError, pl.exceptions.PolarsError):
                rows = pl.read_parquet(path.with_name(output.file), glob=False)
                output.digest = frame_digest(rows)
        write_text(path, record.model_dump_json())


def safe_name(text: str) -> str:
    """A file name for any text: the same if it is plain, and otherwise tagged with its hash."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,79}", text):
        return text
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", text)[:60]
    return f"{plain}+{hashlib.sha256(text.encode()).hexdigest()[:10]}" if text else "_whole"


def _keep_only(folder: Path, names: Collection[str]) -> None:
    for path in folder.glob("*"):
        if path.name not in names:
            _delete(path)


def _delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()
