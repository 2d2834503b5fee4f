"""A local folder or file that stands in for a service."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from biobank_assets.engine.store.atomic import write_text
from biobank_assets.errors import BiobankError, StillCopying
from biobank_assets.sources.content import content_checksum
from biobank_assets.sources.downloads.files import CountRows, SourceFile, Watcher


class LocalCopy:
    """Files at any depth, known by their name in lower case and without `.gz`.

    What a file holds is remembered in `cache`, so that an unchanged one is not read again.
    """

    def __init__(self, source: Path, cache: Path, watcher: Watcher) -> None:
        if not source.exists():
            raise BiobankError(
                f"The source {source} does not exist. Correct or remove the setting."
            )
        self.copies: dict[str, list[Path]] = {}
        for path in _files(source):
            self.copies.setdefault(path.name.lower().removesuffix(".gz"), []).append(path)
        self._root = root_of(source)
        self._watcher = watcher
        self._memory = cache / "local.json"
        self._remembered: dict[str, tuple[str, int]] = {}
        self._seen: dict[str, tuple[str, int]] = {}
        with suppress(FileNotFoundError, ValueError):
            self._remembered = json.loads(self._memory.read_bytes())

    def examine(self, name: str, copies: Sequence[Path], count_rows: CountRows) -> SourceFile:
        """The file of which these are the copies. They must be whole, and agree."""
        if not copies:
            return SourceFile(name, "not_published")
        location = copies[0].relative_to(self._root).as_posix()
        try:
            contents = {self._content(path, count_rows) for path in copies}
        except StillCopying:
            raise
        except BiobankError as error:
            return SourceFile(name, "failed", location=location, detail=str(error))
        if len(contents) > 1:
            places = " and ".join(path.relative_to(self._root).as_posix() for path in copies)
            return SourceFile(name, "failed", detail=f"{places} differ. Keep only one of them.")
        return SourceFile(name, "ok", *contents.pop(), location)

    def remember(self) -> None:
        if self._watcher.may_fetch and self._seen.keys() - self._remembered.keys():
            write_text(self._memory, json.dumps(self._remembered | self._seen))

    def _content(self, path: Path, count_rows: CountRows) -> tuple[str, int]:
        key = self._watcher.checksum(path)
        sha256, rows = self._remembered.get(key) or (content_checksum(path), count_rows(path))
        self._seen[key] = sha256, rows
        return sha256, rows


def root_of(source: Path) -> Path:
    """The folder that the locations of a source's files start at."""
    return source if source.is_dir() else source.parent


def _files(source: Path) -> list[Path]:
    """Hidden folders are passed over: copying tools and the cache keep partial files there."""
    if not source.is_dir():
        return [source]

    def refuse(error: OSError) -> None:
        raise BiobankError(f"{error.filename} cannot be read: {error.strerror}.") from error

    found = []
    for parent, folders, names in os.walk(source, onerror=refuse, followlinks=True):
        folders[:] = [folder for folder in folders if not folder.startswith(".")]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(found)
