"""The linear start of `lightgbm`: multi-task ridge regression with reduced-rank terms.

A first fit finds the few directions of the inputs that predict the panel as a whole. Their
products, and the squares of the inputs, then join the inputs for a second. Analytes too noisy to
reveal alone which inputs matter, or how they curve, can so use what the panel reveals together.
"""

from collections.abc import Iterator
from functools import partial
from typing import Self

import numpy as np

from biobank_assets.stats import ridge
from biobank_assets.stats.pca import PrincipalAxes
from biobank_assets.storable import Storable
from biobank_assets.studies.transfer.method import Matrix, row_blocks

_DIRECTIONS = 16
_LIMIT_SD = 5.0  # an outlying input must not be extrapolated, least of all by its square
_PRODUCT_WEIGHT, _SQUARE_WEIGHT = 0.45, 0.05  # prior SDs, beside 1 for an input itself
_PENALTIES = np.logspace(-5, 3, 33)  # for each row
_ROWS_FOR_EACH_TERM, _LEAST_RELEVANCE = 3, 0.05
_NEARLY_COMPLETE = 0.8
_WIDEST_TURNED_WHOLE, _LEADING_AXES = 500, 128


class LinearStart(Storable):
    """Predicts a standardised panel from standardised features."""

    directions: np.ndarray
    weights: np.ndarray
    intercept: np.ndarray

    @classmethod
    def fit(cls, features: Matrix, panel: Matrix) -> tuple[Self, Matrix]:
        """The model, and its leave-one-out residuals. Gaps in the panel stay NaN in those."""
        features = features.clip(-_LIMIT_SD, _LIMIT_SD)
        is_measured = ~np.isnan(panel)
        totals = panel.sum(axis=0, where=is_measured, dtype=np.float64)
        means = totals / is_measured.sum(axis=0).clip(min=1)
        filled = np.where(is_measured, panel, means.astype(panel.dtype))
        outputs = _axes_of(filled)
        weights, _, predicted = _regress(features, filled, outputs)
        np.subtract(filled, predicted, out=predicted)
        directions, scores = _leading_directions(features, weights, predicted)
        terms = _terms(features, scores)
        np.copyto(filled, predicted, where=~is_measured)
        del predicted

        weights = np.zeros((terms.shape[1], panel.shape[1]), panel.dtype)
        intercept = np.zeros(panel.shape[1], panel.dtype)
        has_gaps = not is_measured.all()
        for rows, analytes in _blocks(is_measured):
            is_whole = len(rows) * len(analytes) == panel.size
            cells = np.s_[:, :] if is_whole else np.ix_(rows, np.array(analytes))
            targets = filled[cells]
            outputs = _axes_of(targets) if has_gaps else outputs
            solution = _regress(terms if is_whole else terms[rows], targets, outputs)
            weights[:, analytes], intercept[analytes], filled[cells] = solution
        filled[:, is_measured.sum(axis=0) == 1] = 0
        filled[~is_measured] = np.nan
        return cls(directions=directions, weights=weights, intercept=intercept), filled

    def predict(self, features: Matrix) -> Matrix:
        """In the precision of the panel that it was fitted to."""
        features = features.clip(-_LIMIT_SD, _LIMIT_SD)
        terms = _terms(features, features @ self.directions)
        return terms.astype(self.weights.dtype, copy=False) @ self.weights + self.intercept


def _regress(
    design: Matrix, targets: Matrix, outputs: PrincipalAxes
) -> tuple[Matrix, Matrix, Matrix]:
    """Weights, intercepts and leave-one-out residuals. `outputs` are the targets' axes.

    Adaptive ridge: given enough rows, a second fit penalises the relevant terms less.
    """
    fit, relevance = _Ridge(design, targets, outputs), np.ones(design.shape[1])
    use = (fit.weights**2).sum(axis=1)
    if len(design) >= _ROWS_FOR_EACH_TERM * len(use) and use.any():
        relevance = np.sqrt(use / use.mean() + _LEAST_RELEVANCE)
        fit = _Ridge(design * relevance, targets, outputs)
    return fit.weights * relevance[:, None], fit.intercept, fit.residuals()


def _axes_of(targets: Matrix) -> PrincipalAxes:
    """Of a wide panel only the leading ones, so that the cost grows as its width does."""
    if targets.shape[1] <= _WIDEST_TURNED_WHOLE:
        return PrincipalAxes.fit(targets)
    axes = PrincipalAxes.fit(targets, _LEADING_AXES)
    scores = np.vstack([axes.project(targets[rows]) for rows in row_blocks(*targets.shape)])
    # A randomised decomposition understates them, which would pass for signal.
    return axes.model_copy(update={"variances": scores.var(axis=0, dtype=np.float64)})


