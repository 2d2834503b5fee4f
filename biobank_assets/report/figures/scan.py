"""Survival scans: whether a set of features predicts disease better, and hazard ratios."""

from biobank_assets.report.charts import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    RED,
    dots,
    lines,
    scatter,
)
from biobank_assets.report.figure import Figure

_VERDICTS = {
    "improves": GREEN,
    "explained by non-linearity": ORANGE,
    "no gain": BLUE,
    "inconclusive": GREY,
    "worse": RED,
}

GAINS = Figure(
    "Does the imputed panel help?",
    "The gain in held-out C from adding the imputed panel to the inputs, with its 95% interval. "
    "To count as improving, it must also beat splines of the inputs and a panel learnt from "
    "mismatched pairs. Clear changes come first, then the largest gains.",
    """
    SELECT method, disease, verdict, gain, ci_low, ci_high, q_value, events
    FROM marts.verdicts
    WHERE study = $study AND gain IS NOT NULL
    ORDER BY verdict <> 'improves', verdict IN ('no gain', 'inconclusive'), gain DESC, disease
    """,
    lambda: dots(
        "disease", "gain", "Gain in C", color="verdict", colors=_VERDICTS, reference=0,
        is_dodged=False,
    ),
    choose=("method",),
    along="disease",
)  # fmt: skip
_ALL_GAINS = Figure(
    "Every disease",
    "Each point is a disease: its gain, against how well the inputs alone predict it.",
    """
    SELECT method, disease, verdict, c_index_inputs, gain, events
    FROM marts.verdicts
    WHERE study = $study AND gain IS NOT NULL
    QUALIFY count(*) OVER (PARTITION BY method) > 15
    ORDER BY method, q_value DESC, disease
    """,
    lambda: scatter(
        ("c_index_inputs", "C of the inputs"),
        ("gain", "Gain in C"),
        color="verdict",
        colors=_VERDICTS,
        y_reference=0,
    ),
    choose=("method",),
)
_VERDICT_TABLE = Figure(
    "Verdicts",
    "The figures behind each verdict. The measured gain is that of the real assay, among the "
    "people who have it.",
    """
    SELECT disease, method, verdict, events, gain,
        q_value AS q, gain_over_splines AS "over splines", gain_over_shuffled AS "over shuffled",
        q_value_controls AS "q of controls", measured_gain
    FROM marts.verdicts
    WHERE study = $study
    ORDER BY verdict <> 'improves', gain DESC, disease, method
    """,
    most=1000,
)
C_BY_ARM = Figure(
    "C by disease and arm",
    "Harrell's C on held-out people, with its 95% interval: 0.5 is chance. Arms are scored on the "
    "same people, so their paired differences are far more precise than these intervals suggest. "
    "Diseases with the most events come first.",
    """
    WITH models AS (FROM survival.metrics WHERE study = $study AND status = 'ok'),
    methods AS (SELECT DISTINCT method FROM models WHERE method IS NOT NULL)
    SELECT methods.method, population || ' people' AS population, disease, arm,
        c_index, c_index_low AS ci_low, c_index_high AS ci_high, events
    FROM models
    LEFT JOIN methods ON coalesce(models.method = methods.method, true)
    ORDER BY population, methods.method, events DESC, disease,
        arm <> 'covariates', arm <> 'inputs', contains(arm, 'imputed'), arm
    """,
    lambda: dots("disease", "c_index", "Harrell's C", color="arm"),
    choose=("method", "population"),
    along="disease",
    most=12,
)
_DIFFERENCES = Figure(
    "Paired differences",
    "One arm less another, on the same held-out people, with its 95% interval. The detection rate "
    "is the share of cases found at a 10% false-positive rate. The smallest q-values come first.",
    """
    SELECT arm || coalesce(' (' || method || ')', '') || ' less ' || baseline AS comparison,
        population || ' people' AS population, disease,
        if(metric = 'c_index', 'C', 'detection rate') AS metric,
        if(q_value < 0.05, 'q < 0.05', 'not significant') AS test,
        delta, ci_low, ci_high, q_value
    FROM survival.comparisons
    WHERE study = $study AND metric <> 'likelihood_ratio' AND delta IS NOT NULL
    ORDER BY metric, population, arm <> 'inputs_imputed', comparison, q_value, delta DESC, disease
    """,
    lambda: dots(
        "disease", "delta", "Difference", color="test", reference=0, is_dodged=False,
        colors={"q < 0.05": BLUE, "not significant": GREY},
    ),
    choose=("comparison", "population", "metric"),
    along="disease",
    most=20,
)  # fmt: skip
_LEARNING_CURVES = Figure(
    "Learning curves",
    "The gain in C from the imputed panel when the Cox models are fitted on fewer people, with its "
    "95% interval. Every point is scored on the same people.",
    """
    SELECT disease, method, 100 * training_share AS percent, delta, ci_low, ci_high,
        NULL AS verdict
    FROM survival.learning_curves
    WHERE study = $study AND delta IS NOT NULL
    UNION ALL
    SELECT disease, method, 100, gain, ci_low, ci_high, verdict
    FROM marts.verdicts
    SEMI JOIN survival.learning_curves USING (study, disease, method)
    WHERE study = $study AND gain IS NOT NULL
    ORDER BY percent DESC, verdict <> 'improves', delta DESC, disease, method
    """,
    lambda: lines(
        ("percent", "Training people used (%)"),
        ("delta", "Gain in C"),
        has_interval=True,
        reference=0,
    ),
    choose=("disease", "method"),
)
_TRANSFERRED_RATIOS = Figure(
    "Hazard ratios: measured, imputed and shuffled",
    "Per SD of each analyte, adjusted for the covariates, with 95% intervals. An imputed ratio "
    "describes the inputs that the analyte was imputed from, and never supports a finding alone: "
    "values learnt from mismatched pairs (shuffled) are often as “significant”. Analytes are in "
    "order of their measured evidence.",
    """
    SELECT disease, analyte, origin, hazard_ratio, ci_low, ci_high, q_value, events
    FROM survival.associations
    WHERE study = $study AND status = 'ok'
    ORDER BY
        min(p_value) FILTER (origin = 'measured') OVER (PARTITION BY disease, analyte),
        min(p_value) FILTER (origin = 'imputed') OVER (PARTITION BY disease, analyte),
        disease, analyte, origin <> 'measured', origin
    """,
    lambda: dots(
        "analyte", "hazard_ratio", "Hazard ratio per SD", color="origin", reference=1, is_log=True,
        colors={"measured": INK, "imputed": ORANGE, "shuffled": GREY},
    ),
    choose=("disease",),
    along="analyte",
    most=20,
)  # fmt: skip
_RATIOS = Figure(
    "Hazard ratios",
    "Per SD, adjusted for the covariates, with 95% intervals. They are associations, not causes. "
    "The smallest p-values come first.",
    """
    SELECT disease, analyte, hazard_ratio, ci_low, ci_high, q_value, events,
        if(q_value < 0.05, 'q < 0.05', 'not significant') AS test
    FROM survival.associations
    WHERE study = $study AND status = 'ok'
    ORDER BY p_value, disease, analyte
    """,
    lambda: dots(
        "analyte", "hazard_ratio", "Hazard ratio per SD", color="test", reference=1, is_log=True,
        is_dodged=False, colors={"q < 0.05": BLUE, "not significant": GREY},
    ),
    choose=("disease",),
    along="analyte",
)  # fmt: skip
_EVIDENCE = Figure(
    "Beside published evidence",
    "The project's evidence table, with this study's hazard ratios for the same marker and "
    "disease. An imputed ratio never supports a finding alone.",
    """
    SELECT marker, disease, origin, method, hazard_ratio, ci_low, ci_high, study_design, finding,
        citation
    FROM marts.evidence
    WHERE study = $study
    ORDER BY ALL
    """,
    most=200,
)

FIGURES = (C_BY_ARM, _DIFFERENCES, _RATIOS, _EVIDENCE)
OF_TRANSFERS = (
    GAINS,
    _ALL_GAINS,
    _VERDICT_TABLE,
    C_BY_ARM,
    _DIFFERENCES,
    _LEARNING_CURVES,
    _TRANSFERRED_RATIOS,
    _EVIDENCE,
)
