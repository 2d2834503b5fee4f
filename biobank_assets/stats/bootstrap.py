"""The bootstrap, as counts: how many times each replicate draws each row."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

REPLICATES_AT_ONCE = 64


def resampling_counts(
    rows: int,
    replicates: int = 1000,
    seed: int = 0,
    *,
    strata: ArrayLike | None = None,
    people: ArrayLike | None = None,
) -> NDArray[np.uint8]:
    """Counts of shape (rows, replicates).

    With `strata`, each keeps its size. With `people`, a person's rows are drawn together, in the
    stratum of their first row.
    """
    stratum = np.zeros(rows, np.intp) if strata is None else np.asarray(strata)
    if people is not None:
        _, first, person = np.unique(np.asarray(people), return_index=True, return_inverse=True)
        return resampling_counts(len(first), replicates, seed, strata=stratum[first])[person]
    counts = np.empty((rows, replicates), np.uint8)
    for members, start, block in resampled_blocks(stratum, replicates, seed):
        counts[members, start : start + len(block)] = block.T
    return counts


def resampled_blocks(
    strata: np.ndarray, replicates: int, seed: int
) -> Iterator[tuple[np.ndarray, int, np.ndarray]]:
    """A stratum's rows, the first of a few replicates, and a row of counts for each of those."""
    random = np.random.default_rng(seed)
    for value in np.unique(strata):
        members = np.flatnonzero(strata == value)
        for start in range(0, replicates, REPLICATES_AT_ONCE):
            block = np.empty((min(REPLICATES_AT_ONCE, replicates - start), len(members)), np.uint8)
            for replicate in block:
                drawn = random.integers(len(members), size=len(members))
                replicate[:] = np.bincount(drawn, minlength=len(members))
            yield members, start, block


def with_original(counts: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The counts after a column of ones, so that a statistic's first value is its estimate."""
    return np.hstack([np.ones((len(counts), 1), np.uint8), counts])


def percentile_interval(replicates: ArrayLike) -> tuple[float, float]:
    """The 95% interval of the replicates that have a value; NaN if none has."""
    values = np.asarray(replicates, np.float64)
    ordered = np.sort(values[np.isfinite(values)])
    if not (count := len(ordered)):
        return np.nan, np.nan
    # NumPy's `percentile` gives the same, with several times the overhead.
    low, high = np.interp([0.025 * (count - 1), 0.975 * (count - 1)], np.arange(count), ordered)
    return float(low), float(high)
