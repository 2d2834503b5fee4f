"""Discrimination, calibration and the Brier score at a horizon, all with IPCW.

Those with a competing event are known not to be cases. Intervals treat a cluster as the unit and
the censoring weights as fixed, which makes them slightly wide.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from biobank_assets.stats.discrimination import areas
from biobank_assets.stats.summaries import calibration_bins, mean_with_influence
from biobank_assets.studies.risk.event_times import HorizonOutcome

_Z = 1.959964
_LEAST_RISK = 1e-6
_NEWTON_STEPS = 50


class Estimate(NamedTuple):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_ci_low": self.low, f"{name}_ci_high": self.high}


UNKNOWN = Estimate(np.nan, np.nan, np.nan)


def mean(horizon: HorizonOutcome, values: np.ndarray) -> Estimate:
    """The mean that the values would have if nobody were censored."""
    return with_margin(horizon, *mean_with_influence(values, horizon.weights))


def with_margin(horizon: HorizonOutcome, value: float, influence: np.ndarray) -> Estimate:
    margin = _margin(horizon, influence)
    return Estimate(value, value - margin, value + margin)


def squared_errors(horizon: HorizonOutcome, risk: np.ndarray) -> np.ndarray:
    """Their `mean` is the Brier score."""
    return (horizon.is_case - risk) ** 2


def observed(horizon: HorizonOutcome) -> Estimate:
    """The risk of the event. It is the mean of the Aalen-Johansen estimates of the strata."""
    value, influence = mean_with_influence(horizon.is_case, horizon.weights)
    if not 0 < value < 1:
        return Estimate(value, np.nan, np.nan)
    margin = _margin(horizon, influence) / (value * (1 - value))
    return Estimate(value, expit(logit(value) - margin), expit(logit(value) + margin))


def observed_to_expected(horizon: HorizonOutcome, risk: np.ndarray) -> Estimate:
    value, influence = mean_with_influence(horizon.is_case, horizon.weights)
    if not (value > 0 and risk.any()):
        return UNKNOWN
    expected, on_expected = horizon.expected(risk)
    factor = np.exp(_margin(horizon, influence / value - on_expected / expected))
    ratio = value / expected
    return Estimate(ratio, ratio / factor, ratio * factor)


def calibration_slope(horizon: HorizonOutcome, risk: np.ndarray) -> Estimate:
    """The slope of a logistic regression of the outcome on the log odds of the risk."""
    odds = logit(np.clip(risk, _LEAST_RISK, 1 - _LEAST_RISK))
    share, _ = mean_with_influence(horizon.is_case, horizon.weights)
    if not 0 < share < 1 or np.ptp(odds) == 0:
        return UNKNOWN
    design = np.stack([np.ones(len(odds)), (odds - odds.mean()) / odds.std()])
    coef = np.array([logit(share), 0.0])
    for _ in range(_NEWTON_STEPS):
        fitted = expit(coef @ design)
        information = (design * horizon.weights * fitted * (1 - fitted)) @ design.T
        influence = np.linalg.pinv(information) @ (
            design * horizon.weights * (horizon.is_case - fitted)
        )
        step = influence.sum(axis=1)
        coef += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-7:
            slope, margin = coef[1] / odds.std(), _margin(horizon, influence[1]) / odds.std()
            return Estimate(slope, slope - margin, slope + margin)
    return UNKNOWN


def calibration_curve(horizon: HorizonOutcome, risk: np.ndarray) -> Iterator[dict[str, float]]:
    """The columns of `risk.calibration`, for each tenth of the risks."""
    for rows, point in calibration_bins(risk, by_decile=True):
        alike = horizon[rows]
        own = {"n": len(np.unique(alike.times.person)), "predicted": alike.expected(risk[rows])[0]}
        yield point | own | observed(alike).columns("observed")


def areas_within_folds(
    horizon: HorizonOutcome, risk: np.ndarray, fold: np.ndarray, counts: np.ndarray
) -> dict[str, np.ndarray]:
    """`auroc` and `auprc` for each column of `counts`: the folds' own, averaged by their cases."""
    found, cases = [], []
    for index in np.unique(fold):
        rows = np.flatnonzero((fold == index) & (horizon.weights > 0))
        is_case, weights = horizon.is_case[rows], horizon.weights[rows]
        found.append(areas(is_case, risk[rows], weights, counts[rows]))
        cases.append([weights[is_case].sum()])
    averaged = {}
    for name in found[0]:
        values = np.stack([each[name] for each in found])
        shares = np.isfinite(values) * np.array(cases)
        with np.errstate(invalid="ignore"):
            averaged[name] = np.nansum(values * shares, axis=0) / shares.sum(axis=0)
    return averaged


def _margin(horizon: HorizonOutcome, influence: np.ndarray) -> float:
    return _Z * float(np.linalg.norm(np.bincount(horizon.times.cluster, influence)))
