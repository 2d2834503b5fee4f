"""The three tables of a paper on an exposure."""

from biobank_assets.report.charts import dots
from biobank_assets.report.figure import Figure

_RATIOS = Figure(
    "Hazard ratios of the exposures",
    "Under each set of adjustments, with 95% intervals. They are associations, not causes.",
    """
    SELECT disease, exposure, contrast || coalesce(' against ' || reference, '') AS contrast,
        adjustment, hazard_ratio, ci_low, ci_high, p_value, events, adjusted_for
    FROM survival.hazard_ratios
    WHERE study = $study AND hazard_ratio IS NOT NULL AND contrast <> 'per unit'
    ORDER BY max(events) OVER (PARTITION BY disease) DESC, disease, exposure, contrast,
        length(adjusted_for), adjustment
    """,
    lambda: dots(
        "contrast", "hazard_ratio", "Hazard ratio", color="adjustment", reference=1, is_log=True
    ),
    choose=("disease", "exposure"),
    along="contrast",
)
_EXCLUSIONS = Figure(
    "Who was analysed",
    "From the cohort's samples to the people behind the hazard ratios.",
    """
    SELECT disease, exposure, reason, excluded, remaining
    FROM survival.exclusions
    WHERE study = $study
    ORDER BY disease, exposure, step
    """,
    choose=("disease", "exposure"),
)
_BASELINE = Figure(
    "The people at baseline",
    "Means and percentages, weighted in a survey, overall and at each level of the exposure.",
    """
    SELECT disease, exposure, variable || coalesce(': ' || category, '') AS variable,
        coalesce(exposure_level, 'everyone') AS level, statistic, estimate, se, n
    FROM survival.baseline
    WHERE study = $study
    ORDER BY disease, exposure, variable, exposure_level NULLS FIRST
    """,
    choose=("disease", "exposure"),
    most=150,
)

FIGURES = (_RATIOS, _EXCLUSIONS, _BASELINE)
