"""The models in the ensemble, but for the network.

Each gives `scores` of shape (rows, classes), on about the scale of log odds, and `contributions`
of shape (rows, features, classes) that add up to the scores, less a constant.
"""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import exprel

from biobank_assets.classify.features import Matrix
from biobank_assets.fitted import Fitted
from biobank_assets.learning.boosting import BoostedTrees, Fold
from biobank_assets.learning.networks import in_chunks

KERNEL_ROWS = 5000
"""The kernel model learns from at most this many samples, since its cost is cubic in them."""

_SHARPNESS = 8.0
_KERNEL_RIDGE = 0.1
_LOG_ODDS_PER_PROBABILITY = 4.0
_PRIOR_VARIANCE_OF_LOG_ODDS = 10.0
_TREES = {
    "learning_rate": 0.08,
    "num_leaves": 24,
    "min_data_in_leaf": 5,
    "lambda_l2": 1,
    "extra_trees": True,
    "max_bin": 31,
}


class Trees(Fitted):
    """Boosted trees with random thresholds."""

    trees: BoostedTrees

    @classmethod
    def fit(
        cls, matrix: Matrix, target: np.ndarray, folds: Sequence[Fold], seed: int
    ) -> tuple[Self, list[Self]]:
        """The model of all the rows, and those of the folds, which decide how long it boosts."""
        classes = int(target.max()) + 1
        parameters: dict[str, Any] = _TREES | {
            "objective": "binary" if classes == 2 else "multiclass",
            "num_class": 1 if classes == 2 else classes,
            "feature_fraction": min(1, max(0.2, 12 / matrix.standardised.shape[1])),
            "seed": seed,
        }
        by_fold = BoostedTrees.cross_validate(parameters, matrix.standardised, target, folds)
        final = BoostedTrees.fit(parameters, matrix.standardised, target, by_fold[0].rounds)
        return cls(trees=final), [cls(trees=trees) for trees in by_fold]

    def scores(self, matrix: Matrix) -> np.ndarray:
        return _for_each_class(self.trees.scores(matrix.standardised))

    def contributions(self, matrix: Matrix) -> np.ndarray:
        return _for_each_class(self.trees.contributions(matrix.standardised))


class Kernel(Fitted):
    """Kernel ridge regression of the classes on the angle between samples."""

    directions: np.ndarray
    """The training rows, at unit length."""
    coefficients: np.ndarray

    @classmethod
    def fit(cls, matrix: Matrix, target: np.ndarray, classes: int, seed: int) -> Self:
        chosen = np.random.default_rng(seed).permutation(len(target))[:KERNEL_ROWS]
        directions, indicators = _unit(matrix[chosen]), np.eye(classes)[target[chosen]]
        gram = _similarity(directions, directions)
        gram[np.diag_indices_from(gram)] += _KERNEL_RIDGE
        factor = cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
        centred = _LOG_ODDS_PER_PROBABILITY * (indicators - indicators.mean(axis=0))
        coefficients = cho_solve(factor, centred.astype(np.float32), check_finite=False)
        return cls(directions=directions, coefficients=coefficients)

    def scores(self, matrix: Matrix) -> np.ndarray:
        return in_chunks(
            lambda unit: _similarity(unit, self.directions) @ self.coefficients, _unit(matrix)
        )

    def contributions(self, matrix: Matrix) -> np.ndarray:
        """Gradients integrated from the average sample, which here have a closed form."""
        unit = _unit(matrix)
        slope = _SHARPNESS * np.exp(-_SHARPNESS) * exprel(_SHARPNESS * unit @ self.directions.T)
        gradients = [(slope * weights) @ self.directions for weights in self.coefficients.T]
        return unit[:, :, None] * np.stack(gradients, axis=2)


class Linear(Fitted):
    """Ridge logistic regression."""

    coefficients: np.ndarray

    @classmethod
    def fit(cls, matrix: Matrix, target: np.ndarray, classes: int, seed: int) -> Self:
        from sklearn.linear_model import LogisticRegression

        variance = _PRIOR_VARIANCE_OF_LOG_ODDS / matrix.standardised.shape[1]
        fitted = LogisticRegression(C=variance, tol=1e-3, max_iter=1000, random_state=seed).fit(
            matrix.standardised, target
        )
        return cls(coefficients=_for_each_class(fitted.coef_.T).reshape(-1, classes))

    def scores(self, matrix: Matrix) -> np.ndarray:
        return matrix.standardised @ self.coefficients

    def contributions(self, matrix: Matrix) -> np.ndarray:
        return matrix.standardised[:, :, None] * self.coefficients


def _for_each_class(values: np.ndarray) -> np.ndarray:
    """Two classes share one output, the log odds of the second."""
    return values * np.array([-0.5, 0.5]) if values.shape[-1] == 1 else values


def _unit(matrix: Matrix) -> np.ndarray:
    lengths = np.linalg.norm(matrix.standardised, axis=1, keepdims=True)
    return matrix.standardised / np.maximum(lengths, 1e-6)


def _similarity(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    exponent = (_SHARPNESS * first) @ second.T
    exponent -= _SHARPNESS
    return np.exp(exponent, out=exponent)
