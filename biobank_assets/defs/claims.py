"""What the planner knows of each asset, in the terms that Dagster can show."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import dagster as dg

from biobank_assets.defs import naming
from biobank_assets.defs.metadata import row_count, stored_metadata
from biobank_assets.engine import Step
from biobank_assets.engine.fingerprints import digest
from biobank_assets.engine.store.records import Record
from biobank_assets.engine.task import State, Task
from biobank_assets.project.build import Build
from biobank_assets.tables.sentences import without_small_cells
from biobank_assets.warehouse import Warehouse

Metadata = Callable[[Mapping[str, Any]], dict[str, Any]]
"""Of an event, given that of the last event if it had the same data."""


@dataclass(frozen=True)
class Claim:
    """Where one partition of an asset stands."""

    state: State
    reason: str
    data_version: str | None
    """None if nothing is stored."""
    code_version: str
    metadata: Metadata
    changed: Collection[str] = ()
    """The parents that have changed or may yet."""
    details: Any = None
    """Whatever else calls for a new event when it changes."""
    was_computed: bool = False


@dataclass(frozen=True)
class Asset:
    name: str
    parents: Sequence[str]
    claims: Mapping[str, Claim]
    """By partition key, which is empty if it has no partitions."""
    code_version: str = ""
    partitions: dg.DynamicPartitionsDefinition | None = None
    checks: Sequence[dg.AssetCheckResult] = field(default=())


def step_asset(build: Build, step: Step, names: naming.Names) -> Asset:
    """Until its partitions are known, a partitioned step has a task that is none of them."""
    tasks = [t for t in build.planner.tasks[step.name].values() if t.partition or not step.over]
    total = sum(row_count(step, task.record) or 0 for task in tasks if task.record)
    stored = [task for task in tasks if task.record and task.state is not State.FAILED]
    unsettled = {
        parent
        for parent in naming.parents(step)
        if any(not task.is_usable for task in build.planner.tasks[parent].values())
    }
    config = build.project.config
    claims, shown = {}, (config.ui.preview_people, config.smallest_cell)
    for task in tasks:
        record = task.record
        old, new = (record or task).fingerprint.inputs, task.fingerprint.inputs
        is_on_disk = record is not None and all(o.file for o in record.outputs.values())
        claims[naming.partition_key(task.partition)] = Claim(
            task.state,
            "; ".join(task.causes) if task.state is State.STALE else task.reason,
            data_version(record) if record else None,
            naming.code_version((record or task).fingerprint),
            partial(stored_metadata, build, task, total),
            unsettled | {parent for parent in old | new if old.get(parent) != new.get(parent)},
            # The page shows the last event's total, so one partition answers for it.
            (is_on_disk, shown, total * (task in stored[-1:])),
            task.was_computed,
        )
    smallest = config.smallest_cell_of(owner) if (owner := build.graph.owner(step)) else 1
    code = naming.code_version(tasks[0].fingerprint) if tasks else ""
    partitions, checks = names.partitions(step, build.graph), list(_checks(step, tasks, smallest))
    return Asset(step.name, naming.parents(step), claims, code, partitions, checks)


def published_assets(build: Build) -> Iterator[Asset]:
    """The warehouse and the report."""
    project, edition = build.project, Warehouse(build.project.data).edition()
    tables, is_published = naming.published_steps(build.graph), build.publication.is_published()
    due = {task.step.name for task in build.tasks if task.is_due}
    for name, path, parents, is_current in (
        (naming.WAREHOUSE, project.warehouse, tables, is_published),
        (
            naming.REPORT,
            project.report,
            [naming.WAREHOUSE],
            is_published and not build.is_report_due,
        ),
    ):
        claim = Claim(
            State.CURRENT if is_current else State.STALE,
            "" if is_current else "the project has changed since it was written",
            edition.fingerprint[:16] if edition and path.exists() else None,
            name,
            partial(_path, str(path)),
            changed=due.intersection(parents) or parents[:1],
        )
        yield Asset(name, parents, {"": claim}, code_version=name)


def data_version(record: Record) -> str:
    """Of the content, so that computing the same again changes nothing downstream."""
    return digest({name: output.digest for name, output in record.outputs.items()})[:16]


def _path(path: str, _: Mapping[str, Any]) -> dict[str, Any]:
    return {"path": dg.MetadataValue.path(path)}


def _checks(step: Step, tasks: Sequence[Task], smallest: int) -> Iterator[dg.AssetCheckResult]:
    """One result for all the partitions, since a run of a range cannot record one for each."""
    records = [task.record for task in tasks if task.state is State.CURRENT and task.record]
    for table in step.tables:
        broken = {t.name: t.reason for t in tasks if t.failure and t.failure.table == table.name}
        if broken or records:
            name = naming.schema_check(table)
            yield dg.AssetCheckResult(check_name=name, passed=not broken, metadata=broken)
    for name in step.checks if records else ():
        found = [check for record in records for check in record.checks if check.name == name]
        details = " ".join(dict.fromkeys(check.detail for check in found))
        yield dg.AssetCheckResult(
            check_name=name,
            passed=all(check.passed for check in found),
            severity=dg.AssetCheckSeverity.WARN,
            description=without_small_cells(details, smallest),
        )
