"""Absolute risks: how well they rank people, and whether they come true."""

from biobank_assets.report.charts import bars, calibration, dots, lines
from biobank_assets.report.figure import Figure

_HORIZON = "printf('%g-year', horizon_years)"

DISCRIMINATION = Figure(
    "Discrimination by horizon",
    "Time-dependent AUROC on held-out people, with its 95% interval: 0.5 is chance. The training "
    "rows chose the selected model. A horizon that the data cannot support is absent.",
    f"""
    SELECT model, disease, {_HORIZON} AS horizon,
        auroc, auroc_ci_low AS ci_low, auroc_ci_high AS ci_high, events
    FROM survival.horizons
    WHERE study = $study AND auroc IS NOT NULL
    ORDER BY model <> 'selected', model, horizon_years, events DESC, disease
    """,
    lambda: dots("disease", "auroc", "AUROC", color="horizon", reference=0.5),
    choose=("model",),
    along="disease",
    most=15,
)
_HORIZONS = Figure(
    "The selected model at each horizon",
    "A calibration slope of 1 is ideal, as are equal observed and expected risks. Where the data "
    "cannot support a risk, the status says why.",
    f"""
    SELECT disease, {_HORIZON} AS horizon, status, events, auroc, brier, null_brier,
        calibration_slope AS slope, observed, expected
    FROM survival.horizons
    WHERE study = $study AND model = 'selected'
    ORDER BY disease, horizon_years
    """,
    most=1000,
)
_CALIBRATION = Figure(
    "Calibration",
    "Observed risk, with its 95% interval, in each tenth of the selected model's predicted risk. "
    "A calibrated model follows the diagonal.",
    f"""
    SELECT disease, {_HORIZON} AS horizon, predicted, observed,
        observed_ci_low AS ci_low, observed_ci_high AS ci_high, n
    FROM risk.calibration
    WHERE study = $study AND model = 'selected'
    ORDER BY horizon_years DESC, sum(observed) OVER (PARTITION BY disease, horizon_years) DESC,
        disease, bin
    """,
    lambda: calibration(has_interval=True),
    choose=("disease", "horizon"),
)
_INCIDENCE = Figure(
    "Risk curves",
    "The observed cumulative incidence (Aalen-Johansen), from each person's first visit.",
    """
    SELECT disease, years, at_risk, event, 100 * share AS percent
    FROM (
        UNPIVOT (FROM risk.incidence WHERE study = $study)
        ON incidence AS "the outcome", competing_incidence AS "competing events"
        INTO NAME event VALUE share
    )
    QUALIFY max(share) OVER (PARTITION BY disease, event) > 0
    ORDER BY max(share) FILTER (event = 'the outcome') OVER (PARTITION BY disease) DESC,
        disease, event DESC, years
    """,
    lambda: lines(
        ("years", "Years of follow-up"),
        ("percent", "Cumulative incidence (%)"),
        color="event",
        is_stepped=True,
    ),
    choose=("disease",),
)
_COMPARISONS = Figure(
    "Do the richer models help?",
    "Paired differences in AUROC on held-out people, with 95% intervals.",
    f"""
    SELECT disease, model || ' minus ' || baseline AS comparison, {_HORIZON} AS horizon,
        delta, ci_low, ci_high
    FROM risk.comparisons
    WHERE study = $study AND metric = 'auroc' AND delta IS NOT NULL
    ORDER BY disease, horizon_years, comparison
    """,
    lambda: dots("comparison", "delta", "Difference in AUROC", color="horizon", reference=0),
    choose=("disease",),
)
_DECISIONS = Figure(
    "Decision curves",
    "Net benefit on held-out people: of 1,000, the cases who would be treated at a threshold of "
    "risk, less those treated in vain times the threshold's odds. Treating nobody has 0, and a "
    "model is of use where it lies above both that and treating everyone. Negative values "
    "are not drawn.",
    f"""
    SELECT disease, {_HORIZON} AS horizon, model, 100 * threshold AS percent,
        1000 * net_benefit AS per_1000, treated_n
    FROM risk.net_benefit
    WHERE study = $study AND model IN ('selected', 'baseline', 'published', 'treat_all')
        AND net_benefit >= 0
    ORDER BY horizon_years DESC, max(net_benefit) OVER (PARTITION BY disease, horizon_years) DESC,
        disease, model <> 'selected', model, threshold
    """,
    lambda: lines(
        ("percent", "Risk from which people are treated (%)"),
        ("per_1000", "Net benefit per 1,000 people"),
        color="model",
        reference=0,
    ),
    choose=("disease", "horizon"),
)
_GAINS_IN_USE = Figure(
    "Against what is in use",
    "The selected model minus the baseline or the published risk, on the same held-out people, "
    "with 95% intervals. Net reclassification is across the categories that the thresholds part.",
    f"""
    SELECT disease, {_HORIZON} AS horizon, baseline, metric,
        printf('%g%%', 100 * threshold) AS threshold, delta, ci_low, ci_high
    FROM risk.comparisons AS compared
    WHERE study = $study AND model = 'selected' AND delta IS NOT NULL
    ORDER BY disease, horizon_years DESC, baseline, metric, compared.threshold
    """,
    most=200,
)
_RECLASSIFICATION = Figure(
    "Reclassification",
    "Whom the selected model puts in another category of risk, and the risk that they turned out "
    "to have. Each category runs up to the next.",
    f"""
    SELECT disease, {_HORIZON} AS horizon, baseline,
        printf('from %g%%', 100 * baseline_category) AS "its category",
        printf('from %g%%', 100 * model_category) AS "the model's", n, events, observed
    FROM risk.reclassification
    WHERE study = $study AND model = 'selected' AND n IS NOT NULL
    ORDER BY disease, horizon_years DESC, baseline, baseline_category, model_category
    """,
    most=200,
)
_RELEASES = Figure(
    "Releases that were left out",
    "Observed over expected events in a release that the model was fitted without, with its 95% "
    "interval. Above 1, the risks were too low.",
    f"""
    SELECT disease, {_HORIZON} AS horizon, release, observed_to_expected AS ratio,
        observed_to_expected_ci_low AS ci_low, observed_to_expected_ci_high AS ci_high, auroc
    FROM risk.releases
    WHERE study = $study AND observed_to_expected IS NOT NULL
    ORDER BY count(*) OVER (PARTITION BY disease, horizon_years) DESC, disease, horizon_years,
        release
    """,
    lambda: dots("release", "ratio", "Observed over expected events", reference=1),
    choose=("disease", "horizon"),
    along="release",
)
_IMPORTANCES = Figure(
    "What the model leans on",
    "Each input's mean absolute contribution to the log hazard. It describes the model, not a "
    "cause.",
    """
    SELECT disease, input, importance
    FROM risk.importances
    WHERE study = $study
    ORDER BY disease, rank
    """,
    lambda: bars("input", "importance", "Mean absolute contribution to the log hazard"),
    choose=("disease",),
    along="input",
    most=15,
)

FIGURES = (
    DISCRIMINATION,
    _HORIZONS,
    _CALIBRATION,
    _INCIDENCE,
    _COMPARISONS,
    _DECISIONS,
    _GAINS_IN_USE,
    _RECLASSIFICATION,
    _RELEASES,
    _IMPORTANCES,
)
