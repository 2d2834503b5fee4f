"""The clustering methods. Each is fitted on some points, and then gives any point a cluster."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import pairwise_distances_argmin
from sklearn.mixture import GaussianMixture

MAX_CLUSTERS = 8
LEAST_SHARE = 0.02
"""Of the people, in a cluster."""
LEAST_SIZE = 10

Assign = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Method:
    name: str
    clusters: int | None = None
    """None if the method finds their number itself."""

    def fit(self, points: np.ndarray, seed: int) -> Assign:
        if self.name == "k_means":
            return KMeans(self.clusters, n_init=4, random_state=seed).fit(points).predict
        if self.name == "mixture":
            floor = 0.01 * points.var(axis=0).mean()
            mixture = GaussianMixture(
                self.clusters, tol=0.01, reg_covar=floor, n_init=2, random_state=seed
            )
            return mixture.fit(points).predict
        return _hdbscan(points)


METHODS = (
    *(Method(name, k) for name in ("k_means", "mixture") for k in range(2, MAX_CLUSTERS + 1)),
    Method("hdbscan"),
)


def _hdbscan(points: np.ndarray) -> Assign:
    """A point takes its nearest clustered neighbour's cluster. Were the noise left out, the gaps
    that it leaves would flatter every check."""
    size = max(LEAST_SIZE, round(LEAST_SHARE * len(points)))
    found = HDBSCAN(size, min_samples=LEAST_SIZE, algorithm="brute", copy=True).fit_predict(points)
    if found.max() < 1:
        return lambda others: np.zeros(len(others), int)
    members, clusters = points[found >= 0], found[found >= 0]
    return lambda others: clusters[pairwise_distances_argmin(others, members)]
