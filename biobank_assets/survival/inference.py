"""Standard errors, influences and the proportional-hazards check of one fitted disease."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc, stdtr

from biobank_assets.survival.design import Design
from biobank_assets.survival.information import EfronTerms
from biobank_assets.survival.risk_sets import RiskSets, weight_of_an_event


class Sampling(NamedTuple):
    """How the rows were drawn, for a robust variance."""

    covariance: Callable[[np.ndarray], np.ndarray]
    """Of the column totals of an (n, k) array."""
    degrees_of_freedom: float


class ProportionalHazards(NamedTuple):
    """Small p-values say that a hazard ratio changes with time."""

    p_values: np.ndarray
    global_p_value: float


class Inference:
    """Results are for all of the design's columns, with NaN for those that it left out."""

    def __init__(
        self,
        design: Design,
        disease: RiskSets,
        weights: np.ndarray,
        coef: np.ndarray,
        ridge: np.ndarray,
    ) -> None:
        self._design, self._disease, self._weights = design, disease, weights
        log_ratios = design.double @ (design.from_coef @ coef[design.kept])
        self._terms = EfronTerms(design.double, disease, weights, log_ratios)
        self._penalty = (design.to_coef.T * ridge[design.kept]) @ design.to_coef

    @cached_property
    def _whitened_covariance(self) -> np.ndarray:
        return np.linalg.inv(self._terms.information() + self._penalty)

    def covariance(self) -> np.ndarray:
        design = self._design
        kept = design.to_coef @ self._whitened_covariance @ design.to_coef.T
        return design.widened(design.widened(kept).T)

    def score_residuals(self) -> np.ndarray:
        return self._design.widened(self._terms.score_residuals() @ self._design.from_coef)

    def influence(self) -> np.ndarray:
        to_change = self._whitened_covariance @ self._design.to_coef.T
        changes = self._terms.score_residuals() @ to_change * self._weights[:, None]
        return self._design.widened(changes)

    def proportional_hazards(
        self, scale: np.ndarray, sampling: Sampling | None
    ) -> ProportionalHazards:
        """Grambsch-Therneau tests of a trend in `scale`, a function of the event times."""
        design, terms = self._design, self._terms
        if not np.ptp(scale):
            return ProportionalHazards(design.widened(np.full(design.width, np.nan)), np.nan)
        shared = terms.information(scale)
        if sampling is None:
            variance = terms.information(scale**2) - shared @ self._whitened_covariance @ shared
            variance *= weight_of_an_event(self._weights[self._disease.event_rows])
        else:
            explained = terms.score_residuals() @ self._whitened_covariance @ shared
            residuals = terms.score_residuals(scale) - explained
            variance = sampling.covariance(residuals * self._weights[:, None])
        freedom = np.inf if sampling is None else sampling.degrees_of_freedom
        # A penalty leaves the plain score off zero, and what follows from that is no trend.
        score = terms.score(scale) - shared @ self._whitened_covariance @ terms.score(scale**0)
        overall = score @ np.linalg.pinv(variance, hermitian=True) @ score
        by_column = np.einsum("ij,ij->j", design.from_coef, variance @ design.from_coef)
        p_values = trend_p_values(score @ design.from_coef, by_column, freedom)
        return ProportionalHazards(design.widened(p_values), _joint(overall, design.width, freedom))


def trend_p_values(
    score: np.ndarray, variance: np.ndarray, degrees_of_freedom: float | np.ndarray = np.inf
) -> np.ndarray:
    """Grambsch-Therneau score tests that a coefficient is constant in time, or else NaN."""
    z = score / np.sqrt(np.where(variance > 0, variance, np.nan))
    return 2 * stdtr(degrees_of_freedom, -np.abs(z))


def _joint(statistic: float, columns: int, degrees_of_freedom: float) -> float:
    """Chi-squared, or with an estimated variance Hotelling's T-squared."""
    if np.isinf(degrees_of_freedom):
        return float(chdtrc(columns, statistic))
    left = degrees_of_freedom - columns + 1
    return float(fdtrc(columns, left, statistic * left / (columns * max(degrees_of_freedom, 1))))
