"""Chooses the samples and inputs of a model, in the same way for every kind of study."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.counts import libraries_of
from biobank_assets.cohort.guard import model_inputs
from biobank_assets.errors import BiobankError
from biobank_assets.stats.preprocess import has_enough_inputs

NO_POPULATION = "cases were oversampled, and the cohort has no `weight` to undo that"


def sampling(people: Cohort) -> tuple[str | None, pl.DataFrame]:
    """The name of the cohort's sampling weight, and each sample's `weight` and `cluster`.

    Without one, everyone weighs 1. So they do in NHANES, where a model spans subsamples with
    different weights, and sampling depends on covariates, not on outcomes.
    """
    design = people.info.design
    if design is None or len(design.weights) > 1:
        return None, people.samples.select(weight=1.0, cluster="person_id")
    drawn = people.select("design").select(
        weight=pl.selectors.by_name(design.default_weight),
        cluster=pl.concat_str("stratum", "psu", separator="/"),
    )
    return design.default_weight if design.is_weighted else None, drawn


@dataclass(frozen=True)
class Selection:
    """The samples that have at least half of a study's inputs."""

    people: Cohort
    inputs: pl.DataFrame
    """The covariates and the inputs, which have passed the leakage guard."""
    required: tuple[str, ...]
    """The study's own inputs."""
    counts: dict[str, tuple[str, ...]]
    """The inputs that are counts, by modality. They are per million."""
    libraries: dict[str, tuple[str, ...]]
    """Of which columns, by modality."""

    @classmethod
    def of(
        cls,
        people: Cohort,
        inputs: Sequence[str],
        covariates: Sequence[str] = (),
        predicts: Sequence[str] = (),
        notice: Callable[[str], None] = lambda text: None,
    ) -> Self:
        read = model_inputs(people, [*covariates, *inputs], predicts)
        required, located = tuple(people.locate(inputs)), people.locate([*covariates, *inputs])
        is_kept = has_enough_inputs(read[list(required)])
        if len(people) and not is_kept.any():
            raise BiobankError(
                f"Nobody studied in cohort {people.name!r} has half of the inputs. Choose others."
            )
        taxa = {m: tuple(c for c in located if located[c] == m) for m in people.info.counts}
        counts = {modality: columns for modality, columns in taxa.items() if columns}
        if lacking := (~is_kept).sum():
            notice(f"{lacking:,} samples lack over half the inputs, and are left out.")
        libraries = libraries_of(people, [*covariates, *inputs], predicts)
        return cls(people.filter(is_kept), read.filter(is_kept), required, counts, libraries)
