"""The record of whom each study analysed, from which its methods are written."""

import polars as pl

from biobank_assets.tables import Cell, Column, common, count, declare, figure, tally, text

TRAINED, ANALYSED, EXPOSED = "trained", "analysed", "exposed"

_DEFINITION = {
    "kind": pl.String(),
    "name": pl.String(),
    "members": pl.List(pl.String),
    "formula": pl.String(),
}


def _names(name: str, description: str) -> Column:
    return Column(name, pl.List(pl.String), description)


ANALYSES = declare(
    "meta.analyses",
    "One row is the people behind a part of a study, as the step that chose them recorded it.",
    common.STUDY,
    text(
        "part",
        "`trained` for the people that an imputer or encoder learnt from; `exposed` for those "
        "behind a survival study's `exposures`; or else `analysed`.",
        allowed=(TRAINED, ANALYSED, EXPOSED),
    ),
    common.COHORT,
    count("n", "People, before any outcome's own exclusions."),
    count("samples", "Their samples."),
    count("women", "Women among them, if sex is recorded.", nullable=True),
    figure("age_median", "The median age at the first sample."),
    figure("age_lower_quartile", "Its 25th percentile.", tail=0.25),
    figure("age_upper_quartile", "Its 75th percentile.", tail=0.25),
    _names("releases", "The releases that they came from. Empty if the cohort has none."),
    text("condition", "The study's `where`.", nullable=True),
    _names("covariates", "The columns that every model was adjusted for."),
    _names("inputs", "The other columns that models read."),
    _names("outcomes", "The outcomes that were modelled."),
    _names("competing", "The outcomes that competed with them, in a model of absolute risk."),
    _names("deaths", "The outcomes that are deaths.").optional(),
    _names("prevalent", "The outcomes whose prevalent cases were excluded.").optional(),
    figure("follow_up_median", "The median years followed, up to the cap, of those at risk."),
    figure("exclude_days", "Follow-up started so long after the sample."),
    figure("cap_years", "It ended by then."),
    tally("min_events", "The events that a result needed.", nullable=True),
    tally("replicates", "Of the bootstrap, if the study sets them.", nullable=True),
    tally("seed", "Of its splits, models and bootstrap.", nullable=True),
    Column(
        "definitions",
        pl.List(pl.Struct(_DEFINITION)),
        "What the study's names stood for: each `term`, `arm`, `class`, `composite` or `panel`, "
        "an outcome's `history` or who was `at_risk` of it, and so on, with members or a formula.",
        nullable=True,
    ),
    key=("study", "part"),
    cells=(Cell("women", hides=("women",)), Cell("n - women", hides=("women",))),
)
