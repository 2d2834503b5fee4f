"""Whether one risk score is better than another, on the same people."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr

from biobank_assets.errors import BiobankError
from biobank_assets.stats.bootstrap import percentile_interval
from biobank_assets.survival.evaluation import METRICS, Assessment, Replicates, RiskScorer
from biobank_assets.survival.outcomes import Outcomes, has_diseases
from biobank_assets.threads import cores, map_threads


@dataclass(frozen=True)
class Difference:
    """A metric of two scores. For several diseases, each number is an array."""

    values: tuple[Any, Any]
    delta: Any
    """The second score's value less the first's."""
    ci: tuple[Any, Any]
    """The paired bootstrap's 95% interval of `delta`."""
    p_value: Any

    @classmethod
    def between(cls, a: Assessment, b: Assessment, metric: str, inflation: float = 1.0) -> Self:
        """`inflation` multiplies the variance, for noise that resampling the scores cannot see."""
        deltas = b.metrics[metric] - a.metrics[metric]
        if metric == "c_index":
            variance = np.square(b.influence - a.influence).sum()
        else:
            defined = deltas[1:][np.isfinite(deltas[1:])]
            variance = defined.var() if defined.size > 1 else np.nan
        return cls(
            (float(a.metrics[metric][0]), float(b.metrics[metric][0])),
            float(deltas[0]),
            interval(deltas, inflation),
            _p_value(deltas[0], variance * inflation, a.independent_events or a.events),
        )

    @classmethod
    def stacked(cls, differences: list[Self]) -> Self:
        values, delta, ci, p_value = (
            np.array([getattr(difference, name) for difference in differences]).T
            for name in ("values", "delta", "ci", "p_value")
        )
        return cls((values[0], values[1]), delta, (ci[0], ci[1]), p_value)


@dataclass(frozen=True)
class RiskComparison(Difference):
    """The difference in Harrell's C, with those in the other metrics."""

    detection_rate: Difference
    """The share of cases above the threshold that at most 10% of controls reach."""
    likelihood_ratio: Difference
    """The detection rate over the share of controls that do reach it."""

    @property
    def c_index(self) -> tuple[Any, Any]:
        return self.values


def compare_risk(
    risk_a: ArrayLike,
    risk_b: ArrayLike,
    time: ArrayLike,
    event: ArrayLike,
    replicates: int = 1000,
    seed: int = 0,
    *,
    at_risk: ArrayLike | None = None,
    folds: ArrayLike | None = None,
    entry: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
) -> RiskComparison:
    """Compare two fixed risk scores on the same people, by a paired bootstrap.

    Parameters
    ----------
    risk_a, risk_b : array, shape (n,) or (n, diseases)
        A higher score means an earlier event.
    time : array, shape (n,) or (n, diseases)
        The time of the event or of right censoring.
    event : array of 0 and 1, shape (n,) or (n, diseases)
    replicates, seed : int
        Of the bootstrap.
    at_risk : boolean array, shape (n,) or (n, diseases), optional
        Who is analysed. Default: everyone.
    folds : array, shape (n,), optional
        People are compared only within their fold.
    entry, strata : array, shape (n,), optional
        As in `fit_cox`. A case is compared with those of their stratum who have entered.
    weights : array, shape (n,), optional
        Sampling weights. A pair counts for the product of its two.
    clusters : array of labels, shape (n,), optional
        People who are resampled together.

    Returns
    -------
    RiskComparison
        `c_index` holds both values. `delta` is b less a, with its 95% `ci` and `p_value`.

    Examples
    --------
    >>> compare_risk([1, 2, 3, 4], [4, 3, 1, 2], time=[1, 2, 3, 4], event=[1, 1, 0, 1]).c_index
    (0.0, 1.0)

    References
    ----------
    Kang L et al. (2015). Comparing two correlated C indices with right-censored survival outcome.
    Statistics in Medicine 34:685.
    """
    if replicates < 0:
        raise BiobankError("`replicates` must be 0 or more.")
    design = {"entry": entry, "strata": strata, "weights": weights, "clusters": clusters}
    outcomes = Outcomes.checked(_people(time), time, event, at_risk, **design)
    differences = _for_each_disease(
        _differences, [risk_a, risk_b], outcomes, folds, replicates, seed
    )
    if has_diseases(risk_a, risk_b, time, event, at_risk):
        differences = [[Difference.stacked(list(each)) for each in zip(*differences, strict=True)]]
    c_index, *others = differences[0]
    return RiskComparison(c_index.values, c_index.delta, c_index.ci, c_index.p_value, *others)


