"""Computes tasks, checks their outputs, and stores them or the reason why not."""

import inspect
import time
import traceback
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import polars as pl

from biobank_assets.engine.context import StepContext
from biobank_assets.engine.fingerprints import digest, frame_digest, slice_digests
from biobank_assets.engine.observer import Observer
from biobank_assets.engine.parts import Gathered
from biobank_assets.engine.project import Project
from biobank_assets.engine.rows import ROW_HASH
from biobank_assets.engine.step import WITHDRAWN, Batch, Outputs, Step, output_name
from biobank_assets.engine.store.atomic import is_disk_full
from biobank_assets.engine.store.npz import model_digest
from biobank_assets.engine.store.partitions import Store, Value
from biobank_assets.engine.store.records import Failure, Output, Record
from biobank_assets.engine.store.spooling import Spooled, spool
from biobank_assets.engine.task import State, Task
from biobank_assets.errors import BiobankError, DiskFull, StillCopying
from biobank_assets.memory import release_memory
from biobank_assets.storable import Storable
from biobank_assets.tables import Table, meta
from biobank_assets.tables.checks import SchemaViolation, validated
from biobank_assets.tables.common import STUDY
from biobank_assets.tables.view import View

SHARP_SHRINK = 0.2
"""A source that loses more than this share of its rows is held back."""

_Values = Mapping[str, Value]


@dataclass(frozen=True)
class TaskRunner:
    project: Project
    store: Store
    observer: Observer
    accept_shrink: bool = False

    def compute(self, tasks: Sequence[Task]) -> None:
        """Brings due partitions of one step up to date. Each ends current or failed."""
        step = tasks[0].step
        is_batch = inspect.isgeneratorfunction(step.compute)
        pending = {task.partition: task for task in tasks}
        self.observer.started(step)
        for group in [tasks] if is_batch else [[task] for task in tasks]:
            context = StepContext(self.project, self.store, group, self.observer)
            for partition, result in _results(context, is_batch):
                task = pending.pop(partition)
                try:
                    if isinstance(result, Exception):
                        raise result
                    self._store(task, context, _checked(context, result))
                except Exception as error:
                    self._fail(task, error)
                if not is_batch and len(tasks) > 1:
                    self.observer.progress(step, len(tasks) - len(pending), len(tasks), "")
        release_memory()
        self.observer.finished(step)

    def watch(self, task: Task, *, is_preview: bool = False) -> None:
        """Runs a watcher. A preview fetches nothing, and keeps the new record only in memory."""
        context = StepContext(
            self.project, self.store, [task], self.observer, may_fetch=not is_preview
        )
        self.observer.started(task.step)
        try:
            outputs = cast(Outputs, task.step.compute(context))
            values = cast(_Values, {output_name(key): value for key, value in outputs.items()})
            record = _record(task, context, values)
            is_news = task.record is None or _digests(record) != _digests(task.record)
            if is_news:
                task.causes = record.causes = self._changed_files(task, outputs)
            if is_preview:
                task.record = record if is_news else task.record
            elif is_news or task.state is not State.CURRENT:
                self._store(task, context, _checked(context, outputs))
            task.mark(State.CURRENT)
            if context.problems:
                raise BiobankError(" ".join(context.problems))
            if not is_preview:
                self.store.clear_failure(task.step.name, task.partition)
        except Exception as error:
            if isinstance(error, StillCopying) and task.record:
                self.observer.notice(str(error))
                task.is_copying = True
                task.mark(State.CURRENT)
            else:
                self._fail(task, error, is_preview=is_preview)
        self.observer.finished(task.step)

    def redact(self, task: Task) -> None:
        """Takes people who have withdrawn out of a source's last good outputs."""
        if not (task.step.redact and (old := task.record)) or task.state is State.CURRENT:
            return
        context = StepContext(self.project, self.store, [task], self.observer)
        if changed := task.step.redact(context):
            new = _record(task, context, changed)
            update = {"outputs": old.outputs | new.outputs, "stored_at": new.stored_at}
            task.record = old.model_copy(update=update | {"causes": ["people withdrew"]})
            self.store.write(task.step.name, task.record, changed)

    def _store(self, task: Task, context: StepContext, values: _Values) -> None:
        record = _record(task, context, values)
        for table in task.step.tables:
            if isinstance(view := values.get(table.name), View):
                record.outputs[table.name].rows = self._checked_rows(task, table, view)
        if task.step.is_source and task.record and not self.accept_shrink:
            _refuse_shrink(task.record, record)
        self.store.write(task.step.name, record, values)
        if task.damage:
            self.observer.notice(f"{task.damage} was damaged, and has been rebuilt.")
        task.record, task.failure, task.damage, task.was_computed = record, None, None, True
        task.mark(State.CURRENT)

    def _checked_rows(self, task: Task, table: Table, view: View) -> int:
        """How many rows a view has, if its declared columns pass their checks."""
        from biobank_assets.engine.queries import identifier

        rows = self.store.viewed(view, [task.partition])
        declared = [f"{identifier(c.name)} AS {identifier(c.name)}" for c in table.columns]
        selected = ", ".join([*declared, *[ROW_HASH] * bool(table.sql)])
        return validated(table, rows.ask(selected or "*")).height

    def _fail(self, task: Task, error: Exception, *, is_preview: bool = False) -> None:
        if is_disk_full(error):
            raise DiskFull(self.project.data) from error
        failure = Failure(fingerprint=task.fingerprint, message=" ".join(str(error).split()))
        if isinstance(error, SchemaViolation):
            failure.table = error.table
        elif not isinstance(error, BiobankError):
            path = self.store.failure_path(task.step.name, task.partition)
            failure.traceback = "".join(traceback.format_exception(error))
            failure.message = (
                f"{type(error).__name__}: {failure.message[:300]} "
                f"(details: {path.relative_to(self.project.data.parent)})"
            )
        if not is_preview:
            self.store.write_failure(task.step.name, task.partition, failure)
            task.was_computed = True
        task.fail(failure)

    def _changed_files(self, task: Task, outputs: Outputs) -> list[str]:
        """Names the files that a watcher has found new, changed or gone."""
        files = outputs.get(meta.FILES)
        if task.record is None or not isinstance(files, pl.DataFrame):
            return [f"{task.step.name} changed" if task.record else "first build"]
        before = pl.read_parquet(
            self.store.path(task.step.name, task.record, meta.FILES.name), glob=False
        )
        versions = pl.concat([before, files.select(before.columns)], how="vertical_relaxed")
        names = versions.unique(keep="none")["name"].unique().sort().to_list()
        more = f" and {len(names) - 3} more files" if len(names) > 3 else ""
        return [f"{', '.join(names[:3])}{more} changed"] if names else []


