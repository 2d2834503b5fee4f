"""The published classifiers: library defaults, class weights, and counts as CPM alone."""

from typing import Any

import numpy as np


def fit_comparator(name: str, matrix: np.ndarray, target: np.ndarray, seed: int) -> Any:
    """A fitted estimator with scikit-learn's interface."""
    sizes = np.bincount(target)
    weights = (sizes.mean() / sizes)[target]
    if name == "xgboost":
        from xgboost import XGBClassifier

        estimator = XGBClassifier(random_state=seed, n_jobs=1, importance_type="total_gain")
    else:
        from sklearn.ensemble import HistGradientBoostingClassifier

        # Its early stopping would split samples, not people.
        estimator = HistGradientBoostingClassifier(random_state=seed, early_stopping=False)
    return estimator.fit(matrix, target, sample_weight=weights)
