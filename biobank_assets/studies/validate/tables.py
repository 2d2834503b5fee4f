"""The results of `validate` studies."""

import polars as pl

from biobank_assets.studies.risk.tables import DECISION, decision_cells
from biobank_assets.tables import (
    Cell,
    Column,
    common,
    count,
    declare,
    figure,
    flag,
    number,
    share,
    tally,
    text,
)

_TARGET = (
    text("target", "The analyte, outcome or label. One class against the rest is `label=class`."),
    text("arm", "Which of the model's scores, if it has several.", nullable=True),
    figure("horizon_years", "The years within which an outcome counts.", low=0),
)
_KEY = "study", "target", "arm", "horizon_years"
_FIGURE = (
    text(
        "metric",
        "For analytes `r2`, `correlation`, `bias` (in training SDs) and `coverage_90`. For classes "
        "`auroc`, `kappa`, `accuracy` and `log_loss`. For outcomes `c_index` and `auroc`. For "
        "calibration `calibration_slope`, `observed_to_expected` and `brier`.",
    ),
    common.STATUS,
    figure("value", "The frozen model's figure."),
    common.CI_LOW,
    common.CI_HIGH,
    *common.with_interval(
        "recalibrated",
        "The figure with a new intercept and slope, fitted here without the person's fold. Null "
        "for one that depends only on the order of the predictions.",
    ),
    common.N,
    count("events", "Those with the outcome or in the class.", nullable=True, of="n"),
)

METRICS = declare(
    "validation.metrics",
    "One row is a frozen model's figure in another cohort.",
    common.STUDY,
    *_TARGET,
    *_FIGURE,
    key=(*_KEY, "metric"),
    headline="value",
)
SUBGROUPS = declare(
    "validation.subgroups",
    "One row is a frozen model's figure in a subgroup that is large enough for one.",
    common.STUDY,
    *_TARGET,
    text("subgroup", "The column and its level, such as `sex=male`."),
    *_FIGURE,
    key=(*_KEY, "subgroup", "metric"),
    # Small subgroups have no row, so the others' counts would give theirs away.
    cells=(Cell("1", hides=("n", "events")),),
)
CALIBRATION = declare(
    "validation.calibration",
    "One row is a point on a frozen model's calibration curve: people of similar predicted risk.",
    common.STUDY,
    *_TARGET,
    Column("bin", pl.Int64, "The group by predicted risk, from 1.", low=1),
    common.N,
    common.EVENTS,
    share("predicted", "Their mean predicted risk."),
    *common.with_interval("observed", "Their risk, weighted for censoring."),
    key=(*_KEY, "bin"),
    cells=common.OBSERVED_CELLS,
)
RECALIBRATION = declare(
    "validation.recalibration",
    "One row is the line that recalibrates a prediction, fitted on everyone who was judged.",
    common.STUDY,
    *_TARGET,
    text(
        "scale",
        "What the line maps: an analyte's `log` or `linear` value, a risk's `logit`, or a class's "
        "`log probability`, followed by a softmax.",
    ),
    figure("intercept", "On that scale."),
    figure("slope", "On that scale."),
    key=_KEY,
    rests_on=METRICS.name,
)
NET_BENEFIT = declare(
    "validation.net_benefit",
    "One row is a point on a frozen model's decision curve: treating those at or above a risk.",
    common.STUDY,
    *_TARGET,
    text("model", "Whose risks decide.", allowed=("frozen", "recalibrated", "treat_all")),
    *DECISION,
    key=(*_KEY, "model", "threshold"),
    cells=decision_cells(*_KEY),
)
INPUTS = declare(
    "validation.inputs",
    "One row is an input of a frozen model, as the validating cohort has it.",
    common.STUDY,
    text("input", "The model's name for it."),
    text("column_name", "The cohort's.", nullable=True),
    text(
        "status",
        "`absent` if the cohort lacks it; `undetected` for an unlisted taxon; `shifted` "
        "if it looks like another unit or coding, and that was accepted.",
        allowed=("ok", "absent", "undetected", "shifted"),
    ),
    count("n", "The samples that were judged and have a value."),
    share("missing_share", "Those that lack one, as a share to two decimals."),
    figure("training_median", "To three digits. Null for a category or a count."),
    figure("median", "Here, likewise."),
    figure("shift_sd", "The move of the median in training SDs, on the log scale if positive."),
    share(
        "unusual_share",
        "Values outside the usual range on the model's card, or in a category that it lacked.",
        nullable=True,
    ),
    key=("study", "input"),
)
MODELS = declare(
    "validation.models",
    "One row is a validation: what was judged, on whom, and who was left out.",
    common.STUDY,
    text("model", "The study, file or score."),
    text("summary", "What it predicts, or its formula."),
    text("trained_on", "The cohort that trained it, in its own project.", nullable=True),
    count("training_rows", "Its training samples.", nullable=True),
    flag("is_trained_on_simulated", "Whether those were simulated."),
    common.COHORT,
    common.N,
    text("left_out", "Who was left out, and why.", nullable=True),
    text(
        "overlap_check",
        "How training people were sought: by `linkage` of ids and values, or by the `checksums` "
        "in a file, which find only runs of ten.",
        allowed=("linkage", "checksums", "none"),
    ),
    common.WEIGHT,
    number("exclude_days", "Follow-up starts so long after the sample.", low=0),
    tally("replicates", "Of the bootstrap."),
    key=("study",),
)

ALL = METRICS, SUBGROUPS, CALIBRATION, RECALIBRATION, NET_BENEFIT, INPUTS, MODELS
