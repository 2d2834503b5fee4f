"""Columns that mean the same in every table."""

import polars as pl

from biobank_assets.tables.declaration import Column

STUDY = Column("study", pl.String, "The study's name in biobank.yaml.")
COHORT = Column("cohort", pl.String, "The cohort's name in biobank.yaml.")
DISEASE = Column("disease", pl.String, "The outcome's name.")
ANALYTE = Column("analyte", pl.String, "The analyte's column name.")
METHOD = Column("method", pl.String, "The transfer method.")
STATUS = Column("status", pl.String, "`ok`, or why there is no result.")
N = Column("n", pl.Int64, "People analysed.", low=0)
EVENTS = Column("events", pl.Int64, "Events among the people analysed.", low=0)
CI_LOW = Column("ci_low", pl.Float64, "Lower limit of the 95% interval.", nullable=True)
CI_HIGH = Column("ci_high", pl.Float64, "Upper limit of the 95% interval.", nullable=True)
P_VALUE = Column("p_value", pl.Float64, "Two-sided p-value.", nullable=True, low=0, high=1)
Q_VALUE = Column(
    "q_value", pl.Float64, "Benjamini-Hochberg adjusted p-value.", nullable=True, low=0, high=1
)

PARTICIPANT_ID = Column("participant_id", None, "The sample's id in its cohort.")
CYCLE = Column("cycle", pl.String, "The NHANES release, such as `2017-2018`.")
IS_IN_POOLED = Column(
    "is_in_pooled",
    pl.Boolean,
    "Whether the row is in the pooled set, which holds each person once.",
)
PERSON_ID = Column("person_id", pl.String, "The person who gave the sample.")
VISIT = Column("visit", pl.Int32, "The person's visit, counted from 0.", low=0)
RELEASE = Column("release", pl.String, "The release that the row came in.")

# Added by the pipeline to every table that has a `study` column.
IS_SIMULATED = Column("is_simulated", pl.Boolean, "Whether the study used simulated data.")
IS_STALE = Column(
    "is_stale",
    pl.Boolean,
    "True if the row comes from earlier inputs, because its update failed. See meta.status.",
)


def count_column(name: str, description: str) -> Column:
    return Column(name, pl.Int64, description, low=0)


def figure_column(name: str, description: str) -> Column:
    return Column(name, pl.Float64, description, nullable=True)


SE = Column("se", pl.Float64, "Standard error.", nullable=True, low=0)
DEGREES_OF_FREEDOM = Column(
    "degrees_of_freedom", pl.Int64, "PSUs less strata, among the people analysed.", low=0
)
WEIGHT = Column("weight", pl.String, "The survey weight used. Null if unweighted.", nullable=True)
