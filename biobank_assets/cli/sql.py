"""`biobank sql`."""

import json
import sys
from enum import StrEnum
from shutil import get_terminal_size
from typing import Annotated

import typer

from biobank_assets.cli.options import HERE, ProjectFolder
from biobank_assets.errors import BiobankError

_MOST_TABLE_ROWS = 200
_PIPED_WIDTH = 10_000


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def sql(
    query: Annotated[str, typer.Argument(help='DuckDB SQL. "FROM meta.tables" lists the tables.')],
    folder: ProjectFolder = HERE,
    output: Annotated[
        Format, typer.Option("--format", help="How to print the rows.")
    ] = Format.TABLE,
) -> None:
    """Query the warehouse, read-only."""
    import duckdb

    from biobank_assets.spreadsheets import as_text_cells
    from biobank_assets.warehouse import Warehouse

    with Warehouse(folder / "data").connect() as connection:
        try:
            rows = connection.sql(query)
            if rows is None:
                return
            if output is Format.TABLE:
                width = get_terminal_size().columns if sys.stdout.isatty() else _PIPED_WIDTH
                rows.show(max_rows=_MOST_TABLE_ROWS, max_width=width)
            elif output is Format.CSV:
                # DuckDB can spell every type that a query can give, and Polars cannot.
                cells = rows.project("COLUMNS(*)::VARCHAR").pl()
                sys.stdout.write(as_text_cells(cells).write_csv())
            else:
                objects = rows.project("to_json(struct_pack(*COLUMNS(*)))")
                # JSON has no NaN or infinity.
                text = f"[{','.join(row for (row,) in objects.fetchall())}]"
                values = json.loads(text, parse_constant=lambda _: None)
                print(json.dumps(values, ensure_ascii=False, separators=(",", ":")))
        except duckdb.Error as error:
            raise BiobankError(str(error)) from error
