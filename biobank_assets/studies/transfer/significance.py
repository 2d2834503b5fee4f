"""Whether an analyte is predicted better than shuffled labels would be.

The statistic depends on the analyte only through its ranks, and is scaled by the number of people
measured. So one set of models trained on shuffled normal scores is the null of every analyte.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from biobank_assets.studies.transfer.method import FOLDS, Matrix, Pairs, by_analyte

SHUFFLES = 20


def shuffled_labels(pairs: Pairs, seed: int) -> Pairs:
    """A panel of rank-normalised analytes, each shuffled on its own, with its gaps in place."""
    random = np.random.default_rng(seed)
    panel = pairs.panel[:, np.arange(SHUFFLES) * pairs.panel.shape[1] // SHUFFLES]
    scores = stats.norm.ppf(_ranks(panel))
    for column in scores.T:
        is_measured = ~np.isnan(column)
        column[is_measured] = random.permutation(column[is_measured])
    return replace(pairs, panel=scores)


def agreement(pairs: Pairs, predicted: Matrix, among: NDArray[np.bool_]) -> Matrix:
    """For each analyte, Spearman's correlation with its held-out predictions, as a z-score.

    Ranks are taken within folds, and each person counts once. NaN where nobody can be scored.
    """
    folds = (among & (pairs.fold == fold) for fold in range(FOLDS))
    products, variance = np.zeros((2, pairs.panel.shape[1])) + sum(
        by_analyte(partial(_rank_sums, pairs.person[rows]), pairs.panel, predicted, among=rows)
        for rows in folds
    )
    return products / np.sqrt(np.where(variance > 0, variance, np.nan))


def _rank_sums(person: NDArray[np.int64], _: slice, measured: Matrix, predicted: Matrix) -> Matrix:
    """The sum of the products of one fold's centred ranks, and its variance by chance."""
    is_pair = ~np.isnan(measured + predicted)
    if not is_pair.any():
        return np.zeros((2, measured.shape[1]))
    if len(np.unique(person)) < len(person):
        is_pair &= _is_first(person, is_pair)
    truth, guess = (
        np.nan_to_num(_ranks(np.where(is_pair, values, np.nan)) - 0.5)
        for values in (measured, predicted)
    )
    others = (is_pair.sum(axis=0) - 1).clip(min=1)
    variance = (truth**2).sum(axis=0) * (guess**2).sum(axis=0) / others
    return np.stack([(truth * guess).sum(axis=0), variance])


def p_values(observed: Matrix, null: Matrix | None) -> Matrix:
    """One-sided. Without trained nulls, the SD is that of cross-validation at its widest, √2."""
    if null is None or np.isfinite(null).sum() < SHUFFLES / 2:
        return stats.norm.sf(observed / np.sqrt(2))
    null = null[np.isfinite(null)]
    # Twenty shuffles may come out narrow by chance; a true null is never narrower than N(0, 1).
    mean, sd = max(null.mean(), 0), max(null.std(ddof=1), 1)
    return stats.t.sf((observed - mean) / (sd * np.sqrt(1 + 1 / len(null))), len(null) - 1)


def _ranks(values: Matrix) -> Matrix:
    """Each column's ranks, spread evenly over (0, 1). Gaps stay."""
    is_gap = np.isnan(values)
    ranks = stats.rankdata(np.where(is_gap, np.inf, values), axis=0)
    return np.where(is_gap, np.nan, (ranks - 0.5) / (~is_gap).sum(axis=0).clip(min=1))


def _is_first(person: NDArray[np.int64], is_pair: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """For each analyte, whether a row is the first of its person that has it."""
    row = np.arange(len(person), dtype=np.int32)[:, None]
    first = np.full((person.max() + 1, is_pair.shape[1]), len(person), np.int32)
    np.minimum.at(first, person, np.where(is_pair, row, len(person)))
    return first[person] == row
