"""Codes for a missing value, such as -9 and 999, among a column's measurements."""

import polars as pl

from biobank_assets.sources.files.cells import Cells

_NINES = [10**digits - less for digits in range(2, 10) for less in (1, 2, 3)]
_REPEATS = [int(digit * length) for digit in "678" for length in range(2, 7)]
_LARGE = [*_NINES, *_REPEATS, 99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99]
CODES = frozenset(map(float, [7, 8, 9, *_LARGE, *range(-9, 0), *(-code for code in _LARGE)]))

_FEWEST_VALUES = 10
REMEDY = (
    "lies far outside the column's other values, as a code for a missing one would. List it under "
    "`missing` or `recode`; if it is real, give the column's range under the cohort's `plausible`."
)


def refuse_codes(cells: Cells, numbers: pl.Series) -> None:
    """Stops at the first value that `find_codes` finds."""
    if codes := find_codes(numbers):
        cells.refuse(numbers.cast(pl.Float64).is_in(codes).fill_null(False), REMEDY)


def find_codes(numbers: pl.Series) -> list[float]:
    """The usual codes at either end of a column that stand apart from all its other values."""
    if numbers.min() not in CODES and numbers.max() not in CODES:
        return []
    counts = dict(numbers.drop_nulls().cast(pl.Float64).alias("value").value_counts().rows())
    rest = sorted(counts)
    found: list[float] = []
    for end in (0, -1):
        peeled: list[float] = []
        remaining = list(rest)
        while len(remaining) > 2 and remaining[end] in CODES and (remaining[end] > 0) == bool(end):
            peeled.append(remaining.pop(end))
            is_enough = sum(map(counts.__getitem__, remaining)) >= _FEWEST_VALUES
            if is_enough and _is_apart(peeled[-1], sum(map(counts.__getitem__, peeled)), remaining):
                found, rest = [*found, *peeled], remaining
                break
    return found


def _is_apart(code: float, count: int, others: list[float]) -> bool:
    """`others` are the distinct values, in order. A code that comes once must lie farther out."""
    low, high = others[0], others[-1]
    gap, span = max(low - code, code - high), high - low
    is_whole = all(value.is_integer() for value in others)
    if code < 0 <= low:  # all else is never negative
        return code <= -7 or (count > 2 and len(others) >= _FEWEST_VALUES and gap > is_whole * 2)
    if -7 < code < 10:
        return is_whole and count > 2 and gap > max(span, 2)
    if abs(code) < 100 and count == 1:
        return gap > 4 * span
    return gap > (span if count > 1 else 2 * span) / (1 if is_whole else 2)
