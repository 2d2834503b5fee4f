"""The data dictionary, `docs/tables.md`, written from the tables' declarations."""

from collections.abc import Iterable
from itertools import groupby

from biobank_assets.tables.declaration import Column, Table

_INTRODUCTION = """\
# Tables

`make docs` writes this page from the declarations in the code. The same descriptions are comments
in the warehouse, and columns in the Dagster UI. A project has the tables of its own cohorts and
studies; `FROM meta.tables` lists them. Key columns are in bold.
"""


def data_dictionary(tables: Iterable[Table]) -> str:
    lines = [_INTRODUCTION]
    ordered = sorted(tables, key=lambda table: table.name)
    for schema, members in groupby(ordered, lambda table: table.name.partition(".")[0]):
        lines += [f"## {schema}\n", *map(_section, members)]
    return "\n".join(lines)


def _section(table: Table) -> str:
    rows = [_row(column, column.name in table.key) for column in table.columns]
    rows += [f"| *others* | | {table.other_columns} |"] if table.other_columns else []
    heading = [f"### `{table.name}`", "", table.description, ""]
    return "\n".join([*heading, "| Column | Type | Meaning |", "|---|---|---|", *rows, ""])


def _row(column: Column, is_key: bool) -> str:
    name = f"**`{column.name}`**" if is_key else f"`{column.name}`"
    kind = str(column.dtype or "").partition("(")[0]
    return f"| {name} | {kind} | {column.description.replace('|', '/')} |"