class _Ridge:
    """The mean of two fits: of each target alone, and of the targets' principal axes.

    One penalty for all axes fits as it does for all targets. So the targets are turned only to the
    axes that differ from a common penalty, which is also that of any axes that were not sought.
    """

    def __init__(self, design: Matrix, targets: Matrix, outputs: PrincipalAxes) -> None:
        self._design, self._targets, self._outputs = design, targets, outputs
        self._axes = axes = PrincipalAxes.fit(design)
        rows, sums = len(design), np.zeros((len(axes.variances), targets.shape[1]))
        squares = np.zeros(targets.shape[1])
        for _, scores, centred in self._parts():
            sums += scores.T.astype(centred.dtype, copy=False) @ centred
            squares += np.square(centred).sum(axis=0, dtype=np.float64)
        covariance, variances = sums / rows, squares / rows
        of_axes = covariance @ outputs.directions

        tuned = partial(ridge.penalties_by_evidence, axes, rows=rows, penalties=_PENALTIES)
        penalty = tuned(of_axes, outputs.variances)
        if targets.shape[1] > _WIDEST_TURNED_WHOLE:
            pooled = np.square(covariance).sum(axis=1) - np.square(of_axes).sum(axis=1)
            left = variances.sum(keepdims=True) - outputs.variances.sum()
            [common] = tuned(np.sqrt(pooled.clip(min=0))[:, None], left)
        else:
            common = _PENALTIES[np.bincount(_PENALTIES.searchsorted(penalty), minlength=1).argmax()]
        self._turn, of_axes, penalty = (
            each[..., penalty != common] for each in (outputs.directions, of_axes, penalty)
        )
        self._fits = (
            (covariance, tuned(covariance, variances)),
            (covariance, np.full(len(variances), common)),
            (of_axes, penalty),
            (of_axes, np.full_like(penalty, common)),
        )
        alone, alike, as_own, as_alike = (ridge.coefficients(axes, *fit) for fit in self._fits)
        self.weights = (alone + alike + (as_own - as_alike) @ self._turn.T) / 2
        self.intercept = outputs.centre - axes.centre @ self.weights

    def residuals(self) -> Matrix:
        residuals, turn = np.empty_like(self._targets), self._turn
        alone, alike, as_own, as_alike = (
            ridge.leave_one_out(self._axes, covariance, penalty, len(residuals))
            for covariance, penalty in self._fits
        )
        for rows, scores, centred in self._parts():
            turned = centred @ turn
            change = (as_own(scores, turned) - as_alike(scores, turned)) @ turn.T
            residuals[rows] = (alone(scores, centred) + alike(scores, centred) + change) / 2
        return residuals

    def _parts(self) -> Iterator[tuple[slice, Matrix, Matrix]]:
        """Some rows, their design along its axes, and their centred targets."""
        for rows in row_blocks(*self._targets.shape):
            centred = self._targets[rows] - self._outputs.centre
            yield rows, self._axes.project(self._design[rows]), centred


def _leading_directions(
    features: Matrix, weights: Matrix, predicted: Matrix
) -> tuple[Matrix, Matrix]:
    """Directions of the features, and the leave-one-out score of each row along them."""
    pca = PrincipalAxes.fit(predicted, _DIRECTIONS)
    # The first direction gets an SD of 1, and the weaker ones a little less.
    axes = pca.whitening() * (pca.variances / pca.variances[:1]) ** (1 / 8)
    return weights @ axes, predicted @ axes + (features.mean(axis=0) @ weights - pca.centre) @ axes


def _terms(features: Matrix, scores: Matrix) -> Matrix:
    first, second = np.triu_indices(scores.shape[1])
    scores = scores.clip(-_LIMIT_SD, _LIMIT_SD)
    products = _PRODUCT_WEIGHT * scores[:, first] * scores[:, second]
    return np.hstack([features, _SQUARE_WEIGHT * features**2, products])


def _blocks(is_measured: np.ndarray) -> list[tuple[np.ndarray, list[int]]]:
    """Rows and analytes to fit together. A few gaps are filled in; with many, the rows are left."""
    analytes_by_rows: dict[bytes, list[int]] = {}
    for analyte, rows in enumerate(is_measured.T):
        if rows.sum() > 1:
            used = rows | (rows.mean() >= _NEARLY_COMPLETE)
            analytes_by_rows.setdefault(used.tobytes(), []).append(analyte)
    return [
        (np.flatnonzero(np.frombuffer(rows, bool)), analytes)
        for rows, analytes in analytes_by_rows.items()
    ]
