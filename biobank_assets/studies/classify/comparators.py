"""The published classifiers: library defaults, class weights, and counts as CPM alone."""

from functools import partial
from typing import Any

import numpy as np

_BINS = 255
"""The default of scikit-learn's histograms."""


def fit_comparator(name: str, matrix: np.ndarray, target: np.ndarray, seed: int) -> Any:
    """A fitted estimator with scikit-learn's interface."""
    sizes = np.bincount(target)
    weights = (sizes.mean() / sizes)[target]
    if name == "xgboost":
        from xgboost import XGBClassifier

        estimator = XGBClassifier(random_state=seed, n_jobs=1, importance_type="total_gain")
        return estimator.fit(matrix, target, sample_weight=weights)

    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    # Its own search for weighted quantiles sorts a column once for every bin.
    binned = partial(_binned, [_bin_edges(column, weights) for column in matrix.T])
    # Its early stopping would split samples, not people.
    estimator = HistGradientBoostingClassifier(random_state=seed, early_stopping=False)
    estimator.fit(binned(matrix), target, sample_weight=weights)
    return make_pipeline(FunctionTransformer(binned), estimator)


def _bin_edges(column: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """As scikit-learn's: weighted quantiles, or the midpoints of a few distinct values."""
    distinct = np.unique(column).astype(np.float64)
    if len(distinct) <= _BINS:
        return (distinct[:-1] + distinct[1:]) / 2
    shares = np.arange(1, _BINS) / _BINS
    return np.unique(np.quantile(column, shares, weights=weights, method="inverted_cdf"))


def _binned(edges: list[np.ndarray], matrix: np.ndarray) -> np.ndarray:
    return np.column_stack([*map(np.searchsorted, edges, matrix.T)])
