"""Weighted means, percentages and percentiles of a subpopulation, with their intervals."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, stdtrit

from biobank_assets.stats.summaries import mean_with_influence
from biobank_assets.stats.survey.variance import Clusters

_UPPER = 0.975


@dataclass(frozen=True)
class Mean:
    value: float
    se: float
    n: int
    degrees_of_freedom: int

    @property
    def interval(self) -> tuple[float, float]:
        margin = stdtrit(self.degrees_of_freedom, _UPPER) * self.se
        return self.value - margin, self.value + margin


@dataclass(frozen=True)
class Proportion(Mean):
    """The mean of zeros and ones, judged by NCHS's Data Presentation Standards for Proportions."""

    @property
    def effective_n(self) -> float:
        """The effective sample size: `n` over the design effect, and at most `n`."""
        if self._is_extreme or self.se == 0:
            return self.n
        few_units = stdtrit(self.n - 1, _UPPER) / stdtrit(self.degrees_of_freedom, _UPPER)
        return np.minimum(self.n, self.value * (1 - self.value) / self.se**2 * few_units**2)

    @property
    def interval(self) -> tuple[float, float]:
        """Korn and Graubard's: Clopper-Pearson on the effective sample."""
        size = self.effective_n
        cases = size * self.value
        return (
            0.0 if self.value == 0 else betaincinv(cases, size - cases + 1, 1 - _UPPER),
            1.0 if self.value == 1 else betaincinv(cases + 1, size - cases, _UPPER),
        )

    @property
    def reliability(self) -> str:
        low, high = self.interval
        width = high - low
        is_precise = width <= 0.05 or (width < 0.30 and width <= 1.3 * self.value)
        if not (self.effective_n >= 30 and is_precise):
            return "suppress"
        return "review" if self.degrees_of_freedom < 8 or self._is_extreme else "reliable"

    @property
    def _is_extreme(self) -> bool:
        return self.value in (0, 1)


@dataclass(frozen=True)
class Bounded(Mean):
    """An estimate whose interval is not symmetric about it."""

    limits: tuple[float, float]

    @property
    def interval(self) -> tuple[float, float]:
        return self.limits


def geometric(of_logs: Mean) -> Bounded:
    """The geometric mean, from the mean of the logarithms. Its error is the delta method's."""
    value, (low, high) = np.exp(of_logs.value), np.exp(of_logs.interval)
    return Bounded(value, value * of_logs.se, of_logs.n, of_logs.degrees_of_freedom, (low, high))


def percentile(
    values: np.ndarray, weights: np.ndarray, clusters: Clusters, share: float
) -> Bounded:
    """The least value with `share` of the weight at or below it, and Woodruff's interval.

    As in R's svyquantile, a limit is NaN if the share's own is outside 0 to 1, and the error is the
    interval's width over 2t.
    """

    def at(part: float) -> float:
        if not 0 <= part <= 1:
            return np.nan
        return float(np.quantile(values, part, weights=weights, method="inverted_cdf"))

    value = at(share)
    below = weighted_mean(1.0 * (values <= value), weights, clusters)
    low, high = map(at, below.interval)
    se = (high - low) / (2 * stdtrit(below.degrees_of_freedom, _UPPER))
    return Bounded(value, se, below.n, below.degrees_of_freedom, (low, high))


def weighted_mean(values: np.ndarray, weights: np.ndarray, clusters: Clusters) -> Mean:
    """The mean of a subpopulation's rows. `clusters` still knows the PSUs that hold none."""
    return standardised_mean(values, weights, clusters, np.zeros(len(values), int), np.ones(1))


def standardised_mean(
    values: np.ndarray,
    weights: np.ndarray,
    clusters: Clusters,
    group: np.ndarray,
    standard: np.ndarray,
) -> Mean:
    """Direct standardisation: numbered groups' means, weighted by `standard`. Each needs rows."""
    parts = (mean_with_influence(values, weights * (group == g)) for g in range(len(standard)))
    means, influences = zip(*parts, strict=True)
    influence = np.average(influences, axis=0, weights=standard)
    se = float(clusters.variance(influence)) ** 0.5
    value = float(np.average(means, weights=standard))
    return Mean(value, se, len(values), clusters.degrees_of_freedom)


def weighted_sd(values: np.ndarray, weights: np.ndarray) -> float:
    """The population's standard deviation, as R's svyvar estimates it."""
    squares = (values - np.average(values, weights=weights)) ** 2
    return (
        float(np.average(squares, weights=weights) * len(values) / max(len(values) - 1, 1)) ** 0.5
    )
