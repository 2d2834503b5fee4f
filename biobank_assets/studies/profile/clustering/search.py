"""Tries every method on some people, and keeps the finest clustering that passes every check."""

from dataclasses import dataclass
from itertools import groupby
from typing import Self

import numpy as np
import polars as pl

from biobank_assets.stats.networks import in_chunks
from biobank_assets.studies.profile.clustering import checks
from biobank_assets.studies.profile.clustering.controls import negative_controls
from biobank_assets.studies.profile.clustering.methods import METHODS
from biobank_assets.studies.profile.profiler import Profiler

MIN_PEOPLE = 100


@dataclass(frozen=True)
class ClusterSearch:
    candidates: list[checks.Candidate]
    profiler: Profiler

    @classmethod
    def run(
        cls,
        profiler: Profiler,
        inputs: pl.DataFrame,
        controls: pl.DataFrame,
        is_training: np.ndarray,
        seed: int,
    ) -> Self:
        """On a random few thousand of the people, so its cost does not grow with the cohort."""
        rng = np.random.default_rng(seed)
        judged = rng.permutation(inputs.height)[: checks.JUDGED_ROWS]
        is_fitted = is_training[judged] & (is_training[judged].cumsum() <= checks.FITTED_ROWS)
        values = profiler.scaling.standardised(inputs[judged])
        place = profiler.deviation.place
        evidence = checks.ClusteringData(
            points=place(values),
            is_fitted=is_fitted,
            controls=negative_controls(controls[judged], inputs[judged]),
            permuted=[place(_permuted(profiler, values, rng)) for _ in range(checks.PERMUTATIONS)],
            seed=seed,
        )
        candidates = []
        for _, methods in groupby(METHODS, lambda method: method.name):
            candidates += _checked([checks.Candidate.fit(m, evidence) for m in methods], evidence)
        # The leader's faults are the reason that is given, so it gets every check.
        leader = cls(candidates, profiler).leader
        if leader.refits is None and len(leader.sizes) > 1:
            candidates = [c.refitted(evidence) if c is leader else c for c in candidates]
        return cls(candidates, profiler)

    @property
    def leader(self) -> checks.Candidate:
        """The one that passed, if any did, or else the most promising."""
        return max(self.candidates, key=lambda c: (c.has_passed, *_promise(c)))

    def clusters(self, values: np.ndarray) -> np.ndarray:
        return in_chunks(self.leader.assign, self.profiler.deviation.place(values))


def _permuted(profiler: Profiler, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A column-wise permutation null. A category's indicators stay together."""
    sources = profiler.scaling.preprocessor.sources
    orders = {source: rng.permutation(len(values)) for source in dict.fromkeys(sources)}
    return np.column_stack([v[orders[s]] for s, v in zip(sources, values.T, strict=True)])


def _promise(candidate: checks.Candidate) -> tuple[int, bool, float]:
    """Every pair of a sound candidate's clusters is separate, so the more it has, the better."""
    sound_clusters = 0 if candidate.faults else len(candidate.sizes)
    return sound_clusters, candidate.is_separate, candidate.silhouette


def _checked(
    candidates: list[checks.Candidate], evidence: checks.ClusteringData
) -> list[checks.Candidate]:
    """Refits a method's sound candidates, the most promising first, until one passes."""
    ranked = sorted(candidates, key=_promise, reverse=True)
    for rank, candidate in enumerate(ranked):
        if candidate.faults:
            break
        ranked[rank] = candidate.refitted(evidence)
        if ranked[rank].has_passed:
            break
    return sorted(ranked, key=lambda candidate: len(candidate.sizes))
