"""A scan's findings for one disease, as the rows of its tables."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from biobank_assets.survival.comparison import Difference, interval
from biobank_assets.survival.evaluation import METRICS, Assessment
from biobank_assets.survival.model import CoxModel
from biobank_assets.survival.plan import Arm, Comparison
from biobank_assets.survival.solver import Solution

Row = dict[str, Any]


@dataclass(frozen=True)
class ArmResult:
    """The last three fields are there if the status is OK."""

    status: str
    evaluation: str
    n: int
    events: int
    training_n: int | None = None
    training_events: int | None = None
    solution: Solution | None = None
    assessment: Assessment | None = None
    probes: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    """The same people's risks under each fold's model, a row a fold."""


@dataclass
class DiseaseResult:
    metrics: list[Row] = field(default_factory=list)
    comparisons: list[Row] = field(default_factory=list)
    learning_curves: list[Row] = field(default_factory=list)
    models: dict[Arm, CoxModel] = field(default_factory=dict)

    def add(self, arms: Mapping[Arm, ArmResult], comparisons: Iterable[Comparison]) -> None:
        """Takes one population's arms, and makes the comparisons that are between them."""
        for arm, result in arms.items():
            if arm.training_share == 1:
                self.metrics.append(_identity(arm) | _metrics(result))
                if result.solution and result.solution.model:
                    self.models[arm] = result.solution.model
        for pair in (pair for pair in comparisons if pair.arm in arms):
            baseline, result = arms[pair.baseline], arms[pair.arm]
            names = _identity(pair.arm) | {"baseline": pair.baseline.arm}
            differences = _differences(baseline, result)
            if pair.arm.training_share == 1:
                names |= {"baseline_method": pair.baseline.method, "family": pair.family_name}
                self.comparisons += [names | row for row in differences]
            else:
                point = {
                    "training_share": pair.arm.training_share,
                    "training_n": result.training_n,
                    "training_events": result.training_events,
                }
                status = {"status": (baseline if result.assessment else result).status}
                gain = differences[0] if differences else {}
                self.learning_curves.append(names | point | _metrics(result) | status | gain)


def fold_inflation(scores: np.ndarray) -> float:
    """The factor by which cross-fitting raises the variance of a metric of these scores.

    Each fold trains the others' models, so their errors are correlated: a score that is all
    training noise has twice the variance that resampling it shows, and a stable one no more. The
    share that is noise is the jackknife variance over folds, relative to the score's own.
    """
    total = np.square(scores).mean()
    if len(scores) < 2 or total == 0:
        return 1.0
    return 1 + float(len(scores) * scores.var(axis=0).mean() / total)


def _standardised(probes: np.ndarray) -> np.ndarray:
    """The metrics depend on ranks only, so a score's scale is neither signal nor noise."""
    centred = probes - probes.mean(axis=1, keepdims=True)
    sd = centred.std(axis=1, keepdims=True)
    return centred / np.where(sd > 0, sd, 1)


def _identity(arm: Arm) -> Row:
    return {"arm": arm.arm, "method": arm.method, "population": arm.population}


def _metrics(result: ArmResult) -> Row:
    row = {name: getattr(result, name) for name in ("status", "evaluation", "n", "events")}
    if result.assessment is None or result.solution is None:
        return row
    row["scored_events"] = result.assessment.events
    row["effective_parameters"] = max(result.solution.effective_parameters, 0.0)
    inflation = fold_inflation(_standardised(result.probes))
    for metric, values in result.assessment.metrics.items():
        ceiling = np.inf if metric == "likelihood_ratio" else 1
        low, high = np.clip(interval(values, inflation), 0, ceiling)
        row |= {metric: values[0], f"{metric}_low": low, f"{metric}_high": high}
    return row


def _differences(baseline: ArmResult, result: ArmResult) -> list[Row]:
    if baseline.assessment is None or result.assessment is None:
        return []
    inflation = fold_inflation(_standardised(result.probes) - _standardised(baseline.probes))
    rows = []
    for metric in METRICS:
        found = Difference.between(baseline.assessment, result.assessment, metric, inflation)
        low, high = found.ci
        row = {"delta": found.delta, "ci_low": low, "ci_high": high, "p_value": found.p_value}
        rows.append({"metric": metric, **row})
    return rows
