"""A table as the store holds it: Parquet files one below another, or a view of other tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import polars as pl

from biobank_assets.engine.parts import Part
from biobank_assets.errors import BiobankError
from biobank_assets.tables.view import View

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

ROW_HASH = "hash(*COLUMNS(*))"
"""Selected to make DuckDB compute every column of a view, any of which may fail."""


@dataclass(frozen=True)
class Rows:
    parts: Sequence[Part] = ()
    view: View | None = None
    sources: Mapping[str, "Rows"] = field(default_factory=dict)
    """The tables that the view reads."""

    def __bool__(self) -> bool:
        """Whether there is anything to read."""
        return all(self.sources.values()) if self.view else bool(self.parts)

    def scan(self) -> pl.LazyFrame:
        if self.view:
            return self.read().lazy()
        return pl.concat([part.scan() for part in self.parts], how="diagonal_relaxed")

    def read(self, limit: int | None = None) -> pl.DataFrame:
        if self.view is None:
            return self.scan().slice(0, limit).collect()
        return self.ask(limit=limit).rename(self.view.renamed)

    def ask(self, selected: str = "*", limit: int | None = None) -> pl.DataFrame:
        """Computes what is selected from a view."""
        import duckdb

        if not (self and self.view):
            raise BiobankError(f"A view needs all of {', '.join(self.sources)}.")
        try:
            with connect_to(self.sources) as connection:
                connection.execute(f"CREATE VIEW asked AS {self.view.query}")
                return connection.sql(f"SELECT {selected} FROM asked LIMIT {limit or 'NULL'}").pl()
        except duckdb.Error as error:
            raise BiobankError(str(error).splitlines()[0]) from error


def connect_to(tables: Mapping[str, Rows]) -> "DuckDBPyConnection":
    """A connection that has these tables, and those that they are views of."""
    from biobank_assets.engine.queries import connect, create

    connection, created = connect(), set()
    # One thread adds numbers, and gives rows, in the same order every time.
    connection.execute("SET threads = 1")

    def add(tables: Mapping[str, Rows]) -> None:
        for name, rows in tables.items():
            add(rows.sources)
            if name not in created:
                created.add(name)
                create(connection, "VIEW", name, rows.view or rows.parts)

    add(tables)
    return connection
