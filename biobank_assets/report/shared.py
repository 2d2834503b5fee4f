"""What may be shared of a project's tables. The report, the workbook and Dagster read only this."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import duckdb
import polars as pl

from biobank_assets.engine.parts import Part
from biobank_assets.errors import BiobankError
from biobank_assets.report.labels import Labels
from biobank_assets.report.query import Query
from biobank_assets.report.suppression import OWNERS, Suppressed, suppress
from biobank_assets.settings.configuration import Configuration
from biobank_assets.tables.cells import Disclosure
from biobank_assets.warehouse import sql


class SharedTables:
    """Tables are suppressed as they are asked for. One with no `Disclosure` is never shared."""

    def __init__(
        self,
        config: Configuration,
        disclosures: Mapping[str, Disclosure | None],
        read: Callable[[str], pl.DataFrame],
        files: Mapping[str, Sequence[Part]] | None = None,
    ) -> None:
        """A table that has `files`, and nothing to suppress, is queried there."""
        self._files, self._untouched = files or {}, set[str]()
        self._config, self._disclosures, self._read = config, disclosures, read
        self._suppressed: dict[str, Suppressed] = {}
        self._views: set[str] = set()
        self._labels: dict[str, Labels] = {}
        self._answers: dict[Query, pl.DataFrame] = {}

    def has(self, name: str) -> bool:
        """Whether the table may be read at all: one of people, only by way of `run`."""
        table = self._disclosures.get(name)
        needed = (*table.reads, *filter(None, [table.rests_on])) if table else ()
        return table is not None and all(map(self.has, needed))

    def rows(self, name: str) -> pl.DataFrame:
        return self._table(name).rows

    def run(self, query: Query) -> pl.DataFrame:
        """A query of single people must count those behind each of its rows as `samples`."""
        self._create_views(query.tables)
        if query not in self._answers:
            self._answers[query] = query.run(self._connection)
        rows = self._answers[query]
        if any(self._disclosure(name).is_person_level for name in query.tables):
            return rows.filter(pl.col("samples") >= self._config.smallest_cell)
        return rows

    def labels(self, owner: str) -> Labels:
        """A study's or a cohort's, from its cohorts and the project's `labels`."""
        if owner not in self._labels:
            study = self._config.studies.get(owner)
            known = self._own("meta.labels", "cohort", study.cohort_names if study else [owner])
            parts = self._own("meta.analyses", "study", [owner] if study else [])
            modelled = tuple(name for part in parts for name in part["outcomes"])
            self._labels[owner] = Labels.of(known).but(own=self._config.labels, modelled=modelled)
        return self._labels[owner]

    def is_suppressed(self, name: str, owner: str | None = None) -> bool:
        """Whether any of the table's numbers are, or any of one cohort's or study's."""
        if reads := self._disclosure(name).reads:
            return any(self.is_suppressed(read, owner) for read in reads)
        if self._is_exempt(name):
            return False
        touched = self._table(name).touched
        if owner is None or touched.width == 1:
            return touched.height > 0
        return owner in touched.to_series()

    def _own(self, name: str, column: str, owners: Sequence[str]) -> list[dict[str, Any]]:
        if not self.has(name):
            return []
        return self.rows(name).filter(pl.col(column).is_in(list(owners))).to_dicts()

    def _disclosure(self, name: str) -> Disclosure:
        table = self._disclosures.get(name)
        if table is None:
            raise BiobankError(f"{name} does not declare the people behind its figures.")
        return table

    def _table(self, name: str) -> Suppressed:
        if name not in self._suppressed:
            self._suppressed[name] = self._suppress(name, self._disclosure(name))
        return self._suppressed[name]

    def _suppress(self, name: str, table: Disclosure) -> Suppressed:
        none = pl.DataFrame(schema={"is_touched": pl.Boolean})
        if self._is_exempt(name):
            return Suppressed(self._read(name), none, none)
        if table.sql:
            self._create_views(table.reads)
            try:
                return Suppressed(self._connection.sql(table.sql).pl(), none, none)
            except duckdb.Error:  # its last good rows may hold anything
                return Suppressed(self._read(name).clear(), none, none)
        stored = self._read(name)
        rows = stored.with_columns(pl.lit(None, pl.String).alias(c) for c in table.private)
        parent = self._table(table.rests_on).blanked if table.rests_on else None
        smallest, is_public = self._config.smallest_cell, self._is_public(name, rows)
        found = suppress(rows, table, smallest, is_public, parent)
        if found.rows.equals(stored):
            self._untouched.add(name)
        return found

    def _is_exempt(self, name: str) -> bool:
        """A table of people is, and so is a mart whose tables all lose nothing."""
        table = self._disclosure(name)
        return all(map(self._is_as_stored, table.reads)) if table.sql else table.is_person_level

    def _is_as_stored(self, name: str) -> bool:
        if self._is_exempt(name):
            return True
        self._table(name)
        return name in self._untouched

    def _is_public(self, name: str, rows: pl.DataFrame) -> pl.Series:
        """Which rows need no suppression. A public source has a schema of its own name."""
        config = self._config
        public = {name for name, cohort in config.cohorts.items() if cohort.is_public}
        schemas = {config.cohorts[cohort].kind for cohort in public}
        is_all = config.smallest_cell == 1 or name.partition(".")[0] in schemas
        owner = next((column for column in OWNERS if column in rows.columns), None)
        if is_all or owner is None:
            is_all = is_all or (bool(public) and len(public) == len(config.cohorts))
            return pl.repeat(is_all, rows.height, eager=True)
        names = config.studies if owner == "study" else config.cohorts
        return rows[owner].is_in([n for n in names if config.is_public(n)]).fill_null(False)

    def _create_views(self, names: tuple[str, ...]) -> None:
        for name in (name for name in names if name not in self._views):
            if name in self._files and self._is_as_stored(name):
                sql.create(self._connection, "VIEW", name, self._files[name])
            else:
                rows, alias = self.rows(name), f"shared_{len(self._views)}"
                self._connection.register(alias, rows.to_arrow())
                self._connection.execute(
                    f"CREATE SCHEMA IF NOT EXISTS {sql.identifier(name.partition('.')[0])};"
                    f"CREATE VIEW {sql.table_identifier(name)} AS FROM {alias}"
                )
            self._views.add(name)

    @cached_property
    def _connection(self) -> duckdb.DuckDBPyConnection:
        """It holds nothing else, so no query can read a table as it is stored."""
        return sql.connect()
