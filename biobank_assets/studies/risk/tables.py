"""The results of `risk` studies."""

import polars as pl

from biobank_assets.tables.common import (
    CI_HIGH,
    CI_LOW,
    DISEASE,
    PERSON_ID,
    RELEASE,
    STATUS,
    STUDY,
    N,
)
from biobank_assets.tables.declaration import Column, Table
from biobank_assets.tables.discrimination import DISCRIMINATION, with_interval

COX, LIGHTGBM, TEMPORAL = "cox", "lightgbm", "temporal"
REVERSED = "temporal_reversed"
SELECTED = "selected"

_MODEL = Column(
    "model",
    pl.String,
    "`cox`, `lightgbm`, `temporal`, its control `temporal_reversed`, or `selected`: whichever the "
    "training rows chose, as for the stored model.",
)
_HORIZON = Column("horizon_years", pl.Float64, "The years within which risk is estimated.", low=0)
_IS_ENRICHED = Column(
    "is_enriched", pl.Boolean, "Cases were oversampled: the risks describe no population."
)
_AT_A_HORIZON = (
    _HORIZON,
    STATUS,
    N,
    Column("events", pl.Int64, "People with the event by the horizon.", low=0),
    Column("non_events", pl.Int64, "People followed to the horizon without any event.", low=0),
    Column("competing_events", pl.Int64, "People with a competing event by then.", low=0),
    *DISCRIMINATION,
    *with_interval("brier", "Mean squared error of the risks, weighted for censoring."),
    Column("null_brier", pl.Float64, "The same, giving everyone the observed risk.", nullable=True),
    *with_interval("calibration_slope", "1 is ideal; under 1, the risks are too extreme."),
    *with_interval("observed", "The Aalen-Johansen cumulative incidence, averaged over strata."),
    Column("expected", pl.Float64, "The mean predicted risk.", nullable=True, low=0, high=1),
    *with_interval("observed_to_expected", "1 is ideal; over 1, the risks are too low."),
    Column(
        "censoring_strata",
        pl.Int64,
        "1, or if censoring follows risk, the groups of like risk that weights were estimated in.",
        nullable=True,
        low=1,
    ),
    _IS_ENRICHED,
)

HORIZONS = Table(
    "survival.horizons",
    "One row is a risk model at a horizon, with each person scored by a fit that did not see them.",
    (STUDY, DISEASE, _MODEL, *_AT_A_HORIZON),
    key=("study", "disease", "model", "horizon_years"),
)
RELEASES = Table(
    "risk.releases",
    "One row is the selected model at a horizon, on a release that it was fitted without.",
    (
        STUDY,
        DISEASE,
        RELEASE,
        Column("held_out", pl.String, "All the releases that the fit did without."),
        Column("model", pl.String, "The model that the other releases chose.", nullable=True),
        *_AT_A_HORIZON,
    ),
    key=("study", "disease", "release", "horizon_years"),
)
CALIBRATION = Table(
    "risk.calibration",
    "One row is a point on a held-out calibration curve: people of similar predicted risk.",
    (
        STUDY,
        DISEASE,
        _MODEL,
        _HORIZON,
        Column("bin", pl.Int64, "The tenth of predicted risk, from 1.", low=1, high=10),
        N,
        Column("predicted", pl.Float64, "Their mean predicted risk.", low=0, high=1),
        *with_interval("observed", "Their risk, weighted for censoring."),
        _IS_ENRICHED,
    ),
    key=("study", "disease", "model", "horizon_years", "bin"),
)
COMPARISONS = Table(
    "risk.comparisons",
    "One row is a paired held-out difference between two risk models at a horizon.",
    (
        STUDY,
        DISEASE,
        _MODEL,
        Column("baseline", pl.String, "The model that it is compared with."),
        _HORIZON,
        Column("metric", pl.String, "What is compared.", allowed=("auroc", "brier")),
        Column("delta", pl.Float64, "The model's figure less the baseline's.", nullable=True),
        CI_LOW,
        CI_HIGH,
    ),
    key=("study", "disease", "model", "baseline", "horizon_years", "metric"),
)
SELECTION = Table(
    "risk.selection",
    "One row is a candidate for the stored model, judged on validation rows within its training.",
    (
        STUDY,
        DISEASE,
        _MODEL,
        Column(
            "miscalibration",
            pl.Float64,
            "How far the intervals of the slope and the observed-to-expected ratio fall from "
            "0.9-1.1, summed over horizons. The least wins.",
            low=0,
        ),
        Column("brier", pl.Float64, "Mean Brier score, which breaks ties.", nullable=True),
        Column("is_eligible", pl.Boolean, "False if it did not beat its time-reversed control."),
        Column("is_selected", pl.Boolean, "Whether it is the stored model."),
    ),
    key=("study", "disease", "model"),
)
INCIDENCE = Table(
    "risk.incidence",
    "One row is a point on an outcome's Aalen-Johansen curve, from each person's first visit.",
    (
        STUDY,
        DISEASE,
        Column("years", pl.Float64, "Time since the visit.", low=0),
        Column("at_risk", pl.Int64, "People followed at least that long.", low=0),
        Column("incidence", pl.Float64, "Cumulative incidence of the outcome.", low=0),
        Column("competing_incidence", pl.Float64, "That of the competing events.", low=0),
        _IS_ENRICHED,
    ),
    key=("study", "disease", "years"),
)
IMPORTANCES = Table(
    "risk.importances",
    "One row is an input's importance to the stored model of an outcome.",
    (
        STUDY,
        DISEASE,
        Column("input", pl.String, "The input's column name."),
        Column("importance", pl.Float64, "Mean absolute contribution to the log hazard.", low=0),
        Column("rank", pl.Int64, "1 for the most important.", low=1),
    ),
    key=("study", "disease", "input"),
)
PREDICTIONS = Table(
    "risk.predictions",
    "One row is a sample's risk at a horizon, from the selected model fitted without the person.",
    (
        STUDY,
        DISEASE,
        Column("sample_id", pl.String, "The sample's id in its cohort."),
        PERSON_ID,
        RELEASE,
        Column("fold", pl.Int64, "The cross-fitting fold that held the person out.", low=0),
        _HORIZON,
        Column("risk", pl.Float64, "The chance of the event by then.", low=0, high=1),
        _IS_ENRICHED,
    ),
    is_person_level=True,
)

BY_DISEASE = (
    HORIZONS,
    RELEASES,
    CALIBRATION,
    COMPARISONS,
    SELECTION,
    INCIDENCE,
    IMPORTANCES,
    PREDICTIONS,
)
"""The tables that the study of one outcome fills."""