def _results(context: StepContext, is_batch: bool) -> Iterator[tuple[str, Outputs | Exception]]:
    """Each partition once, with its outputs or its error."""
    pending = dict.fromkeys(context.partitions)
    stopped: Exception = RuntimeError(f"{context.step.name} gave no result for this partition.")
    try:
        result = context.step.compute(context)
        for partition, outputs in cast(
            Batch, result if is_batch else [(context.partition, result)]
        ):
            del pending[partition]
            yield partition, outputs
    except Exception as error:
        stopped = error
    yield from ((partition, stopped) for partition in pending)


def _checked(context: StepContext, outputs: Outputs) -> _Values:
    step = context.step
    tables = {table.name: table for table in step.tables}
    if undeclared := [k.name for k in outputs if not isinstance(k, str) and k.name not in tables]:
        raise KeyError(f"{step.name} does not declare {undeclared} among its tables.")
    values: dict[str, Value] = {}
    for name, value in zip(map(output_name, outputs), outputs.values(), strict=True):
        if isinstance(value, pl.DataFrame):
            values[name] = _valid(step, tables[name], value) if name in tables else value
        elif isinstance(value, Gathered):
            values[name] = Gathered(_valid(step, tables[name], value.rows), value.parts)
        elif isinstance(value, Storable):
            values[name] = value
        else:
            parts = _valid_parts(step, tables[name], value)
            values[name] = spool(parts, context.scratch / f"{len(values)}.parquet")
    return values


def _valid_parts(step: Step, table: Table, parts: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The key is checked across the parts too."""
    declared = []
    for part in (_valid(step, table, part) for part in parts):
        if table.key:
            declared.append(pl.DataFrame([part[column.name] for column in table.columns]))
        yield part
    if len(declared) > 1:
        validated(table, pl.concat(declared))


def _valid(step: Step, table: Table, rows: pl.DataFrame) -> pl.DataFrame:
    """A study's steps need not fill in the column that names it."""
    if step.study and STUDY in table.columns:
        rows = rows.with_columns(pl.lit(step.study).alias(STUDY.name))
    return validated(table, rows)


def _record(task: Task, context: StepContext, values: _Values) -> Record:
    now, slices = time.time(), task.step.slices
    outputs = {}
    for name, value in values.items():
        if isinstance(value, Gathered):
            flags = [part.flags for part in value.parts]
            content = digest([frame_digest(value.rows), flags, task.fingerprint.inputs])
            rows = sum(part.scan().select(pl.len()).collect().item() for part in value.parts)
            output = Output(digest=content, changed_at=now, rows=rows)
        elif isinstance(value, View):
            content = digest([value, task.fingerprint.inputs])
            output = Output(digest=content, changed_at=now, is_view=True)
        elif isinstance(value, Storable):
            output = Output(digest=model_digest(value), changed_at=now)
        elif isinstance(value, Spooled):
            output = Output(digest=value.digest, changed_at=now, rows=value.rows)
        else:
            output = Output(digest=frame_digest(value), changed_at=now, rows=value.height)
            if slices and name == output_name(slices.output):
                output.slices = slice_digests(value, slices.column)
        before = task.record.outputs.get(name) if task.record else None
        if before and before.digest == output.digest:
            output.changed_at = before.changed_at
        outputs[name] = output
    return Record(
        partition=task.partition,
        fingerprint=task.fingerprint,
        outputs=outputs,
        stored_at=now,
        causes=task.causes,
        checks=context.checks,
    )


def _digests(record: Record) -> dict[str, str]:
    return {name: output.digest for name, output in record.outputs.items()}


def _refuse_shrink(old: Record, new: Record) -> None:
    """A change of settings is meant to shrink the data. Withdrawals have left `old` already."""
    if old.fingerprint.settings != new.fingerprint.settings:
        return
    for name, before in old.outputs.items():
        rows = new.outputs[name].rows or 0 if name in new.outputs else 0
        is_data = not name.startswith((WITHDRAWN, "meta.", "cohorts.id"))
        if is_data and before.rows and rows < (1 - SHARP_SHRINK) * before.rows:
            raise BiobankError(
                f"{name} shrank from {before.rows:,} to {rows:,} rows. The last good data stays; "
                "if the shrink is meant, run `biobank run --force`."
            )
