"""Weighted Kaplan-Meier curves, with design-based intervals."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from biobank_assets.stats.survey.variance import Clusters

_DECIMALS = 7
"""Times that differ by rounding alone are tied."""


class Survival(NamedTuple):
    survival: np.ndarray
    se: np.ndarray
    ci_low: np.ndarray
    ci_high: np.ndarray
    at_risk: np.ndarray
    """Unweighted, as are the events so far."""
    events: np.ndarray


def kaplan_meier(
    time: np.ndarray, event: np.ndarray, weights: np.ndarray, clusters: Clusters, at: np.ndarray
) -> Survival:
    """Survival to the times `at`. Errors are linearised, and intervals on the log-log scale."""
    times, slot = np.unique(time.round(_DECIMALS), return_inverse=True)
    at_risk = np.bincount(slot, weights)[::-1].cumsum()[::-1]
    hazard = np.minimum(np.bincount(slot, weights * event) / at_risk, 1)
    per_survivor = 1 / np.where(hazard < 1, at_risk * (1 - hazard), np.inf)
    passed = np.searchsorted(times, at.round(_DECIMALS), side="right")
    survival = np.append(1, np.cumprod(1 - hazard))[passed]
    expected, own = np.append(0, np.cumsum(hazard * per_survivor)), event * per_survivor[slot]
    influences = (expected[np.minimum(slot + 1, k)] - own * (slot < k) for k in passed)
    of_log = np.sqrt([clusters.variance(weights * influence) for influence in influences])
    with np.errstate(divide="ignore", invalid="ignore"):
        power = np.exp(stdtrit(clusters.degrees_of_freedom, 0.975) * of_log / -np.log(survival))
    people = np.append(np.bincount(slot)[::-1].cumsum()[::-1], 0)
    remaining = people[np.searchsorted(times, at.round(_DECIMALS))]
    events = np.append(0, np.bincount(slot, event).cumsum())[passed].astype(int)
    limits = survival**power, survival ** (1 / power)
    return Survival(survival, survival * of_log, *limits, remaining, events)
