"""What analysts created in a version of the warehouse, and how it gets into the next."""

import shutil
from collections.abc import Collection, Mapping
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import duckdb

from biobank_assets.tables import meta
from biobank_assets.warehouse.foreign_keys import loosen
from biobank_assets.warehouse.sql import identifier, literal, transaction
from biobank_assets.warehouse.versions import Published

_OBJECTS = """
    SELECT DISTINCT kind, schema_name, name FROM (
        SELECT 'TABLE' AS kind, database_name, schema_name, table_name AS name FROM duckdb_tables()
        UNION ALL SELECT 'VIEW', database_name, schema_name, view_name
            FROM duckdb_views() WHERE NOT internal
        UNION ALL SELECT 'SEQUENCE', database_name, schema_name, sequence_name
            FROM duckdb_sequences()
        UNION ALL SELECT 'TYPE', database_name, schema_name, type_name
            FROM duckdb_types() WHERE NOT internal
        UNION ALL SELECT if(function_type = 'macro', 'MACRO', 'MACRO TABLE'), database_name,
            schema_name, function_name FROM duckdb_functions() WHERE NOT internal
    ) WHERE database_name = ? ORDER BY ALL
"""
_DESCRIBED = """
    SELECT schema_name || '.' || table_name, list(column_name) FROM (
        SELECT database_name, schema_name, table_name, comment FROM duckdb_tables()
        UNION ALL SELECT database_name, schema_name, view_name, comment FROM duckdb_views()
    ) AS t JOIN duckdb_columns() USING (database_name, schema_name, table_name)
    WHERE database_name = ? AND t.comment IS NOT NULL GROUP BY ALL
"""
_DEFINITIONS = {
    "TABLE": "SELECT sql FROM duckdb_tables() WHERE table_name",
    "VIEW": "SELECT sql FROM duckdb_views() WHERE view_name",
    "SEQUENCE": "SELECT sql FROM duckdb_sequences() WHERE sequence_name",
    "TYPE": "SELECT logical_type, labels FROM duckdb_types() WHERE type_name",
    "MACRO": "SELECT parameters, macro_definition FROM duckdb_functions() WHERE function_name",
}


class Object(NamedTuple):
    kind: str
    schema: str
    name: str

    def within(self, database: str) -> str:
        return identifier(database, self.schema, self.name)

    def from_version(self, number: int) -> "Object":
        return self._replace(name=f"{self.name}_from_version_{number}")

    @property
    def full_name(self) -> str:
        return f"{self.schema}.{self.name}"


def analysts_objects(
    connection: duckdb.DuckDBPyConnection, database: str, published: Mapping[str, Published] | None
) -> list[Object]:
    """All in an attached version but our tables, which a copied file lists only in `meta.tables`.

    One that an analyst has replaced, and so has no comment, or has added a column to is theirs.
    """
    described = dict(connection.execute(_DESCRIBED, [database]).fetchall())
    if published is not None:
        ours = {n for n, t in published.items() if n in described and {*described[n]} <= t.columns}
    elif meta.TABLES.name in described:
        listed = connection.execute(f"SELECT name FROM {database}.{meta.TABLES.name}").fetchall()
        ours = {name for (name,) in listed if name in described}
    else:
        ours = set()
    tables = {Object(kind, *name.split(".", 1)) for name in ours for kind in ("TABLE", "VIEW")}
    return [item for item in _objects(connection, database) if item not in tables]


def carry(
    connection: duckdb.DuckDBPyConnection, theirs: list[Object], file: Path, copy: Path, number: int
) -> list[str]:
    """Copies the analysts' objects of the version in `file` into `warehouse`.

    DuckDB copies only whole databases with their constraints, indexes, macros and comments, so
    this goes by way of a copy of the file from which our tables are dropped. Returns a sentence
    for each object that had to be renamed or changed.
    """
    if not theirs:
        return []
    for suffix in ("", ".wal"):
        if Path(f"{file}{suffix}").exists():
            shutil.copyfile(f"{file}{suffix}", f"{copy}{suffix}")
    connection.execute(f"ATTACH {literal(copy)} AS carried")
    try:
        ours = set(_objects(connection, "carried")) - set(theirs)
        connection.execute("USE carried.main")
        changed = loosen(connection, {(table.schema, table.name) for table in ours})
        for table in ours:
            connection.execute(f"DROP {table.kind} {table.within('carried')}")
        for schema in {o.schema for o in ours} - {o.schema for o in theirs} - {"main"}:
            connection.execute(f"DROP SCHEMA {identifier('carried', schema)}")
        changed += _make_room(connection, theirs, number)
        connection.execute("USE warehouse.main")
        with transaction(connection):
            connection.execute("COPY FROM DATABASE carried TO warehouse")
    finally:
        connection.execute("USE warehouse.main; DETACH carried")
        copy.unlink()
    return changed


