"""What a planned graph would publish: its tables, and the `meta` tables that describe them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from biobank_assets.engine import Project, table_step
from biobank_assets.engine.code_version import code_version
from biobank_assets.engine.fingerprints import digest, frame_digest
from biobank_assets.engine.observer import Observer
from biobank_assets.engine.planner import Planner
from biobank_assets.engine.store.npz import read_record
from biobank_assets.engine.store.records import Record
from biobank_assets.engine.task import State, Task
from biobank_assets.tables import Table, meta
from biobank_assets.tables.checks import validated
from biobank_assets.tables.view import VIEW, View
from biobank_assets.warehouse import Edition, Warehouse, changes

if TYPE_CHECKING:
    from biobank_assets.warehouse.publishing import Content

_SIMULATED = "SIMULATED DATA. "
_STALE = "OUT OF DATE, at least in part: see meta.status. "


@dataclass(frozen=True)
class _Stored:
    """A table, as the partitions of its step hold it."""

    table: Table
    records: list[Record]
    files: list[Path]
    is_simulated: bool
    is_stale: bool

    @property
    def digest(self) -> str:
        return digest([record.outputs[self.table.name].digest for record in self.records])

    @property
    def rows(self) -> int:
        return sum(record.outputs[self.table.name].rows or 0 for record in self.records)

    @property
    def comment(self) -> str:
        return _SIMULATED * self.is_simulated + _STALE * self.is_stale + self.table.description

    def read(self) -> pl.DataFrame:
        parts = [pl.read_parquet(file, glob=False) for file in self.files]
        return pl.concat(parts, how="diagonal_relaxed") if parts else self.table.empty()

    def content(self) -> "Content":
        from biobank_assets.warehouse.publishing import Content

        parts: Sequence[Path | pl.DataFrame] = self.files or [self.table.empty()]
        return Content(self.table, self.comment, self.digest, self.rows, parts)


@dataclass(frozen=True)
class _Computed(_Stored):
    """A view. Its records are those of its own step."""

    source: _Stored
    definition: Path

    @property
    def digest(self) -> str:
        return digest([self.source.digest, self.records[-1].outputs[VIEW].digest])

    @property
    def rows(self) -> int:
        return self.source.rows

    def read(self) -> pl.DataFrame:
        rows, view = self.source.read(), read_record(self.definition, View)
        return pl.DataFrame([*(rows[c.name] for c in self.table.columns), *view.computed(rows)])

    def content(self) -> "Content":
        return replace(super().content(), parts=[], view=read_record(self.definition, View))


class Publication:
    def __init__(self, project: Project, planner: Planner) -> None:
        self._project, self._planner = project, planner
        self._warehouse = Warehouse(project.data)

    def is_published(self) -> bool:
        edition = self._warehouse.edition()
        return edition is not None and edition.fingerprint == self._fingerprint

    def is_due(self) -> bool:
        """Whether publishing would change or mend anything."""
        from biobank_assets.warehouse.publishing import needs_repair

        return not self.is_published() or needs_repair(self._warehouse)

    @property
    def tables(self) -> list[Table]:
        """Those that the project declares, whether or not they have been built."""
        steps = self._planner.graph
        whole = (t for step in steps for t in step.tables if table_step(t) == step.name)
        return [*whole, meta.STATUS, meta.CHANGES, meta.TABLES]

    def frames(self) -> dict[str, pl.DataFrame]:
        """What would be published, in memory and without the log of changes."""
        described = {meta.STATUS.name: self.status}
        described[meta.TABLES.name] = self._tables({meta.STATUS: self.status.height})
        return {stored.table.name: stored.read() for stored in self._stored} | described

    def publish(self, withdrawn: Collection[str], observer: Observer) -> None:
        from biobank_assets.warehouse.publishing import Content, publish

        contents = [stored.content() for stored in self._stored]
        described = {meta.STATUS: self.status, meta.CHANGES: self._changes()}
        described[meta.TABLES] = self._tables({t: rows.height for t, rows in described.items()})
        contents += [
            Content(table, table.description, "", rows.height, [validated(table, rows)])
            for table, rows in described.items()
        ]
        publish(self._warehouse, contents, self._fingerprint, withdrawn, observer.notice)

    @cached_property
    def _fingerprint(self) -> str:
        tables = [
            (s.table.name, s.digest, s.comment, repr([s.table.columns, s.table.disclosure]))
            for s in self._stored
        ]
        shown = self._project.config.model_dump(include={"smallest_cell", "labels"})
        return digest([tables, frame_digest(self.status), code_version(Publication.publish), shown])

    @cached_property
    def _stored(self) -> list[_Stored]:
        """Every table that has been built. One that never was is left out, not shown as empty."""
        graph, store = self._planner.graph, self._planner.store
        cohorts = self._project.config.cohorts
        sources = [f"cohorts/{name}/" for name in cohorts if cohorts[name].is_simulated]
        simulated = graph.with_descendants(
            [s.name for s in graph if s.name.startswith(tuple(sources))]
        )
        stored: dict[str, _Stored] = {}
        for step in graph:
            tasks = self._planner.tasks[step.name].values()
            built = [task.record for task in tasks if task.record]
            for table in step.tables:
                if table_step(table) == step.name and (built or not tasks):
                    records = [record for record in built if table.name in record.outputs]
                    files = [store.path(step.name, record, table.name) for record in records]
                    is_stale = any(_holds_stale_rows(task) for task in tasks)
                    flags = step.name in simulated, is_stale
                    stored[table.name] = _Stored(table, records, files, *flags)
                    if table.view_of in stored and (
                        views := [r for r in built if VIEW in r.outputs]
                    ):
                        views.sort(key=lambda record: record.stored_at)
                        made_of = stored[table.view_of], store.path(step.name, views[-1], VIEW)
                        stored[table.name] = _Computed(table, views, [], *flags, *made_of)
        return sorted(stored.values(), key=lambda s: (bool(s.table.view_of), s.table.name))

    @cached_property
    def status(self) -> pl.DataFrame:
        rows = (
            {
                "asset": task.step.name,
                "partition": task.partition or None,
                "state": task.state.value,
                "reason": task.reason or None,
            }
            for task in self._planner.all_tasks()
        )
        return meta.STATUS.from_rows(rows).sort(meta.STATUS.key)

    def _tables(self, described: dict[Table, int]) -> pl.DataFrame:
        rows = [(s.table, s.rows, s.is_simulated, s.is_stale) for s in self._stored]
        described = described | {meta.TABLES: len(rows) + len(described) + 1}
        rows += [(table, count, False, False) for table, count in described.items()]
        listed = [(t.name, t.description, n, t.is_person_level, *flags) for t, n, *flags in rows]
        return pl.DataFrame(listed, meta.TABLES.empty().schema, orient="row").sort("name")

    def _changes(self) -> pl.DataFrame:
        """The log so far, with this publish's changes added."""
        edition = self._warehouse.edition()
        log = self._warehouse.read(edition, meta.CHANGES.name)
        log = meta.CHANGES.empty() if log is None else log
        stamp = {
            "publish": pl.lit(max(log["publish"], default=0) + 1, pl.Int64),
            "published_at": pl.lit(datetime.now(UTC).replace(tzinfo=None)),
        }
        news = [rows.with_columns(**stamp) for rows in self._news(edition)]
        return pl.concat([log, *news], how="diagonal_relaxed")

    def _news(self, edition: Edition | None) -> Iterator[pl.DataFrame]:
        before = dict(edition.tables) if edition else {}
        since = edition.published_at if edition else 0
        for stored in self._stored:
            table, old = stored.table, before.pop(stored.table.name, None)
            if old is not None and old.digest == stored.digest:
                continue
            causes = (c for r in stored.records if r.stored_at > since for c in r.causes)
            reason = pl.lit("; ".join(dict.fromkeys(causes)) or "a release was removed")
            found = [changes.table_change(table.name, old.rows if old else None, stored.rows)]
            is_compared = table.name == meta.FILES.name or table.headline
            earlier = self._warehouse.read(edition, table.name) if is_compared else None
            if earlier is not None and table.name == meta.FILES.name:
                found.append(changes.file_changes(earlier, stored.read()))
            elif earlier is not None and {*table.key, table.headline} <= set(earlier.columns):
                found.append(changes.result_changes(table, earlier, stored.read()))
            yield from (rows.with_columns(reason=reason) for rows in found)
        for name, old in before.items():
            if old.digest:
                gone = changes.table_change(name, old.rows, None)
                yield gone.with_columns(reason=pl.lit("it is no longer part of the project"))


def _holds_stale_rows(task: Task) -> bool:
    if task.state is not State.CURRENT:
        return not task.is_unread
    return any(item.is_stale for item in task.inputs)
