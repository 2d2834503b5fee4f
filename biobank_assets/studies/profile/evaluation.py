"""A profiler's figures on the hold-out, beside those of its comparators."""

import polars as pl

from biobank_assets.studies.profile import tables
from biobank_assets.studies.profile.detectors import compare, usual_drivers
from biobank_assets.studies.profile.probes import probe
from biobank_assets.studies.profile.profiler import Profiler
from biobank_assets.studies.profile.samples import ProfileSamples
from biobank_assets.tables import Table


def evaluate(
    profiler: Profiler, samples: ProfileSamples, replicates: int, seed: int
) -> dict[Table, pl.DataFrame]:
    """The tables of `tables.EVALUATION`, with the study left null."""
    values, split = profiler.scaling.standardised(samples.inputs), samples.rows["split"].to_numpy()
    by_split = [values[split == part] for part in tables.SPLITS]
    profilers = {tables.AUTOENCODER: profiler, tables.PCA: profiler.linear(*by_split[:2])}
    is_trained = split == tables.TRAINING
    scores = profiler.score(samples.inputs, is_trained)
    representations = {
        **{name: pl.DataFrame(p.embed(values), orient="row") for name, p in profilers.items()},
        "deviation": scores.select("deviation"),
        "inputs": samples.inputs,
        **({"age": samples.controls.select("age")} if samples.notes.is_age_probed else {}),
    }
    detectors, overlap = compare(profilers, by_split, seed)
    drivers = usual_drivers(profiler, samples.inputs, scores, is_trained)
    probes = tables.PROBES.from_rows(probe(samples, representations, replicates, seed))
    return {
        tables.PROBES: probes.sort("label", maintain_order=True),
        tables.DETECTORS: tables.DETECTORS.from_rows(detectors),
        tables.OVERLAP: tables.OVERLAP.from_rows(overlap),
        tables.DRIVERS: tables.DRIVERS.from_rows(drivers),
    }
