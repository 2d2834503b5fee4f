"""`biobank sql`."""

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
    from biobank_assets.store.warehouse import Warehouse

    with Warehouse(folder / "data").connect() as connection:
        try:
            rows = connection.sql(query)
            if rows is None:
                return
            if output is Format.TABLE:
                width = get_terminal_size().columns if sys.stdout.isatty() else _PIPED_WIDTH
                rows.show(max_rows=_MOST_TABLE_ROWS, max_width=width)
            elif output is Format.CSV:
                as_text_cells(rows.pl()).write_csv(sys.stdout)
            else:
                print(rows.pl().write_json())
        except duckdb.Error as error:
            raise BiobankError(str(error)) from error
