"""Finds the people who trained a transfer among those that it is applied to."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from biobank_assets.studies.transfer.method import NO_FOLD


def folds_of(samples: pl.DataFrame, trained: pl.DataFrame) -> NDArray[np.int64]:
    """The fold in which each sample's person trained, or `NO_FOLD`."""
    persons = trained.select("person_id", "fold").unique("person_id")
    found = samples.select("person_id").join(persons, "person_id", "left", maintain_order="left")
    return found["fold"].fill_null(NO_FOLD).to_numpy()
