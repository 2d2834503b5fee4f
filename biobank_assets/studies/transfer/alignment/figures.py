"""The benchmark of alignment methods, and what they have learnt."""

from biobank_assets.report.charts import (
    BLUE,
    GREY,
    ORANGE,
    RED,
    SKY,
    Chart,
    bars,
    calculated,
    dots,
    lines,
    number,
)
from biobank_assets.report.figure import Figure

_SETTINGS = (
    "“paired” is the source's test people. The imputed panel is the method's "
    "representation, in place of the inputs or beside them."
)
_CHANGES = {"worse, q < 0.05": RED, "worse": ORANGE, "better": SKY, "better, q < 0.05": BLUE}


def _better_and_worse() -> Chart:
    """Counts on either side of zero, with the significant ones outermost."""
    title = "Outcomes: worse to the left, better to the right"
    chart = bars("method", "diseases", title, color="change", colors=_CHANGES)
    chart["encoding"]["x"]["axis"] = {"tickMinStep": 1, "labelExpr": "abs(datum.value)"}
    chart["encoding"]["order"] = number("place", None)
    return chart | {"transform": [calculated("place", "length(datum.change)")]}


_BENCHMARK = Figure(
    "Benchmark of methods",
    f"The outcomes that each method predicts better and worse than the inputs, by C. {_SETTINGS} "
    "These tests are against the inputs only; the verdicts also ask for the controls.",
    """
    UNPIVOT (
        SELECT setting, arm, method || ', ' || disease_set AS method,
            significantly_better AS "better, q < 0.05", better - significantly_better AS better,
            significantly_worse - worse AS worse, -significantly_worse AS "worse, q < 0.05"
        FROM alignment.benchmark
        WHERE study = $study AND metric = 'c_index'
    )
    ON COLUMNS('better|worse') INTO NAME change VALUE diseases
    ORDER BY setting DESC, arm, method, change
    """,
    _better_and_worse,
    choose=("setting", "arm"),
)
_GAINS = Figure(
    "Gain by outcome and method",
    f"The gain in C over the inputs, with its 95% interval; the largest first. {_SETTINGS}",
    """
    SELECT setting, arm, disease, method, disease_set, delta, ci_low, ci_high, q_value
    FROM alignment.gains
    WHERE study = $study AND metric = 'c_index' AND delta IS NOT NULL
    ORDER BY setting DESC, arm, max(delta) OVER (PARTITION BY setting, arm, disease) DESC,
        disease, method
    """,
    lambda: dots("disease", "delta", "Gain in C", color="method", reference=0),
    choose=("setting", "arm"),
    along="disease",
    most=15,
)
_BY_BASELINE = Figure(
    "Gain by how well the inputs do",
    "The median gain among outcomes whose inputs reach a similar C, in bands 0.05 wide.",
    """
    SELECT setting, arm, disease_set, method, baseline_from + 0.025 AS baseline,
        median_delta, diseases
    FROM alignment.gain_by_baseline
    WHERE study = $study
    QUALIFY sum(diseases) OVER (PARTITION BY setting, arm, disease_set, method) > 15
    ORDER BY setting DESC, arm, disease_set, method, baseline
    """,
    lambda: lines(
        ("baseline", "C of the inputs"),
        ("median_delta", "Median gain in C"),
        color="method",
        reference=0,
    ),
    choose=("setting", "arm", "disease_set"),
)
_THRESHOLDS = Figure(
    "Outcomes above a threshold of C",
    "How many more outcomes pass each threshold with a method than with the inputs alone.",
    """
    SELECT setting, arm, method, threshold, sum(above - baseline_above)::INTEGER AS more
    FROM alignment.thresholds
    WHERE study = $study
    GROUP BY ALL HAVING sum(diseases) > 15
    ORDER BY setting DESC, arm, method, threshold
    """,
    lambda: lines(
        ("threshold", "Threshold of C"),
        ("more", "More outcomes than with the inputs"),
        color="method",
        reference=0,
    ),
    choose=("setting", "arm"),
)
_RETRIEVAL = Figure(
    "Retrieval and recovery",
    "How often a held-out sample's own panel is the nearest to its inputs, or among the nearest "
    "five, and how many analytes are recovered at r > 0.3 beyond the covariates.",
    """
    SELECT method, fitted_method, n, top_1, top_5, 5 / candidates AS top_5_by_chance,
        median_r, recovered, dimensions
    FROM imputation.alignment
    WHERE study = $study
    ORDER BY top_5 DESC, method
    """,
)
_RECOVERY = Figure(
    "Recovery by analyte",
    "The correlation of predicted and measured values beyond the covariates, in held-out samples. "
    "The dashed line is r = 0.3.",
    """
    SELECT method, analyte, r, row_number() OVER (PARTITION BY method ORDER BY r DESC) AS place
    FROM alignment.recovery
    WHERE study = $study AND r IS NOT NULL
    ORDER BY method, place
    """,
    lambda: lines(
        ("place", "Analytes, best first"),
        ("r", "Held-out correlation"),
        color="method",
        reference=0.3,
        is_count=True,
    ),
)
_ENRICHMENT = Figure(
    "Gene sets among the recovered proteins",
    "Each set's share of the recovered proteins over its share of those measured.",
    """
    SELECT method, gene_set, fold_enrichment, recovered_in_set, q_value,
        if(q_value < 0.05, 'q < 0.05', 'not significant') AS test
    FROM alignment.enrichment
    WHERE study = $study AND recovered_in_set > 0
    ORDER BY p_value, method, gene_set
    """,
    lambda: bars(
        "gene_set",
        "fold_enrichment",
        "Fold enrichment",
        color="test",
        colors={"q < 0.05": BLUE, "not significant": GREY},
    ),
    choose=("method",),
    along="gene_set",
    most=15,
)
_SHAP = Figure(
    "What the representation draws on",
    "Each input's mean absolute SHAP value in what the representation adds to the log hazard. It "
    "describes the model, not the outcome. Outcomes with the largest gain come first.",
    """
    SELECT disease, method, feature, mean_abs_shap,
        if(direction > 0, 'higher with risk', 'lower with risk') AS direction
    FROM alignment.shap
    LEFT JOIN marts.verdicts USING (study, disease, method)
    WHERE study = $study AND kind = 'input' AND rank <= 12
    ORDER BY verdict <> 'improves', gain DESC, disease, method, rank
    """,
    lambda: bars(
        "feature",
        "mean_abs_shap",
        "Mean absolute SHAP value",
        color="direction",
        colors={"higher with risk": ORANGE, "lower with risk": BLUE},
    ),
    choose=("disease", "method"),
)
_TEMPERATURE = Figure(
    "Ablation: the starting temperature",
    "CLIP retrained from each temperature, against CLIP from 0.01.",
    """
    SELECT temperature, top_5, median_r, recovered, disease_set, diseases, median_delta, p_value
    FROM alignment.temperature_ablation
    WHERE study = $study
    ORDER BY disease_set, temperature
    """,
)
_COVARIATES = Figure(
    "Ablation: the covariates",
    "The mean difference in C across outcomes, between models with and without the covariates.",
    """
    SELECT disease_set, model || coalesce(' (' || method || ')', '') || ' minus ' || reference
        AS comparison, mean_delta, diseases, rank_biserial, p_value
    FROM alignment.covariate_ablation
    WHERE study = $study
    ORDER BY disease_set, mean_delta DESC, comparison
    """,
    lambda: bars("comparison", "mean_delta", "Mean difference in C"),
    choose=("disease_set",),
)
_EXTERNAL = Figure(
    "External validation",
    "The frozen encoders' gain in AUROC over the inputs in a cross-sectional cohort, with 95% "
    "intervals. These are associations at one time, not future risk.",
    """
    SELECT cohort, arm, label, method, delta, ci_low, ci_high, q_value, cases
    FROM alignment.external
    WHERE study = $study AND delta IS NOT NULL
    ORDER BY arm, max(delta) OVER (PARTITION BY arm, label) DESC, label, method
    """,
    lambda: dots("label", "delta", "Gain in AUROC", color="method", reference=0),
    choose=("cohort", "arm"),
    along="label",
)

FIGURES = (
    _BENCHMARK,
    _GAINS,
    _BY_BASELINE,
    _THRESHOLDS,
    _RETRIEVAL,
    _RECOVERY,
    _ENRICHMENT,
    _SHAP,
    _TEMPERATURE,
    _COVARIATES,
    _EXTERNAL,
)
