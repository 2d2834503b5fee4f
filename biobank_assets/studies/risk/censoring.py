"""The censoring distribution behind inverse probability of censoring weights (IPCW)."""

import numpy as np

_MOST_STRATA = 20
_LEAST_IN_A_STRATUM = 50
_LEAST_FOLLOWED = 5
"""Followed to the horizon in each stratum, so that the weights stay bounded (positivity)."""
_CRITICAL_Z = 2.576  # p < 0.01


def censoring_survival(
    years: np.ndarray, is_lost: np.ndarray, strata: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Each sample's reverse Kaplan-Meier estimate within its stratum, just before its own time.

    At tied times, events come before censoring.
    """
    chance = np.ones(len(years))
    for stratum in np.unique(strata[is_lost]):
        rows = strata == stratum
        _, time = np.unique(years[rows], return_inverse=True)
        lost = np.bincount(time, (weights * is_lost)[rows])[:-1]
        later = at_risk(time, weights[rows])[1:]
        chance[rows] = np.append(1.0, np.cumprod(later / (later + lost)))[time]
    return chance


def at_risk(time: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The total over each risk set. `time` numbers the distinct times in order."""
    return np.cumsum(np.bincount(time, values)[::-1])[::-1]


def risk_strata(risk: np.ndarray, is_followed: np.ndarray) -> np.ndarray:
    """Strata of predicted risk, numbered from the highest. `is_followed` is to the horizon."""
    order = np.argsort(-risk)
    ranked, followed = -risk[order], np.append(0, np.cumsum(is_followed[order]))
    size = max(_LEAST_IN_A_STRATUM, len(risk) // _MOST_STRATA)
    ends = [0]
    while True:
        end = max(ends[-1] + size, int(followed.searchsorted(followed[ends[-1]] + _LEAST_FOLLOWED)))
        if end > len(risk):
            # What is too little for a stratum joins the last one.
            return ranked[ends[1:-1]].searchsorted(-risk, "right")
        ends.append(int(ranked.searchsorted(ranked[end - 1], "right")))


def is_informative(
    years: np.ndarray,
    is_lost: np.ndarray,
    risk: np.ndarray,
    cluster: np.ndarray,
    weights: np.ndarray,
) -> bool:
    """Whether censoring depends on predicted risk (informative censoring).

    It is a Cox model's score test, with the larger of two variances: the model's is too small if
    people have several samples, and the robust one is if few are lost.
    """
    _, time = np.unique(years, return_inverse=True)
    weights = weights / weights.mean()
    size, total, squares = (at_risk(time, weights * risk**k) for k in range(3))
    mean, lost = total / size, np.bincount(time, weights * is_lost)
    expected = risk * np.cumsum(lost / size)[time] - np.cumsum(mean * lost / size)[time]
    residuals = np.bincount(cluster, weights * (is_lost * (risk - mean[time]) - expected))
    variance = max(lost @ (squares / size - mean**2), residuals @ residuals)
    return bool(residuals.sum() ** 2 > _CRITICAL_Z**2 * variance)
