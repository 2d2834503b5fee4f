"""The accuracy of a profile study, and the cost of its search for clusters.

    python benchmarks/profiles.py probes DATA     # DATA holds the folder `nhanes`
    python benchmarks/profiles.py clusters [--seeds 10] [--people 600]
    python benchmarks/profiles.py speed [--people 50000]

`speed` sets the whole search, with its refits, against scikit-learn's k-means, mixtures and HDBSCAN
fitted once each on everyone. That side computes one silhouette, scaled up to one a candidate.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.cluster import HDBSCAN
from sklearn.metrics import adjusted_rand_score, silhouette_score
from threadpoolctl import threadpool_limits

from biobank_assets.studies.profile import tables
from biobank_assets.studies.profile.clustering.methods import METHODS
from biobank_assets.studies.profile.evaluation import evaluate
from biobank_assets_tests.studies.profile import planted


def probes(data: Path, seeds: int) -> None:
    cohort = planted.nhanes(data)
    found = []
    for seed in range(seeds):
        samples = planted.samples_of(cohort, inputs="clinical", seed=seed)
        found.append(evaluate(planted.fit(samples, seed), samples, 100, seed))
    rows = pl.concat(results[tables.PROBES] for results in found)
    auroc = pl.col("auroc")
    summary = rows.group_by("label", "representation", maintain_order=True).agg(
        auroc.mean(), pl.col("auprc").mean(), low=auroc.min(), high=auroc.max(), seeds=auroc.count()
    )
    with pl.Config(tbl_rows=-1, float_precision=4):
        print(summary)
        for table in tables.DETECTORS, tables.OVERLAP:
            rows = pl.concat(results[table] for results in found).drop("study")
            print(rows.group_by(pl.selectors.string(), maintain_order=True).mean())


def clusters(people: int, seeds: int) -> None:
    for separation in 7, 6, 5, 4:
        agreements = []
        for seed in range(seeds):
            cohort, truth = planted.phenotypes(people, seed, separation)
            samples = planted.samples_of(cohort, seed=seed)
            members = planted.cluster(samples, planted.fit(samples, seed)).get(tables.MEMBERS)
            if members is not None:
                agreements.append(adjusted_rand_score(truth, members["cluster"]))
        print(
            f"three clusters {separation} SDs apart: reported in {len(agreements)} of {seeds}, "
            f"with an adjusted Rand index of {np.round(sorted(agreements), 2).tolist()}"
        )
    for kind in *planted.NOISE, *planted.ARTEFACTS:
        reported = 0
        for seed in range(seeds):
            samples = planted.samples_of(planted.without_clusters(kind, people, seed), seed=seed)
            reported += tables.MEMBERS in planted.cluster(samples, planted.fit(samples, seed))
        print(f"{kind}: reported in {reported} of {seeds}")


def speed(people: int) -> None:
    samples = planted.samples_of(planted.phenotypes(people, 0)[0])
    profiler = planted.fit(samples)
    started = time.process_time()
    planted.cluster(samples, profiler)
    ours = time.process_time() - started

    points = profiler.embed(profiler.scaling.standardised(samples.inputs))
    started = time.process_time()
    found = [method.fit(points, 0)(points) for method in METHODS if method.clusters]
    HDBSCAN(people // 50, min_samples=10, copy=True).fit(points)
    fitted = time.process_time()
    silhouette_score(points, found[0])
    plain = fitted - started + len(METHODS) * (time.process_time() - fitted)
    print(f"{people:,} people: {ours:.1f} CPU s against {plain:.1f}, or {plain / ours:.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(required=True)
    for run, defaults in (
        (probes, {"seeds": 5}),
        (clusters, {"people": 600, "seeds": 10}),
        (speed, {"people": 50_000}),
    ):
        part = parts.add_parser(run.__name__)
        part.set_defaults(run=run)
        for name, default in defaults.items():
            part.add_argument(f"--{name}", type=int, default=default)
    parts.choices["probes"].add_argument("data", type=Path)
    arguments = vars(parser.parse_args())
    with threadpool_limits(1):
        arguments.pop("run")(**arguments)


if __name__ == "__main__":
    main()
