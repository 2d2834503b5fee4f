"""The groups of people within which accuracy is reported."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.values import as_levels

SUBGROUPS = ("age", "ethnicity")


def groups(column: pl.Series) -> dict[str, NDArray[np.bool_]]:
    """A mask of the rows that hold each value, in order of value. Gaps are in none."""
    text = as_levels(column)
    return {value: text.eq_missing(value).to_numpy() for value in text.drop_nulls().unique().sort()}


def demographics(cohort: Cohort) -> pl.DataFrame:
    """Each sample's `sex`, `age` band and `ethnicity`; null where the cohort does not say."""
    people = pl.DataFrame(
        [
            column.alias(role)
            if (column := cohort.role(role)) is not None
            else pl.Series(role, [None] * len(cohort), pl.Float64)
            for role in ("sex", *SUBGROUPS)
        ]
    )
    age = pl.col("age").cast(pl.Float64, strict=False).fill_nan(None)
    band = pl.when(age < 40).then(pl.lit("under 40")).when(age < 60).then(pl.lit("40 to 59"))
    return people.with_columns(age=band.when(age >= 60).then(pl.lit("60 and over")))
