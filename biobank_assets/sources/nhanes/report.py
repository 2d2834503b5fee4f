"""The figures of NHANES's population estimates."""

from biobank_assets.report.charts import trends
from biobank_assets.report.figure import Figure

PREVALENCE = Figure(
    "Prevalence in the United States",
    "Survey-weighted percentages with 95% Korn-Graubard intervals. Estimates that NCHS's standards "
    "would suppress are not drawn. Assays are on today's scale. 2017-2020 "
    "includes the people of 2017-2018.",
    """
    SELECT if(adjustment = 'age', 'age-standardised', adjustment) AS adjustment,
        if(subgroup = 'all', 'everyone', subgroup) AS subgroup,
        condition, cycle, sex, percent_today AS percent, ci_low_today AS ci_low,
        ci_high_today AS ci_high, reliability_today AS reliability
    FROM nhanes.prevalence
    WHERE reliability_today <> 'suppress' AND regexp_full_match(cycle, '[0-9]{4}-[0-9]{4}')
    ORDER BY subgroup <> 'all', subgroup, adjustment, condition, cycle, sex
    """,
    lambda: trends("condition", "percent", "Prevalence (%)"),
    choose=("adjustment", "subgroup"),
    along="condition",
    most=12,
)
_MEANS = Figure(
    "Means in the United States",
    "Survey-weighted means and percentiles with 95% intervals. Assays are on today's scale. "
    "2017-2020 includes the people of 2017-2018.",
    """
    SELECT if(adjustment = 'age', 'age-standardised', adjustment) AS adjustment,
        if(subgroup = 'all', 'everyone', subgroup) AS subgroup,
        measure || if(statistic = 'mean', '', ', ' || replace(statistic, '_', ' ')) AS measure,
        cycle, sex, mean_today AS mean, ci_low_today AS ci_low, ci_high_today AS ci_high
    FROM nhanes.means
    WHERE regexp_full_match(cycle, '[0-9]{4}-[0-9]{4}')
    ORDER BY subgroup <> 'all', subgroup, adjustment, measure, cycle, sex
    """,
    lambda: trends("measure", "mean", "Mean or percentile"),
    choose=("adjustment", "subgroup"),
    along="measure",
    most=12,
)


FIGURES = (PREVALENCE, _MEANS)
