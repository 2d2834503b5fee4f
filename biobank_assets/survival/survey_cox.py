"""Cox models whose errors respect a survey's design."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from biobank_assets.stats.survey.variance import Clusters
from biobank_assets.survival.cox import CoxFit, fit_cox
from biobank_assets.survival.inference import Sampling


@dataclass(frozen=True)
class Coefficients:
    """Log hazard ratios. NaN for a column that `fit` left out, and for all unless it is ok."""

    fit: CoxFit
    se: np.ndarray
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
    def margin(self) -> np.ndarray:
        """Half the width of the 95% interval."""
        return stdtrit(self.degrees_of_freedom, 0.975) * self.se

    @property
    def p_values(self) -> np.ndarray:
        return 2 * stdtr(self.degrees_of_freedom, -np.abs(self.coef) / self.se)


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
    se = np.sqrt(clusters.variance(fit.influence())) if fit.status == "ok" else fit.coef
    freedom = clusters.degrees_of_freedom
    return Coefficients(fit, se, freedom, Sampling(clusters.covariance, freedom))


def plain_cox(
    X: ArrayLike,
    time: ArrayLike,
    event: ArrayLike,
    names: Sequence[str] | None = None,
    **options: Any,
) -> Coefficients:
    """The same for independent people of equal weight, with model-based errors."""
    fit = fit_cox(X, time, event, names=names, **options)
    return Coefficients(fit, fit.standard_errors, np.inf)
