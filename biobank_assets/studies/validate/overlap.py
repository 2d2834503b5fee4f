"""Finds the people of a cohort who trained a model of the same project."""

import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.counts import Libraries, per_million
from biobank_assets.cohort.population import twins
from biobank_assets.cohort.same_people import same_people


def has_trained(
    people: Cohort,
    inputs: pl.DataFrame,
    training: tuple[pl.DataFrame, pl.DataFrame],
    libraries: Libraries,
    *,
    shares_ids: bool,
) -> pl.Series:
    """Marks the model's training people: by id in one cohort, and by record linkage in two."""
    (trained, values), samples = training, people.samples
    is_twin = samples["release"].is_in(sorted(twins(people, set(trained["release"]))))
    if shares_ids:
        return samples["person_id"].is_in(trained["person_id"].implode()) | is_twin
    ids = (samples[key].is_in(trained[key].implode()) for key in ("person_id", "sample_id"))
    if not (next(ids) | next(ids)).any():
        return is_twin
    common = tuple(tuple(t for t in taxa if t in values and t in inputs) for taxa in libraries)
    ours, theirs = (per_million(f, tuple(filter(None, common))) for f in (values, inputs))
    ours = pl.DataFrame([c for c in ours if c.name in theirs])
    trained = trained if "visit" in trained else trained.with_columns(visit=0)
    same = samples["person_id"][same_people(trained, ours, samples, theirs)["theirs"]]
    return samples["person_id"].is_in(same.implode()) | is_twin
