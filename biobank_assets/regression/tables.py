"""The tables of a regression."""

from collections.abc import Sequence

import polars as pl

from biobank_assets.survival.account import ACCOUNT_COLUMNS
from biobank_assets.tables import (
    Cell,
    Column,
    Table,
    common,
    count,
    declare,
    figure,
    flag,
    number,
    over,
    share,
    tally,
    text,
)

EVERYONE = "all"
ODDS_RATIO, DIFFERENCE, HAZARD_RATIO = "odds_ratio", "difference", "hazard_ratio"
PEOPLE = "(people)"

_RESPONSE = text("response", "The response's column, term or outcome.")
_EXPOSURE = text("exposure", "The exposure's column or term.")
_ADJUSTMENT = text("adjustment", "The adjustment set's name.")
_MEASURE = text(
    "measure",
    "From a logistic, a linear or a Cox model.",
    allowed=(ODDS_RATIO, DIFFERENCE, HAZARD_RATIO),
)
_EVENTS = count("events", "Cases or events among them. Null for a number.", nullable=True, of="n")
_ESTIMATE = figure("estimate", "The ratio or difference.")
_POSITION = tally("position", "The row's place in a paper's table.")
_PAIR = ("study", "response", "exposure")
_LEVEL_COUNTS = ("level_n", "level_events", "reference_n", "reference_events")


def flow_cells(*analysis: str) -> tuple[Cell, ...]:
    """Of a flow of exclusions, for each value of these columns."""
    flow = over(*analysis)
    return (
        Cell("excluded", hides=("excluded",), across=("step",)),
        Cell(f"if(step < max(step) {flow}, min(nullif(excluded, 0)) {flow}, 0)", ("remaining",)),
    )


def baseline_cells(*analysis: str, level: str) -> tuple[Cell, ...]:
    """Of a table of variables by level, for each value of these columns."""
    return (
        Cell(f"sum(n) {over(*analysis, level, 'variable')}", across=(level,)),
        Cell("n", across=(level, "category")),
    )


def _least(prefixes: Sequence[str], *among: str) -> str:
    """The smallest group of people, cases or others in these rows."""
    sizes = (s for p in prefixes for s in (f"{p}n", f"{p}events", f"{p}n - {p}events"))
    return f"min(least({', '.join(f'nullif({size}, 0)' for size in sizes)})) {over(*among)}"


FLOW_COLUMNS = (
    count("step", "The order of the steps, from 0."),
    text("reason", "Who leaves at this step."),
    count("excluded", "Samples that leave."),
    count("remaining", "Samples that remain."),
)
PH_P_VALUE = share(
    "ph_p_value",
    "Small if the hazard ratio changes with time, against the model's assumption.",
    nullable=True,
)

