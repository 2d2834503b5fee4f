"""The supplementary workbook: a sheet for each table that describes no single person."""

from collections.abc import Iterable, Sequence
from io import BytesIO
from typing import Any

import polars as pl
import polars.selectors as cs
from xlsxwriter import Workbook
from xlsxwriter.worksheet import Worksheet

from biobank_assets.report.results import PublishedResults
from biobank_assets.report.wording import suppression
from biobank_assets.tables import meta
from biobank_assets.warehouse.sql import table_identifier

MOST_ROWS = 50_000
_LONGEST_SHEET_NAME = 31

# These quote errors, and an error can quote a participant's id or value.
_LOGS = (meta.STATUS.name, meta.CHANGES.name)
_UNDECLARED = "Not shared: it does not declare the people behind its figures"


def workbook(results: PublishedResults) -> bytes:
    tables = [
        dict(table)
        for name, table in results.tables.items()
        if table["rows"] and not table["is_person_level"] and name not in _LOGS
    ]
    file = BytesIO()
    with Workbook(file, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        contents, listed = book.add_worksheet("Contents"), []
        for number, table in enumerate(tables, 1):
            name, sql = table["name"], f"FROM {table_identifier(table['name'])}"
            sheet = f"Too long for a sheet: biobank sql --format csv '{sql}'"
            note = None
            if not results.shared.has(name):
                sheet = _UNDECLARED
            elif table["rows"] <= MOST_ROWS:
                sheet, rows = _sheet_name(number, name), results.shared.rows(name)
                _fill(book, book.add_worksheet(sheet), rows)
                table |= {"rows": rows.height}
                if results.shared.is_suppressed(name):
                    note = suppression(results.project.config.smallest_cell)
            listed.append({"sheet": sheet} | table | {"note": note})
        _fill(
            book, contents, pl.DataFrame(listed, infer_schema_length=None).drop("is_person_level")
        )
        _fill(book, book.add_worksheet("Columns"), _columns(results, [t["name"] for t in tables]))
    return file.getvalue()


def _sheet_name(number: int, table: str) -> str:
    plain = "".join(letter if letter.isalnum() or letter in "._" else "_" for letter in table)
    return f"S{number} {plain}"[:_LONGEST_SHEET_NAME]


def _columns(results: PublishedResults, tables: Sequence[str]) -> pl.DataFrame:
    described = results.warehouse.sql(
        "SELECT schema_name || '.' || table_name AS name, column_name, comment AS meaning "
        "FROM duckdb_columns() ORDER BY name, column_index"
    )
    return described.pl().filter(pl.col("name").is_in(tables))


def _fill(book: Workbook, sheet: Worksheet, rows: pl.DataFrame) -> None:
    sheet.add_write_handler(str, _write_text)
    sheet.write_row(0, 0, rows.columns, book.add_format({"bold": True, "bottom": 1}))
    for index, column in enumerate(rows):
        sheet.write_column(1, index, _cells(column))
        longest = column.str.len_chars().max() if column.dtype == pl.String else None
        width = max(len(column.name) + 4, longest + 1 if isinstance(longest, int) else 12)
        sheet.set_column(index, index, min(width, 60))
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, rows.height, rows.width - 1)


def _cells(column: pl.Series) -> Iterable[Any]:
    """Dates, lists and whatever else a user's SQL returns become text."""
    if column.to_frame().select(cs.numeric() | cs.boolean() | cs.string()).width:
        return column.to_list()
    return [None if value is None else str(value) for value in column.to_list()]


def _write_text(sheet: Worksheet, row: int, column: int, text: str, *style: Any) -> Any:
    """Text is never a formula or a link, nor the XML that XlsxWriter takes `<r>...</r>` for."""
    if text.startswith("<r>") and text.endswith("</r>"):
        return sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    return sheet.write_string(row, column, text, *style)
