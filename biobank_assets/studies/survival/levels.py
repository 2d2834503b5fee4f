"""An exposure's levels: its categories, or the quartiles of a number."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.stats.preprocess import MAX_CATEGORIES


@dataclass(frozen=True)
class Levels:
    names: tuple[str, ...]
    """The reference comes first."""
    of_row: np.ndarray
    """Each row's place in `names`."""


def is_categorical(column: pl.Series) -> bool:
    """Text, true and false, or zero and one."""
    return not column.dtype.is_numeric() or bool(column.cast(pl.Float64).is_in([0.0, 1.0]).all())


def categories(column: pl.Series, reference: str | None = None) -> Levels:
    """Unless it is given, the reference is the commonest text, or else false or zero."""
    text = (column.cast(pl.Int8) if column.dtype.is_numeric() else column).cast(pl.String)
    names = text.unique().sort().to_list()
    if len(names) > MAX_CATEGORIES:
        raise BiobankError(
            f"{column.name!r} is text with {len(names):,} different values, and a category may "
            f"have {MAX_CATEGORIES}. Group them in `terms`."
        )
    if reference is None:
        is_text = not (column.dtype.is_numeric() or column.dtype == pl.Boolean)
        reference = text.mode().sort()[0] if is_text else names[0]
    elif reference not in names:
        raise BiobankError(
            f"Nobody analysed has the reference level {reference!r} of {column.name!r}. "
            + did_you_mean(reference, names)
        )
    names.sort(key=lambda name: name != reference)
    return Levels(tuple(names), text.cast(pl.Enum(names)).to_physical().to_numpy())


def quartiles(values: np.ndarray, weights: np.ndarray) -> Levels:
    """Of the weighted distribution. Quartiles that ties leave empty join their neighbour."""
    quantiles = np.quantile(values, (0.25, 0.5, 0.75, 1), weights=weights, method="inverted_cdf")
    limits, first = np.unique(quantiles, return_index=True)
    of_row = np.searchsorted(limits, values)
    names = []
    for level, (start, stop) in enumerate(pairwise([*first, len(quantiles)])):
        quarters = f"Q{start + 1}" if stop == start + 1 else f"Q{start + 1}-Q{stop}"
        names.append(f"{quarters} ({values[of_row == level].min():.4g} to {limits[level]:.4g})")
    return Levels(tuple(names), of_row)
