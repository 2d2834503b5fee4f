"""The three tables of a paper on an exposure."""

import polars as pl

from biobank_assets.regression.tables import FLOW_COLUMNS, PH_P_VALUE, baseline_cells, flow_cells
from biobank_assets.survival.account import ACCOUNT_COLUMNS
from biobank_assets.tables import (
    Cell,
    Column,
    common,
    count,
    declare,
    figure,
    number,
    over,
    text,
)
from biobank_assets.tables.common import DEGREES_OF_FREEDOM, SE, WEIGHT

_EXPOSURE = text("exposure", "The exposure's column or term.")
_ANALYSIS = ("study", "disease", "exposure")
_OF_A_MODEL = over(*_ANALYSIS, "adjustment")


def _at_reference(count: str) -> str:
    """What the other levels leave of `n` or `events`."""
    return f"{count} - sum(level_{count}) {_OF_A_MODEL}"


def _least_of_levels(count: str) -> str:
    own = f"min(nullif(level_{count}, 0)) {_OF_A_MODEL}"
    return f"least({own}, nullif({_at_reference(count)}, 0))"


EXCLUSIONS = declare(
    "survival.exclusions",
    "One row is a step from a cohort's samples to the people behind an exposure's hazard ratios.",
    common.STUDY,
    common.DISEASE,
    _EXPOSURE,
    *FLOW_COLUMNS,
    key=(*_ANALYSIS, "step"),
    cells=flow_cells(*_ANALYSIS),
)
BASELINE = declare(
    "survival.baseline",
    "One row describes a variable among the people analysed, overall or at a level of exposure.",
    common.STUDY,
    common.DISEASE,
    _EXPOSURE,
    text(
        "exposure_level",
        "A category or quartile. Null for everyone.",
        nullable=True,
        counted_by="n",
    ),
    text("variable", "A column, `(follow-up years)` or `(event)`."),
    text("category", "The variable's category. Null for a number.", nullable=True, counted_by="n"),
    text("statistic", "`mean` or `percent`.", allowed=("mean", "percent")),
    number("estimate", "The mean or percentage, weighted in a survey."),
    SE,
    figure("sd", "A number's standard deviation.", low=0),
    count("n", "People at this level, and in this category. Unweighted."),
    WEIGHT,
    key=("study", "disease", "exposure", "exposure_level", "variable", "category"),
    cells=baseline_cells(*_ANALYSIS, level="exposure_level"),
)
HAZARD_RATIOS = declare(
    "survival.hazard_ratios",
    "One row is a hazard ratio of an exposure, under one set of adjustments.",
    common.STUDY,
    common.DISEASE,
    _EXPOSURE,
    text("adjustment", "The adjustment set's name."),
    text(
        "contrast",
        "`per unit`, `per SD`, or a category or quartile against `reference`.",
        nullable=True,
        counted_by="level_n",
    ),
    text(
        "scale",
        "`log` if the SD is that of a skewed exposure's logarithm, or else `linear`. Null for a "
        "level.",
        nullable=True,
        allowed=("linear", "log"),
    ),
    text(
        "reference",
        "The level that is compared with.",
        nullable=True,
        counted_by=_at_reference("n"),
    ),
    common.STATUS,
    common.N,
    common.EVENTS,
    count("level_n", "People at the contrast's level.", nullable=True),
    count("level_events", "Their events.", nullable=True, of="level_n"),
    Column("hazard_ratio", pl.Float64, "Unpenalised, with Efron's ties.", True, low=0),
    common.CI_LOW,
    common.CI_HIGH,
    common.P_VALUE,
    figure("log_hazard_ratio", "The coefficient."),
    Column("se", pl.Float64, "Its standard error, design-based in a survey.", True, low=0),
    PH_P_VALUE,
    DEGREES_OF_FREEDOM.optional(),
    text("adjusted_for", "The other columns in the model."),
    *ACCOUNT_COLUMNS,
    key=("study", "disease", "exposure", "adjustment", "contrast"),
    headline="hazard_ratio",
    cells=tuple(
        cell
        for count in ("n", "events")
        for cell in (
            Cell(f"if(reference IS NULL, 0, {_at_reference(count)})"),
            Cell(_least_of_levels(count), hides=("level_n", "level_events")),
        )
    ),
)
