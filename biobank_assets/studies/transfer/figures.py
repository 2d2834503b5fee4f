"""How well a panel is imputed."""

import math
from functools import partial

from biobank_assets.report.charts import BLUE, GREY, dots, heat_map, scatter
from biobank_assets.report.figure import Figure

_R2 = "Held-out R²"
_dodged = partial(dots, x="r2", title=_R2, reference=0, has_interval=False, is_dodged=True)

ACCURACY = Figure(
    "Accuracy by analyte",
    "R² in the training people, each scored by a model fitted without them (validation), and in "
    "people or releases that never trained it. At zero, the mean would do as well. A shift between "
    "assays lowers R². The best analytes come first.",
    """
    SELECT method, analyte || if(is_kept, '', ' (dropped)') AS analyte, split,
        r2, correlation, n
    FROM imputation.scores
    WHERE study = $study AND sex = 'all' AND r2 IS NOT NULL
    ORDER BY split <> 'validation', split, r2 DESC, method, analyte
    """,
    lambda: dots("analyte", "r2", _R2, color="split", reference=0, has_interval=False, floor=-0.5),
    choose=("method",),
    along="analyte",
)
_NULL = Figure(
    "Accuracy against its null",
    "Each point is an analyte. It is kept if its R² is above zero and its predictions agree with "
    "it beyond chance (q < 0.05, the dashed line).",
    """
    SELECT method, analyte, sex, r2, q_value, -log10(greatest(q_value, 1e-300)) AS evidence,
        if(is_kept, 'kept', 'dropped') AS decision
    FROM imputation.scores
    WHERE study = $study AND q_value IS NOT NULL
    ORDER BY method, analyte, sex
    """,
    lambda: scatter(
        ("r2", _R2),
        ("evidence", "Evidence against the null (−log₁₀ q)"),
        color="decision",
        colors={"kept": BLUE, "dropped": GREY},
        x_reference=0,
        y_reference=-math.log10(0.05),
        ceiling=30,
    ),
    choose=("method",),
)
_SUBGROUPS = Figure(
    "Accuracy in subgroups",
    "R² of the kept analytes within each subgroup that is large enough.",
    """
    SELECT method, split, analyte, if(grouped_by = 'age', 'age ', '') || subgroup AS subgroup,
        r2, printf('%.2f', r2) AS label, n
    FROM (
        SELECT *, 'sex' AS grouped_by, sex AS subgroup FROM imputation.scores
        UNION ALL BY NAME
        FROM imputation.subgroups
    ) AS own
    WHERE study = $study AND is_kept AND r2 IS NOT NULL
    ORDER BY split <> 'validation', split, method,
        subgroup <> 'all', grouped_by <> 'sex', grouped_by, own.subgroup NOT LIKE 'under %',
        own.subgroup, r2 DESC, analyte
    """,
    lambda: heat_map("subgroup", "analyte", "r2", "R²", label="label", cell=42),
    choose=("method", "split"),
    along="analyte",
    most=15,
)
_LEFT_OUT = Figure(
    "Inputs that were left out",
    "Inputs stand in for the panel, which a target may lack: each is learnt from the others in the "
    "source, and scored in both cohorts. Similar figures suggest that the model carries over.",
    """
    SELECT if(sex = 'all', 'both sexes', sex) AS sex, input, split, r2, correlation, n
    FROM imputation.left_out
    WHERE study = $study AND r2 IS NOT NULL
    ORDER BY sex, split DESC, r2 DESC, input
    """,
    lambda: _dodged("input", color="split"),
    choose=("sex",),
    along="input",
)
_UNSEEN = Figure(
    "Measurements that the transfer never saw",
    "How well the imputed panel alone predicts other measurements of the target, beside the "
    "covariates and the inputs that it was made from.",
    """
    SELECT if(sex = 'all', 'both sexes', sex) AS sex, measurement, predictors, r2, n
    FROM imputation.unseen
    WHERE study = $study AND r2 IS NOT NULL
    ORDER BY sex, predictors, r2 DESC, measurement
    """,
    lambda: _dodged("measurement", color="predictors"),
    choose=("sex",),
    along="measurement",
    most=20,
)

FIGURES = (ACCURACY, _NULL, _SUBGROUPS, _LEFT_OUT, _UNSEEN)
