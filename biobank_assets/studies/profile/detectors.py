"""The autoencoder beside PCA and an isolation forest: whom each flags, and how far they agree."""

from itertools import combinations
from typing import Any

import numpy as np
import polars as pl
from scipy.stats import spearmanr
from sklearn.ensemble import IsolationForest

from biobank_assets.studies.profile.profiler import Profiler
from biobank_assets.studies.profile.reference import UNUSUAL_PERCENTILE, Reference
from biobank_assets.studies.profile.tables import DRIVER_COLUMNS, ISOLATION_FOREST

Rows = list[dict[str, Any]]


def compare(
    profilers: dict[str, Profiler], by_split: list[np.ndarray], seed: int
) -> tuple[Rows, Rows]:
    """The rows of `profile.detectors` and `profile.overlap`, from each split's values."""
    held_out = by_split[-1]
    percentiles = {
        name: p.reference.percentile(p.deviation.of(held_out)) for name, p in profilers.items()
    }
    percentiles[ISOLATION_FOREST] = _isolation_percentiles(by_split, seed)
    flags = {name: ranks >= UNUSUAL_PERCENTILE for name, ranks in percentiles.items()}
    detectors = [
        {
            "detector": name,
            "n": len(held_out),
            "flagged": flagged.sum(),
            "reconstruction_r2": _r2(profilers[name], held_out) if name in profilers else None,
        }
        for name, flagged in flags.items()
    ]
    overlap = []
    for first, second in combinations(flags, 2):
        both, either = (flags[first] & flags[second]).sum(), (flags[first] | flags[second]).sum()
        overlap.append(
            {
                "detector": first,
                "other": second,
                "n": len(held_out),
                "flagged_by_both": both,
                "jaccard": both / either if either else None,
                "spearman_r": spearmanr(percentiles[first], percentiles[second]).statistic,
            }
        )
    return detectors, overlap


def usual_drivers(
    profiler: Profiler, inputs: pl.DataFrame, scores: pl.DataFrame, is_trained: np.ndarray
) -> Rows:
    """The rows of `profile.drivers`, the largest share first."""
    is_unusual = scores["is_unusual"].fill_null(False).to_numpy()
    shares = profiler.drivers(inputs.filter(is_unusual), is_trained[is_unusual])
    leaders = scores.filter("is_unusual")[DRIVER_COLUMNS[0]]
    rows: Rows = [
        {"input": name, "mean_share": shares[name].mean(), "leads": (leaders == name).sum()}
        for name in profiler.scaling.measured_inputs
    ]
    return sorted(rows, key=lambda row: -(row["mean_share"] or 0))


def _isolation_percentiles(by_split: list[np.ndarray], seed: int) -> np.ndarray:
    filled = [np.nan_to_num(values) for values in by_split]
    forest = IsolationForest(random_state=seed).fit(filled[0])
    training, validation, held_out = (-forest.score_samples(values) for values in filled)
    return Reference.fit(training, validation).percentile(held_out)


def _r2(profiler: Profiler, values: np.ndarray) -> float:
    measured = profiler.scaling.measured(values)
    return 1 - np.nansum((measured - profiler.deviation.restore(values)) ** 2) / np.nansum(
        measured**2
    )
