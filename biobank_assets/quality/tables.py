"""The reliability report of every cohort."""

import polars as pl

from biobank_assets.tables.common import COHORT, DISEASE, RELEASE, figure_column
from biobank_assets.tables.declaration import Column, Table

USABLE, QUALIFIED, UNAVAILABLE, PROHIBITED = GRADES = (
    "usable",
    "qualified",
    "unavailable",
    "prohibited",
)

_MODALITY = Column("modality", pl.String, "The modality that holds the column.")
_COLUMN = Column("column_name", pl.String, "The column's name.")
_SAMPLES = Column("samples", pl.Int64, "Samples of the studied population.", low=0)
_MEASURED = Column("measured", pl.Int64, "Those of them that have a value.", low=0)
_COVERAGE = Column("coverage", pl.Float64, "Their share.", nullable=True, low=0, high=1)
_WEIGHT = Column("weight", pl.String, "The survey weight that it calls for.", nullable=True)


COLUMNS = Table(
    "reliability.columns",
    "One row describes a column in a release, unweighted.",
    (
        COHORT,
        RELEASE,
        _MODALITY,
        _COLUMN,
        _SAMPLES,
        _MEASURED,
        _COVERAGE,
        Column("is_constant", pl.Boolean, "Whether they all have the same value."),
        figure_column("median", "The median. Null for text."),
        figure_column("lower_quartile", "The 25th percentile."),
        figure_column("upper_quartile", "The 75th percentile."),
        figure_column("mean", "The mean."),
        figure_column("sd", "The standard deviation."),
        figure_column("window_low", "The least plausible value, if there is one."),
        figure_column("window_high", "The greatest plausible value, if there is one."),
        Column("implausible", pl.Int64, "Values that are infinite or outside the window.", low=0),
        figure_column(
            "suspect_code", "A value far from the rest that looks like a code for a gap."
        ),
        _WEIGHT,
    ),
    key=("cohort", "release", "modality", "column_name"),
)
MISSINGNESS = Table(
    "reliability.missingness",
    "One row is the coverage of a column in a subgroup of a release.",
    (
        COHORT,
        RELEASE,
        _MODALITY,
        _COLUMN,
        Column("grouping", pl.String, "`sex`, `age` or `ethnicity`."),
        Column("subgroup", pl.String, "The subgroup."),
        _SAMPLES,
        _MEASURED,
        _COVERAGE,
    ),
    key=("cohort", "release", "modality", "column_name", "grouping", "subgroup"),
)
LABELS = Table(
    "reliability.labels",
    "One row counts a value of a label, or a state of an outcome, in a release.",
    (
        COHORT,
        RELEASE,
        Column("kind", pl.String, "`label` or `outcome`.", allowed=("label", "outcome")),
        Column("name", pl.String, "The label's or outcome's name."),
        Column(
            "value",
            pl.String,
            "A label's value, `known` if it has many, or null if it is unknown. For an outcome, "
            "`event`, `censored`, `prevalent`, or null if not followed.",
            nullable=True,
        ),
        _SAMPLES,
        Column("is_unvalidated", pl.Boolean, "Whether the label is only a heuristic proxy."),
    ),
    key=("cohort", "release", "kind", "name", "value"),
)
DRIFT = Table(
    "reliability.drift",
    "One row compares a column with the last release before it that measured it.",
    (
        COHORT,
        RELEASE,
        _MODALITY,
        _COLUMN,
        Column("previous_release", pl.String, "The release compared with."),
        Column("category", pl.String, "For text, the category that moved most.", nullable=True),
        Column("shift", pl.Float64, "The move of the median or share, in standard deviations."),
        Column("has_drifted", pl.Boolean, "Whether the move is large, and beyond chance."),
    ),
    key=("cohort", "release", "modality", "column_name"),
)
INPUTS = Table(
    "reliability.inputs",
    "One row grades a column as an input of models.",
    (
        COHORT,
        _MODALITY,
        _COLUMN,
        Column("grade", pl.String, "How far it can be used.", allowed=GRADES),
        Column("reasons", pl.String, "Why it is not simply usable.", nullable=True),
        Column("releases", pl.Int64, "Releases that measured it.", low=0),
        Column("coverage", pl.Float64, "The share with a value, in those.", True, low=0, high=1),
        _WEIGHT,
    ),
    key=("cohort", "modality", "column_name"),
)
CHECKS = Table(
    "reliability.checks",
    "One row is a check that warns, and stops nothing.",
    (
        COHORT,
        Column("release", pl.String, "Null for a check across releases.", nullable=True),
        Column("name", pl.String, "The check's name, as in the Dagster UI."),
        Column("has_passed", pl.Boolean, "Whether it found nothing."),
        Column("detail", pl.String, "What it found.", nullable=True),
    ),
    key=("cohort", "release", "name"),
)

CHECKS_OF_A_RELEASE = ("plausible_values", "no_duplicates", "consistent_outcomes")
CHECKS_ACROSS_RELEASES = ("covariates_are_covered", "labels_vary", "stable_between_releases")

EVIDENCE = Table(
    "evidence.markers",
    "One row is a published finding on a marker and a disease, from the project's evidence table.",
    (
        Column("marker", pl.String, "The marker, spelled as its column is."),
        DISEASE,
        Column("study_design", pl.String, "The design of the cited study."),
        Column("is_causal_design", pl.Boolean, "Whether that design can support causal wording."),
        Column("lead_time_years", pl.Float64, "From sample to diagnosis.", nullable=True, low=0),
        Column("finding", pl.String, "What the study found.", nullable=True),
        Column("citation", pl.String, "Where it was published."),
    ),
)
