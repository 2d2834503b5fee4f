"""How well a score tells cases from controls: AUROC and AUPRC, with bootstrap intervals."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from biobank_assets.stats.bootstrap import percentile_interval

_REPLICATES_AT_ONCE = 100


def auroc(is_case: ArrayLike, score: ArrayLike, weights: ArrayLike | None = None) -> float:
    """The chance that a case outscores a control, with ties counting half. NaN without both."""
    return float(areas(is_case, score, weights)["auroc"][0])


def discrimination(
    is_case: ArrayLike, score: ArrayLike, counts: NDArray[np.uint8]
) -> dict[str, float]:
    """Both areas and their 95% intervals over the replicates of `counts`, keyed as the columns of
    `tables.discrimination`."""
    resampled = areas(is_case, score, counts=counts)
    row: dict[str, float] = {}
    for name, (value,) in areas(is_case, score).items():
        row |= with_interval(name, value, resampled[name])
    return row


def with_interval(name: str, value: float, replicates: ArrayLike) -> dict[str, float]:
    """A figure, as the columns `name`, `name_ci_low` and `name_ci_high`."""
    low, high = percentile_interval(replicates)
    return {name: float(value), f"{name}_ci_low": low, f"{name}_ci_high": high}


def areas(
    is_case: ArrayLike,
    score: ArrayLike,
    weights: ArrayLike | None = None,
    counts: NDArray[np.uint8] | None = None,
) -> dict[str, NDArray[np.float64]]:
    """`auroc` and `auprc` in each replicate of `counts`, or else once for the rows as they are."""
    case, scores = np.asarray(is_case, bool), np.asarray(score, np.float64)
    if np.isnan(scores).any():
        raise ValueError("A score is missing.")
    weight = np.ones(len(case)) if weights is None else np.asarray(weights, np.float64)
    counts = np.ones((len(case), 1), np.uint8) if counts is None else counts

    # Only a case's score is a threshold that matters, so the rows are totalled by threshold,
    # from the highest down: controls above it, controls tied with it, and cases at it.
    thresholds = np.unique(-scores[case])
    above, at_least = (np.searchsorted(thresholds, -scores, side) for side in ("left", "right"))
    kind = np.where(case, 2, at_least - above)
    totals = csr_array(
        (weight, (3 * above + kind, np.arange(len(case)))), (3 * len(thresholds) + 3, len(case))
    )
    blocks = [
        _areas_of_totals(totals @ counts[:, start : start + _REPLICATES_AT_ONCE])
        for start in range(0, counts.shape[1], _REPLICATES_AT_ONCE)
    ]
    return dict(zip(("auroc", "auprc"), np.hstack(blocks), strict=True))


def _areas_of_totals(totals: NDArray[np.float64]) -> NDArray[np.float64]:
    higher, tied, cases = totals[0::3], totals[1::3], totals[2::3]
    false, true = np.cumsum(higher + tied, axis=0), np.cumsum(cases, axis=0)
    precision = np.divide(true, true + false, out=np.zeros_like(true), where=cases > 0)
    with np.errstate(invalid="ignore"):
        roc = (cases * (false[-1] - false + tied / 2)).sum(axis=0) / (true[-1] * false[-1])
        average_precision = (cases * precision).sum(axis=0) / true[-1]
    return np.stack([roc, np.where(np.isnan(roc), np.nan, average_precision)])
