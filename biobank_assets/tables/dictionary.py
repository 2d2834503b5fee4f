"""The data dictionary, `docs/tables.md`, written from the tables' declarations."""

from collections.abc import Iterable
from itertools import groupby
from statistics import mode

from biobank_assets.tables.declaration import Column, Table

_WIDE = 60
_INTRODUCTION = """\
# Tables

`make docs` writes this page from the declarations in the code. The same descriptions are comments
in the warehouse, and columns in the Dagster UI. A project has the tables of its own cohorts and
studies; `FROM meta.tables` lists them. Key columns are in bold. A table that is
named for `fatty_acids` or `metabolic_profile` exists for every study of that kind.
"""


def data_dictionary(tables: Iterable[Table]) -> str:
    lines = [_INTRODUCTION]
    ordered = sorted(tables, key=lambda table: table.name)
    for schema, members in groupby(ordered, lambda table: table.name.partition(".")[0]):
        listed: dict[str, str] = {}
        lines += [f"## {schema}\n", *(_section(table, listed) for table in members)]
    return "\n".join(lines)


def _section(table: Table, listed: dict[str, str]) -> str:
    """A wide table refers to the earlier one of its schema that has `listed` the same columns."""
    shared = {c.name for c in table.columns if c.name in listed and len(table.columns) > _WIDE}
    rows = [_row(c, c.name in table.key) for c in table.columns if c.name not in shared]
    rows += (
        [f"| *more* | | Named as in `{mode(listed[name] for name in sorted(shared))}`. |"]
        if shared
        else []
    )
    listed |= {column.name: table.name for column in table.columns if column.name not in listed}
    rows += [f"| *others* | | {table.other_columns} |"] if table.other_columns else []
    heading = [f"### `{table.name}`", "", table.description, ""]
    return "\n".join([*heading, "| Column | Type | Meaning |", "|---|---|---|", *rows, ""])


def _row(column: Column, is_key: bool) -> str:
    name = f"**`{column.name}`**" if is_key else f"`{column.name}`"
    kind = str(column.dtype or "").partition("(")[0]
    return f"| {name} | {kind} | {column.description.replace('|', '/')} |"
