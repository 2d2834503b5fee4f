"""What a spreadsheet does to ids and names that look like numbers or dates."""

import re
from collections.abc import Sequence

import polars as pl

from biobank_assets.sources.files.cells import Cells

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DAY_AND_MONTH = re.compile(rf"(?i)(?:\d\d?-{_MONTH}(?:-\d\d)?|{_MONTH}-\d\d)(?: \(\d+\))?")
_FULL_DATE = re.compile(
    r"(?:\d{4}-\d\d-\d\d(?: 00:00:00)?|\d\d?/\d\d?/\d{4}|4[0-6]\d{3})(?: \(\d+\))?"
)
_EXACT_DIGITS = 15


def refuse_rounded_ids(cells: Cells) -> None:
    """`2.01235E+11` has lost its last digits, and so has a longer number than a float holds."""
    values = cells.values
    if values.dtype == pl.String and values.str.contains("+", literal=True).any():
        is_rounded = values.str.contains(r"^\s*\d(?:[.,]\d+)?E\+\d+\s*$|^\d[.,]\d+e\+\d+$")
    elif values.dtype.is_float():
        is_rounded = values.is_finite() & (values.abs() >= 10.0**_EXACT_DIGITS)
    else:
        return
    cells.refuse(
        is_rounded,
        "is an id that a spreadsheet has damaged, by rounding it as a number. Export the file "
        "again, with that column as text.",
    )


def names_as_dates(names: Sequence[str]) -> list[str]:
    """Such as `1-Mar` for the gene MARCH1. A full date counts only among many real names."""
    dated = [name for name in names if _FULL_DATE.fullmatch(name)]
    worded = sum(name[:1].isalpha() for name in names)
    is_odd = worded > max(2 * len(dated), 0.7 * len(names)) or (worded and "-" in "".join(dated))
    return [name for name in names if _DAY_AND_MONTH.fullmatch(name)] + (dated if is_odd else [])
