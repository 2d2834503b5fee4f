"""Statistics of a clustering, whose clusters are numbered from 0."""

from itertools import combinations

import numpy as np
from scipy.stats import beta
from scipy.stats.contingency import crosstab, expected_freq
from sklearn.metrics import silhouette_score

SILHOUETTE_ROWS = 1000

_WINDOW_EDGES = np.linspace(-1 / 8, 9 / 8, 6)
_SHRINKAGE = 0.1


def silhouette(points: np.ndarray, clusters: np.ndarray) -> float:
    """Of the first rows only, since its cost is quadratic. One cluster scores 0."""
    points, clusters = points[:SILHOUETTE_ROWS], clusters[:SILHOUETTE_ROWS]
    return float(silhouette_score(points, clusters)) if np.ptp(clusters) else 0.0


def cramers_v(counts: np.ndarray) -> float:
    """Of a contingency table. Without Bergsma's correction, it grows with the table's size."""
    counts, n = counts[:, counts.any(axis=0)], counts.sum()
    expected, (rows, columns) = expected_freq(counts), np.array(counts.shape) - 1
    excess = ((counts - expected) ** 2 / expected).sum() / n - rows * columns / (n - 1)
    most = min(rows - rows**2 / (n - 1), columns - columns**2 / (n - 1))
    return float(np.sqrt(np.clip(excess / most, 0, 1))) if most > 0 else 0.0


def best_jaccard(clusters: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each cluster, its Jaccard index with the most similar of another clustering."""
    both = crosstab(clusters, others).count
    return (both / (both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both)).max(axis=1)


def valley(points: np.ndarray, clusters: np.ndarray) -> float:
    """The density dip between the least separate pair of clusters: 1 is unimodal.

    Slices of one elongated cloud can be stable and beat a permutation null, but have no dip.
    """
    groups = [points[clusters == cluster] for cluster in np.unique(clusters)]
    return max(_dip(first, second) for first, second in combinations(groups, 2))


def _dip(first: np.ndarray, second: np.ndarray) -> float:
    """The upper 95% limit of the lowest density between two groups, over that of the lower peak.

    Both are counts in five equal windows along the discriminant, from one median to the other.
    """
    within = np.vstack([group - group.mean(axis=0) for group in (first, second)])
    scatter = within.T @ within
    scatter += np.eye(len(scatter)) * (_SHRINKAGE * scatter.diagonal().mean() + 1e-9)
    direction = np.linalg.solve(scatter, second.mean(axis=0) - first.mean(axis=0))
    start, end = np.median(first @ direction), np.median(second @ direction)
    places = (np.vstack([first, second]) @ direction - start) / (end - start)
    counts = np.histogram(places, _WINDOW_EDGES)[0]
    inner = range(1, len(counts) - 1)
    peaks = np.array([min(counts[:i].max(), counts[i + 1 :].max()) for i in inner])
    share = beta.ppf(1 - 0.05 / len(inner), counts[1:-1] + 1, peaks.clip(min=1))
    return float((share / (1 - share)).min())
