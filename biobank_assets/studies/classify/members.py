"""The ensemble's boosted trees and logistic regression."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from biobank_assets.stats.boosting import BoostedTrees, Boosting, Fold
from biobank_assets.storable import Storable
from biobank_assets.studies.classify.features import Matrix

_PRIOR_VARIANCE_OF_LOG_ODDS = 10.0
_TREES = {
    "learning_rate": 0.08,
    "num_leaves": 24,
    "min_data_in_leaf": 5,
    "lambda_l2": 1,
    "extra_trees": True,
    "max_bin": 31,
}


class Trees(Storable):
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
        boosting = Boosting(parameters, matrix.standardised)
        by_fold, _ = boosting.stop_early(target, folds)
        final = boosting.fit(target, by_fold[0].rounds)
        return cls(trees=final), [cls(trees=trees) for trees in by_fold]

    def scores(self, matrix: Matrix) -> np.ndarray:
        return _for_each_class(self.trees.scores(matrix.standardised))

    def contributions(self, matrix: Matrix) -> np.ndarray:
        return _for_each_class(self.trees.contributions(matrix.standardised))


class Linear(Storable):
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
