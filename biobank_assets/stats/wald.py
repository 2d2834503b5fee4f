"""Intervals and tests from coefficients and their covariance, pooled over any imputations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import chdtrc, fdtrc, stdtr, stdtrit

_LEAST_MISSING_INFORMATION = 1e-4


class Contrasts(NamedTuple):
    """Linear combinations of coefficients. NaN where one cannot be estimated."""

    value: np.ndarray
    se: np.ndarray
    degrees_of_freedom: np.ndarray

    @property
    def margin(self) -> np.ndarray:
        """Half the width of the 95% interval."""
        return stdtrit(self.degrees_of_freedom, 0.975) * self.se

    @property
    def p_value(self) -> np.ndarray:
        with np.errstate(invalid="ignore", divide="ignore"):
            return 2 * stdtr(self.degrees_of_freedom, -np.abs(self.value) / self.se)


class Test(NamedTuple):
    chi_squared: float = np.nan
    parameters: int = 0
    p_value: float = np.nan


@dataclass(frozen=True)
class Estimates:
    coef: np.ndarray
    """NaN for one that cannot be estimated."""
    covariance: np.ndarray
    """Within an imputation."""
    degrees_of_freedom: float
    """Those of complete data."""
    between: np.ndarray | None = None
    """The covariance that imputing adds."""
    imputations: int = 1

    @classmethod
    def pooled(cls, fits: Sequence[Self]) -> Self:
        """Pools the fits to several imputations, by Rubin's rules."""
        if (m := len(fits)) == 1:
            return fits[0]
        coefs = np.array([fit.coef for fit in fits])
        return cls(
            coefs.mean(axis=0),
            np.mean([fit.covariance for fit in fits], axis=0),
            min(fit.degrees_of_freedom for fit in fits),
            (1 + 1 / m) * np.atleast_2d(np.cov(coefs, rowvar=False)),
            m,
        )

    def contrasts(self, weights: np.ndarray) -> Contrasts:
        """A linear combination of the coefficients for each row of `weights`."""

        def variance(matrix: np.ndarray) -> np.ndarray:
            return np.vecdot(weights @ np.nan_to_num(matrix), weights)

        is_known = ~(weights != 0)[:, np.isnan(self.coef)].any(axis=1)
        value = np.where(is_known, weights @ np.nan_to_num(self.coef), np.nan)
        total, freedom = variance(self.covariance), np.full(len(value), self.degrees_of_freedom)
        if self.between is not None:
            added = variance(self.between)
            total = total + added
            share = np.maximum(added / np.where(total > 0, total, 1), _LEAST_MISSING_INFORMATION)
            freedom = _barnard_rubin((self.imputations - 1) / share**2, share, freedom)
        return Contrasts(value, np.where(is_known, total, np.nan) ** 0.5, freedom)

    def test(self, columns: Sequence[int]) -> Test:
        """That those of these coefficients which can be estimated are all zero.

        It is Korn and Graubard's adjusted Wald test, which keeps its size when a design has few
        degrees of freedom. Over imputations, the statistic is Li, Raghunathan and Rubin's D1.
        """
        known = [column for column in columns if not np.isnan(self.coef[column])]
        k, block = len(known), np.ix_(known, known)
        freedom, within = self.degrees_of_freedom - k + 1, self.covariance[block]
        if not k or freedom < 1 or not (sd := within.diagonal() ** 0.5).all():
            return Test(parameters=k)
        correlation = within / np.outer(sd, sd)
        if np.linalg.eigvalsh(correlation)[0] < 1e-12:
            return Test(parameters=k)
        precision = np.linalg.inv(correlation) / np.outer(sd, sd)
        statistic = float(self.coef[known] @ precision @ self.coef[known])
        shrinkage = 1.0 if np.isinf(freedom) else freedom / self.degrees_of_freedom
        if self.between is not None:
            ratio = max(np.trace(self.between[block] @ precision) / k, _LEAST_MISSING_INFORMATION)
            statistic, t = statistic / (1 + ratio), k * (self.imputations - 1)
            large_sample = t * (1 + 1 / k) * (1 + 1 / ratio) ** 2 / 2
            if t > 4:
                large_sample = 4 + (t - 4) * (1 + (1 - 2 / t) / ratio) ** 2
            freedom = float(_barnard_rubin(large_sample, ratio / (1 + ratio), freedom))
        if np.isinf(freedom):
            return Test(statistic, k, float(chdtrc(k, statistic)))
        return Test(statistic, k, float(fdtrc(k, freedom, shrinkage * statistic / k)))


def _barnard_rubin(
    large_sample: np.ndarray | float, missing: np.ndarray | float, complete: np.ndarray | float
) -> np.ndarray:
    """Barnard and Rubin's small-sample degrees of freedom."""
    observed = (1 - 2 / (complete + 3)) * complete * (1 - missing)
    return np.asarray(1 / (1 / large_sample + 1 / observed))
