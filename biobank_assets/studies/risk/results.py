"""The tables of one outcome, from the fits of its plan."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from biobank_assets.stats.bootstrap import percentile_interval, resampling_counts, with_original
from biobank_assets.stats.discrimination import with_interval
from biobank_assets.stats.gate import OK
from biobank_assets.studies.risk import decisions, metrics, tables
from biobank_assets.studies.risk.equation import time_grid
from biobank_assets.studies.risk.evaluation import CrossFitPlan, HeldOutFit
from biobank_assets.studies.risk.event_times import EventTimes, HorizonOutcome
from biobank_assets.studies.risk.history import PERSON
from biobank_assets.studies.risk.people import RiskSchema
from biobank_assets.studies.risk.risk_model import DiseaseModel
from biobank_assets.studies.risk.selection import Candidates, beats_control, shared_outcomes
from biobank_assets.studies.risk.tables import (
    BASELINE,
    COX,
    LIGHTGBM,
    PUBLISHED,
    REVERSED,
    SELECTED,
    TEMPORAL,
    TREAT_ALL,
)
from biobank_assets.tables import Table
from biobank_assets.threads import cores, map_threads

Row = dict[str, Any]

FAILED_CONTROL = "did not beat its time-reversed control"

_COMPARED = (
    (LIGHTGBM, COX),
    (TEMPORAL, LIGHTGBM),
    (TEMPORAL, REVERSED),
    (SELECTED, BASELINE),
    (SELECTED, PUBLISHED),
)
_IMPORTANCE_SAMPLES = 2000


@dataclass(frozen=True)
class HeldOutRisks:
    """Held-out risks at one horizon."""

    outcome: HorizonOutcome
    risk: np.ndarray
    areas: dict[str, np.ndarray]
    """AUROC and AUPRC: the estimate, and then its bootstrap replicates."""

    @property
    def squared_errors(self) -> np.ndarray:
        return metrics.squared_errors(self.outcome, self.risk)

    def figures(self) -> Row:
        outcome, risk = self.outcome, self.risk
        observed = metrics.observed(outcome)
        estimates = metrics.calibration(outcome, risk) | {"observed": observed}
        row = {
            "null_brier": observed.value * (1 - observed.value),
            "expected": outcome.expected(risk)[0],
            "censoring_strata": outcome.strata,
        }
        for name, estimate in estimates.items():
            row |= estimate.columns(name)
        for name, values in self.areas.items():
            row |= with_interval(name, values[0], values[1:])
        return row


@dataclass(frozen=True)
class RiskTables:
    disease: str
    plan: CrossFitPlan
    fits: Mapping[HeldOutFit, Candidates]
    layout: RiskSchema

    @cached_property
    def model(self) -> DiseaseModel:
        """The equation that was selected and fitted on everyone."""
        final = self._final
        return DiseaseModel(
            disease=self.disease,
            statuses=tuple(self.plan.statuses.items()),
            method=final.selected if final else None,
            equation=final.equations[final.selected] if final else None,
            only_sex=self.plan.samples.only_sex,
            cox=final.equations[COX] if final else None,
        )

    def tables(self) -> dict[Table, pl.DataFrame]:
        rows = {
            tables.HORIZONS: self._horizons(),
            tables.RELEASES: self._releases(),
            tables.CALIBRATION: self._calibration(),
            tables.COMPARISONS: self._comparisons(),
            tables.NET_BENEFIT: self._net_benefit(),
            tables.RECLASSIFICATION: self._reclassification(),
            tables.SELECTION: self._selection(),
            tables.INCIDENCE: self._incidence(),
            tables.IMPORTANCES: self._importances(),
        }
        key = {"disease": self.disease, "is_enriched": self.layout.is_enriched}
        shared = key | {"weight": self.layout.weight}
        named = {column: pl.lit(value) for column, value in key.items()}
        predictions = [frame.with_columns(**named) for frame in self._predictions()]
        # After the predictions, so that the held-out risks, which all share, have had every core.
        listed = map_threads(cores(), list, rows.values())
        frames = {
            table: table.from_rows(shared | row for row in own)
            for table, own in zip(rows, listed, strict=True)
        }
        empty = tables.PREDICTIONS.empty()
        return frames | {tables.PREDICTIONS: pl.concat([empty, *predictions], how="diagonal")}

    @cached_property
    def _final(self) -> Candidates | None:
        """The fit on everyone. A temporal model that fails its control when held out is barred."""
        final = self.fits.get(self.plan.final)
        if final and FAILED_CONTROL in self._statuses.values():
            barred = final.losses[TEMPORAL]._replace(is_barred=True)
            return replace(final, losses=final.losses | {TEMPORAL: barred})
        return final

    @cached_property
    def _held_out(self) -> dict[tuple[str, float], HeldOutRisks]:
        """By model and horizon, with each person scored by the fit that held their fold out."""
        plan, horizons = self.plan, self.plan.final.horizons
        if not horizons:
            return {}
        times, risks = plan.samples.times, dict[str, np.ndarray]()
        for fit in plan.cross_fits:
            rows = np.flatnonzero(plan.fold == fit.fold)
            for model, values in self.fits[fit].risks(plan.samples[rows]).items():
                risks.setdefault(model, np.empty((len(times), len(horizons))))[rows] = values
        counts, outcomes = self._bootstrap(times), shared_outcomes(times, horizons, risks)
        by_horizon = dict(zip(horizons, outcomes, strict=True))
        columns = {
            (m, h): risk for m in risks for h, risk in zip(horizons, risks[m].T, strict=True)
        }
        for horizon, name in self._published.items():
            if horizon in horizons:
                columns[PUBLISHED, horizon] = plan.samples.published[name].to_numpy()

        def scored(key: tuple[str, float]) -> HeldOutRisks:
            return _score(by_horizon[key[1]], columns[key], plan.fold, counts)

        return dict(zip(columns, map_threads(cores(), scored, columns), strict=True))

    @property
    def _published(self) -> dict[float, str]:
        return self.plan.study.published.get(self.disease, {})

    @property
    def _pairs(self) -> list[tuple[str, str, float]]:
        """Each model that is compared with another, that other, and the horizon."""
        return [
            (model, baseline, horizon)
            for model, baseline in _COMPARED
            for horizon in self.plan.final.horizons
            if (model, horizon) in self._held_out and (baseline, horizon) in self._held_out
        ]

    @cached_property
    def _benefits(self) -> dict[tuple[str, float], decisions.NetBenefit]:
        thresholds = (*decisions.CURVE, *self.plan.study.thresholds)
        found = {}
        for (model, horizon), held_out in self._held_out.items():
            found[model, horizon] = decisions.net_benefit(
                held_out.outcome, held_out.risk, thresholds
            )
            if model == SELECTED:
                everyone = np.ones(len(held_out.risk))
                found[TREAT_ALL, horizon] = decisions.net_benefit(
                    held_out.outcome, everyone, thresholds
                )
        return found

    def _bootstrap(self, times: EventTimes) -> np.ndarray:
        return with_original(
            resampling_counts(len(times), seed=self.plan.study.seed, people=times.cluster)
        )

    def _gain(self, model: str, baseline: str, horizon: float) -> np.ndarray:
        first, second = (self._held_out[name, horizon].areas["auroc"] for name in (model, baseline))
        return first - second

    @cached_property
    def _statuses(self) -> dict[tuple[str, float], str]:
        temporal = (TEMPORAL, REVERSED) if self.layout.history else ()
        models = COX, LIGHTGBM, *temporal, SELECTED, *[BASELINE] * bool(self.plan.study.baseline)
        statuses = {(m, h): status for m in models for h, status in self.plan.statuses.items()}
        statuses |= {(PUBLISHED, years): self.plan.statuses[years] for years in self._published}
        horizons = self.plan.final.horizons
        if temporal and not beats_control([self._gain(*temporal, h)[1:] for h in horizons]):
            statuses |= {(TEMPORAL, horizon): FAILED_CONTROL for horizon in horizons}
        return statuses

    def _horizons(self) -> Iterator[Row]:
        for (model, horizon), status in self._statuses.items():
            figures = self._held_out[model, horizon].figures() if status == OK else {}
            scores = {
                BASELINE: ", ".join(self.plan.samples.baseline.columns),
                PUBLISHED: self._published.get(horizon),
            }
            key = {"model": model, "score": scores.get(model)}
            yield key | _row(self.plan.samples.times, horizon, status) | figures

    def _releases(self) -> Iterator[Row]:
        for block, statuses in self.plan.blocks.items():
            fit = self.fits.get(self.plan.without(block))
            for release in block:
                key = {"release": release, "held_out": ", ".join(block)}
                key |= {"model": fit.selected} if fit else {}
                yield from (key | row for row in self._release(release, statuses, fit))

    def _release(
        self, release: str, training: dict[float, str], fit: Candidates | None
    ) -> Iterator[Row]:
        samples = self.plan.samples[np.flatnonzero(self.plan.samples.rows["release"] == release)]
        times, counts = samples.times, self._bootstrap(samples.times)
        risks = iter(fit.risks(samples)[SELECTED].T if fit else ())
        for horizon, status in training.items():
            if status != OK:
                yield _row(times, horizon, f"in the other releases, {status}")
                continue
            risk = next(risks)
            status = times.status(horizon, self.plan.study.endpoint_rules.min_events)
            row = _row(times, horizon, status)
            if status == OK:
                outcome = times.at(horizon, risk)
                row |= _score(outcome, risk, np.zeros(len(times)), counts).figures()
            yield row

    def _calibration(self) -> Iterator[Row]:
        for (model, horizon), held_out in self._held_out.items():
            if self._statuses[model, horizon] == OK:
                for point in metrics.calibration_curve(held_out.outcome, held_out.risk):
                    yield {"model": model, "horizon_years": horizon} | point

    def _comparisons(self) -> Iterator[Row]:
        thresholds = self.plan.study.thresholds
        for model, baseline, horizon in self._pairs:
            first, second = self._held_out[model, horizon], self._held_out[baseline, horizon]
            gain, outcome = self._gain(model, baseline, horizon), first.outcome
            differences = {
                "auroc": (gain[0], *percentile_interval(gain[1:])),
                "brier": metrics.mean(outcome, first.squared_errors - second.squared_errors),
                **decisions.reclassification(outcome, first.risk, second.risk, thresholds),
            }
            found: list[tuple[Row, Any]] = [({"metric": m}, v) for m, v in differences.items()]
            benefit, other = self._benefits[model, horizon], self._benefits[baseline, horizon]
            found += [
                ({"metric": "net_benefit", "threshold": threshold}, benefit.at(threshold, other))
                for threshold in thresholds
            ]
            key = {"model": model, "baseline": baseline, "horizon_years": horizon}
            for metric, (delta, low, high) in found:
                yield key | metric | {"delta": delta, "ci_low": low, "ci_high": high}

    def _net_benefit(self) -> Iterator[Row]:
        for (model, horizon), benefit in self._benefits.items():
            if self._statuses.get((model, horizon), OK) == OK:
                points = benefit.points(self.plan.study.thresholds)
                yield from ({"model": model, "horizon_years": horizon} | p for p in points)

    def _reclassification(self) -> Iterator[Row]:
        for model, baseline, horizon in self._pairs:
            first, second = self._held_out[model, horizon], self._held_out[baseline, horizon]
            key = {"model": model, "baseline": baseline, "horizon_years": horizon}
            cells = decisions.reclassification_table(
                first.outcome, first.risk, second.risk, self.plan.study.thresholds
            )
            yield from (key | cell for cell in cells)

    def _selection(self) -> Iterator[Row]:
        if final := self._final:
            for model, loss in final.losses.items():
                verdict = {
                    "is_eligible": not loss.is_barred,
                    "is_selected": model == final.selected,
                }
                yield {"model": model} | loss._asdict() | verdict

    def _incidence(self) -> Iterator[Row]:
        samples = self.plan.samples
        if len(samples.times) and not self.layout.is_enriched:
            first_visits = samples.times[samples.rows[PERSON].is_first_distinct().to_numpy()]
            yield from first_visits.incidence(time_grid(self.plan.study.horizons)).to_dicts()

    def _importances(self) -> Iterator[Row]:
        if self.model.equation:
            order = np.random.default_rng(self.plan.study.seed).permutation(len(self.plan.fold))
            some = self.plan.samples[order[:_IMPORTANCE_SAMPLES]]
            inputs = some.histories[0] if self.model.method == TEMPORAL else some.inputs
            sizes = {
                c.name: np.average(c.abs(), weights=some.times.weight)
                for c in self.model.drivers(inputs, self.layout)
            }
            for rank, name in enumerate(sorted(sizes, key=sizes.__getitem__, reverse=True), 1):
                yield {"input": name, "importance": sizes[name], "rank": rank}

    def _predictions(self) -> Iterator[pl.DataFrame]:
        rows = self.plan.samples.rows.select("sample_id", PERSON, "release", fold=self.plan.fold)
        for horizon in self.plan.final.horizons:
            risk = self._held_out[SELECTED, horizon].risk
            yield rows.with_columns(horizon_years=float(horizon), risk=risk)


def _row(times: EventTimes, horizon: float, status: str) -> Row:
    return {"horizon_years": horizon, "status": status} | times.counts(horizon)


def _score(
    outcome: HorizonOutcome, risk: np.ndarray, fold: np.ndarray, counts: np.ndarray
) -> HeldOutRisks:
    return HeldOutRisks(outcome, risk, metrics.areas_within_folds(outcome, risk, fold, counts))
