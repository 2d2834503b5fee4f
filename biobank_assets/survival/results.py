"""A scan's findings for one disease, as the rows of its tables."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from biobank_assets.survival.comparison import Difference, interval
from biobank_assets.survival.cox_model import CoxModel
from biobank_assets.survival.evaluation import METRICS, Assessment
from biobank_assets.survival.plan import Arm, Comparison
from biobank_assets.survival.solver import Solution

Row = dict[str, Any]


@dataclass(frozen=True)
class ArmResult:
    """It has a solution and an assessment if the status is OK."""

    status: str
    evaluation: str
    n: int
    events: int
    training_n: int | None = None
    training_events: int | None = None
    solution: Solution | None = None
    assessment: Assessment | None = None
    inflation: float = 1.0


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


def fold_inflation(probes: np.ndarray) -> float:
    """The factor by which cross-fitting raises the variance of a metric of an arm's scores.

    `probes` has a row for each fold's model, of the same people's risks.

    Each fold trains the others' models, so their errors are correlated. A score that is all
    training noise has twice the variance that resampling it shows, and a stable one no more.
    Between the two, the square of the share that is noise keeps simulated nulls at their level.
    """
    sd = probes.std(axis=1, keepdims=True)
    if len(probes) < 2 or not sd.all():
        return 1.0
    standardised = (probes - probes.mean(axis=1, keepdims=True)) / sd
    jackknife_variance = len(probes) * standardised.var(axis=0).mean()
    return 1 + min(float(jackknife_variance), 1) ** 2


def _identity(arm: Arm) -> Row:
    return {"arm": arm.arm, "method": arm.method, "population": arm.population}


def _metrics(result: ArmResult) -> Row:
    row = {name: getattr(result, name) for name in ("status", "evaluation", "n", "events")}
    if result.assessment is None or result.solution is None:
        return row
    row["scored_events"] = result.assessment.events
    row["effective_parameters"] = max(result.solution.effective_parameters, 0.0)
    for metric, values in result.assessment.metrics.items():
        ceiling = np.inf if metric == "likelihood_ratio" else 1
        low, high = np.clip(interval(values, result.inflation), 0, ceiling)
        row |= {metric: values[0], f"{metric}_low": low, f"{metric}_high": high}
    return row


def _differences(baseline: ArmResult, result: ArmResult) -> list[Row]:
    if baseline.assessment is None or result.assessment is None:
        return []
    inflation = (baseline.inflation + result.inflation) / 2
    rows = []
    for metric in METRICS:
        found = Difference.between(baseline.assessment, result.assessment, metric, inflation)
        low, high = found.ci
        row = {"delta": found.delta, "ci_low": low, "ci_high": high, "p_value": found.p_value}
        rows.append({"metric": metric, **row})
    return rows
