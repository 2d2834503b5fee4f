"""Absolute risk from cause-specific hazards: Cox models, with or without boosted corrections."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import exprel

from biobank_assets.errors import BiobankError
from biobank_assets.stats.aggregates import FEWEST
from biobank_assets.stats.boosting import BoostedTrees, Boosting, Fold
from biobank_assets.stats.networks import in_chunks
from biobank_assets.stats.preprocess import Preprocessor
from biobank_assets.storable import Storable
from biobank_assets.studies.risk.event_times import COMPETING, EVENT, EventTimes
from biobank_assets.survival.features import ArmDesign, Block
from biobank_assets.survival.likelihood import baseline_hazard
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.risk_sets import RiskSets, weight_of_an_event

_STEPS = 40
_MAX_SD = 5.0
"""Inputs are held within this many SDs, so that one wild value does not make an event certain."""
_TREES = {
    "objective": "poisson",
    "poisson_max_delta_step": 0.1,
    "learning_rate": 0.08,
    "num_leaves": 6,
    "min_data_in_leaf": 50,
    "lambda_l2": 10,
    "feature_fraction": 0.5,
    "max_bin": 31,
    "bin_construct_sample_cnt": 10_000,
}


class Hazard(Storable):
    """A cause-specific proportional hazard: a baseline, times the exponential of a score."""

    coef: np.ndarray
    trees: BoostedTrees | None
    baseline: np.ndarray
    """The hazard that accrues in each step of the equation's time grid."""

    def scores(self, matrix: np.ndarray) -> np.ndarray:
        return _scores(matrix, self.coef, self.trees)


class Equation(Storable):
    """Turns a person's inputs into their risk at each horizon."""

    preprocessor: Preprocessor
    hazards: tuple[Hazard, ...]
    """That of the event, then that of the competing events if there were any."""
    horizons: tuple[float, ...]

    def risks(self, inputs: pl.DataFrame) -> np.ndarray:
        """Shape (people, horizons)."""
        matrix = _matrix(self.preprocessor, inputs)
        ratios = np.exp(np.column_stack([hazard.scores(matrix) for hazard in self.hazards]))
        baselines = np.stack([hazard.baseline for hazard in self.hazards])
        steps = time_grid(self.horizons).searchsorted(self.horizons)
        return in_chunks(lambda block: cumulative_incidence(block, baselines)[:, steps], ratios)

    def contributions(self, inputs: pl.DataFrame) -> np.ndarray:
        """What each feature adds to the log hazard of the event, against the average person."""
        matrix, event = _matrix(self.preprocessor, inputs), self.hazards[0]
        corrections = event.trees.contributions(matrix)[:, :, 0] if event.trees else 0
        return matrix * event.coef + corrections


