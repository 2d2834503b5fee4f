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

    @classmethod
    def normal(cls, value: float, se: float) -> "Estimate":
        """With a Wald interval."""
        return cls(value, value - _Z * se, value + _Z * se)

    @classmethod
    def proportion(cls, value: float, se: float) -> "Estimate":
        """With a Wald interval on the logit scale, or none at 0 and 1."""
        if not 0 < value < 1:
            return cls(value, np.nan, np.nan)
        _, low, high = expit(cls.normal(logit(value), se / (value * (1 - value))))
        return cls(value, low, high)


UNKNOWN = Estimate(np.nan, np.nan, np.nan)


def mean(outcome: HorizonOutcome, values: np.ndarray) -> Estimate:
    """The IPCW mean: what it would be if nobody were censored."""
    return from_influence(outcome, *mean_with_influence(values, outcome.weights))


def from_influence(outcome: HorizonOutcome, value: float, influence: np.ndarray) -> Estimate:
    """With a Wald interval from its influence function."""
    return Estimate.normal(value, _se(outcome, influence))


def squared_errors(outcome: HorizonOutcome, risk: np.ndarray) -> np.ndarray:
    """Their `mean` is the Brier score."""
    return (outcome.is_case - risk) ** 2


def brier(outcome: HorizonOutcome, risk: np.ndarray) -> Estimate:
    return mean(outcome, squared_errors(outcome, risk))


def calibration(outcome: HorizonOutcome, risk: np.ndarray) -> dict[str, Estimate]:
    """The three measures of calibration, by their names in tables."""
    return {
        "calibration_slope": calibration_slope(outcome, risk),
        "observed_to_expected": observed_to_expected(outcome, risk),
        "brier": brier(outcome, risk),
    }


def observed(outcome: HorizonOutcome) -> Estimate:
    """The risk of the event. It is the mean of the Aalen-Johansen estimates of the strata."""
    value, influence = mean_with_influence(outcome.is_case, outcome.weights)
    return Estimate.proportion(value, _se(outcome, influence))


def observed_to_expected(outcome: HorizonOutcome, risk: np.ndarray) -> Estimate:
    value, influence = mean_with_influence(outcome.is_case, outcome.weights)
    if not (value > 0 and risk.any()):
        return UNKNOWN
    expected, on_expected = outcome.expected(risk)
    factor = np.exp(_Z * _se(outcome, influence / value - on_expected / expected))
    ratio = value / expected
    return Estimate(ratio, ratio / factor, ratio * factor)


def calibration_slope(outcome: HorizonOutcome, risk: np.ndarray) -> Estimate:
    """The slope of a logistic regression of the outcome on the log odds of the risk."""
    odds = logit(np.clip(risk, _LEAST_RISK, 1 - _LEAST_RISK))
    share, _ = mean_with_influence(outcome.is_case, outcome.weights)
    if not 0 < share < 1 or np.ptp(odds) == 0:
        return UNKNOWN
    design = np.stack([np.ones(len(odds)), (odds - odds.mean()) / odds.std()])
    coef = np.array([logit(share), 0.0])
    for _ in range(_NEWTON_STEPS):
        fitted = expit(coef @ design)
        information = (design * outcome.weights * fitted * (1 - fitted)) @ design.T
        influence = np.linalg.pinv(information) @ (
            design * outcome.weights * (outcome.is_case - fitted)
        )
        step = influence.sum(axis=1)
        coef += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-7:
            return from_influence(outcome, coef[1] / odds.std(), influence[1] / odds.std())
    return UNKNOWN


def calibration_curve(outcome: HorizonOutcome, risk: np.ndarray) -> Iterator[dict[str, float]]:
    """The columns of `risk.calibration`, for each tenth of the risks."""
    for rows, point in calibration_bins(risk, by_decile=True):
        yield point | calibration_point(outcome[rows], risk[rows])


def calibration_point(outcome: HorizonOutcome, risk: np.ndarray) -> dict[str, float]:
    """The size of a group, and its mean `predicted` and `observed` risks."""
    point = {"n": len(np.unique(outcome.times.person)), "predicted": outcome.expected(risk)[0]}
    return point | observed(outcome).columns("observed")


def areas_within_folds(
    outcome: HorizonOutcome, risk: np.ndarray, fold: np.ndarray, counts: np.ndarray
) -> dict[str, np.ndarray]:
    """`auroc` and `auprc` for each column of `counts`: the folds' own, averaged by their cases."""
    found, cases = [], []
    for index in np.unique(fold):
        rows = np.flatnonzero((fold == index) & (outcome.weights > 0))
        is_case, weights = outcome.is_case[rows], outcome.weights[rows]
        found.append(areas(is_case, risk[rows], weights, counts[rows]))
        cases.append([weights[is_case].sum()])
    averaged = {}
    for name in found[0]:
        values = np.stack([each[name] for each in found])
        shares = np.isfinite(values) * np.array(cases)
        with np.errstate(invalid="ignore"):
            averaged[name] = np.nansum(values * shares, axis=0) / shares.sum(axis=0)
    return averaged


def _se(outcome: HorizonOutcome, influence: np.ndarray) -> float:
    """The cluster-robust standard error."""
    return float(np.linalg.norm(np.bincount(outcome.times.cluster, influence)))
