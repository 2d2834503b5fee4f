"""DuckDB statements for the warehouse and its readers. Users' text enters them only quoted."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import duckdb
import polars as pl

from biobank_assets.engine.queries import connect as connect
from biobank_assets.engine.queries import create as create
from biobank_assets.engine.queries import identifier as identifier
from biobank_assets.engine.queries import literal as literal
from biobank_assets.engine.queries import table_identifier as table_identifier
from biobank_assets.errors import BiobankError
from biobank_assets.tables import Table

_MOST_COMMENTS = 1000
"""DuckDB copies a table's definition for each comment, so their cost is quadratic."""


@contextmanager
def transaction(connection: duckdb.DuckDBPyConnection) -> Iterator[None]:
    connection.begin()
    try:
        yield
    except duckdb.Error:
        connection.rollback()
        raise
    connection.commit()


def fetch(connection: duckdb.DuckDBPyConnection, query: str) -> pl.DataFrame:
    """A user's query. One that gives no rows, as a SET does, has no columns."""
    try:
        rows = connection.sql(query)
        return pl.DataFrame() if rows is None else rows.pl()
    except duckdb.Error as error:
        raise BiobankError(str(error)) from error


def is_lock_conflict(error: duckdb.Error) -> bool:
    """Whether another program, or another connection of this one, is writing to the file."""
    return "Could not set lock" in str(error) or "file handle conflict" in str(error)


def comment(
    connection: duckdb.DuckDBPyConnection,
    table: Table,
    text: str,
    in_sql: dict[str, str],
    kind: Literal["TABLE", "VIEW"] = "TABLE",
) -> None:
    if len(in_sql) > _MOST_COMMENTS and table.other_columns:
        declared = {column.name for column in table.columns}
        in_sql = {c: name for c, name in in_sql.items() if c in declared or name != c}
        text += f" Each column without a comment: {table.other_columns}"
    name = table_identifier(table.name)
    statements = [f"COMMENT ON {kind} {name} IS {literal(text)}"]
    for column, sql_name in in_sql.items():
        renamed = "" if sql_name == column else f" Its name in the data is {column}."
        about = literal(table.describe(column) + renamed)
        statements.append(f"COMMENT ON COLUMN {name}.{identifier(sql_name)} IS {about}")
    connection.execute(";".join(statements))
