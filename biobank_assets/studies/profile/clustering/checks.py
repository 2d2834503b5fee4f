"""A candidate clustering, and the checks that it must pass."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.metrics import adjusted_rand_score

from biobank_assets.studies.profile.clustering import methods
from biobank_assets.studies.profile.clustering.controls import Control, ControlAssociation
from biobank_assets.studies.profile.clustering.statistics import best_jaccard, silhouette, valley

FITTED_ROWS = 2000
JUDGED_ROWS = 5000
BOOTSTRAPS = 25
PERMUTATIONS = 19
HIGHEST_VALLEY = 0.8
"""Under 1 by a margin, since a cut is drawn to a chance dip."""
LEAST_AGREEMENT = 0.75
"""For the Jaccard index, below which Hennig calls a cluster unstable, and for both Rand indices."""

_OUTLIER_PERCENTILE = 99


@dataclass(frozen=True)
class ClusteringData:
    """People in random order, as points. Clusters are fitted on some, and judged on all."""

    points: np.ndarray
    is_fitted: np.ndarray
    controls: list[Control]
    permuted: list[np.ndarray]
    """The points, after each of several permutations of every input."""
    seed: int


@dataclass(frozen=True)
class Refits:
    """Stability under the bootstrap and without outliers, and the permutation null."""

    jaccards: np.ndarray
    ari: float
    null_silhouette: float
    null_p_value: float
    outlier_ari: float


@dataclass(frozen=True)
class Candidate:
    method: methods.Method
    assign: methods.Assign
    clusters: np.ndarray
    silhouette: float
    valley: float | None
    associations: list[ControlAssociation]
    refits: Refits | None = None

    @classmethod
    def fit(cls, method: methods.Method, evidence: ClusteringData) -> Self:
        """With the checks that need no refit."""
        points = evidence.points
        assign = method.fit(points[evidence.is_fitted], evidence.seed)
        clusters = assign(points)
        return cls(
            method,
            assign,
            clusters,
            silhouette(points, clusters),
            valley(points, clusters) if np.ptp(clusters) else None,
            [control.association(clusters) for control in evidence.controls],
        )

    def refitted(self, evidence: ClusteringData) -> Self:
        points, seed = evidence.points, evidence.seed
        fitted, rng = points[evidence.is_fitted], np.random.default_rng(seed)
        # A point that is drawn twice counts once, or it would be a dense spot in itself.
        draws = (np.unique(rng.choice(len(fitted), len(fitted))) for _ in range(BOOTSTRAPS))
        resampled = [self.method.fit(fitted[rows], seed)(points) for rows in draws]
        nulls = [
            silhouette(null, self.method.fit(null[evidence.is_fitted], seed)(null))
            for null in evidence.permuted
        ]
        distance = np.linalg.norm(fitted - np.median(fitted, axis=0), axis=1)
        inner = fitted[distance <= np.percentile(distance, _OUTLIER_PERCENTILE)]
        refits = Refits(
            jaccards=np.mean([best_jaccard(self.clusters, c) for c in resampled], axis=0),
            ari=float(np.mean([adjusted_rand_score(self.clusters, c) for c in resampled])),
            null_silhouette=float(np.mean(nulls)),
            null_p_value=(1 + sum(null >= self.silhouette for null in nulls)) / (1 + len(nulls)),
            outlier_ari=adjusted_rand_score(self.clusters, self.method.fit(inner, seed)(points)),
        )
        return replace(self, refits=refits)

    @property
    def sizes(self) -> np.ndarray:
        return np.unique(self.clusters, return_counts=True)[1]

    @property
    def is_separate(self) -> bool:
        return self.valley is not None and self.valley < HIGHEST_VALLEY

    @property
    def has_passed(self) -> bool:
        return self.refits is not None and not self.faults

    @property
    def faults(self) -> list[str]:
        """The checks that it has failed so far."""
        if len(self.sizes) < 2:
            return ["finds no clusters"]
        least = max(methods.LEAST_SIZE, methods.LEAST_SHARE * len(self.clusters))
        followed = [
            f"{found.control} (V = {max(found.cramers_v, found.pair_cramers_v):.2f})"
            for found in self.associations
            if not found.has_passed
        ]
        found = {
            f"follows {', '.join(followed)}": bool(followed),
            "has no gap between some clusters": not self.is_separate,
            "has too small a cluster": self.sizes.min() < least,
        }
        if refits := self.refits:
            found |= {
                "changes under the bootstrap": min(*refits.jaccards, refits.ari) < LEAST_AGREEMENT,
                "is no better than on permuted inputs": refits.null_p_value > 0.05,
                "changes without the outliers": refits.outlier_ari < LEAST_AGREEMENT,
            }
        return [fault for fault, is_found in found.items() if is_found]
