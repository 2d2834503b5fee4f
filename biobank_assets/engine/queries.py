"""DuckDB over the store's tables. Users' text enters a statement only quoted."""

from collections.abc import Iterable, Mapping, Sequence
from glob import escape
from itertools import chain
from pathlib import Path
from typing import Literal

import duckdb

from biobank_assets.engine.parts import Part
from biobank_assets.tables.view import View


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


def create(
    connection: duckdb.DuckDBPyConnection,
    kind: Literal["TABLE", "VIEW"],
    name: str,
    content: Sequence[Part] | View,
) -> dict[str, str]:
    """Makes a table or view. Returns each column's name in SQL."""
    connection.execute(f"CREATE SCHEMA IF NOT EXISTS {identifier(name.partition('.')[0])}")
    start = f"CREATE {kind} {table_identifier(name)} AS"
    if isinstance(content, View):
        connection.execute(f"{start} {content.query}")
        columns = connection.sql(f"FROM {table_identifier(name)}").columns
        return {content.renamed.get(column, column): column for column in columns}
    schemas = [Part(part.path).scan().collect_schema().names() for part in content]
    in_sql = names_in_sql(chain(*schemas, *(part.flags for part in content)))
    selects = []
    for part, schema in zip(content, schemas, strict=True):
        held = {column: identifier(in_sql[column]) for column in schema}
        flags = {flag: f"{value} AS {identifier(flag)}" for flag, value in part.flags.items()}
        selects.append(
            f"SELECT {', '.join((held | flags).values()) if flags else '*'} "
            f"FROM read_parquet({literal(escape(str(part.path)))}, hive_partitioning = false) "
            f"AS part({', '.join(held.values())})"
        )
    connection.execute(f"{start} {' UNION ALL BY NAME '.join(selects)}")
    return in_sql


def selecting(columns: Mapping[str, str], rest: str, *reads: str) -> View:
    """A view with an expression for each column. `rest` is its query from `FROM` on."""
    in_sql = names_in_sql(columns)
    values = ", ".join(f"{value} AS {identifier(in_sql[name])}" for name, value in columns.items())
    renamed = {sql_name: name for name, sql_name in in_sql.items() if sql_name != name}
    return View(query=f"SELECT {values} {rest}", reads=reads, renamed=renamed)


def names_in_sql(columns: Iterable[str]) -> dict[str, str]:
    """DuckDB ignores letter case, so of columns that differ only in case the later get a number."""
    in_sql = {column: column for column in columns}
    taken, given = set(), {column.lower() for column in in_sql}
    for column in in_sql:
        name, number = column, 0
        while name.lower() in taken or (number and name.lower() in given):
            number += 1
            name = f"{column}_{number}"
        in_sql[column] = name
        taken.add(name.lower())
    return in_sql
