"""The linear start of `lightgbm`: ridge regression that shares strength across analytes.

A first fit finds the few directions of the inputs that predict the panel as a whole. Their
products, and the squares of the inputs, then join the inputs for a second. Analytes too noisy to
reveal alone which inputs matter, or how they curve, can so use what the panel reveals together.
"""

from typing import Self

import numpy as np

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


def principal_axes(centred: Matrix) -> tuple[Matrix, Matrix]:
    """The sums of squares along a matrix's principal axes, largest first, and those axes."""
    is_tall = centred.shape[0] >= centred.shape[1]
    squares, vectors = np.linalg.eigh(centred.T @ centred if is_tall else centred @ centred.T)
    keep = np.flatnonzero(squares > 1e-10 * squares.max(initial=1e-10))[::-1]
    squares, vectors = squares[keep], vectors[:, keep]
    return squares, vectors if is_tall else centred.T @ vectors / np.sqrt(squares)


def _regress(design: Matrix, targets: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """Ridge and, given enough rows, ridge again: gentler on the terms that the targets leant on."""
    weights, intercept, residuals = _Ridge(design).solve(targets)
    use = (weights**2).sum(axis=1)
    if len(design) < _ROWS_FOR_EACH_TERM * len(use) or not use.any():
        return weights, intercept, residuals
    relevance = np.sqrt(use / use.mean() + _LEAST_RELEVANCE)
    weights, intercept, residuals = _Ridge(design * relevance).solve(targets)
    return weights * relevance[:, None], intercept, residuals


class _Ridge:
    """Ridge regressions on one design, each with the penalty of greatest marginal likelihood."""

    def __init__(self, design: Matrix) -> None:
        self.centre = design.mean(axis=0)
        self.squares, self.axes = principal_axes(design - self.centre)
        self.basis = (design - self.centre) @ self.axes / np.sqrt(self.squares)

    def solve(self, targets: Matrix) -> tuple[Matrix, Matrix, Matrix]:
        """Weights, intercepts and leave-one-out residuals.

        They are the mean of two fits: of each target alone, and of the targets' principal axes.
        """
        means = targets.mean(axis=0)
        centred = targets - means
        weights, residuals = self._each(centred)
        _, rotation = principal_axes(centred)
        shared_weights, shared_residuals = self._each(centred @ rotation)
        weights = (weights + shared_weights @ rotation.T) / 2
        residuals = (residuals + shared_residuals @ rotation.T) / 2
        return weights, means - self.centre @ weights, residuals

    def _each(self, centred: Matrix) -> tuple[Matrix, Matrix]:
        rows = len(centred)
        along = self.basis.T @ centred
        kept = self.squares / (self.squares + rows * _PENALTIES[:, None])
        unexplained = (centred**2).sum(axis=0) - kept @ along**2
        deviance = (rows - 1) * np.log(unexplained.clip(min=1e-12))
        deviance -= np.log1p(-kept).sum(axis=1, keepdims=True)
        best = kept[deviance.argmin(axis=0)].T
        leverage = 1 / rows + self.basis**2 @ best
        weights = self.axes @ (best * along / np.sqrt(self.squares)[:, None])
        return weights, (centred - self.basis @ (best * along)) / (1 - leverage)


def _leading_directions(
    features: Matrix, weights: Matrix, predicted: Matrix
) -> tuple[Matrix, Matrix]:
    """Directions of the features, and the leave-one-out score of each row along them."""
    centred = predicted - predicted.mean(axis=0)
    squares, axes = principal_axes(centred)
    squares, axes = squares[:_DIRECTIONS], axes[:, :_DIRECTIONS]
    # The first direction gets an SD of 1, and the weaker ones a little less.
    axes = axes * (squares / squares[:1]) ** (1 / 8) / np.sqrt(squares / len(features))
    return weights @ axes, centred @ axes + features.mean(axis=0) @ weights @ axes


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
