"""The linear start of `lightgbm`: multi-task ridge regression with reduced-rank terms.

A first fit finds the few directions of the inputs that predict the panel as a whole. Their
products, and the squares of the inputs, then join the inputs for a second. Analytes too noisy to
reveal alone which inputs matter, or how they curve, can so use what the panel reveals together.
"""

from functools import partial
from typing import Self

import numpy as np

from biobank_assets.stats import ridge
from biobank_assets.stats.pca import PrincipalAxes
from biobank_assets.storable import Storable
from biobank_assets.studies.transfer.method import Matrix

_DIRECTIONS = 16
_LIMIT_SD = 5.0  # an outlying input must not be extrapolated, least of all by its square
_PRODUCT_WEIGHT, _SQUARE_WEIGHT = 0.45, 0.05  # prior SDs, beside 1 for an input itself
_PENALTIES = np.logspace(-5, 3, 33)  # for each row
_ROWS_FOR_EACH_TERM, _LEAST_RELEVANCE = 3, 0.05
_NEARLY_COMPLETE = 0.8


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
        means = np.nansum(panel, axis=0) / is_measured.sum(axis=0).clip(min=1)
        filled = np.where(is_measured, panel, means)
        weights, _, residuals = _regress(features, filled)
        predicted = filled - residuals
        directions, scores = _leading_directions(features, weights, predicted)
        terms = _terms(features, scores)

        weights, intercept = np.zeros((terms.shape[1], panel.shape[1])), np.zeros(panel.shape[1])
        filled = np.where(is_measured, panel, predicted)
        for rows, analytes in _blocks(is_measured):
            cells = np.ix_(rows, np.array(analytes))
            solution = _regress(terms[rows], filled[cells])
            weights[:, analytes], intercept[analytes], residuals[cells] = solution
        model = cls(directions=directions, weights=weights, intercept=intercept)
        return model, np.where(is_measured, residuals, np.nan)

    def predict(self, features: Matrix) -> Matrix:
        features = features.clip(-_LIMIT_SD, _LIMIT_SD)
        return _terms(features, features @ self.directions) @ self.weights + self.intercept


def _regress(design: Matrix, targets: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """Adaptive ridge: given enough rows, a second fit penalises the relevant terms less."""
    weights, intercept, residuals = _ridge(design, targets)
    use = (weights**2).sum(axis=1)
    if len(design) < _ROWS_FOR_EACH_TERM * len(use) or not use.any():
        return weights, intercept, residuals
    relevance = np.sqrt(use / use.mean() + _LEAST_RELEVANCE)
    weights, intercept, residuals = _ridge(design * relevance, targets)
    return weights * relevance[:, None], intercept, residuals


def _ridge(design: Matrix, targets: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """Weights, intercepts and leave-one-out residuals.

    They are the mean of two fits: of each target alone, and of the targets' principal axes.
    """
    axes, outputs = PrincipalAxes.fit(design), PrincipalAxes.fit(targets)
    fit = partial(ridge.fit_by_evidence, axes, axes.project(design), penalties=_PENALTIES)
    both = zip(fit(targets - outputs.centre), fit(outputs.project(targets)), strict=True)
    weights, residuals = ((alone + shared @ outputs.directions.T) / 2 for alone, shared in both)
    return weights, outputs.centre - axes.centre @ weights, residuals


def _leading_directions(
    features: Matrix, weights: Matrix, predicted: Matrix
) -> tuple[Matrix, Matrix]:
    """Directions of the features, and the leave-one-out score of each row along them."""
    pca = PrincipalAxes.fit(predicted, _DIRECTIONS)
    # The first direction gets an SD of 1, and the weaker ones a little less.
    axes = pca.whitening() * (pca.variances / pca.variances[:1]) ** (1 / 8)
    return weights @ axes, (predicted - pca.centre + features.mean(axis=0) @ weights) @ axes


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
