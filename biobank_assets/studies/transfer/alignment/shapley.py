"""SHAP values of any function of centred columns, from sampled orders of revealing them."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from biobank_assets.studies.transfer.accuracy import accuracy

_CELLS_AT_ONCE = 2**22
_CELLS_IN_ALL = 2**26

Function = Callable[[np.ndarray], np.ndarray]


def sample_size(columns: int) -> int:
    """How many people to explain. Each costs the square of the columns."""
    return int(np.clip(_CELLS_IN_ALL // (2 * columns**2), 32, 500))


def shapley_values(function: Function, people: np.ndarray, seed: int) -> np.ndarray:
    """Each column's share of `function(person) - function(zeros)`: (people, columns, outputs).

    A person's values replace the zeros one by one, in a random order and in its reverse. That is
    exact for a function whose terms each hold at most two columns.
    """
    rng = np.random.default_rng(seed)
    size = max(1, _CELLS_AT_ONCE // (2 * people.shape[1] ** 2))
    blocks = (people[start : start + size] for start in range(0, len(people), size))
    return np.concatenate([_block(function, block, rng) for block in blocks])


def importance(shap: np.ndarray, values: np.ndarray, names: Sequence[str]) -> pl.DataFrame:
    """Each column's size, direction and rank, from SHAP values of shape (people, columns)."""
    table = accuracy(values, shap).select(
        feature=pl.Series(names), mean_abs_shap=abs(shap).mean(axis=0), direction="correlation"
    )
    ranked = table.sort("mean_abs_shap", descending=True, maintain_order=True)
    return ranked.with_row_index("rank", offset=1)


def _block(function: Function, people: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    count, width = people.shape
    forward = rng.random((count, width)).argsort(axis=1)
    turn = np.stack([forward, width - 1 - forward])  # when each column is revealed
    mixed = people[:, None] * (turn[:, :, None] < np.arange(width + 1)[:, None])
    outputs = function(mixed.reshape(-1, width)).reshape(2, count, width + 1, -1)
    return np.take_along_axis(np.diff(outputs, axis=2), turn[..., None], axis=2).mean(axis=0)
