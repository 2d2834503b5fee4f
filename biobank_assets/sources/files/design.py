"""A cohort's `weight`, `strata` and `cluster`, as a survey design."""

from collections.abc import Callable

import polars as pl

from biobank_assets.cohort.cohort import ROW
from biobank_assets.cohort.design import SurveyDesign, Weight
from biobank_assets.errors import BiobankError
from biobank_assets.sources.files.cells import Cells
from biobank_assets.sources.files.roster import Roster
from biobank_assets.sources.files.settings import UserCohort

DESIGN = "design"
_UNWEIGHTED = "none"

ColumnOf = Callable[[str, Callable[[Cells], pl.Series]], pl.Series]
"""Gives a named column's value for each sample, with its cells read by a function."""


def read_design(
    settings: UserCohort, roster: Roster, column_of: ColumnOf
) -> tuple[pl.DataFrame, SurveyDesign] | None:
    """The `design` modality. Without clusters each person is a PSU; without strata there is one."""
    if not settings.design_columns:
        return None

    def complete(setting: str, read: Callable[[Cells], pl.Series]) -> pl.Series | None:
        if (column := getattr(settings, setting)) is None:
            return None
        if gaps := (values := column_of(column, read)).null_count():
            raise BiobankError(
                f"{gaps:,} of {len(values):,} samples have no {column!r}, the `{setting}`. "
                "Fill it in (a weight may be 0), or leave them out of the cohort."
            )
        return values

    weight = complete("weight", _weights)
    strata, clusters = complete("strata", Cells.text), complete("cluster", Cells.text)
    name = settings.weight or _UNWEIGHTED
    frame = roster.samples.select(
        ROW,
        pl.lit("all" if strata is None else strata).alias("stratum"),
        (pl.col("person_id") if clusters is None else pl.lit(clusters)).alias("psu"),
        pl.lit(1.0 if weight is None else weight).alias(name),
    )
    if not frame[name].sum():
        raise BiobankError(f"Every {name!r} is 0. Correct the cohort's `weight`.")
    sizes = frame.group_by("stratum").agg(pl.n_unique("psu")).filter(pl.col("psu") < 2)
    if sizes.height:
        raise BiobankError(
            f"The stratum {sizes['stratum'].min()!r} has one cluster only, so its variance is "
            "unknown. Merge it with a similar stratum, or check `strata` and `cluster`."
        )
    weights = {name: Weight()}
    return frame, SurveyDesign(weights=weights, default_weight=name, is_weighted=weight is not None)


def _weights(cells: Cells) -> pl.Series:
    weights = cells.numbers().cast(pl.Float64)
    cells.refuse(weights < 0, "is negative, and so is no sampling weight. Correct it.")
    return weights
