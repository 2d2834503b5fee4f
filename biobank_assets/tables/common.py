"""Columns that mean the same in every table."""

import polars as pl

from biobank_assets.tables.cells import Cell
from biobank_assets.tables.declaration import Column, count, figure, flag, share, tally, text

STUDY = text("study", "The study's name in biobank.yaml.")
COHORT = text("cohort", "The cohort's name in biobank.yaml.")
DISEASE = text("disease", "The outcome's name.")
ANALYTE = text("analyte", "The analyte's column name.")
METHOD = text("method", "The transfer method.")
STATUS = text("status", "`ok`, or why there is no result.")
N = count("n", "People analysed.")
EVENTS = count("events", "Events among the people analysed.", of="n")
CI_LOW = figure("ci_low", "Lower limit of the 95% interval.")
CI_HIGH = figure("ci_high", "Upper limit of the 95% interval.")
P_VALUE = share("p_value", "Two-sided p-value.", nullable=True)
Q_VALUE = share("q_value", "Benjamini-Hochberg adjusted p-value.", nullable=True)

PARTICIPANT_ID = Column("participant_id", None, "The sample's id in its cohort.")
CYCLE = text("cycle", "The NHANES release, such as `2017-2018`.")
IS_IN_POOLED = flag(
    "is_in_pooled", "Whether the row is in the pooled set, which holds each person once."
)
PERSON_ID = text("person_id", "The person who gave the sample.")
VISIT = Column("visit", pl.Int32, "The person's visit, counted from 0.", low=0, counts_people=False)
RELEASE = text("release", "The release that the row came in.")

# Added by the pipeline to every table that has a `study` column.
IS_SIMULATED = flag("is_simulated", "Whether the study used simulated data.")
IS_STALE = flag(
    "is_stale",
    "True if the row comes from earlier inputs, because its update failed. See meta.status.",
)


SE = figure("se", "Standard error.", low=0)
DEGREES_OF_FREEDOM = tally("degrees_of_freedom", "PSUs less strata, among the people analysed.")
WEIGHT = text("weight", "The survey weight used. Null if unweighted.", nullable=True)


def with_interval(name: str, description: str) -> tuple[Column, ...]:
    """A nullable figure, followed by the limits of its interval."""
    return (
        figure(name, description),
        *(
            figure(f"{name}_ci_{end}", f"{word} 95% limit of `{name}`.")
            for end, word in (("low", "Lower"), ("high", "Upper"))
        ),
    )


DISCRIMINATION = (
    *with_interval("auroc", "Area under the ROC curve: 0.5 is chance."),
    *with_interval("auprc", "Average precision: chance is the share of cases."),
)


OBSERVED_CELLS = tuple(
    Cell(f"round(n * {part})", hides=("observed", "observed_ci_low", "observed_ci_high"))
    for part in ("observed", "(1 - observed)")
)
"""For a point of a calibration curve, whose `observed` share of `n` counts its cases."""
