"""The results of survival scans."""

import polars as pl

from biobank_assets.tables.common import (
    ANALYTE,
    CI_HIGH,
    CI_LOW,
    DISEASE,
    EVENTS,
    P_VALUE,
    Q_VALUE,
    STATUS,
    STUDY,
    N,
)
from biobank_assets.tables.declaration import Column, Table

_METHOD = Column("method", pl.String, "The transfer method; null if none is used.", nullable=True)
_ARM = (
    STUDY,
    DISEASE,
    Column("arm", pl.String, "The set of features that the Cox model is given."),
    _METHOD,
    Column("population", pl.String, "`all`, or `measured` for the people who have the assay."),
)
_ARM_KEY = tuple(column.name for column in _ARM)
_BASELINE = Column("baseline", pl.String, "The arm that it is compared with, on the same people.")


def _estimate(name: str, description: str, high: float | None = 1) -> tuple[Column, ...]:
    meanings = {
        name: description,
        f"{name}_low": f"Lower limit of the 95% bootstrap interval of {name}.",
        f"{name}_high": f"Upper limit of the 95% bootstrap interval of {name}.",
    }
    return tuple(Column(n, pl.Float64, text, True, 0, high) for n, text in meanings.items())


_C_INDEX = _estimate("c_index", "Harrell's C, on people that the model was not fitted on.")

METRICS = Table(
    "survival.metrics",
    "One row is a Cox model of a disease, judged on held-out people.",
    (
        *_ARM,
        STATUS,
        Column(
            "evaluation",
            pl.String,
            "`cross_fit`: everyone is scored once, within their fold. `holdout`: a fifth are.",
            allowed=("cross_fit", "holdout"),
        ),
        N,
        EVENTS,
        Column("scored_events", pl.Int64, "Events among the held-out people.", True, low=0),
        *_C_INDEX,
        *_estimate("detection_rate", "The share of cases found at a 10% false-positive rate."),
        *_estimate("likelihood_ratio", "The detection rate over the false-positive rate.", None),
        Column(
            "effective_parameters",
            pl.Float64,
            "The model's degrees of freedom under its tuned ridge penalties.",
            nullable=True,
            low=0,
        ),
    ),
    key=_ARM_KEY,
)

COMPARISONS = Table(
    "survival.comparisons",
    "One row is a paired difference between two models of a disease.",
    (
        *_ARM,
        _BASELINE,
        Column("baseline_method", pl.String, "The baseline's transfer method.", nullable=True),
        Column("family", pl.String, "With the study and metric, the family of the q-value."),
        Column(
            "metric",
            pl.String,
            "The column of survival.metrics that is compared.",
            allowed=("c_index", "detection_rate", "likelihood_ratio"),
        ),
        Column("delta", pl.Float64, "The arm's value less the baseline's.", nullable=True),
        CI_LOW,
        CI_HIGH,
        P_VALUE,
        Q_VALUE,
    ),
    key=(*_ARM_KEY, "baseline", "baseline_method", "metric"),
)

LEARNING_CURVES = Table(
    "survival.learning_curves",
    "One row is a comparison of two models that were fitted on a share of the training people.",
    (
        *_ARM,
        Column("training_share", pl.Float64, "The share that was used.", low=0, high=1),
        Column("training_n", pl.Int64, "Training people, averaged over folds.", True, low=0),
        Column("training_events", pl.Int64, "Their events.", nullable=True, low=0),
        STATUS,
        _C_INDEX[0],
        _BASELINE,
        Column("delta", pl.Float64, "The arm's C less the baseline's.", nullable=True),
        CI_LOW,
        CI_HIGH,
    ),
    key=(*_ARM_KEY, "training_share", "baseline"),
)

ASSOCIATIONS = Table(
    "survival.associations",
    "One row is an analyte's unpenalised, covariate-adjusted hazard ratio for a disease.",
    (
        STUDY,
        DISEASE,
        ANALYTE,
        Column(
            "origin",
            pl.String,
            "`measured`; `imputed`, which describes the inputs and never supports a finding "
            "alone; or `shuffled`, the control that was trained on mismatched pairs.",
            allowed=("measured", "imputed", "shuffled"),
        ),
        _METHOD,
        STATUS,
        N,
        EVENTS,
        Column("hazard_ratio", pl.Float64, "Per SD of the analyte.", nullable=True, low=0),
        CI_LOW,
        CI_HIGH,
        P_VALUE,
        Q_VALUE,
        Column(
            "ph_p_value",
            pl.Float64,
            "Tests proportional hazards: a small value says that the ratio changes with time.",
            nullable=True,
            low=0,
            high=1,
        ),
        Column(
            "weight",
            pl.String,
            "The survey weight, with which errors are design-based; null for none.",
            nullable=True,
        ),
    ),
    key=("study", "disease", "analyte", "origin", "method"),
)
