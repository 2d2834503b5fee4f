"""Fits a wide arm to a batch of diseases, which share two matrix products a pass."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from biobank_assets.stats.gate import OK
from biobank_assets.survival.information import sampled_information
from biobank_assets.survival.likelihood import Evaluation, at_log_ratios
from biobank_assets.survival.risk_sets import RiskSets
from biobank_assets.survival.search import NO_EVENTS, NOT_CONVERGED
from biobank_assets.survival.solver import Solution, cox_model
from biobank_assets.survival.wide.design import WideDesign
from biobank_assets.survival.wide.prior import Candidates, Information, Prior

_NEW_CANDIDATES, _NEW_GAP_CANDIDATES = 96, 16
"""From each wide group at each tuning, by their gradients."""

_NOTICEABLE = 0.3
"""A candidate stays one while its large effect is this many standard errors."""

_NEARBY, _SETTLED = 0.2, 0.05
"""Steps, as the SD of the change in log hazards. The prior is tuned again once the search is near
its mode, until that hardly moves the mode."""

_PREDICTS_ALIKE = 0.25
"""A step, in standard errors over all columns together, that is not worth taking."""

_MOST_TUNINGS, _MOST_PASSES, _REMEMBERED = 6, 200, 12


def solve_wide(design: WideDesign, diseases: Sequence[RiskSets]) -> list[Solution]:
    searches = [_Search(design, disease) for disease in diseases]
    while active := [search for search in searches if search.status is None]:
        by_row = design.X.times(design.to_columns(np.stack([search.trial for search in active])))
        evaluations = []
        for search, row in zip(active, by_row, strict=True):
            found = at_log_ratios(search.disease, row)
            row[:] = found.gradient
            evaluations.append(found._replace(gradient=row))
        with np.errstate(all="ignore"):
            slopes = design.X.sums(by_row)
            gradients = design.to_axes(slopes)
        for index, search in enumerate(active):
            search.update(evaluations[index], slopes[index], gradients[index])

    # With fewer rows than columns, a large effect also has a part that the axes do not span.
    large = np.stack([search.large_effects() for search in searches])
    points = np.stack([search.point for search in searches])
    coef = design.to_columns(points - design.to_axes(large)) + large
    return [search.solution(own) for search, own in zip(searches, coef, strict=True)]


class _Search:
    """One disease: L-BFGS with backtracking, preconditioned by the approximate information."""

    def __init__(self, design: WideDesign, disease: RiskSets) -> None:
        self._design, self.disease = design, disease
        self.status: str | None = None if disease.events else NO_EVENTS
        self.trial = self.point = np.zeros(design.width)
        self._cases = cases = np.sort(disease.event_rows)
        weights = disease.weights
        self._case_weights = np.ones(len(cases)) if weights is None else weights[cases]
        self._events = self._case_weights.sum()
        self._moves: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=_REMEMBERED)
        """Recent steps, with the fall in the likelihood's gradient over each."""
        self._passes, self._tunings, self._is_settled, self._radius = 0, 0, False, 1.0
        self._prior: Prior
        self._last: Evaluation
        self._gradient: np.ndarray

    def update(self, evaluation: Evaluation, slopes: np.ndarray, gradient: np.ndarray) -> None:
        """Takes the likelihood at `trial`, with its gradient by row, by column and by axis."""
        self._passes += 1
        if self._passes == 1:
            self._tail = self._tail_information(evaluation)
        elif self._is_progress(evaluation.value, gradient):
            self._moves.append((self.trial - self.point, self._gradient - gradient))
            self._radius = max(self._radius, 1.5 * self._length(self.trial - self.point))
        else:
            self._radius = self._length(self.trial - self.point) / 3
            return self._take(self.trial - self.point)
        self.point, self._last, self._gradient = self.trial, evaluation, gradient

        step, decrement = self._proposal() if self._tunings else (self.point, 0.0)
        if not self._is_settled and (not self._tunings or self._length(step) < _NEARBY):
            self._tune(slopes)
            before, (step, decrement) = step, self._proposal()
            is_still = self._tunings > 1 and self._length(step - before) < _SETTLED
            self._is_settled = is_still or self._tunings == _MOST_TUNINGS
        if self._is_settled and decrement < _PREDICTS_ALIKE:
            self.status = OK
        return self._take(step)

    def large_effects(self) -> np.ndarray:
        if not self._tunings:
            return np.zeros(self._design.X.width)
        return self._prior.large_effects(self.point)

    def solution(self, coef: np.ndarray) -> Solution:
        unknown = np.full(len(coef), np.nan)
        if self.status != OK:
            return Solution(str(self.status), {}, unknown, unknown)
        model = cox_model(self.disease, coef, np.zeros(len(coef)), self._last)
        parameters = self._prior.tuned.effective_parameters
        return Solution(OK, {}, coef, unknown, model, self._last.value, parameters)

    def _take(self, step: np.ndarray) -> None:
        self.trial = self.point + step * (self._radius / max(self._length(step), self._radius))
        if self.status is None and self._passes == _MOST_PASSES:
            self.status = NOT_CONVERGED

    def _length(self, step: np.ndarray) -> float:
        return float(np.sqrt(abs(step @ (self._information @ step)) / self._events))

    def _is_progress(self, value: float, gradient: np.ndarray) -> bool:
        if not np.isfinite(value + gradient.sum()):
            return False
        offsets = np.stack([self.trial, self.point]) - self._prior.mean
        after, before = (offsets * self._prior.precision_times(offsets)).sum(axis=1) / 2
        return bool(value - after > self._last.value - before - 1e-5 * self._events)

    def _proposal(self) -> tuple[np.ndarray, float]:
        """The two-loop recursion. It gives a step, and its length in standard errors."""
        prior = self._prior
        gradient = self._gradient - prior.precision_times(self.point - prior.mean)
        pairs = [(move, fall + prior.precision_times(move)) for move, fall in self._moves]
        pairs = [(move, fall) for move, fall in pairs if move @ fall > 1e-6]
        left, shares = gradient.copy(), []
        for move, fall in reversed(pairs):
            shares.append(move @ left / (move @ fall))
            left -= shares[-1] * fall
        step = prior.newton_step(left)
        for move, fall in pairs:
            step += (shares.pop() - fall @ step / (move @ fall)) * move
        return step, float(np.sqrt(abs(gradient @ step) * self.disease.events / self._events))

    def _tail_information(self, at_zero: Evaluation) -> np.ndarray:
        """Its total is the variance of the score, which strata lower and outlying cases raise."""
        design, squares = self._design, np.square(at_zero.gradient)
        expected = at_zero.expected * (squares.sum() / at_zero.expected.sum())
        totals = np.maximum(design.tail_lengths @ squares, design.tail_lengths @ expected)
        return design.tail_shares * totals[design.group_of]

    def _tune(self, slopes: np.ndarray) -> None:
        design, last = self._design, self._last
        core = np.zeros((len(design.in_core),) * 2)
        if design.core.width:
            whitened = sampled_information(
                design.core, last.expected, self.disease, last.cumulative_hazard
            )
            from_coef = design.core.widened(design.core.from_coef, 0.0)
            core = from_coef.T @ whitened @ from_coef
        self._information = Information(design.in_core, core, self._tail)
        pull = self._information @ self.point + self._gradient
        start = self._prior.tuned.variances if self._tunings else design.penalty.variances
        self._prior = Prior.tuned_on(
            design, self._information, pull, self._candidates(slopes), start
        )
        self._tunings += 1

    def _candidates(self, slopes: np.ndarray) -> Candidates:
        design, effects = self._design, self.large_effects()
        is_chosen = np.abs(effects) * np.sqrt(self._events) > _NOTICEABLE
        for group, span in zip(design.groups, design.X.columns, strict=True):
            new = _NEW_GAP_CANDIDATES if group.is_of_gaps else _NEW_CANDIDATES
            is_chosen[span][np.argsort(-np.abs(slopes[span]))[: new if group.axes else None]] = True
        columns = np.flatnonzero(is_chosen)
        of_cases = design.X.take(self._cases, columns)
        squares = self._case_weights.astype(np.float32) @ np.square(of_cases) / self._events
        # A third of the cases' excess, as in Bernstein's inequality. The core's is measured.
        is_wide = np.array([bool(group.axes) for group in design.groups])[design.penalty.groups]
        return Candidates(columns, effects[columns], is_wide[columns] * (squares - 1).clip(0) / 3)