EXCLUSIONS = declare(
    "regression.exclusions",
    "One row is a step from a cohort's samples to the people analysed.",
    common.STUDY,
    _RESPONSE,
    text("exposure", "The exposure. Null in a scan, whose rows stop short of it.", nullable=True),
    *FLOW_COLUMNS,
    key=(*_PAIR, "step"),
    cells=flow_cells(*_PAIR),
)
BASELINE = declare(
    "regression.baseline",
    "One row describes a variable among the people analysed, overall or in one group.",
    common.STUDY,
    _RESPONSE,
    _EXPOSURE,
    text("grouped_by", "The column that the groups come from.", nullable=True),
    text("level", "The group. Null for everyone.", nullable=True, counted_by="n"),
    text("variable", f"A column, `{PEOPLE}`, `(follow-up years)` or `(event)`."),
    text("category", "The variable's category. Null for a number.", nullable=True, counted_by="n"),
    text("shown_as", "What is shown and tested.", allowed=("mean", "median", "percent")),
    number("estimate", "The mean or percentage, weighted in a survey."),
    common.SE,
    figure("sd", "A number's standard deviation.", low=0),
    figure("quartile_1", "Its first quartile.", tail=0.25),
    figure("median", "Its median.", tail=0.5),
    figure("quartile_3", "Its third quartile.", tail=0.25),
    count("n", "People of the group who have a value, or this category. Unweighted."),
    text("test", "The test that the groups differ, in the rows for everyone.", nullable=True),
    common.P_VALUE,
    common.WEIGHT,
    _POSITION,
    key=(*_PAIR, "level", "variable", "category"),
    cells=baseline_cells(*_PAIR, level="level"),
)
ESTIMATES = declare(
    "regression.estimates",
    "One row is a contrast of an exposure, under one set of adjustments and in one subgroup.",
    common.STUDY,
    _RESPONSE,
    _EXPOSURE,
    _ADJUSTMENT,
    text(
        "subgroup",
        f"`{EVERYONE}`, or a level such as `sex=male`.",
        counted_by="if(subgroup_of IS NULL, NULL, n)",
    ),
    text(
        "contrast",
        "`per unit`, `per SD`, `per quantile`, or a category or quantile against `reference`.",
        nullable=True,
        counted_by="level_n",
    ),
    text("reference", "The level that is compared with.", nullable=True, counted_by="reference_n"),
    _MEASURE,
    _ESTIMATE,
    common.CI_LOW,
    common.CI_HIGH,
    common.P_VALUE,
    share(
        "q_value",
        "Benjamini-Hochberg's, over the study's responses and exposures. Per SD and categories "
        "are one family, and each other form is one.",
        nullable=True,
    ),
    common.STATUS,
    common.N,
    _EVENTS,
    count("level_n", "People at the contrast's level.", nullable=True),
    count("level_events", "Their cases or events.", nullable=True, of="level_n"),
    count("reference_n", "People at the reference level.", nullable=True),
    count("reference_events", "Their cases or events.", nullable=True, of="reference_n"),
    text(
        "form",
        "How the exposure entered the model.",
        nullable=True,
        allowed=("unit", "sd", "category", "quantile", "trend"),
    ),
    text(
        "scale",
        "`log` if the SD is that of a skewed exposure's logarithm, or else `linear`.",
        nullable=True,
        allowed=("linear", "log"),
    ),
    figure("sd", "The SD that a contrast is per, on that scale.", low=0),
    figure("above", "A quantile's exact lower cut point, which it does not include.", tail=0),
    figure("up_to", "Its upper cut point, which it includes. The last has none.", tail=0),
    text(
        "modelled",
        "The class whose odds are modelled, or `log` for a skewed analyte's logarithm.",
        nullable=True,
    ),
    figure("coefficient", "The logarithm of a ratio, or a difference."),
    figure("se", "Its standard error, design-based in a survey.", low=0),
    figure("degrees_of_freedom", "Of Student's t. Null for the normal distribution.", low=0),
    PH_P_VALUE,
    text("subgroup_of", "The column that the subgroup is a level of.", nullable=True),
    text("adjusted_for", "The other columns in the model."),
    text("imputed", "Those of the study's covariates that had gaps imputed.", nullable=True),
    tally("imputations", "The number of imputed data sets.", nullable=True),
    text("releases", "Those that the people came from, if there are several.", nullable=True),
    flag("is_design_based", "Whether errors are linearised, and not model-based."),
    *ACCOUNT_COLUMNS,
    _POSITION,
    key=(*_PAIR, "adjustment", "subgroup", "contrast"),
    headline="estimate",
    cells=(
        Cell(_least(["level_", "reference_"], *_PAIR, "subgroup_of"), hides=_LEVEL_COUNTS),
        Cell(
            f"if(subgroup_of IS NULL, 0, {_least([''], *_PAIR, 'subgroup_of')})",
            hides=("n", "events", *_LEVEL_COUNTS),
        ),
    ),
)
TESTS = declare(
    "regression.tests",
    "One row is a Wald test of an exposure, under one set of adjustments.",
    common.STUDY,
    _RESPONSE,
    _EXPOSURE,
    _ADJUSTMENT,
    text(
        "form",
        "How the exposure entered the model.",
        allowed=("sd", "category", "quantile", "trend", "spline"),
    ),
    text(
        "test",
        "`overall` is that the exposure has no effect in this form.",
        allowed=("overall", "trend", "non_linearity", "interaction"),
    ),
    text("across", "For an interaction, the column of the subgroups.", nullable=True),
    common.P_VALUE,
    figure("chi_squared", "The Wald statistic, before it is adjusted for the design.", low=0),
    tally("parameters", "The number of coefficients tested."),
    common.N,
    _EVENTS,
    key=(*_PAIR, "adjustment", "form", "test", "across"),
)
SPLINES = declare(
    "regression.splines",
    "One row is a point of an exposure's restricted cubic spline.",
    common.STUDY,
    _RESPONSE,
    _EXPOSURE,
    _ADJUSTMENT,
    number("value", "A round value of the exposure, within its middle 95%."),
    number("reference", "The value that is compared with: the nearest to the median."),
    _MEASURE,
    _ESTIMATE,
    common.CI_LOW,
    common.CI_HIGH,
    text("knots", "Where the pieces join."),
    common.N,
    _EVENTS,
    key=(*_PAIR, "adjustment", "value"),
)
SURVIVAL = declare(
    "regression.survival",
    "One row is a point of a Kaplan-Meier curve, weighted in a survey.",
    common.STUDY,
    _RESPONSE,
    _EXPOSURE,
    text("level", "The exposure's category or quantile.", counted_by="at_risk"),
    number("years", "A round time since the start of follow-up.", low=0),
    share("survival", "The share without the event. Deaths from other causes are censored."),
    common.SE,
    common.CI_LOW,
    common.CI_HIGH,
    count("at_risk", "People still followed. A curve ends before they are fewer than 10."),
    count("events", "Events so far."),
    common.WEIGHT,
    _POSITION,
    key=(*_PAIR, "level", "years"),
    cells=(Cell("events", along="years"),),
)
TABLES = (ESTIMATES, TESTS, SPLINES, SURVIVAL, BASELINE, EXCLUSIONS)


def analysed(study: str, identity: Sequence[Column], is_simulated: bool) -> Table:
    return declare(
        f"analysed.{study}",
        f"{'Simulated data. ' * is_simulated}One row is a sample in the models of one response and "
        "one exposure, or else stands for a PSU that has none.",
        *(column.optional() for column in identity),
        text("response_name", "The response."),
        text("exposure_name", "The exposure."),
        flag("is_analysed", "False for a row that only keeps its PSU in the design."),
        number("design_weight", "The weight as used, or 1."),
        Column("design_stratum", pl.String, "The sampling stratum.", nullable=True),
        Column("design_psu", pl.String, "The PSU within it.", nullable=True),
        text("exposure_level", "The exposure's category or quantile.", nullable=True),
        figure("response_value", "The response as modelled. For an outcome, 1 is an event."),
        figure("follow_up_years", "The time at risk."),
        figure("entry_age", "On the age scale, the age at which it starts."),
        other_columns="A column of the models, with any gaps as they were before imputing.",
        is_person_level=True,
    )
