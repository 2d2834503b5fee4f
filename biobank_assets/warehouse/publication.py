"""What a planned graph would publish: its tables, and the `meta` tables that describe them."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING

import polars as pl

from biobank_assets.engine import Project, Step, table_step
from biobank_assets.engine.code_version import code_version
from biobank_assets.engine.fingerprints import digest, frame_digest
from biobank_assets.engine.observer import Observer
from biobank_assets.engine.planner import Planner
from biobank_assets.engine.rows import ROW_HASH, Rows
from biobank_assets.engine.store.records import Record
from biobank_assets.engine.task import State, Task
from biobank_assets.errors import BiobankError
from biobank_assets.tables import Table, meta
from biobank_assets.tables.checks import validated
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
    held: Rows
    digest: str
    rows: int
    is_simulated: bool
    is_stale: bool

    @property
    def comment(self) -> str:
        return _SIMULATED * self.is_simulated + _STALE * self.is_stale + self.table.description

    def read(self) -> pl.DataFrame:
        return self.held.read() if self.held else self.table.empty()

    def content(self) -> "Content":
        from biobank_assets.warehouse.publishing import Content

        held = self.held.view or self.held.parts or self.table.empty()
        return Content(self.table, self.comment, self.digest, self.rows, held)


class Publication:
    def __init__(self, project: Project, planner: Planner, withdrawn_at: float) -> None:
        self._project, self._planner, self._withdrawn_at = project, planner, withdrawn_at
        self._warehouse = Warehouse(project.data)

    def is_published(self) -> bool:
        edition = self._warehouse.edition()
        if edition is None or edition.published_at < self._withdrawn_at:
            return False
        return edition.fingerprint == self._fingerprint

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
            Content(table, table.description, "", rows.height, validated(table, rows))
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
                    outputs = [record.outputs[table.name] for record in records]
                    stored[table.name] = _Stored(
                        table,
                        records,
                        held=store.rows(step.name, records, table.name),
                        digest=digest([output.digest for output in outputs]),
                        rows=sum(output.rows or 0 for output in outputs),
                        is_simulated=step.name in simulated,
                        is_stale=any(map(_holds_stale_rows, tasks)) or self._lacks_a_part(step),
                    )
        return _with_views_last(stored)

    def _lacks_a_part(self, step: Step) -> bool:
        """Whether it gathers rows that are yet to be computed, as after a withdrawal."""
        givers = (self._planner.tasks[need.step] for need in step.needs if need.keeps_stale)
        return any(t.is_due and t.record is None for tasks in givers for t in tasks.values())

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
        log = meta.CHANGES.empty() if log is None else changes.redacted(log, self._withdrawn_at)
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
                moved = changes.result_changes(table, earlier, stored.read())
                # A SQL file's result may be the value of someone who has withdrawn since.
                is_withheld = table.sql is not None and since < self._withdrawn_at
                found.append(moved.with_columns(before=changes.WITHHELD) if is_withheld else moved)
            yield from (rows.with_columns(reason=reason) for rows in found)
        for name, old in before.items():
            if old.digest:
                gone = changes.table_change(name, old.rows, None)
                yield gone.with_columns(reason=pl.lit("it is no longer part of the project"))


def _with_views_last(stored: dict[str, _Stored]) -> list[_Stored]:
    """Each view comes after its tables. One that no longer fits them is left out."""
    done = {name: stored[name] for name in sorted(stored) if not stored[name].held.view}
    pending = {name: stored[name] for name in sorted(stored) if name not in done}
    while ready := [name for name in pending if pending[name].held.sources.keys() <= done.keys()]:
        for view in map(pending.pop, ready):
            with suppress(BiobankError):
                done[view.table.name] = _as_it_reads(view, done) if view.is_stale else view
    return list(done.values())


def _as_it_reads(view: _Stored, tables: dict[str, _Stored]) -> _Stored:
    """A view that is out of date is its last good query, of tables that may have changed since."""
    sources = [tables[name] for name in view.held.sources]
    held = replace(view.held, sources={s.table.name: s.held for s in sources})
    content = digest([view.digest, *(source.digest for source in sources)])
    rows = held.ask("count(*)" + f", max({ROW_HASH})" * bool(view.table.sql)).item(0, 0)
    return replace(view, held=held, digest=content, rows=rows)


def _holds_stale_rows(task: Task) -> bool:
    if task.state is not State.CURRENT:
        return not task.is_unread
    return any(item.is_stale for item in task.inputs)
