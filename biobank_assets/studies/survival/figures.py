"""The three tables of a paper on an exposure."""

from biobank_assets.report.charts import dots
from biobank_assets.report.figure import UNBRACKETED, Figure

_BY_EVENTS = """(
        SELECT max(events) FROM survival.hazard_ratios
        WHERE study = $study AND disease = own.disease
    ) DESC, disease, exposure"""

_RATIOS = Figure(
    "Hazard ratios of the exposures",
    "Under each set of adjustments, with 95% intervals. A skewed exposure's SD is that of its "
    "logarithm. They are associations, not causes.",
    f"""
    SELECT disease,
        exposure || ': ' || contrast || if(scale = 'log', ' of its log', '')
            || coalesce(' against ' || reference, '') AS term,
        adjustment, hazard_ratio, ci_low, ci_high, p_value, events, adjusted_for
    FROM survival.hazard_ratios AS own
    WHERE study = $study AND hazard_ratio IS NOT NULL AND contrast <> 'per unit'
    ORDER BY {_BY_EVENTS}, contrast, length(adjusted_for), adjustment
    """,
    lambda: dots(
        "term", "hazard_ratio", "Hazard ratio", color="adjustment", reference=1, is_log=True
    ),
    choose=("disease",),
    along="term",
)
_EXCLUSIONS = Figure(
    "Who was analysed",
    "From the cohort's samples to the people behind the hazard ratios.",
    f"""
    SELECT disease, exposure, reason, excluded, remaining
    FROM survival.exclusions AS own
    WHERE study = $study
    ORDER BY {_BY_EVENTS}, step
    """,
    choose=("disease", "exposure"),
)
_BASELINE = Figure(
    "The people at baseline",
    "Means or percentages (standard errors), overall and at each level of the exposure. In a "
    "survey, they are weighted.",
    f"""
    FROM (
        PIVOT (
            SELECT disease, exposure,
                {UNBRACKETED} || coalesce(': ' || category, '') AS variable,
                coalesce('if ' || exposure_level, 'everyone') AS level,
                if(statistic = 'percent', printf('%.1f%%', estimate), printf('%.4g', estimate))
                    || coalesce(printf(' (%.2g)', se), '') AS value
            FROM survival.baseline
            WHERE study = $study
        )
        ON level USING any_value(value)
    ) AS own
    ORDER BY {_BY_EVENTS}, variable
    """,
    choose=("disease", "exposure"),
    most=100,
)

FIGURES = (_RATIOS, _EXCLUSIONS, _BASELINE)
