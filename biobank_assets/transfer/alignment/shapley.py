"""SHAP values of any function of a frame, by sampling the order in which its columns are known."""

from collections.abc import Callable

import numpy as np
import polars as pl

from biobank_assets.learning.preprocess import is_gap
from biobank_assets.transfer.accuracy import accuracy

_CELLS_AT_ONCE = 2**22
_CELLS_IN_ALL = 2**25

Function = Callable[[pl.DataFrame], np.ndarray]


def sample_size(columns: int) -> int:
    """How many people to explain. Each costs the square of the columns."""
    return int(np.clip(_CELLS_IN_ALL // (2 * columns**2), 32, 256))


def typical_person(people: pl.DataFrame) -> pl.DataFrame:
    """One row: each number's median, and each category's commonest value."""

    def typical(column: pl.Series) -> pl.Series:
        present = column.filter(~is_gap(column)).sort()
        if present.is_empty():
            return column.head(1)
        is_number = column.dtype.is_numeric()
        return present.slice(len(present) // 2, 1) if is_number else present.mode().sort().head(1)

    return pl.DataFrame(map(typical, people))


def shapley_values(
    function: Function, people: pl.DataFrame, reference: pl.DataFrame, seed: int
) -> np.ndarray:
    """Each column's share of `function(person) - function(reference)`: (people, columns, outputs).

    A person's values replace the reference's one by one, in a random order and in its reverse.
    That is exact for a function whose terms each hold at most two columns.
    """
    rng = np.random.default_rng(seed)
    blocks = people.iter_slices(max(1, _CELLS_AT_ONCE // (2 * people.width**2)))
    return np.concatenate([_block(function, block, reference, rng) for block in blocks])


def importance(values: np.ndarray, people: pl.DataFrame) -> pl.DataFrame:
    """Each column's size, direction and rank, from SHAP values of shape (people, columns)."""
    numbers = people.select(pl.selectors.numeric() | pl.selectors.boolean()).cast(pl.Float64)
    is_number = np.isin(people.columns, numbers.columns)
    direction = np.full(people.width, np.nan)
    direction[is_number] = accuracy(numbers.to_numpy(), values[:, is_number])["correlation"]
    table = pl.DataFrame(
        {"feature": people.columns, "mean_abs_shap": abs(values).mean(0), "direction": direction},
        nan_to_null=True,
    )
    ranked = table.sort("mean_abs_shap", descending=True, maintain_order=True)
    return ranked.with_row_index("rank", offset=1)


def _block(
    function: Function, people: pl.DataFrame, reference: pl.DataFrame, rng: np.random.Generator
) -> np.ndarray:
    count, width = people.shape
    forward = rng.random((count, width)).argsort(axis=1)
    turn = np.stack([forward, width - 1 - forward])  # when each column is replaced
    steps, own_row = np.arange(width + 1), np.arange(1, count + 1)[:, None]
    mixed = pl.DataFrame(
        column.gather(np.where(turn[:, :, index, None] < steps, own_row, 0).ravel())
        for index, column in enumerate(pl.concat([reference, people]))
    )
    changes = np.diff(function(mixed).reshape(2, count, width + 1, -1), axis=2)
    return np.take_along_axis(changes, turn[..., None], axis=2).mean(axis=0)
