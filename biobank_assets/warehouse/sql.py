"""DuckDB statements over the store's Parquet files. Users' text enters them only quoted."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from glob import escape
from pathlib import Path
from typing import Literal

import duckdb
import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.tables import Table
from biobank_assets.tables.view import View

_MOST_COMMENTS = 1000
"""DuckDB copies a table's definition for each comment, so their cost is quadratic."""


def identifier(*parts: str) -> str:
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def literal(text: str | Path) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def table_identifier(name: str) -> str:
    """A `schema.table` name, quoted."""
    return identifier(*name.split(".", 1))


def connect(path: Path | None = None, *, read_only: bool = False) -> duckdb.DuckDBPyConnection:
    """A connection that downloads nothing, and whose new files older DuckDB clients can open."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    # In a notebook without ipywidgets it is off, and DuckDB refuses to set it.
    if connection.execute("SELECT current_setting('enable_progress_bar')").fetchall() == [(True,)]:
        connection.execute("SET enable_progress_bar = false")
    if path is not None:
        options = "READ_ONLY" if read_only else "STORAGE_VERSION 'v1.2.0'"
        connection.execute(f"ATTACH {literal(path)} AS warehouse ({options}); USE warehouse")
    return connection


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


def create(
    connection: duckdb.DuckDBPyConnection,
    kind: Literal["TABLE", "VIEW"],
    name: str,
    files: Sequence[Path],
) -> dict[str, str]:
    """Makes a table or view of Parquet files. Returns each column's name in SQL.

    DuckDB ignores letter case, so of columns that differ only in case the later get a number.
    """
    schemas = [pl.scan_parquet(file, glob=False).collect_schema().names() for file in files]
    in_sql = _distinct_names([column for schema in schemas for column in schema])
    selects = [
        f"SELECT * FROM read_parquet({literal(escape(str(file)))}, hive_partitioning = false) "
        f"AS part({', '.join(identifier(in_sql[column]) for column in schema)})"
        for file, schema in zip(files, schemas, strict=True)
    ]
    connection.execute(f"CREATE SCHEMA IF NOT EXISTS {identifier(name.partition('.')[0])}")
    connection.execute(
        f"CREATE {kind} {table_identifier(name)} AS {' UNION ALL BY NAME '.join(selects)}"
    )
    return in_sql


def view_definition(
    table: Table, view: View, of_source: dict[str, str]
) -> tuple[str, dict[str, str]]:
    """The statement that makes a table with `view_of`, and each column's name in SQL."""
    values = {column.name: identifier(column.name) for column in table.columns}
    for name, (column, factor, constant) in view.formulas.items():
        if column in of_source:
            source = identifier(of_source[column])
            values[name] = f"({source} * {factor:.17e} + {constant:.17e})::FLOAT"
    in_sql = _distinct_names(list(values))
    columns = ", ".join(f"{value} AS {identifier(in_sql[name])}" for name, value in values.items())
    statement = (
        f"CREATE SCHEMA IF NOT EXISTS {identifier(table.name.partition('.')[0])};"
        f"CREATE VIEW {table_identifier(table.name)} AS "
        f"SELECT {columns} FROM {table_identifier(str(table.view_of))}"
    )
    return statement, in_sql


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


def _distinct_names(columns: Sequence[str]) -> dict[str, str]:
    in_sql: dict[str, str] = {}
    taken, given = set(), {column.lower() for column in columns}
    for column in dict.fromkeys(columns):
        name, number = column, 0
        while name.lower() in taken or (number and name.lower() in given):
            number += 1
            name = f"{column}_{number}"
        in_sql[column] = name
        taken.add(name.lower())
    return in_sql
