"""The censoring distribution behind inverse probability of censoring weights (IPCW)."""

import numpy as np

_MOST_STRATA = 20
_LEAST_IN_A_STRATUM = 50
_LEAST_FOLLOWED = 5
"""Followed to the horizon in each stratum, so that the weights stay bounded (positivity)."""
_CLEAR_Z = 2.576  # p < 0.01


def chance_followed(years: np.ndarray, is_lost: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Each sample's reverse Kaplan-Meier estimate within its stratum, just before its own time.

    At tied times, events come before censoring.
    """
    from sksurv.nonparametric import kaplan_meier_estimator

    chance = np.ones(len(years))
    for stratum in np.unique(strata[is_lost]):
        rows = strata == stratum
        times, followed = kaplan_meier_estimator(~is_lost[rows], years[rows], reverse=True)
        chance[rows] = np.append(1.0, followed)[times.searchsorted(years[rows])]
    return chance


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


def follows_risk(
    years: np.ndarray, is_lost: np.ndarray, risk: np.ndarray, person: np.ndarray
) -> bool:
    """Whether censoring depends on predicted risk (informative censoring).

    It is a Cox model's score test, with the larger of two variances: the model's is too small if
    people have several samples, and the robust one is if few are lost.
    """
    _, time = np.unique(years, return_inverse=True)
    at_risk, total, squares = (np.cumsum(np.bincount(time, risk**k)[::-1])[::-1] for k in range(3))
    mean, lost = total / at_risk, np.bincount(time, is_lost)
    expected = risk * np.cumsum(lost / at_risk)[time] - np.cumsum(mean * lost / at_risk)[time]
    residuals = np.bincount(person, is_lost * (risk - mean[time]) - expected)
    variance = max(lost @ (squares / at_risk - mean**2), residuals @ residuals)
    return bool(residuals.sum() ** 2 > _CLEAR_Z**2 * variance)
