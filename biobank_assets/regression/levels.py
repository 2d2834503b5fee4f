"""A column's levels: its categories, or the quantiles of a number."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
import polars as pl

from biobank_assets.cohort.values import as_levels
from biobank_assets.errors import BiobankError, did_you_mean, some
from biobank_assets.ordering import natural_order
from biobank_assets.stats.preprocess import MAX_CATEGORIES

_NUMBER = r"(\d+(?:\.\d+)?)"
_RANGES = (
    rf"(?:<=?|≤|under|below|up to) ?{_NUMBER}",
    rf"{_NUMBER} ?(?:[-–+]|to |or |and )",
    rf"(?:>=?|≥|over|above) ?{_NUMBER}",
)


@dataclass(frozen=True)
class Levels:
    names: tuple[str, ...]
    """The reference comes first."""
    of_row: np.ndarray
    """Each row's place in `names`, or -1 for a gap."""
    ranks: np.ndarray | None = None
    """Each level's place in their order, if they have one."""
    cuts: tuple[float, ...] = ()
    """Between quantiles."""

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, of_row=self.of_row[rows])

    def members(self) -> dict[str, np.ndarray]:
        """The mask of each level that has anybody."""
        masks = {name: self.of_row == level for level, name in enumerate(self.names)}
        return {name: mask for name, mask in masks.items() if mask.any()}


def is_categorical(column: pl.Series) -> bool:
    """Text, true and false, or the codes 0 and 1, or 1 and 2."""
    if not column.dtype.is_numeric():
        return True
    low = column.min()
    if low not in (0, 1, 2, None) or (high := column.max()) not in (0, 1, 2, None):
        return False
    values = column.to_numpy()
    has_codes = ((values == low) | (values == high)).sum() == len(column) - column.null_count()
    return bool(has_codes) and (low, high) != (0, 2)


def as_text(column: pl.Series) -> pl.Series:
    return (column.cast(pl.Int8) if column.dtype.is_numeric() else column).cast(pl.String)


def sorted_categories(column: pl.Series) -> Levels:
    """In the order of their names. Those of an Enum, and ranges such as `<20`, `20-39` and `40+`,
    are ranked."""
    text = as_text(column)
    names = sorted(text.drop_nulls().unique(), key=natural_order)
    places = {
        name: (float(found[1]), side)
        for name in names
        for side, form in enumerate(_RANGES)
        if (found := re.match(form, name, re.IGNORECASE))
    }
    if isinstance(column.dtype, pl.Enum):
        places = {name: (place, 0) for place, name in enumerate(column.dtype.categories)}
    if is_ranked := places.keys() >= set(names):
        names.sort(key=places.__getitem__)
    of_row = text.cast(pl.Enum(names)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
    return Levels(tuple(names), of_row, np.arange(len(names)) if is_ranked and names[2:] else None)


def categories(column: pl.Series, reference: str | None = None) -> Levels:
    """Unless it is given, the reference is the commonest text, or else the lowest level."""
    levels = few_categories(column)
    names, first = levels.names, 0
    if reference is not None:
        if reference not in names:
            raise BiobankError(
                f"Nobody analysed has the reference level {reference!r} of {column.name!r}. "
                + did_you_mean(reference, names)
            )
        first = names.index(reference)
    elif column.dtype == pl.String:
        first = int(np.bincount(levels.of_row).argmax())
    order = np.array([first, *(level for level in range(len(names)) if level != first)])
    ranks = None if levels.ranks is None else order
    return Levels(tuple(names[level] for level in order), order.argsort()[levels.of_row], ranks)


def in_order(column: pl.Series, levels: tuple[str, ...]) -> pl.Series:
    """As an Enum. Whole numbers are taken as codes."""
    text = as_levels(column)
    if others := sorted(set(text.drop_nulls().unique()) - set(levels)):
        raise BiobankError(f"`ordered` lacks these levels of {column.name!r}: {some(others)}.")
    return text.cast(pl.Enum(list(dict.fromkeys(levels))))


def few_categories(column: pl.Series) -> Levels:
    if not is_categorical(column):
        raise BiobankError(
            f"{column.name!r} is a number, and so has no levels. Group it in `terms`, as in "
            f"\"CASE WHEN {column.name} < 60 THEN 'low' WHEN {column.name} >= 60 THEN 'high' END\"."
        )
    levels = sorted_categories(column)
    if len(levels.names) > MAX_CATEGORIES:
        raise BiobankError(
            f"{column.name!r} is text with {len(levels.names):,} different values, and a category "
            f"may have {MAX_CATEGORIES}. Group them in `terms`."
        )
    return levels


def weighted_quantiles(values: np.ndarray, weights: np.ndarray, shares: object) -> np.ndarray:
    """Each is the least value at or below which lies that share of the weight."""
    order = np.argsort(values)
    totals = np.cumsum(weights[order])
    # With equal weights, a third of 9 people must not fall on the fourth by rounding.
    return values[order[np.searchsorted(totals, np.asarray(shares) * totals[-1] * (1 - 1e-12))]]


def quantiles(values: np.ndarray, weights: np.ndarray, count: int) -> Levels:
    """Each includes its upper limit. Those that ties leave empty join their neighbour. No name has
    the least or the greatest value, which would be one person's."""
    inner = weighted_quantiles(values, weights, np.arange(1, count) / count)
    limits, first = np.unique([*inner, values.max()], return_index=True)
    spellings = ([rounded(limit, digits) for limit in limits[:-1]] for digits in range(3, 18))
    cuts = next(cuts for cuts in spellings if len(set(cuts)) == len(cuts))
    spans = ["all"]
    if cuts:
        between = (f"over {low} to {high}" for low, high in pairwise(cuts))
        spans = [f"up to {cuts[0]}", *between, f"over {cuts[-1]}"]
    names = (
        f"Q{start + 1}{f'-Q{stop}' * (stop > start + 1)} ({span})"
        for (start, stop), span in zip(pairwise([*first.tolist(), count]), spans, strict=True)
    )
    of_row = np.searchsorted(limits, values)
    return Levels(tuple(names), of_row, np.arange(len(limits)), tuple(limits[:-1]))


def rounded(value: float, digits: int) -> str:
    return np.format_float_positional(value, digits, fractional=False, trim="-")


def round_values(low: float, high: float, most: int) -> np.ndarray:
    """The multiples between these of the least step of 1, 2 or 5 that gives at most so many."""
    decimals = -int(np.floor(np.log10((high - low) / most)))
    steps = np.array([1, 2, 5, 10]) / 10.0**decimals
    step = steps[(high - low) / steps <= most][0]
    first, last = np.ceil(low / step - 1e-9), np.floor(high / step + 1e-9)
    return (np.arange(first, last + 1) * step).round(decimals) + 0.0