def concordance(
    risk: ArrayLike,
    time: ArrayLike,
    event: ArrayLike,
    *,
    at_risk: ArrayLike | None = None,
    folds: ArrayLike | None = None,
    entry: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> Any:
    """Harrell's C: the share of comparable pairs in which the higher risk has the earlier event.

    Tied risks count half. Someone who is censored at the time of an event has outlasted it.

    Parameters
    ----------
    risk : array, shape (n,) or (n, diseases)
    time : array, shape (n,) or (n, diseases)
        The time of the event or of right censoring.
    event : array of 0 and 1, shape (n,) or (n, diseases)
    at_risk : boolean array, shape (n,) or (n, diseases), optional
        Who is analysed. Default: everyone.
    folds : array, shape (n,), optional
        People are compared only within their fold.
    entry, strata : array, shape (n,), optional
        As in `fit_cox`. A case is compared with those of their stratum who have entered.
    weights : array, shape (n,), optional
        Sampling weights. A pair counts for the product of its two.

    Returns
    -------
    float, or array of shape (diseases,)
        NaN if no pair is comparable.

    Examples
    --------
    >>> concordance([4, 2, 3, 1], time=[1, 2, 3, 4], event=[1, 1, 0, 1])
    0.8

    References
    ----------
    Harrell FE et al. (1982). Evaluating the yield of medical tests. JAMA 247:2543.
    """
    design = {"entry": entry, "strata": strata, "weights": weights}
    outcomes = Outcomes.checked(_people(time), time, event, at_risk, **design)
    values = _for_each_disease(_c_index, [risk], outcomes, folds, replicates=0, seed=0)
    return np.array(values) if has_diseases(risk, time, event, at_risk) else values[0]


def interval(values: np.ndarray, inflation: float = 1.0) -> tuple[float, float]:
    """The percentile interval of a sample's value and its replicates, with inflated variance."""
    low, high = values[0] + (percentile_interval(values[1:]) - values[0]) * np.sqrt(inflation)
    return float(low), float(high)


def _p_value(delta: float, variance: float, events: int) -> float:
    """Student's t on the events, since they, not the people, limit what is known."""
    if events < 2 or np.isnan(delta):
        return np.nan
    if variance == 0:
        return 1.0 if delta == 0 else np.nan
    return float(2 * stdtr(events - 1, -abs(delta) / np.sqrt(variance * events / (events - 1))))


def _people(time: ArrayLike) -> int:
    return len(np.atleast_1d(np.asarray(time)))


def _differences(a: Assessment, b: Assessment) -> list[Difference]:
    return [Difference.between(a, b, metric) for metric in METRICS]


def _c_index(assessment: Assessment) -> float:
    return float(assessment.metrics["c_index"][0])


def _for_each_disease(
    summarise: Callable[..., Any],
    risks: list[ArrayLike],
    outcomes: Outcomes,
    folds: ArrayLike | None,
    replicates: int,
    seed: int,
) -> list[Any]:
    """`summarise` is given the assessment of each risk."""
    people = len(outcomes.time)
    scores = [np.asarray(risk, np.float64) for risk in risks]
    if any(s.shape not in ((people,), (people, outcomes.diseases)) for s in scores):
        raise BiobankError("Each risk needs a value for each person, or each person and disease.")
    labels = np.zeros(people, int) if folds is None else np.asarray(folds)
    if labels.shape != (people,):
        raise BiobankError("`folds` needs a value for each person.")
    numbered = np.unique(labels, return_inverse=True)[1].astype(np.int32)
    resampled = _replicates(numbered.tobytes(), replicates, seed)

    def summary(disease: int) -> Any:
        columns = [score if score.ndim == 1 else score[:, disease].copy() for score in scores]
        if any((~np.isfinite(column) & outcomes.at_risk[:, disease]).any() for column in columns):
            raise BiobankError("A risk is missing or infinite. Leave that person out of `at_risk`.")
        scorer = RiskScorer(resampled, outcomes, disease)
        return summarise(*map(scorer.assess, columns))

    return map_threads(cores(), summary, range(outcomes.diseases))


@lru_cache(maxsize=2)
def _replicates(folds: bytes, replicates: int, seed: int) -> Replicates:
    """Drawing costs more than comparing, so calls on the same people share their draws."""
    return Replicates(np.frombuffer(folds, np.int32), replicates, seed)
