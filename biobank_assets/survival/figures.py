"""Survival scans: whether a set of features predicts disease better, and hazard ratios."""

from biobank_assets.report.charts import BLUE, GREY, INK, dots, lines
from biobank_assets.report.figure import Figure

C_BY_ARM = Figure(
    "C by outcome and arm",
    "Harrell's C on held-out people, with its 95% interval: 0.5 is chance. Arms are scored on the "
    "same people, so their paired differences are far more precise than these intervals suggest. "
    "Outcomes with the most events come first.",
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


def _differences(metric: str, quantity: str, meaning: str) -> Figure:
    return Figure(
        f"Paired differences in {quantity}",
        f"One arm minus another, on the same held-out people, with its 95% interval. {meaning}"
        "The smallest q-values come first.",
        f"""
        SELECT arm || coalesce(' (' || method || ')', '') || ' minus ' || baseline AS comparison,
            population || ' people' AS population, disease,
            if(q_value < 0.05, 'q < 0.05', 'not significant') AS test,
            delta, ci_low, ci_high, q_value
        FROM survival.comparisons
        WHERE study = $study AND metric = '{metric}' AND delta IS NOT NULL
        ORDER BY population, arm <> 'inputs_imputed', comparison, q_value, delta DESC, disease
        """,
        lambda: dots(
            "disease", "delta", f"Difference in {quantity}", color="test", reference=0,
            is_dodged=False, colors={"q < 0.05": BLUE, "not significant": GREY},
        ),
        choose=("comparison", "population"),
        along="disease",
        most=20,
    )  # fmt: skip


DIFFERENCES = (
    _differences("c_index", "C", ""),
    _differences(
        "detection_rate",
        "the detection rate",
        "The rate is the share of cases found at a 10% false-positive rate. ",
    ),
)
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
C_BY_SIZE = Figure(
    "C by the size of the signature",
    "Harrell's C on held-out people, with its 95% interval. The analytes were chosen anew in each "
    "fold. The level lines are the baseline and the whole panel. Outcomes with the most events "
    "come first.",
    """
    WITH models AS (FROM survival.metrics WHERE study = $study AND status = 'ok'),
    sized AS (
        SELECT DISTINCT disease, size, 'signature_' || size AS arm
        FROM survival.signatures WHERE study = $study
    ),
    drawn AS (
        SELECT disease, size, 'signature' AS model, c_index,
            c_index_low AS ci_low, c_index_high AS ci_high, events
        FROM sized JOIN models USING (disease, arm)
        UNION ALL
        SELECT sized.disease, size, baseline, c_index, NULL, NULL, events
        FROM sized
        JOIN survival.comparisons AS pairs USING (disease, arm)
        JOIN models ON (models.disease, models.arm) = (sized.disease, baseline)
        WHERE pairs.study = $study AND metric = 'c_index'
    )
    SELECT * EXCLUDE (events) FROM (
        SELECT 'median of ' || count(*) || ' outcomes' AS disease, size, model,
            median(c_index) AS c_index, NULL AS ci_low, NULL AS ci_high, NULL AS events
        FROM drawn GROUP BY size, model HAVING count(*) > 1
        UNION ALL FROM drawn
    )
    ORDER BY events DESC NULLS FIRST, disease, model <> 'signature', model, size
    """,
    lambda: lines(
        ("size", "Analytes in the signature"), ("c_index", "Harrell's C"), color="model",
        has_interval=True, is_count=True,
    ),
    choose=("disease",),
)  # fmt: skip
_SIGNATURES = Figure(
    "Signatures",
    "The analytes of the largest signature, in the order of their choice, with their shrunken log "
    "hazard ratios. One that few folds chose may be noise, or may stand in for a correlated one.",
    """
    SELECT disease, analyte || if(scale = 'log', ' (log)', '') AS analyte, coefficient,
        CASE WHEN selection_share > 0.5 THEN 'chosen by most folds'
            WHEN selection_share <= 0.5 THEN 'chosen by few folds' ELSE 'one fit' END AS stability,
        selection_share
    FROM survival.signatures
    JOIN survival.metrics USING (study, disease)
    WHERE study = $study AND arm = 'signature_' || size
    QUALIFY size = max(size) OVER (PARTITION BY disease)
    ORDER BY events DESC, disease, rank
    """,
    lambda: dots(
        "analyte", "coefficient", "Log hazard ratio per SD", color="stability", reference=0,
        has_interval=False,
        colors={"chosen by most folds": BLUE, "chosen by few folds": GREY, "one fit": INK},
    ),
    choose=("disease",),
    along="analyte",
)  # fmt: skip
SIGNATURE_FIGURES = (C_BY_SIZE, _SIGNATURES)
EVIDENCE = Figure(
    "Beside published evidence",
    "The project's evidence table, with this study's hazard ratios for the same marker and "
    "outcome. An imputed ratio never supports a finding alone.",
    """
    SELECT marker, disease, origin, method, scale, hazard_ratio, ci_low, ci_high, study_design,
        finding, citation
    FROM marts.evidence
    WHERE study = $study
    ORDER BY ALL
    """,
    most=200,
)

SCAN_FIGURES = (C_BY_ARM, *DIFFERENCES, _RATIOS, EVIDENCE)
