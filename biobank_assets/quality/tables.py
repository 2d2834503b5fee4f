"""The reliability report of every cohort."""

import polars as pl

from biobank_assets.tables import (
    Cell,
    Column,
    count,
    declare,
    figure,
    flag,
    number,
    share,
    tally,
    text,
)
from biobank_assets.tables.common import COHORT, DISEASE, RELEASE

USABLE, QUALIFIED, UNAVAILABLE, PROHIBITED = GRADES = (
    "usable",
    "qualified",
    "unavailable",
    "prohibited",
)

_MODALITY = text("modality", "The modality that holds the column.")
_COLUMN = text("column_name", "The column's name.")
_SAMPLES = count("samples", "Samples of the studied population.")
_MEASURED = count("measured", "Those of them that have a value.")
_COVERAGE = share("coverage", "Their share.", nullable=True)
_WEIGHT = text("weight", "The survey weight that it calls for.", nullable=True)
_RARER_OF_TWO = """
    CASE WHEN abs(sd * sd * (measured - 1) / measured - mean * (1 - mean)) < 1e-9
    THEN round(measured * least(mean, 1 - mean)) END
    """
"""Only a column of zeros and ones has this variance, and its mean then counts people."""

COLUMNS = declare(
    "reliability.columns",
    "One row describes a column in a release, unweighted.",
    COHORT,
    RELEASE,
    _MODALITY,
    _COLUMN,
    _SAMPLES,
    _MEASURED,
    _COVERAGE,
    flag("is_constant", "Whether they all have the same value."),
    figure("median", "The median. Null for text."),
    figure("lower_quartile", "The 25th percentile.", tail=0.25),
    figure("upper_quartile", "The 75th percentile.", tail=0.25),
    figure("mean", "The mean."),
    figure("sd", "The standard deviation."),
    figure("window_low", "The least plausible value, if there is one."),
    figure("window_high", "The greatest plausible value, if there is one."),
    count("implausible", "Values that are infinite or outside the window."),
    figure("suspect_code", "A value far from the rest that looks like a code for a gap.", tail=0),
    _WEIGHT,
    key=("cohort", "release", "modality", "column_name"),
    cells=(
        Cell("implausible", hides=("implausible",)),
        Cell(_RARER_OF_TWO, hides=("mean", "sd")),
    ),
)
MISSINGNESS = declare(
    "reliability.missingness",
    "One row is the coverage of a column in a subgroup of a release.",
    COHORT,
    RELEASE,
    _MODALITY,
    _COLUMN,
    text("grouping", "`sex`, `age` or `ethnicity`."),
    text("subgroup", "The subgroup.", counted_by="samples"),
    _SAMPLES,
    _MEASURED,
    _COVERAGE,
    key=("cohort", "release", "modality", "column_name", "grouping", "subgroup"),
    cells=(Cell("samples", across=("subgroup",)), Cell("measured", across=("subgroup",))),
)
LABELS = declare(
    "reliability.labels",
    "One row counts a value of a label, or a state of an outcome, in a release.",
    COHORT,
    RELEASE,
    text("kind", "`label` or `outcome`.", allowed=("label", "outcome")),
    text("name", "The label's or outcome's name."),
    text(
        "value",
        "A label's value, `known` if it has many, or null if it is unknown. For an outcome, "
        "`event`, `censored`, `prevalent`, or null if not followed.",
        nullable=True,
        counted_by="nullif(samples, 0)",
    ),
    _SAMPLES,
    flag("is_unvalidated", "Whether the label is only a heuristic proxy."),
    key=("cohort", "release", "kind", "name", "value"),
    cells=(Cell("samples", across=("value", "release")),),
)
OUTCOMES = declare(
    "reliability.outcomes",
    "One row says what an outcome of a cohort is, and who is not at risk of it.",
    COHORT,
    DISEASE,
    flag("is_death", "Whether it is a death, and not the onset of a disease."),
    count("prevalent", "Samples that had it already, which every study of it excludes."),
    text("history", "The columns that `exclude_history: true` reads.", nullable=True),
    text("at_risk", "Who alone is followed for it, such as `men`.", nullable=True),
    key=("cohort", "disease"),
)
DRIFT = declare(
    "reliability.drift",
    "One row compares a column with the last release before it that measured it.",
    COHORT,
    RELEASE,
    _MODALITY,
    _COLUMN,
    text("previous_release", "The release compared with."),
    text("category", "For text, the category that moved most.", nullable=True),
    number("shift", "The move of the median or share, in standard deviations."),
    flag("has_drifted", "Whether the move is large, and beyond chance."),
    key=("cohort", "release", "modality", "column_name"),
    rests_on=COLUMNS.name,
)
INPUTS = declare(
    "reliability.inputs",
    "One row grades a column as an input of models.",
    COHORT,
    _MODALITY,
    _COLUMN,
    text("grade", "How far it can be used.", allowed=GRADES),
    text("reasons", "Why it is not simply usable.", nullable=True),
    tally("releases", "Releases that measured it."),
    Column("coverage", pl.Float64, "The share with a value, in those.", True, low=0, high=1),
    _WEIGHT,
    key=("cohort", "modality", "column_name"),
    cells=(),
)
NAMES = declare(
    "meta.labels",
    "One row is what the report calls an outcome or a column, unless `labels` says otherwise.",
    COHORT,
    text("kind", "What it names.", allowed=("column", "outcome")),
    text("name", "Its name."),
    text("label", "Its name in words, if its source gives one.", nullable=True),
    text("unit", "A column's unit, if it is known.", nullable=True),
    key=("cohort", "kind", "name"),
)
CHECKS = declare(
    "reliability.checks",
    "One row is a check that warns, and stops nothing.",
    COHORT,
    text("release", "Null for a check across releases.", nullable=True),
    text("name", "The check's name, as in the Dagster UI."),
    flag("has_passed", "Whether it found nothing."),
    text("detail", "What it found.", nullable=True),
    key=("cohort", "release", "name"),
)

CHECKS_OF_A_RELEASE = ("plausible_values", "no_duplicates", "consistent_outcomes")
CHECKS_ACROSS_RELEASES = ("covariates_are_covered", "labels_vary", "stable_between_releases")

EVIDENCE = declare(
    "evidence.markers",
    "One row is a published finding on a marker and a disease, from the project's evidence table.",
    text("marker", "The marker, spelled as its column is."),
    DISEASE,
    text("study_design", "The design of the cited study."),
    flag("is_causal_design", "Whether that design can support causal wording."),
    figure("lead_time_years", "From sample to diagnosis.", low=0),
    text("finding", "What the study found.", nullable=True),
    text("citation", "Where it was published."),
    cells=(),
)
