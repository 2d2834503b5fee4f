"""NHANES in the report: its population estimates, its words, and its assays' scale."""

from collections.abc import Iterator

from biobank_assets.report.charts import trends
from biobank_assets.report.figure import Figure
from biobank_assets.report.results import PublishedResults
from biobank_assets.report.wording import listed, named
from biobank_assets.sources.nhanes.cohort import YOUNGEST_STUDIED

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
WORDS = {
    "nhanes": "NHANES",
    "cycle": "release",
    # Conditions. A project may define them otherwise, so no label gives a threshold.
    **{name: name for name in ("obesity", "hypertension", "diabetes")},
    "severe_obesity": "severe obesity",
    "high_cholesterol": "high total cholesterol",
    "low_hdl": "low HDL cholesterol",
    # Levels.
    "mexican_american": "Mexican American",
    "other_hispanic": "other Hispanic",
    "white": "non-Hispanic White",
    "black": "non-Hispanic Black",
    "asian": "non-Hispanic Asian",
    "widowed_divorced_or_separated": "widowed, divorced or separated",
    "college": "college graduate",
    "high_school": "high school graduate",
    # Modalities.
    **{name: name for name in ("alcohol", "biomarkers", "demographics", "hormones")},
    "caffeine": "caffeine and its metabolites",
    "carotenoids": "carotenoids and vitamins A and E",
    "clinical": "routine examination and tests",
    "derived": "derived measures",
    "dxa": "body composition (DXA)",
    "fasting": "fasting tests",
    "fatty_acids": "fatty acids",
    "history": "medical history",
    "kidney": "kidney function",
    "one_carbon": "one-carbon metabolites",
    "proteins": "cardiac and kidney proteins",
    "routine_extras": "further routine tests",
    "trans_fats": "trans fatty acids",
    "vitamin_d": "vitamin D",
    "weight_history": "weight history",
    # Weights.
    "exam_weight": "the examination weight",
    "subsample_a_weight": "the weight of subsample A",
    "subsample_c_weight": "the weight of subsample C",
    **{
        f"{sample.replace(' ', '_')}_weight": f"the {sample} weight"
        for sample in (
            *("interview", "phlebotomy", "fasting", "fatty acid", "folate", "hormone"),
            *("surplus urine", "surplus serum"),
        )
    },
}


def methods(results: PublishedResults, study: str) -> Iterator[str]:
    for _ in results.rows("FROM nhanes.study_scales WHERE study = $study", study):
        yield f"Of NHANES, only examined adults aged {YOUNGEST_STUDIED} and over were studied."
    scales = "FROM nhanes.study_scales WHERE study = $study AND columns IS NOT NULL"
    for row in results.rows(scales, study):
        yield (
            f"Values of {listed(map(named, row['columns'].split(', ')))} were on the assay scale "
            f"of {row['release']}; any from another method were converted by CDC's equations."
        )
