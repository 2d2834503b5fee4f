"""Scores and risks against an outcome, or a class, which is an outcome without censoring."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from biobank_assets.stats.discrimination import areas
from biobank_assets.stats.gate import OK, gate
from biobank_assets.studies.predictions import Score
from biobank_assets.studies.risk import metrics
from biobank_assets.studies.risk.decisions import CURVE, net_benefit
from biobank_assets.studies.risk.event_times import CENSORED, EVENT, EventTimes, HorizonOutcome
from biobank_assets.studies.risk.metrics import Estimate
from biobank_assets.studies.samples import NO_POPULATION
from biobank_assets.studies.validate import tables
from biobank_assets.studies.validate.recalibration import Recalibration, cross_fitted
from biobank_assets.studies.validate.validation_set import (
    FEWEST_PEOPLE,
    Row,
    Rows,
    ValidationSet,
    bootstrapped,
    metric_rows,
)
from biobank_assets.survival.evaluation import Replicates, RiskScorer
from biobank_assets.survival.outcomes import Outcomes

_MOST_BINS = 10


def event_times(sample: ValidationSet, years: np.ndarray, cause: np.ndarray) -> EventTimes:
    return EventTimes(years, cause, sample.person, sample.weight, sample.cluster)


def membership(sample: ValidationSet, is_case: np.ndarray) -> HorizonOutcome:
    times = event_times(sample, np.ones(len(sample)), np.where(is_case, EVENT, CENSORED))
    return HorizonOutcome(is_case, sample.weight, times)


def evaluate_ranking(
    score: np.ndarray, times: EventTimes, sample: ValidationSet, min_events: int, **key: Any
) -> Rows:
    """Harrell's C over all the follow-up."""

    def figures(rows: np.ndarray) -> Iterator[Row]:
        own = times[rows]
        counted = {"n": sample.people(rows), "events": sample.people(rows[own.cause == EVENT])}
        if (status := gate({"events": counted["events"]}, min_events)) != OK:
            yield counted | {"metric": "c_index", "status": status}
        else:
            yield from metric_rows({"c_index": _c_index(own, score[rows])}, {}, **counted)

    return sample.overall_and_by_subgroup(figures, **key)


def evaluate_at(
    horizon: float,
    score: Score,
    times: EventTimes,
    sample: ValidationSet,
    min_events: int,
    *,
    has_population: bool,
    **key: Any,
) -> Rows:
    """Discrimination up to a horizon, and the calibration of the score's risk there, if any."""
    key |= {"horizon_years": horizon}
    values, is_risk = score.risks.get(horizon, score.values), horizon in score.risks
    is_calibrated = is_risk and has_population and times.status(horizon, min_events) == OK
    # Midranks, or the order of the rows would part tied scores into strata of censoring.
    ranks = values if is_risk else pl.Series(values).rank().to_numpy() / max(len(values), 1)
    if is_calibrated:
        outcome, both = times.at(horizon, values), np.column_stack([1 - values, values])
        known = both, outcome.is_case.astype(int), outcome.weights
        recalibrated, line = cross_fitted(*known, sample.fold)[:, 1], Recalibration.fit(*known)
        fitted = {"scale": "logit", "intercept": line.intercepts[1], "slope": line.slope}
        yield tables.RECALIBRATION, key | fitted
        yield from calibration_curve(outcome, values, min_events, **key)
        policies = {
            "frozen": values,
            "recalibrated": recalibrated,
            "treat_all": np.ones(len(values)),
        }
        for model, risk in policies.items():
            for point in net_benefit(outcome, risk, CURVE).points():
                yield tables.NET_BENEFIT, key | {"model": model} | point

    def figures(rows: np.ndarray) -> Iterator[Row]:
        own = times[rows]
        counted = {name: own.counts(horizon)[name] for name in ("n", "events")}
        if (status := own.status(horizon, min_events)) != OK:
            yield counted | {"metric": "c_index", "status": status}
            return
        outcome = own.at(horizon, ranks[rows])
        frozen = {
            "c_index": _c_index(own.until(horizon), values[rows]),
            "auroc": auroc(outcome, values[rows], sample.counts[rows]),
        }
        frozen |= metrics.calibration(outcome, values[rows]) if is_calibrated else {}
        beside = metrics.calibration(outcome, recalibrated[rows]) if is_calibrated else {}
        yield from metric_rows(frozen, beside, **counted)
        if is_risk and not has_population:
            yield counted | {"metric": "observed_to_expected", "status": NO_POPULATION}

    yield from sample.overall_and_by_subgroup(figures, **key)


def auroc(outcome: HorizonOutcome, score: np.ndarray, counts: np.ndarray) -> Estimate:
    return bootstrapped(areas(outcome.is_case, score, outcome.weights, counts)["auroc"])


def calibration_curve(
    outcome: HorizonOutcome, risk: np.ndarray, min_events: int, **key: Any
) -> Rows:
    """In up to ten groups of equal size: fewer, where they would have too few people or cases."""
    cases = min(outcome.is_case.sum(), (~outcome.is_case).sum())
    bins = int(np.clip(min(len(risk) // FEWEST_PEOPLE, cases // min_events), 2, _MOST_BINS))
    group = np.quantile(risk, np.arange(1, bins) / bins).searchsorted(risk)
    for number, rows in enumerate((group == each for each in np.unique(group)), 1):
        alike = outcome[rows]
        point = {"bin": number, "events": len(np.unique(alike.times.person[alike.is_case]))}
        yield tables.CALIBRATION, key | point | metrics.calibration_point(alike, risk[rows])


def _c_index(times: EventTimes, score: np.ndarray) -> Estimate:
    """Someone with a competing event stays event-free to the end (Wolbers's convention).

    The interval is from the influence function, on the logit scale.
    """
    has_competed = ~np.isin(times.cause, (CENSORED, EVENT))
    times = replace(times, years=np.where(has_competed, times.years.max(), times.years))
    outcomes = Outcomes.checked(
        len(times),
        times.years,
        times.cause == EVENT,
        weights=times.weight if np.ptp(times.weight) else None,
        clusters=times.cluster if len(np.unique(times.cluster)) < len(times) else None,
    )
    scorer = RiskScorer(Replicates(np.zeros(len(times)), 0, 0), outcomes, 0)
    if not scorer.has_pairs:
        return metrics.UNKNOWN
    assessed = scorer.assess(score)
    value = float(assessed.metrics["c_index"][0])
    return Estimate.proportion(value, float(np.linalg.norm(assessed.influence)))
