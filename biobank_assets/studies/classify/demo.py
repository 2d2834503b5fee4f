"""Sparse stool counts from three sites, in which a few planted taxa mark two diseases."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

CLASS_SHARES = {"healthy": 0.5, "colitis": 0.3, "adenoma": 0.2}
PLANTED = {
    "colitis": {"taxon_001": 2.5, "taxon_002": 2.5, "taxon_003": -2.5},
    "adenoma": {"taxon_004": 2.5, "taxon_005": -2.5, "taxon_006": 2.5},
}
"""The log2 fold change of each marker against the healthy."""

_SITES = ("north", "south", "west")
_DISPERSION = 1.2


def simulate(people: int = 300, taxa: int = 40, seed: int = 0) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The samples with their labels, and their counts in the same order."""
    rng = np.random.default_rng(seed)
    names = [f"taxon_{number:03}" for number in range(1, taxa + 1)]
    diagnosis = rng.choice(list(CLASS_SHARES), people, p=list(CLASS_SHARES.values()))
    site = rng.integers(len(_SITES), size=people)

    # A few taxa dominate, and many are carried by few people. The markers are middling and common.
    typical, carriage = rng.normal(0, 2, taxa), rng.beta(0.6, 1, taxa)
    log2_level = typical + rng.normal(0, 0.3, (len(_SITES), taxa))[site]
    for disease, markers in PLANTED.items():
        for marker, change in markers.items():
            column = names.index(marker)
            log2_level[:, column] += change * (diagnosis == disease) - typical[column] - 1
            carriage[column] = 0.9
    level = 2**log2_level * rng.gamma(1 / _DISPERSION, _DISPERSION, log2_level.shape)
    level *= rng.random(level.shape) < carriage
    depth = rng.lognormal(np.log(8_000), 0.7, (people, 1))
    counts = rng.poisson(depth * level / level.sum(axis=1, keepdims=True))

    ids = [f"S{number:05}" for number in range(1, people + 1)]
    samples = pl.DataFrame({"sample": ids, "diagnosis": diagnosis, "site": np.take(_SITES, site)})
    return samples, pl.DataFrame(counts, names, orient="row")


def write(folder: Path, seed: int = 0) -> dict[str, Any]:
    """Write the cohort's files, and return the part of biobank.yaml that studies them."""
    samples, counts = simulate(seed=seed)
    folder.mkdir(parents=True, exist_ok=True)
    samples.write_csv(folder / "stool_samples.csv")
    by_taxon = counts.transpose(
        include_header=True, header_name="taxon", column_names=samples["sample"]
    )
    by_taxon.write_csv(folder / "stool_counts.csv")
    cohort = {
        "simulated": True,
        "id": "sample",
        "modalities": {
            "gut": {"path": "stool_counts.csv", "samples": "columns", "values": "counts"}
        },
        "labels": {c: {"path": "stool_samples.csv", "column": c} for c in ("diagnosis", "site")},
    }
    study = {
        "kind": "classify",
        "cohort": "stool",
        "inputs": "gut",
        "label": "diagnosis",
        "splits": 2,
        "leave_out": "site",
        "comparators": ["xgboost"],
        "panel_sizes": [3, 15],
    }
    return {"cohorts": {"stool": cohort}, "studies": {"microbiome": study}}


PARTS = {"small": [write]}
