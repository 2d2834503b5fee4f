"""The search for one disease's coefficients: it proposes points, and is told their likelihoods."""

import numpy as np
from scipy.linalg import lapack

from biobank_assets.stats.gate import OK
from biobank_assets.survival.design import Design, cholesky, invert_triangle
from biobank_assets.survival.information import EfronTerms, sampled_information
from biobank_assets.survival.likelihood import Evaluation
from biobank_assets.survival.penalty import Penalty, tuned_ridge
from biobank_assets.survival.risk_sets import RiskSets
from biobank_assets.survival.shrinkage import tuned_shrinkage

NO_EVENTS = "no events"
NOT_CONVERGED = "did not converge"

_SINGLE_LIMIT = 1e-4
"""Single precision may blur a step that is shorter than this many standard errors."""

_CONVERGED = 1e-5
"""The last step is shorter than this many standard errors."""

_COEF_TOLERANCE = 4e-7
"""The error that may be left in a coefficient, both in its column's units and per SD."""

_PREDICTS_ALIKE = 0.05
"""A last step, in standard errors, that is short enough for a model that only has to predict."""

_NEARBY = 0.3
"""The information changes little while the log hazards change with a smaller SD than this."""

_FEW_ROWS = 1000


class Search:
    """Quasi-Newton: BFGS, from an information matrix that is resampled when progress slows.

    It gives up on anything awkward, for `ExactSearch` to take over.
    """

    max_passes = 40

    def __init__(
        self, design: Design, disease: RiskSets, weights: np.ndarray, penalty: Penalty
    ) -> None:
        self.design, self.disease, self.weights = design, disease, weights
        self.status: str | None = None if disease.events else NO_EVENTS
        """None while the search goes on."""
        self.trial = self.point = np.zeros(design.width)
        self.decrement = np.inf
        """The length of the proposed step, in standard errors."""
        self.effective_parameters = float(design.width)
        self.last: Evaluation

        self._events = weights[disease.event_rows].sum()
        self._information = self._events * design.covariance
        self._measured_at: np.ndarray | None = None
        self._step, self._radius, self._passes = self.point, 1.0, 0
        self._contraction, self._has_stalled = 0.0, False
        penalty = penalty.of_columns(design.kept)
        self._to_tune = None if penalty.groups is None else penalty
        self._only_predicts = penalty.shares is not None
        self._prior_mean = self.point
        self._variances: np.ndarray | None = None
        self._set_ridge(penalty.ridge)

    def guess(self, gradient: np.ndarray) -> None:
        """Saves the first pass, given roughly the gradient at zero."""
        at_least = -self._events * np.log(self.weights.sum())
        self.update(Evaluation(at_least, gradient, np.empty(0), 0.0, np.empty(0)), is_double=False)

    def update(self, evaluation: Evaluation, *, is_double: bool) -> None:
        """Takes the likelihood at `trial`, then sets the next trial or the status."""
        self._passes += 1
        if self._passes == 1 or self._is_progress(evaluation):
            try:
                with np.errstate(all="ignore"):
                    self._advance(evaluation, is_double)
            except np.linalg.LinAlgError:
                self.status = self._failure()
        else:
            self._radius = float(np.linalg.norm(self.trial - self.point)) / 3
        length = float(np.linalg.norm(self._step))
        self.trial = self.point + self._step * (self._radius / max(length, self._radius))
        if self.status is None and self._passes == self.max_passes:
            self.status = self._failure()

    @property
    def needs_double(self) -> bool:
        """Whether the next step may be the last, or single precision has stopped helping."""
        is_near = self._is_settled and self.decrement < _SINGLE_LIMIT
        return is_near and (self._has_stalled or self._is_still(self._step / 8))

    @property
    def _is_settled(self) -> bool:
        return self._measured_at is not None and self._to_tune is None

    def _is_progress(self, evaluation: Evaluation) -> bool:
        if not np.isfinite(evaluation.value + evaluation.gradient.sum()):
            return False
        offsets = self.trial - self._prior_mean, self.point - self._prior_mean
        penalties = [offset @ self._penalty @ offset / 2 for offset in offsets]
        rounding = 1e-5 * self._events
        return evaluation.value - penalties[0] > self.last.value - penalties[1] - rounding

    def _advance(self, evaluation: Evaluation, is_double: bool) -> None:
        moved = self.trial - self.point
        if self._passes > 1:
            self._learn_curvature(moved, self.last.gradient - evaluation.gradient)
        self._radius = max(self._radius, 1.5 * float(np.linalg.norm(moved)))
        self.point, self.last, before = self.trial, evaluation, self.decrement
        if not self.design.width:
            self.status = OK
            return
        if self._should_measure(before):
            self._information, self._measured_at = self._measure(), self.point
            self._tune_and_propose()
        self._has_stalled = self.decrement > before / 4
        if _SINGLE_LIMIT < before < np.inf:
            self._contraction = min(max(self.decrement / before, 0.6 * self._contraction), 0.9)
        if self._only_predicts and self._is_settled and self.decrement < _PREDICTS_ALIKE:
            self.status = OK
        elif is_double and self._is_settled and self.decrement < _CONVERGED:
            self.status = self._conclusion(moved)

    def _learn_curvature(self, moved: np.ndarray, change: np.ndarray) -> None:
        predicted = self._information @ moved
        if moved @ change > 0 and moved @ predicted > 0:
            pair = np.stack([change, predicted])
            self._information += (pair.T / [moved @ change, -moved @ predicted]) @ pair

    def _should_measure(self, decrement_before: float) -> bool:
        """Proposes a step from the curvature at hand, and says whether that will not do."""
        self._propose()
        if self._measured_at is None:
            is_near = self._passes > 1 and np.linalg.norm(self._step) < _NEARBY
            return bool(is_near or self._passes >= 4)
        distance = np.linalg.norm(self.point - self._measured_at)
        # Close to the last sample, another would only throw away what BFGS has learnt since.
        is_slow = self.decrement > decrement_before / 2 and distance > _NEARBY / 10
        return bool(not self._is_settled or distance > _NEARBY or is_slow)

    def _measure(self) -> np.ndarray:
        design, disease = self.design, self.disease
        has_like_risk_sets = disease.is_plain and 4 * disease.events < design.rows
        if design.rows <= _FEW_ROWS and not has_like_risk_sets:
            return self._exact_information()
        information = sampled_information(
            design, self.last.expected, disease, self.last.cumulative_hazard
        )
        if not self._only_predicts:  # or else the penalty settles every coefficient
            self._require_full_rank(information, rounding=1e-5)
        return information

    def _exact_information(self) -> np.ndarray:
        Z = self.design.double
        return EfronTerms(Z, self.disease, self.weights, Z @ self.point).information()

    def _require_full_rank(self, information: np.ndarray, rounding: float) -> None:
        """A column may be constant among this disease's people, although not in the design."""
        root = invert_triangle(cholesky(information + self._penalty))
        if np.square(root).sum() * self._events * rounding > 1:
            raise np.linalg.LinAlgError

    def _tune_and_propose(self) -> None:
        if self._to_tune is not None:
            self._tune(self._to_tune)
        self._propose()
        if np.linalg.norm(self._step) < _NEARBY or self._passes > self.max_passes // 3:
            self._to_tune = None

    def _tune(self, penalty: Penalty) -> None:
        assert penalty.groups is not None
        from_coef = self.design.from_coef
        pull = (self._information @ self.point + self.last.gradient) @ from_coef
        information = from_coef.T @ self._information @ from_coef
        if penalty.shares is None:
            ridge, parameters = tuned_ridge(information, pull, penalty.groups, self.ridge)
        else:
            start = penalty.variances if self._variances is None else self._variances
            tuned = tuned_shrinkage(information, pull, penalty, start)
            centre, slab, self._variances, parameters = tuned
            ridge = 1 / (tuned.variances[penalty.groups] + slab)
            self._prior_mean = from_coef @ centre
        self.effective_parameters = parameters
        self._set_ridge(ridge)

    def _propose(self) -> None:
        gradient = self.last.gradient - self._penalty @ (self.point - self._prior_mean)
        self._step = lapack.dpotrs(cholesky(self._information + self._penalty), gradient)[0]
        mean_weight = self._events / self.disease.events
        self.decrement = np.sqrt(abs(gradient @ self._step) / mean_weight)

    def _set_ridge(self, ridge: np.ndarray) -> None:
        self.ridge = ridge
        scaled = self.design.to_coef[ridge > 0] * np.sqrt(ridge[ridge > 0, None])
        self._penalty = scaled.T @ scaled

    def _conclusion(self, moved: np.ndarray) -> str | None:
        """The status once the likelihood has stopped rising, or None to go on."""
        return OK if self._is_still(self._step) else None

    def _is_still(self, step: np.ndarray) -> bool:
        """The convergence test: the error left after the step, at the rate of contraction seen."""
        remaining = step * max(self._contraction / (1 - self._contraction), 0.2)
        change = np.abs(self.design.to_coef @ remaining) * np.maximum(self.design.sd, 1)
        return bool(change.max() < _COEF_TOLERANCE or np.linalg.norm(step) < 1e-10)

    def _failure(self) -> str:
        return NOT_CONVERGED


class ExactSearch(Search):
    """Newton's method, for awkward diseases and where there are too few rows to sample from."""

    max_passes = 100

    def _should_measure(self, decrement_before: float) -> bool:
        return True

    def _measure(self) -> np.ndarray:
        information = self._exact_information()
        if self._passes == 1:
            self._require_full_rank(information, rounding=1e-9)
        return information

    def _conclusion(self, moved: np.ndarray) -> str | None:
        # Near a maximum, Newton's steps collapse. Toward one at infinity, they keep their length.
        if np.linalg.norm(self._step) > max(1e-5, np.linalg.norm(moved) / 2):
            return self._separation(self._step)
        return super()._conclusion(moved)

    def _failure(self) -> str:
        has_run_away = np.ptp(self.design.double @ self.point) > 30
        return self._separation(self.point) if has_run_away else NOT_CONVERGED

    def _separation(self, direction: np.ndarray) -> str:
        size = np.abs(self.design.to_coef @ direction) * self.design.sd
        columns = self.design.kept[np.argsort(-size)[: min(5, (size > size.max() / 10).sum())]]
        return "separation in " + ", ".join(self.design.names[column] for column in columns)
