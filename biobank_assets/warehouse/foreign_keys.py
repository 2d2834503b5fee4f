"""Removes the foreign keys that keep an analyst's tables from being copied.

DuckDB copies a table in one statement, in which no row can refer to another, and does not drop a
table that is referred to. Nor does it drop a constraint, so the tables are made again without it.
"""

from collections import defaultdict
from collections.abc import Collection
from graphlib import TopologicalSorter

import duckdb

from biobank_assets.warehouse.sql import identifier, literal

TableName = tuple[str, str]
"""The schema and the name. A foreign key cannot leave its schema."""

_KEYS = """
    SELECT k.schema_name, k.table_name, t.table_name, constraint_text
    FROM duckdb_constraints() AS k JOIN duckdb_tables() AS t USING (database_name, schema_name)
    WHERE database_name = current_database() AND constraint_type = 'FOREIGN KEY'
        AND lower(t.table_name) = lower(referenced_table)
    ORDER BY ALL
"""
_OF_TABLE = "database_name = current_database() AND schema_name = ? AND table_name = ?"


def loosen(connection: duckdb.DuckDBPyConnection, ours: Collection[TableName]) -> list[str]:
    """Removes keys to a table's own rows, or to ours, in the database in use. Says which."""
    parents: dict[TableName, list[TableName]] = defaultdict(list)
    removed: dict[TableName, list[str]] = defaultdict(list)
    for schema, table, parent, key in connection.execute(_KEYS).fetchall():
        parents[schema, table] += [(schema, parent)] * (parent != table)
        if parent == table or (schema, parent) in ours:
            removed[schema, table].append(key)
    remade: list[TableName] = []
    for table in TopologicalSorter(parents).static_order():
        if table in removed or any(parent in remade for parent in parents.get(table, ())):
            remade.append(table)
    scripts = [_take_down(connection, table, removed.get(table, [])) for table in reversed(remade)]
    for script in reversed(scripts):
        connection.execute(script)
    return [
        f"{'.'.join(table)} has lost its {key}, which DuckDB cannot copy. All its rows are kept."
        for table, keys in removed.items()
        for key in keys
    ]


def _take_down(connection: duckdb.DuckDBPyConnection, table: TableName, keys: list[str]) -> str:
    """Moves a table's rows aside and drops it. Returns the SQL that restores it without `keys`."""

    def select(fields: str, catalogue: str) -> list[tuple[str, ...]]:
        query = f"SELECT {fields} FROM duckdb_{catalogue}() WHERE {_OF_TABLE}"
        return connection.execute(query, table).fetchall()

    [(definition, comment, oid)] = select("sql, comment, table_oid", "tables")
    for key in keys:
        definition = definition.replace(f", {key}", "")
    columns = select("column_name, is_generated, comment", "columns")
    stored = ", ".join(identifier(name) for name, is_generated, _ in columns if not is_generated)
    name, aside = identifier(*table), identifier(f"rows of {oid}")
    comments = {f"TABLE {name}": comment}
    comments |= {f"COLUMN {identifier(*table, column)}": text for column, _, text in columns}
    script = [
        definition,
        f"INSERT INTO {name} BY NAME FROM {aside}; DROP TABLE {aside}",
        *(index for (index,) in select("sql", "indexes")),
        *(f"COMMENT ON {item} IS {literal(text)}" for item, text in comments.items() if text),
    ]
    connection.execute(f"CREATE TABLE {aside} AS SELECT {stored} FROM {name}; DROP TABLE {name}")
    return ";".join(script)