class HazardFitter:
    """The fits on one set of training rows, part of which validates the rest."""

    def __init__(
        self,
        inputs: pl.DataFrame,
        times: EventTimes,
        horizons: Sequence[float],
        fold: Fold,
        seed: int,
    ) -> None:
        self._horizons, self._fold, self._seed = tuple(horizons), fold, seed
        self._preprocessor = Preprocessor.fit(inputs, shareable=True)
        if not self._preprocessor.features:
            raise BiobankError("No input varies among the people at risk. Choose other `inputs`.")
        self._matrix = _matrix(self._preprocessor, inputs)
        times = times.until(max(horizons))
        # Events carry the information, so the trees' penalty takes each to weigh about 1.
        of_events = times.weight[times.cause == EVENT]
        scale = weight_of_an_event(of_events) if len(of_events) else 1
        self._times = replace(times, weight=times.weight / scale)
        self._causes = [c for c in (EVENT, COMPETING) if c in self._times.cause[fold[0]]]

    def candidates(self) -> tuple[Equation, Equation]:
        """Cox and boosted equations that did not learn from the validation rows."""
        rows = self._fold[0]
        coefs = self._cox(rows)
        boosting = Boosting(_TREES | {"seed": self._seed}, self._matrix)
        trees = [self._boost(boosting, *each) for each in zip(self._causes, coefs, strict=True)]
        return self._equation(rows, coefs, [None] * len(coefs)), self._equation(rows, coefs, trees)

    def completed(self, candidates: Sequence[Equation]) -> list[Equation]:
        """The same trees, with coefficients and baselines from all the rows."""
        rows = np.arange(len(self._times))
        coefs = self._cox(rows)
        return [self._equation(rows, coefs, [h.trees for h in c.hazards]) for c in candidates]

    def cox(self) -> Equation:
        """A Cox equation alone, from all the rows."""
        rows = np.arange(len(self._times))
        return self._equation(rows, self._cox(rows), [None] * len(self._causes))

    def _cox(self, rows: np.ndarray) -> list[np.ndarray]:
        """With the scan's shrinkage, which is sparse or dense as the rows suggest."""
        times, matrix = self._times[rows], self._matrix[rows]
        is_indicator = np.array([f.kind == "missing" for f in self._preprocessor.features])
        diseases = [_risk_sets(times, cause) for cause in self._causes]
        solutions, _ = ArmDesign([Block(matrix, matrix[:0], is_indicator)]).fit(diseases)
        if failed := next((s for s in solutions if s.model is None), None):
            raise BiobankError(f"The Cox model of the risks could not be fitted: {failed.status}.")
        return [solution.model.coef for solution in solutions if solution.model]

    def _boost(self, boosting: Boosting, cause: int, coef: np.ndarray) -> BoostedTrees:
        """Poisson regression on the Cox model's expected events, so trees learn what it missed."""
        rows, scores = self._fold[0], self._matrix @ coef
        baseline = cause_specific_baseline(
            self._times[rows], cause, scores[rows], self._times.years
        )
        weight = self._times.weight  # on both the events and the exposure, it weights the loss
        offset = np.log(weight * np.maximum(baseline, 1e-12)) + scores
        events = weight * (self._times.cause == cause)
        [trees], _ = boosting.stop_early(events, [self._fold], offset)
        return trees

    def _equation(
        self, rows: np.ndarray, coefs: Sequence[np.ndarray], trees: Sequence[BoostedTrees | None]
    ) -> Equation:
        hazards, matrix, grid = [], self._matrix[rows], time_grid(self._horizons)
        for cause, coef, correction in zip(self._causes, coefs, trees, strict=True):
            scores = _scores(matrix, coef, correction)
            times = self._times[rows]
            knots = _knots(times.years[times.cause == cause], grid, self._horizons)
            accrued = cause_specific_baseline(times, cause, scores, knots)
            steps = np.diff(np.interp(grid, [0, *knots], [0, *accrued]), prepend=0)
            hazards.append(Hazard(coef=coef, trees=correction, baseline=steps))
        return Equation(
            preprocessor=self._preprocessor, hazards=tuple(hazards), horizons=self._horizons
        )


def time_grid(horizons: Sequence[float]) -> np.ndarray:
    """The ends of the steps over which hazards are taken as constant."""
    return np.union1d(np.linspace(0, max(horizons), _STEPS + 1), horizons)


def _knots(events: np.ndarray, grid: np.ndarray, horizons: Sequence[float]) -> np.ndarray:
    """The horizons, and those times of the grid that have several events on either side.

    The hazard is constant between them, so that the baseline dates nobody's event.
    """
    so_far, knots, last = np.sort(events).searchsorted(grid, "right"), [], 0
    ahead = so_far[grid.searchsorted(np.sort(horizons)[np.sort(horizons).searchsorted(grid)])]
    for time, count, by_horizon in zip(grid[1:], so_far[1:], ahead[1:], strict=True):
        if time in horizons or min(count - last, by_horizon - count) >= FEWEST:
            knots.append(time)
            last = count
    return np.array(knots)


def cumulative_incidence(ratios: np.ndarray, baselines: np.ndarray) -> np.ndarray:
    """The first cause's cumulative incidence by each step, from the cause-specific hazards."""
    any_cause = ratios @ baselines
    is_free = np.exp(any_cause - np.cumsum(any_cause, axis=1))
    in_step = is_free * np.outer(ratios[:, 0], baselines[0]) * exprel(-any_cause)
    return np.minimum(np.cumsum(in_step, axis=1), 1)


def cause_specific_baseline(
    times: EventTimes, cause: int, scores: np.ndarray, years: np.ndarray
) -> np.ndarray:
    """The cause's cumulative hazard at the given times, for a score of zero."""
    return baseline_hazard(_risk_sets(times, cause), scores, years, times.weight)


def _risk_sets(times: EventTimes, cause: int) -> RiskSets:
    weights = times.weight if np.ptp(times.weight) else None
    outcomes = Outcomes.checked(len(times), times.years, times.cause == cause, weights=weights)
    return RiskSets.of(outcomes, 0)


def _matrix(preprocessor: Preprocessor, inputs: pl.DataFrame) -> np.ndarray:
    return np.clip(preprocessor.transform(inputs, np.float32), -_MAX_SD, _MAX_SD)


def _scores(matrix: np.ndarray, coef: np.ndarray, trees: BoostedTrees | None) -> np.ndarray:
    return matrix @ coef + (trees.scores(matrix)[:, 0] if trees else 0)
