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
from biobank_assets.survival.training_luck import fold_inflation, score_limit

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
    probes: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    """A row for each fold's model, of the same people's risks."""
    signature: list[Row] = field(default_factory=list)


@dataclass
class DiseaseResult:
    metrics: list[Row] = field(default_factory=list)
    comparisons: list[Row] = field(default_factory=list)
    forgone: list[Row] = field(default_factory=list)
    """Comparisons that were not due. They still count toward the false discovery rate."""
    learning_curves: list[Row] = field(default_factory=list)
    signatures: list[Row] = field(default_factory=list)
    models: dict[Arm, CoxModel] = field(default_factory=dict)

    def add(self, arms: Mapping[Arm, ArmResult], comparisons: Iterable[Comparison]) -> None:
        """Takes one population's arms, and makes the comparisons that are between them."""
        for arm, result in arms.items():
            if arm.training_share == 1:
                self.metrics.append(_identity(arm) | _metrics(result))
                self.signatures += [{"size": arm.size} | row for row in result.signature]
                if result.solution and result.solution.model:
                    self.models[arm] = result.solution.model
        for pair in (pair for pair in comparisons if pair.arm in arms):
            names = _identity(pair.arm) | {"baseline": pair.baseline.arm}
            if not is_due(pair, arms):
                if arms[pair.arm].assessment:
                    names |= {"family": pair.family_name, "p_value": 1.0}
                    self.forgone += [names | {"metric": metric} for metric in METRICS]
                continue
            baseline, result = arms[pair.baseline], arms[pair.arm]
            rows = _differences(baseline, result)
            differences = [_with_score_limits(row, pair, baseline, result) for row in rows]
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


def is_due(pair: Comparison, arms: Mapping[Arm, ArmResult]) -> bool:
    """Whether a comparison's condition holds, if it has one."""
    if pair.if_it_beats is None:
        return True
    rows = _differences(arms[pair.if_it_beats], arms[pair.arm], metrics=["c_index"])
    return any(row["delta"] > 0 and row["p_value"] < 0.05 for row in rows)


def _identity(arm: Arm) -> Row:
    return {"arm": arm.arm, "method": arm.method, "population": arm.population}


def _metrics(result: ArmResult) -> Row:
    row = {name: getattr(result, name) for name in ("status", "evaluation", "n", "events")}
    if result.assessment is None or result.solution is None:
        return row
    row["scored_events"] = result.assessment.events
    if np.isfinite(parameters := result.solution.effective_parameters):
        row["effective_parameters"] = max(parameters, 0.0)
    inflation = fold_inflation(result.probes)
    for metric, values in result.assessment.metrics.items():
        ceiling = np.inf if metric == "likelihood_ratio" else 1
        low, high = np.clip(interval(values, inflation), 0, ceiling)
        row |= {metric: values[0], f"{metric}_low": low, f"{metric}_high": high}
    return row


def _differences(
    baseline: ArmResult, result: ArmResult, metrics: Iterable[str] = METRICS
) -> list[Row]:
    if baseline.assessment is None or result.assessment is None:
        return []
    inflation = fold_inflation(result.probes, baseline.probes)
    rows = []
    for metric in metrics:
        found = Difference.between(baseline.assessment, result.assessment, metric, inflation)
        low, high = found.ci
        row = {"delta": found.delta, "ci_low": low, "ci_high": high, "p_value": found.p_value}
        rows.append({"metric": metric, **row})
    return rows


def _with_score_limits(row: Row, pair: Comparison, baseline: ArmResult, result: ArmResult) -> Row:
    """Widens a difference in C by `score_limit`, on the side of an arm that has extra blocks.

    That arm may have shrunk away a real effect. A limit is not carried across zero, so that the
    interval still agrees with the test.
    """
    if row["metric"] != "c_index":
        return row
    assert baseline.assessment and result.assessment and result.training_events
    limits, delta = {}, row["delta"]
    for name, sign, arm, other, beside in (
        ("ci_high", 1, pair.arm, pair.baseline, baseline.assessment),
        ("ci_low", -1, pair.baseline, pair.arm, result.assessment),
    ):
        if sign * row[name] >= 0 and not set(arm.blocks) <= set(other.blocks):
            c_index = beside.metrics["c_index"][0]
            reach = score_limit(abs(row[name] - delta), c_index, result.training_events)
            limits[name] = delta + sign * reach
    return row | limits
