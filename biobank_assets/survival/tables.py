"""The results of survival scans."""

import polars as pl

from biobank_assets.survival.account import ACCOUNT_COLUMNS
from biobank_assets.tables import (
    Column,
    common,
    count,
    declare,
    figure,
    share,
    tally,
    text,
)

METHOD = text("method", "The transfer method; null if none is used.", nullable=True)
_ARM = (
    common.STUDY,
    common.DISEASE,
    text("arm", "The set of features that the Cox model is given."),
    METHOD,
    text("population", "`all`, or `measured` for the people who have the assay."),
)
_ARM_KEY = tuple(column.name for column in _ARM)
_BASELINE = text("baseline", "The arm that it is compared with, on the same people.")


def _estimate(name: str, description: str, high: float | None = 1) -> tuple[Column, ...]:
    meanings = {
        name: description,
        f"{name}_low": f"Lower limit of the 95% bootstrap interval of {name}.",
        f"{name}_high": f"Upper limit of the 95% bootstrap interval of {name}.",
    }
    return tuple(Column(n, pl.Float64, text, True, 0, high) for n, text in meanings.items())


_C_INDEX = _estimate("c_index", "Harrell's C, on people that the model was not fitted on.")

METRICS = declare(
    "survival.metrics",
    "One row is a Cox model of a disease, judged on held-out people.",
    *_ARM,
    common.STATUS,
    text(
        "evaluation",
        "`cross_fit`: everyone is scored once, within their fold. `holdout`: a fifth are.",
        allowed=("cross_fit", "holdout"),
    ),
    common.N,
    common.EVENTS,
    Column("scored_events", pl.Int64, "Events among the held-out people.", True, low=0),
    *_C_INDEX,
    *_estimate("detection_rate", "The share of cases found at a 10% false-positive rate."),
    *_estimate("likelihood_ratio", "The detection rate over the false-positive rate.", None),
    figure(
        "effective_parameters",
        "The model's degrees of freedom under its tuned shrinkage. Null for a signature.",
        low=0,
    ),
    *ACCOUNT_COLUMNS,
    key=_ARM_KEY,
)

COMPARISONS = declare(
    "survival.comparisons",
    "One row is a paired difference between two models of a disease.",
    *_ARM,
    _BASELINE,
    text("baseline_method", "The baseline's transfer method.", nullable=True),
    text("family", "With the study and metric, the family of the q-value."),
    text(
        "metric",
        "The column of survival.metrics that is compared.",
        allowed=("c_index", "detection_rate", "likelihood_ratio"),
    ),
    figure("delta", "The arm's value less the baseline's."),
    common.CI_LOW,
    common.CI_HIGH,
    common.P_VALUE,
    common.Q_VALUE,
    key=(*_ARM_KEY, "baseline", "baseline_method", "metric"),
    rests_on=METRICS.name,
)

SIGNATURES = declare(
    "survival.signatures",
    "One row is an analyte of a disease's signature, whose held-out C is that of the arm "
    "`signature_<size>` in survival.metrics.",
    common.STUDY,
    common.DISEASE,
    tally("size", "The number of analytes that the signature was allowed."),
    tally("rank", "The order in which the analytes were chosen, from 1."),
    common.ANALYTE,
    text("scale", "`log` for a skewed analyte, and otherwise `linear`.", allowed=("linear", "log")),
    Column(
        "coefficient",
        pl.Float64,
        "The shrunken log hazard ratio per SD on that scale, beside the model's other columns.",
    ),
    share(
        "selection_share",
        "The share of the folds whose own signature has the analyte. Null under a hold-out.",
        nullable=True,
    ),
    key=("study", "disease", "size", "analyte"),
    rests_on=METRICS.name,
)

LEARNING_CURVES = declare(
    "survival.learning_curves",
    "One row is a comparison of two models that were fitted on a share of the training people.",
    *_ARM,
    share("training_share", "The share that was used."),
    Column("training_n", pl.Int64, "Training people, averaged over folds.", True, low=0),
    count("training_events", "Their events.", nullable=True),
    common.STATUS,
    _C_INDEX[0],
    _BASELINE,
    figure("delta", "The arm's C less the baseline's."),
    common.CI_LOW,
    common.CI_HIGH,
    key=(*_ARM_KEY, "training_share", "baseline"),
)
