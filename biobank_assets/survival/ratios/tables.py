"""The table of analytes' hazard ratios."""

from biobank_assets.survival.account import ACCOUNT_COLUMNS
from biobank_assets.survival.tables import METHOD
from biobank_assets.tables import common, count, declare, figure, share, text

ASSOCIATIONS = declare(
    "survival.associations",
    "One row is an analyte's unpenalised, covariate-adjusted hazard ratio for a disease.",
    common.STUDY,
    common.DISEASE,
    common.ANALYTE,
    text(
        "origin",
        "`measured`; `corrected`, the measured analyte's ratio, sharpened by everyone's imputed "
        "values; `imputed`, which describes the inputs and never supports a finding alone; or "
        "`shuffled`, the control that was trained on mismatched pairs.",
        allowed=("corrected", "measured", "imputed", "shuffled"),
    ),
    METHOD,
    common.STATUS,
    common.N,
    common.EVENTS,
    text(
        "scale",
        "`log` for a skewed analyte, and otherwise `linear`.",
        nullable=True,
        allowed=("linear", "log"),
    ),
    figure("hazard_ratio", "Per SD of the analyte, on that scale.", low=0),
    common.CI_LOW,
    common.CI_HIGH,
    common.P_VALUE,
    common.Q_VALUE,
    share(
        "ph_p_value",
        "Tests proportional hazards: a small value says that the ratio changes with time. "
        "A corrected ratio has none: see the measured one.",
        nullable=True,
    ),
    text("adjusted_for", "The covariates in the model.", nullable=True),
    *ACCOUNT_COLUMNS,
    count("measured_n", "Of a corrected ratio: those of `n` who were measured.", nullable=True),
    count("measured_events", "Their events.", nullable=True, of="measured_n"),
    figure("effective_n", "Of a corrected ratio: how many assays would give its precision.", low=0),
    text(
        "selected_by",
        "Of a corrected ratio: what the measured were reweighted to match everyone in.",
        nullable=True,
    ),
    text(
        "left_out",
        "Of a corrected ratio: the groups that add nothing, since hardly any were measured.",
        nullable=True,
    ),
    key=("study", "disease", "analyte", "origin", "method"),
)
