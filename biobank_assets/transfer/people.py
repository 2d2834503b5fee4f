"""Who trains a transfer, who is scanned, and who must be held out of what."""

from collections.abc import Collection

import numpy as np
import polars as pl
from numpy.typing import NDArray

from biobank_assets.cohort import Cohort
from biobank_assets.transfer.method import NO_FOLD


def twins(cohort: Cohort, releases: Collection[str]) -> set[str]:
    """The releases that hold people of these under other ids."""
    repeats = cohort.info.design.repeats if cohort.info.design else {}
    both_ways = [*repeats.items(), *((first, later) for later, first in repeats.items())]
    return {twin for release, twin in both_ways if release in releases}


def default_training_releases(source: Cohort, tested: Collection[str], *, scans: bool) -> list[str]:
    """The pooled set, less what is tested on. A scan needs the first of two twins in its stead."""
    pooled = set(source.samples.filter("is_in_pooled")["release"].unique())
    repeats = source.info.design.repeats if source.info.design and scans else {}
    present = set(source.samples["release"].unique())
    releases = (pooled - set(repeats)) | (present & set(repeats.values()))
    return sorted(releases - set(tested) - twins(source, tested))


def folds_of(samples: pl.DataFrame, trained: pl.DataFrame) -> NDArray[np.int64]:
    """The fold in which each sample's person trained, or `NO_FOLD`."""
    persons = trained.select("person_id", "fold").unique("person_id")
    found = samples.select("person_id").join(persons, "person_id", "left", maintain_order="left")
    return found["fold"].fill_null(NO_FOLD).to_numpy()
