"""The largest file that is read. Each limit is checked before the bulk of the file is."""

from biobank_assets.errors import BiobankError

LIMITS = {
    "rows": 1_000_000_000,
    "columns": 250_000,
    "bytes when unpacked": 250_000_000_000,
    "bytes in a line": 64_000_000,
    "bytes in an unpacked workbook": 4_000_000_000,
    "cells in a sheet": 200_000_000,
    "cells when made wide": 5_000_000_000,
}


def check_size(file: str, what: str, size: float) -> None:
    """Refuses a file that has more of something than its limit."""
    if size > LIMITS[what]:
        raise BiobankError(
            f"{file} has about {size:,.0f} {what}, and the limit is {LIMITS[what]:,}. "
            "Export only what the studies need."
        )
