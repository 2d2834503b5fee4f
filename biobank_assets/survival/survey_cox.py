"""Cox models whose errors respect a survey's design."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from biobank_assets.stats.survey.variance import Clusters
from biobank_assets.survival.cox import CoxFit, fit_cox
from biobank_assets.survival.inference import Sampling


@dataclass(frozen=True)
class Coefficients:
    """Log hazard ratios. NaN for a column that `fit` left out, and for all unless it is ok."""

    fit: CoxFit
    covariance: np.ndarray
    degrees_of_freedom: float
    """Those of the design, or infinite without one."""
    sampling: Sampling | None = None

    @property
    def ph_p_values(self) -> np.ndarray:
        return self.fit.proportional_hazards(self.sampling).p_values

    @property
    def coef(self) -> np.ndarray:
        return self.fit.coef

    @property
    def se(self) -> np.ndarray:
        return self.covariance.diagonal() ** 0.5


def survey_cox(
    X: ArrayLike,
    time: ArrayLike,
    event: ArrayLike,
    weights: np.ndarray,
    clusters: Clusters,
    names: Sequence[str] | None = None,
    **options: Any,
) -> Coefficients:
    """The weighted partial likelihood and Binder's variance, with any options of `fit_cox`."""
    fit = fit_cox(X, time, event, weights=weights / weights.mean(), names=names, **options)
    covariance = clusters.covariance(fit.influence()) if fit.status == "ok" else _unknown(fit)
    freedom = clusters.degrees_of_freedom
    return Coefficients(fit, covariance, freedom, Sampling(clusters.covariance, freedom))


def plain_cox(
    X: ArrayLike,
    time: ArrayLike,
    event: ArrayLike,
    names: Sequence[str] | None = None,
    **options: Any,
) -> Coefficients:
    """The same for independent people of equal weight, with model-based errors."""
    fit = fit_cox(X, time, event, names=names, **options)
    return Coefficients(fit, fit.covariance if fit.status == "ok" else _unknown(fit), np.inf)


def _unknown(fit: CoxFit) -> np.ndarray:
    return np.outer(fit.coef, fit.coef)