def salvage(
    connection: duckdb.DuckDBPyConnection, theirs: list[Object], database: str, number: int
) -> str:
    """Where `carry` fails, copies each table's rows, and every definition as text. Says so."""
    taken = {o.full_name.lower() for o in _objects(connection, "warehouse")}
    listing = Object("TABLE", "main", "definitions").from_version(number)
    with transaction(connection):
        columns = "kind TEXT, name TEXT, definition TEXT"
        connection.execute(f"CREATE TABLE {listing.within('warehouse')} ({columns})")
        for old in theirs:
            definition = " ".join(map(str, chain(*_definition(connection, old, database))))
            row = old.kind, old.full_name, definition
            connection.execute(f"INSERT INTO {listing.within('warehouse')} VALUES (?, ?, ?)", row)
            if old.kind == "TABLE":
                new = old.from_version(number) if old.full_name.lower() in taken else old
                connection.execute(
                    f"CREATE SCHEMA IF NOT EXISTS {identifier('warehouse', new.schema)};"
                    f"CREATE TABLE {new.within('warehouse')} AS FROM {old.within(database)}"
                )
    return (
        f"Their tables are kept without constraints, as NAME_from_version_{number} if the name is "
        f"taken, and {listing.full_name} has the definitions of all that they made."
    )


def holders(
    connection: duckdb.DuckDBPyConnection,
    published: Mapping[str, Published],
    checksums: Collection[str],
) -> list[str]:
    """The analysts' tables in `warehouse` that hold an id whose SHA-256 is one of these."""
    found = []
    for table in analysts_objects(connection, "warehouse", published):
        if table.kind == "TABLE":
            text = "regexp_replace(COLUMNS(*)::VARCHAR, '\\.0$', '')"
            values = f"UNPIVOT (SELECT {text} FROM {table.within('warehouse')}) ON COLUMNS(*)"
            query = f"SELECT 1 FROM ({values}) WHERE sha256(value) IN (SELECT unnest(?)) LIMIT 1"
            found += [table.full_name for _ in connection.execute(query, [checksums]).fetchall()]
    return found


def _objects(connection: duckdb.DuckDBPyConnection, database: str) -> list[Object]:
    return [Object(*row) for row in connection.execute(_OBJECTS, [database]).fetchall()]


def _make_room(
    connection: duckdb.DuckDBPyConnection, theirs: list[Object], number: int
) -> list[str]:
    """Drops what `warehouse` has already, and renames what would take a name that is in use."""
    taken = {o.full_name.lower(): o for o in _objects(connection, "warehouse")}
    renamed = []
    for old in theirs:
        new = taken.get(old.full_name.lower())
        if new == old and _content(connection, old, "carried") == _content(connection, old):
            connection.execute(f"DROP {old.kind} {old.within('carried')}")
        elif new is not None:
            name = old.from_version(number).name
            target = identifier(name)
            connection.execute(f"ALTER {old.kind} {old.within('carried')} RENAME TO {target}")
            renamed.append(f"The name {old.full_name} is taken, so an analyst's is now {name}.")
    return renamed


def _content(
    connection: duckdb.DuckDBPyConnection, item: Object, database: str = "warehouse"
) -> list[tuple[object, ...]]:
    """An object's definition and, for a table, a checksum of its rows."""
    content = _definition(connection, item, database)
    if item.kind == "TABLE":
        rows = f"SELECT count(*), sum(hash(*COLUMNS(*))) FROM {item.within(database)}"
        content += connection.execute(rows).fetchall()
    return content


def _definition(
    connection: duckdb.DuckDBPyConnection, item: Object, database: str
) -> list[tuple[object, ...]]:
    query = f"{_DEFINITIONS[item.kind.split()[0]]} = ? AND schema_name = ? AND database_name = ?"
    return connection.execute(query, [item.name, item.schema, database]).fetchall()
