"""What a step's function is given: its declared inputs, and ways to tell the user things."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import polars as pl

from biobank_assets.engine.fingerprints import digest
from biobank_assets.engine.observer import Observer
from biobank_assets.engine.project import Project
from biobank_assets.engine.rows import Rows
from biobank_assets.engine.step import Step, output_name
from biobank_assets.engine.store.npz import read_record
from biobank_assets.engine.store.partitions import Store, safe_name
from biobank_assets.engine.store.records import Check
from biobank_assets.engine.task import Task, TaskInput
from biobank_assets.ordering import natural_order
from biobank_assets.storable import Storable
from biobank_assets.tables import Table

F = TypeVar("F", bound=Storable)


class StepContext:
    """One call of a step's function, for one partition or, if it is a generator, for several."""

    def __init__(
        self,
        project: Project,
        store: Store,
        tasks: Sequence[Task],
        observer: Observer,
        *,
        may_fetch: bool = True,
    ) -> None:
        self.project = project
        """For paths and for `compute`. Settings that affect results belong in `Step.settings`."""
        self.step: Step = tasks[0].step
        self.partitions = [task.partition for task in tasks]
        self.partition = self.partitions[0]
        """Empty if the step is not partitioned."""
        self.may_fetch = may_fetch
        self.checks: list[Check] = []
        self.problems: list[str] = []
        self._store, self._observer, self._task = store, observer, tasks[0]
        self._inputs: dict[str, dict[str, TaskInput]] = {need.step: {} for need in self.step.needs}
        for task in tasks:
            for item in task.inputs:
                known = self._inputs[item.step.name].setdefault(item.partition, item)
                self._inputs[item.step.name][item.partition] = known.united(item)

    @property
    def data_fingerprint(self) -> str:
        """A checksum of the inputs, for a model to carry."""
        return digest(self._task.fingerprint.inputs)

    @property
    def scratch(self) -> Path:
        """A folder for checkpoints. It outlasts an interrupted run, but not a change of inputs."""
        return self._store.scratch(self.step.name, self.partition, digest(self._task.fingerprint))

    def partitions_of(self, step: str) -> list[str]:
        """The partitions of a needed step that this step may read, in order."""
        return sorted(self._inputs[step], key=natural_order)

    def outputs_of(self, step: str, partition: str | None = None) -> list[str]:
        """The outputs of a needed step that this step may read."""
        items = self._items(step, partition)
        return list(dict.fromkeys(name for item in items for name in item.outputs))

    def is_stale(self, step: str, partition: str) -> bool:
        return self._inputs[step][partition].is_stale

    def digest_of(self, step: str, output: str) -> str:
        """The checksum of an output of a step that has no partitions."""
        return self._inputs[step][""].record.outputs[output].digest

    def rows(self, step: str, output: str | Table, partition: str | None = None) -> Rows:
        """An output as it is stored."""
        name = output_name(output)
        records = [item.record for item in self._items(step, partition) if name in item.outputs]
        return self._store.rows(step, records, name)

    def paths(self, step: str, output: str | Table, partition: str | None = None) -> list[Path]:
        """The Parquet or model files of an output, for workers to read."""
        name = output_name(output)
        items = [item for item in self._items(step, partition) if name in item.outputs]
        stored = [item.record.outputs[name] for item in items]
        if any(each.is_view or each.links for each in stored):
            path = self.scratch / f"{safe_name(f'{name} {partition}')}.parquet"
            self.rows(step, name, partition).scan().sink_parquet(path)
            return [path]
        return [self._store.path(step, item.record, name) for item in items]

    def scan(self, step: str, output: str | Table, partition: str | None = None) -> pl.LazyFrame:
        """An output's rows, from all the readable partitions or slices, or from the one named."""
        stored = self.rows(step, output, partition)
        if not stored and isinstance(output, Table):
            return output.empty().lazy()
        if not stored:
            raise KeyError(f"{self.step.name} needs no output {output!r} of {step}.")
        rows, item = stored.scan(), self._items(step, partition)[0]
        slices = item.step.slices
        if slices and item.is_sliced and output_name(slices.output) == output_name(output):
            own = self.partitions if partition is None else [partition]
            return rows.filter(pl.col(slices.column).is_in(own))
        return rows

    def frame(self, step: str, output: str | Table, partition: str | None = None) -> pl.DataFrame:
        return self.scan(step, output, partition).collect()

    def model(
        self, step: str, kind: type[F], output: str = "model", partition: str | None = None
    ) -> F:
        [path] = self.paths(step, output, partition)
        return read_record(path, kind)

    def last_good(self) -> dict[str, pl.LazyFrame]:
        """The frames that this partition holds now. Only a watcher or a source may use them."""
        record = self._task.record
        return {
            name: pl.scan_parquet(path, glob=False, hive_partitioning=False)
            for name, output in (record.outputs.items() if record else ())
            if record and output.rows is not None
            for path in [self._store.path(self.step.name, record, name)]
        }

    def checksum(self, path: Path) -> str:
        """A source file's SHA-256. Raises `StillCopying` while the file is being written."""
        return self._store.checksums.of_source(path)

    def progress(self, done: int, total: int, unit: str = "") -> None:
        self._observer.progress(self.step, done, total, unit)

    def notice(self, text: str) -> None:
        """A study's notices start with its name."""
        self._observer.notice(f"{self.step.study}: {text}" if self.step.study else text)

    def check(self, name: str, passed: bool, detail: str = "") -> None:
        """Records a finding that shows as an asset check, and stops nothing."""
        self.checks.append(Check(name=name, passed=passed, detail=detail))

    def report_failure(self, text: str) -> None:
        """For a watcher: the run has failed, although these outputs are stored and used."""
        self.problems.append(text)

    def _items(self, step: str, partition: str | None) -> list[TaskInput]:
        items = self._inputs[step]
        if partition is None or "" in items:
            return [items[key] for key in sorted(items, key=natural_order)]
        return [items[partition]] if partition in items else []
