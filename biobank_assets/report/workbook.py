"""The supplementary workbook: a sheet for each table that describes no single person."""

from collections.abc import Sequence

import polars as pl

from biobank_assets.report.results import PublishedResults
from biobank_assets.report.wording import suppression
from biobank_assets.report.xlsx import xlsx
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
    sheets, listed = {}, []
    for number, table in enumerate(tables, 1):
        name, sql = table["name"], f"FROM {table_identifier(table['name'])}"
        sheet, note = f"Too long for a sheet: biobank sql --format csv '{sql}'", None
        if not results.shared.has(name):
            sheet = _UNDECLARED
        elif table["rows"] <= MOST_ROWS:
            sheet = _sheet_name(number, name)
            sheets[sheet] = results.shared.rows(name)
            table |= {"rows": sheets[sheet].height}
            if results.shared.is_suppressed(name):
                note = suppression(results.project.config.smallest_cell)
        listed.append({"sheet": sheet} | table | {"note": note})
    contents = pl.DataFrame(listed, infer_schema_length=None).drop("is_person_level")
    columns = _columns(results, [table["name"] for table in tables])
    return xlsx({"Contents": contents, **sheets, "Columns": columns})


def _sheet_name(number: int, table: str) -> str:
    plain = "".join(letter if letter.isalnum() or letter in "._" else "_" for letter in table)
    return f"S{number} {plain}"[:_LONGEST_SHEET_NAME]


def _columns(results: PublishedResults, tables: Sequence[str]) -> pl.DataFrame:
    described = results.warehouse.sql(
        "SELECT schema_name || '.' || table_name AS name, column_name, comment AS meaning "
        "FROM duckdb_columns() ORDER BY name, column_index"
    )
    return described.pl().filter(pl.col("name").is_in(tables))
