"""Rows under a header that give each column's unit or type."""

import re

import polars as pl

from biobank_assets.sources.files.formats.layout import letters
from biobank_assets.sources.files.table import DataFile

_LABELS = {
    *("unit", "units", "type", "types", "datatype", "q2types", "label", "description"),
    *("string", "text", "character", "chr", "varchar", "integer", "int", "lod", "lloq", "uloq"),
}
"""What stands in such a row in place of an id."""
_UNIT = re.compile(
    r"(?i)[(\[]?(?:[a-zµμ%]+(?:\d|[²³]|\^\d)?(?:/[\w.²³^ ]+)+|x?10\S+/\w+|%|years?|yrs?|months|days"
    r"|mmhg|[kmµμnp]?g|[cm]?m|[mµμun]m(?:ol)?|fl|bpm|ratio|npx|rfu|a\.?u\.?)[)\]]?"
)
_TYPE = re.compile(
    r"(?i)<?(?:numeric|number|continuous|categorical|discrete|factor|fct|dbl|double|float\d*"
    r"|int(?:eger|\d+)?|string|chr|character|text|date|bool(?:ean)?|logical)>?"
)
_MOST_ROWS = 6


def count_rows(frame: pl.DataFrame, key: str) -> int:
    """How many of the first rows describe the columns."""
    count, head = 0, frame.head(_MOST_ROWS + 2)
    for at, row in enumerate(head.head(_MOST_ROWS).rows(named=True)):
        name = str(row.pop(key) or "").strip()
        cells = {
            c: text for c, cell in row.items() if isinstance(cell, str) and (text := cell.strip())
        }
        described = [c for c, cell in cells.items() if _describes(cell) and _is_number(head[-1, c])]
        if (
            letters(name) in _LABELS
            or name.startswith("#q2:")
            or 2 * len(described) >= max(len(cells), 1)
        ):
            count = at + 1
        elif name:
            break
    return count


def note(file: DataFile, rows: pl.DataFrame, key: str) -> None:
    """Keeps the units, and which columns are declared to be categories."""
    for name in rows.columns:
        for cell in rows[name].cast(pl.String).drop_nulls() if name != key else ():
            if cell.lower() in ("categorical", "factor"):
                file.categorical.add(file.column(name))
            elif _UNIT.fullmatch(cell.strip()) and cell.lower() != "n/a":
                file.annotations.setdefault(file.column(name), {})["unit"] = cell.strip(" ()[]")


def _describes(cell: str) -> bool:
    is_gap = cell.lower() in ("n/a", "n/d", "m")
    return not is_gap and bool(_UNIT.fullmatch(cell) or _TYPE.fullmatch(cell))


def _is_number(cell: object) -> bool:
    return bool(re.fullmatch(r"[-+<>]?[\d.,]+(?:[eE][-+]?\d+)?", str(cell).strip()))
