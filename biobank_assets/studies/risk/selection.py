"""Fits the candidate models on training rows, and chooses among them, by calibration first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from biobank_assets.stats.bootstrap import percentile_interval, resampling_counts
from biobank_assets.stats.discrimination import areas
from biobank_assets.stats.splits import split
from biobank_assets.studies.risk import metrics
from biobank_assets.studies.risk.equation import Equation, HazardFitter
from biobank_assets.studies.risk.event_times import EVENT, EventTimes, HorizonOutcome
from biobank_assets.studies.risk.history import PERSON
from biobank_assets.studies.risk.people import AtRiskSamples
from biobank_assets.studies.risk.tables import BASELINE, COX, LIGHTGBM, REVERSED, SELECTED, TEMPORAL

CALIBRATED = 0.9, 1.1
"""The band for the calibration slope and the observed-to-expected ratio."""


class ValidationLoss(NamedTuple):
    """A candidate's validation figures, in order of priority. Lower is better."""

    is_barred: bool
    miscalibration: float
    brier: float


@dataclass(frozen=True)
class Candidates:
    equations: dict[str, Equation]
    losses: dict[str, ValidationLoss]

    @classmethod
    def fit(cls, training: AtRiskSamples, horizons: Sequence[float], seed: int) -> Self:
        has_event = training.rows.select(event=training.times.until(max(horizons)).cause == EVENT)
        part = split(training.rows[PERSON], (0.8, 0.2), seed, has_event.to_series())
        fold = np.flatnonzero(part == 0), np.flatnonzero(part == 1)

        fits = HazardFitter(training.inputs, training.times, horizons, fold, seed)
        partial = dict(zip((COX, LIGHTGBM), fits.candidates(), strict=True))
        complete = fits.completed(list(partial.values()))
        if training.histories:
            fits = HazardFitter(training.histories[0], training.times, horizons, fold, seed)
            _, partial[TEMPORAL] = fits.candidates()
            complete += fits.completed([partial[TEMPORAL]])

        validation = training[fold[1]]
        risks = _risks(partial, validation)
        outcomes = shared_outcomes(validation.times, horizons, risks)
        losses = {name: _loss(name, outcomes, risks, seed) for name in partial}
        equations = dict(zip(partial, complete, strict=True))
        if training.baseline.width:
            fits = HazardFitter(training.baseline, training.times, horizons, fold, seed)
            equations[BASELINE] = fits.cox()
        return cls(equations, losses)

    @property
    def selected(self) -> str:
        return min(self.losses, key=self.losses.__getitem__)

    def risks(self, samples: AtRiskSamples) -> dict[str, np.ndarray]:
        """By model, the risks of each sample at each horizon."""
        risks = _risks(self.equations, samples)
        if BASELINE in self.equations:
            risks[BASELINE] = self.equations[BASELINE].risks(samples.baseline)
        return risks | {SELECTED: risks[self.selected]}


def shared_outcomes(
    times: EventTimes, horizons: Sequence[float], risks: Mapping[str, np.ndarray]
) -> list[HorizonOutcome]:
    """All models share the censoring weights, stratified by the risks of the richest model."""
    fullest = risks[TEMPORAL if TEMPORAL in risks else LIGHTGBM]
    return [times.at(horizon, risk) for horizon, risk in zip(horizons, fullest.T, strict=True)]


def miscalibration(outcome: HorizonOutcome, risk: np.ndarray) -> float:
    """How far the intervals of the calibration slope and the O/E ratio lie from `CALIBRATED`."""
    estimates = (
        f(outcome, risk) for f in (metrics.calibration_slope, metrics.observed_to_expected)
    )
    gaps = [(CALIBRATED[0] - e.high, e.low - CALIBRATED[1]) for e in estimates]
    return float(np.nansum(np.maximum(gaps, 0)))


def beats_control(gains: Sequence[np.ndarray]) -> bool:
    """Whether the gain in AUROC, averaged over horizons, has an interval above zero.

    Each horizon's gain is given for each bootstrap replicate.
    """
    known = [gain for gain in gains if np.isfinite(gain).any()]
    return bool(known) and percentile_interval(np.mean(known, axis=0))[0] > 0


def _risks(equations: dict[str, Equation], samples: AtRiskSamples) -> dict[str, np.ndarray]:
    risks = {name: equations[name].risks(samples.inputs) for name in (COX, LIGHTGBM)}
    histories = zip((TEMPORAL, REVERSED), samples.histories, strict=False)
    return risks | {name: equations[TEMPORAL].risks(history) for name, history in histories}


def _loss(
    name: str, outcomes: Sequence[HorizonOutcome], risks: dict[str, np.ndarray], seed: int
) -> ValidationLoss:
    pairs = list(zip(outcomes, risks[name].T, strict=True))
    is_barred = False
    if name == TEMPORAL:
        counts = resampling_counts(len(risks[name]), seed=seed, people=outcomes[0].times.cluster)
        gains = [
            np.subtract(
                *(
                    areas(outcome.is_case, r, outcome.weights, counts)["auroc"]
                    for r in (risk, control)
                )
            )
            for (outcome, risk), control in zip(pairs, risks[REVERSED].T, strict=True)
        ]
        is_barred = not beats_control(gains)
    briers = [metrics.brier(*pair).value for pair in pairs]
    return ValidationLoss(
        is_barred, sum(miscalibration(*pair) for pair in pairs), float(np.mean(briers))
    )
