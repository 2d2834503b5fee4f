"""A project's published results, and how far each can be relied on."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import polars as pl
from duckdb import DuckDBPyConnection

from biobank_assets.engine import Project
from biobank_assets.engine.parts import Part
from biobank_assets.engine.rows import Rows
from biobank_assets.report.query import Query
from biobank_assets.report.shared import SharedTables
from biobank_assets.tables import Table
from biobank_assets.tables.cells import Disclosure
from biobank_assets.warehouse import Warehouse
from biobank_assets.warehouse.sql import literal, table_identifier

Row = dict[str, Any]

_LONG_ROWS = 500_000


@dataclass(frozen=True)
class PublishedResults:
    """An owner is a cohort or a study, by its name in the configuration."""

    project: Project
    warehouse: DuckDBPyConnection
    """Its small cells are not suppressed. Whatever is shown comes from `shared`."""
    disclosures: Mapping[str, Disclosure | None]
    published_at: datetime | None
    behind: Collection[str]
    """The owners whose inputs, settings or code have changed since the publish."""
    long_tables: Mapping[str, Sequence[Part]] = field(default_factory=dict)
    """They are read from their files, which takes far less memory."""

    @cached_property
    def shared(self) -> SharedTables:
        def read(table: str) -> pl.DataFrame:
            if table in self.long_tables:
                return Rows(self.long_tables[table]).read()
            return self.warehouse.sql(f"FROM {table_identifier(table)}").pl()

        return SharedTables(self.project.config, self.disclosures, read, self.long_tables)

    @cached_property
    def tables(self) -> dict[str, Row]:
        """The rows of meta.tables, by name. Analysts' tables are not among them."""
        listed = self.warehouse.sql("FROM meta.tables ORDER BY name").pl()
        return {row["name"]: row for row in listed.to_dicts()}

    def has(self, query: Query) -> bool:
        """A table of people with no rows yet lacks the columns that come from the data."""
        listed = [self.shared.has(table) and self.tables.get(table) for table in query.tables]
        return all(table and (table["rows"] or not table["is_person_level"]) for table in listed)

    def rows(self, sql: str, owner: str = "") -> list[Row]:
        """A query's rows; none if the project lacks one of its tables."""
        query = Query.of(sql, owner)
        return self.shared.run(query).to_dicts() if self.has(query) else []

    @cached_property
    def not_current(self) -> list[Row]:
        """Reasons are left out, since an error can quote a participant's id or value."""
        return self.rows(
            "SELECT asset, state, nullif(count(partition), 0) AS partitions FROM meta.status "
            "WHERE state <> 'current' GROUP BY asset, state ORDER BY state <> 'failed', asset"
        )

    def is_simulated(self, owner: str) -> bool:
        if owner in self.project.config.cohorts:
            return self.project.config.cohorts[owner].is_simulated
        was_simulated = any(owner in self._flagged(t, "is_simulated") for t in self._flags)
        return was_simulated or self.project.is_simulated(owner)

    def is_stale(self, owner: str, tables: Collection[str] | None = None) -> bool:
        """Whether the owner's rows, of some tables or of any, come from earlier inputs."""
        if owner in self.behind:
            return True
        assets = [row["asset"] for row in self.not_current]
        is_unfinished = any(owner in asset.split("/")[:2] for asset in assets)
        if tables is None:
            return is_unfinished or any(owner in self._flagged(t, "is_stale") for t in self.tables)
        return any(
            owner in self._flagged(table, "is_stale")
            or table.replace(".", "/", 1) in assets
            or (is_unfinished and self.tables[table]["is_stale"] and table not in self._flags)
            for table in tables
        )

    def _flagged(self, table: str, flag: str) -> list[str]:
        return [row["study"] for row in self._flags.get(table, []) if row[flag]]

    @cached_property
    def _flags(self) -> dict[str, list[Row]]:
        """For each table whose rows are flagged, each study's flags."""
        with_flags = self.warehouse.sql(
            "SELECT schema_name || '.' || table_name FROM duckdb_columns() "
            "WHERE column_name IN ('study', 'is_simulated', 'is_stale') "
            "GROUP BY ALL HAVING count(*) = 3"
        ).fetchall()
        each = [
            f"SELECT {literal(table)} AS name, study, bool_or(is_simulated) AS is_simulated, "
            f"bool_or(is_stale) AS is_stale FROM {table_identifier(table)} GROUP BY study"
            for (table,) in with_flags
            if table in self.tables
        ]
        flags: dict[str, list[Row]] = {table: [] for (table,) in with_flags}
        for row in self.warehouse.sql(" UNION ALL ".join(each)).pl().to_dicts() if each else ():
            flags[row["name"]].append(row)
        return flags


@contextmanager
def read_results(
    project: Project, behind: Collection[str] = (), declared: Iterable[Table] = ()
) -> Iterator[PublishedResults]:
    """Today's `declared` tables serve for a warehouse that an earlier version published."""
    warehouse = Warehouse(project.data)
    with warehouse.connect() as connection:
        edition = warehouse.edition()
        published_at = datetime.fromtimestamp(edition.published_at, UTC) if edition else None
        today = {table.name: table.disclosure for table in declared}
        published = edition.tables.items() if edition else ()
        disclosures = {name: table.disclosure or today.get(name) for name, table in published}
        long_tables = {
            name: parts
            for name, table in published
            if edition and table.rows > _LONG_ROWS
            if (parts := warehouse.rows(edition, name).parts)
        }
        yield PublishedResults(project, connection, disclosures, published_at, behind, long_tables)
