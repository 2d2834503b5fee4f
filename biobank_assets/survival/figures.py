"""Survival scans: whether a set of features predicts disease better, and hazard ratios."""

from biobank_assets.report.charts import BLUE, GREY, dots
from biobank_assets.report.figure import Figure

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
DIFFERENCES = Figure(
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
_RATIOS = Figure(
    "Hazard ratios",
    "Per SD, or per SD of the logarithm where marked (log), adjusted for the covariates, with 95% "
    "intervals. They are associations, not causes. The smallest p-values come first.",
    """
    SELECT disease, analyte || if(scale = 'log', ' (log)', '') AS analyte,
        hazard_ratio, ci_low, ci_high, q_value, events,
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
EVIDENCE = Figure(
    "Beside published evidence",
    "The project's evidence table, with this study's hazard ratios for the same marker and "
    "disease. An imputed ratio never supports a finding alone.",
    """
    SELECT marker, disease, origin, method, scale, hazard_ratio, ci_low, ci_high, study_design,
        finding, citation
    FROM marts.evidence
    WHERE study = $study
    ORDER BY ALL
    """,
    most=200,
)

SCAN_FIGURES = (C_BY_ARM, DIFFERENCES, _RATIOS, EVIDENCE)
