"""The three tables of a paper on an exposure."""

import polars as pl

from biobank_assets.tables import common
from biobank_assets.tables.common import DEGREES_OF_FREEDOM, SE, WEIGHT
from biobank_assets.tables.declaration import Column, Table

_EXPOSURE = Column("exposure", pl.String, "The exposure's column or term.")


EXCLUSIONS = Table(
    "survival.exclusions",
    "One row is a step from a cohort's samples to the people behind an exposure's hazard ratios.",
    (
        common.STUDY,
        common.DISEASE,
        _EXPOSURE,
        Column("step", pl.Int64, "The order of the steps, from 0.", low=0),
        Column("reason", pl.String, "Who leaves at this step."),
        Column("excluded", pl.Int64, "Samples that leave.", low=0),
        Column("remaining", pl.Int64, "Samples that remain.", low=0),
    ),
    key=("study", "disease", "exposure", "step"),
)
BASELINE = Table(
    "survival.baseline",
    "One row describes a variable among the people analysed, overall or at a level of exposure.",
    (
        common.STUDY,
        common.DISEASE,
        _EXPOSURE,
        Column("exposure_level", pl.String, "A category or quartile. Null for everyone.", True),
        Column("variable", pl.String, "A column, `(follow-up years)` or `(event)`."),
        Column("category", pl.String, "The variable's category. Null for a number.", True),
        Column("statistic", pl.String, "`mean` or `percent`.", allowed=("mean", "percent")),
        Column("estimate", pl.Float64, "The mean or percentage, weighted in a survey."),
        SE,
        Column("sd", pl.Float64, "A number's standard deviation.", nullable=True, low=0),
        Column("n", pl.Int64, "People at this level, and in this category. Unweighted.", low=0),
        WEIGHT,
    ),
    key=("study", "disease", "exposure", "exposure_level", "variable", "category"),
)
HAZARD_RATIOS = Table(
    "survival.hazard_ratios",
    "One row is a hazard ratio of an exposure, under one set of adjustments.",
    (
        common.STUDY,
        common.DISEASE,
        _EXPOSURE,
        Column("adjustment", pl.String, "The adjustment set's name."),
        Column(
            "contrast",
            pl.String,
            "`per unit`, `per SD`, or a category or quartile against `reference`.",
            nullable=True,
        ),
        Column("reference", pl.String, "The level that is compared with.", nullable=True),
        common.STATUS,
        common.N,
        common.EVENTS,
        Column("level_n", pl.Int64, "People at the contrast's level.", nullable=True, low=0),
        Column("level_events", pl.Int64, "Their events.", nullable=True, low=0),
        Column("hazard_ratio", pl.Float64, "Unpenalised, with Efron's ties.", True, low=0),
        common.CI_LOW,
        common.CI_HIGH,
        common.P_VALUE,
        Column("log_hazard_ratio", pl.Float64, "The coefficient.", nullable=True),
        Column("se", pl.Float64, "Its standard error, design-based in a survey.", True, low=0),
        Column(
            "ph_p_value",
            pl.Float64,
            "Small if the hazard ratio changes with time, against the model's assumption.",
            nullable=True,
            low=0,
            high=1,
        ),
        DEGREES_OF_FREEDOM.optional(),
        WEIGHT,
        Column("adjusted_for", pl.String, "The other columns in the model."),
    ),
    key=("study", "disease", "exposure", "adjustment", "contrast"),
    headline="hazard_ratio",
)
