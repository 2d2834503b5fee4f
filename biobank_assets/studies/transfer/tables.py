"""Imputed panels, and how accurate they are."""

from collections.abc import Sequence

import polars as pl

from biobank_assets.tables import (
    Cell,
    Column,
    Table,
    declare,
    figure,
    flag,
    share,
    text,
)
from biobank_assets.tables.common import ANALYTE, COHORT, METHOD, STUDY

VALIDATION = "validation"
TARGET = "target"

_SPLIT = text(
    "split",
    "`validation` for the training people, each scored by a model fitted without them; else a "
    "release that did not train the model, or `target` for a cohort without releases.",
)
_SEX = text("sex", "The people's sex, or `all`.", counted_by="n")
_SCALE = text("scale", "The scale of the figures.", allowed=("log", "linear"))
_N = Column("n", pl.Int64, "Samples with both a measured and a predicted value.", low=1)
_R2 = figure(
    "r2",
    "One minus the squared error over the variance of these samples; a bias lowers it. "
    "Null under 10 samples.",
    high=1,
)
_CORRELATION = figure("correlation", "Pearson's r, which ignores a bias.", low=-1, high=1)
_ACCURACY = (
    _SCALE,
    _N,
    _R2,
    _CORRELATION,
    share(
        "coverage_90",
        "The share of measurements inside their 90% prediction interval. The intervals were set "
        "on the validation split as a whole, so only other rows test them.",
        nullable=True,
    ),
    flag("is_kept", "Whether the analyte passed validation, and so is imputed."),
)


def _adding_up(across: str) -> tuple[Cell, ...]:
    """The groups' sizes add up, but their accuracies do not."""
    return Cell("n"), Cell("n", hides=("n",), across=(across,))


SCORES = declare(
    "imputation.scores",
    "One row is the accuracy of an imputed analyte, in one split and sex.",
    STUDY,
    METHOD,
    ANALYTE,
    COHORT,
    _SPLIT,
    _SEX,
    *_ACCURACY,
    share(
        "p_value",
        "One-sided, against shuffled labels. Only on the rows that decide `is_kept`.",
        nullable=True,
    ),
    Column("q_value", pl.Float64, "Adjusted across the analytes.", True, low=0, high=1),
    key=("study", "method", "analyte", "cohort", "split", "sex"),
    headline="r2",
    cells=_adding_up("sex"),
)
SUBGROUPS = declare(
    "imputation.subgroups",
    "One row is the accuracy of an imputed analyte, in one split and one age band or ethnicity.",
    STUDY,
    METHOD,
    ANALYTE,
    COHORT,
    _SPLIT,
    text("grouped_by", "What defines the group.", allowed=("age", "ethnicity")),
    text("subgroup", "The age band or the ethnicity.", counted_by="n"),
    *_ACCURACY,
    key=("study", "method", "analyte", "cohort", "split", "grouped_by", "subgroup"),
    cells=_adding_up("subgroup"),
)
LEFT_OUT = declare(
    "imputation.left_out",
    "One row is how well a left-out input is predicted from the others, in one split and sex.",
    STUDY,
    METHOD,
    text("input", "The input that was left out."),
    text(
        "split",
        "`validation` in the source, or `target` for the target's people who did not train.",
        allowed=(VALIDATION, TARGET),
    ),
    _SEX,
    _SCALE,
    _N,
    _R2,
    _CORRELATION,
    key=("study", "input", "split", "sex"),
    cells=_adding_up("sex"),
)
UNSEEN = declare(
    "imputation.unseen",
    "One row is how well a column that the transfer never saw is predicted, in held-out people of "
    "the target.",
    STUDY,
    METHOD,
    text("measurement", "The target's column that is predicted."),
    text(
        "predictors",
        "The imputed panel alone or, to compare with, the covariates or all the inputs.",
        allowed=("covariates", "inputs", "imputed"),
    ),
    _SEX,
    _SCALE,
    _N,
    _R2,
    _CORRELATION,
    key=("study", "measurement", "predictors", "sex"),
    cells=_adding_up("sex"),
)

IS_OUT_OF_FOLD = flag(
    "is_out_of_fold",
    "True if the person trained the model: their values come from a fit without them. Null in a "
    "release that repeats training people under other ids, who therefore cannot be held out.",
    nullable=True,
)
IS_UNLIKE_TRAINING = flag(
    "is_unlike_training",
    "True if the inputs are more unusual than those of 99% of the training people, so that the "
    "values are an extrapolation. Null for people who lack over half the inputs.",
    nullable=True,
)


def imputed(study: str, identity: Sequence[Column], is_simulated: bool) -> Table:
    return _by_sample(
        f"imputed.{study}",
        "a sample of the target, with the analytes that passed validation",
        (*identity, IS_OUT_OF_FOLD, IS_UNLIKE_TRAINING),
        "Imputed, not measured, in the analyte's own units. Null for want of inputs.",
        is_simulated,
    )


def intervals(study: str, identity: Sequence[Column], is_simulated: bool) -> Table:
    return _by_sample(
        f"intervals.{study}",
        f"a row of imputed.{study}, with the 90% prediction interval of each analyte",
        identity,
        "The lower or upper limit of a 90% prediction interval, in the analyte's own units.",
        is_simulated,
    )


def measured(study: str, identity: Sequence[Column], is_simulated: bool) -> Table:
    return _by_sample(
        f"measured.{study}",
        "a sample of the target in which some of the panel was measured",
        identity,
        "Measured, in the analyte's own units.",
        is_simulated,
    )


def _by_sample(
    name: str, row: str, columns: Sequence[Column], analytes: str, is_simulated: bool
) -> Table:
    description = f"{'Simulated data. ' if is_simulated else ''}One row is {row}."
    key = tuple(c.name for c in columns if c.name in ("participant_id", "cycle", "release"))
    return Table(name, description, tuple(columns), key, analytes, is_person_level=True)
