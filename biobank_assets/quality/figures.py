"""What a cohort holds, and how it moves between releases."""

from biobank_assets.report.charts import BLUE, GREY, bars, heat_map
from biobank_assets.report.figure import Figure

_IS_MEASUREMENT = (
    "modality NOT IN ('design', 'raw') AND NOT ends_with(modality, '_below_detection')"
)

_COVERAGE = Figure(
    "Coverage",
    "The share of studied samples with a value, as the mean of those columns of each modality "
    "that the release measured.",
    f"""
    SELECT modality, release, avg(coverage) AS coverage,
        printf('%.0f%%', 100 * avg(coverage)) AS label, count(*) AS columns
    FROM reliability.columns
    WHERE cohort = $cohort AND measured > 0 AND {_IS_MEASUREMENT}
    GROUP BY modality, release
    ORDER BY modality, release
    """,
    lambda: heat_map(
        "release", "modality", "coverage", "Coverage", label="label", cell=46, is_x_sorted=True
    ),
    along="modality",
)
_DRIFT = Figure(
    "Drift between releases",
    "The columns that moved beyond chance (a dot) since the release before, in standard "
    "deviations. The largest moves come first.",
    f"""
    SELECT column_name, release, shift, previous_release, category, if(has_drifted, '•', '') AS mark
    FROM reliability.drift
    WHERE cohort = $cohort AND {_IS_MEASUREMENT}
    QUALIFY bool_or(has_drifted) OVER (PARTITION BY modality, column_name)
    ORDER BY max(abs(shift)) OVER (PARTITION BY modality, column_name) DESC, column_name, release
    """,
    lambda: heat_map(
        "release", "column_name", "shift", "Shift, in SDs", is_signed=True, label="mark",
        cell=40, is_x_sorted=True,
    ),
    along="column_name",
)  # fmt: skip
_EVENTS = Figure(
    "Events",
    "Samples with each outcome, the commonest first. A sample counts in each release that has it.",
    """
    SELECT name AS outcome, if(value = 'event', 'in follow-up', 'before the sample') AS event,
        sum(samples)::INTEGER AS samples
    FROM reliability.labels
    WHERE cohort = $cohort AND kind = 'outcome' AND value IN ('event', 'prevalent')
    GROUP BY ALL HAVING sum(samples) > 0 AND count(samples) = count(*)
    ORDER BY event DESC, samples DESC, outcome
    """,
    lambda: bars(
        "outcome",
        "samples",
        "Samples with the outcome",
        color="event",
        colors={"in follow-up": BLUE, "before the sample": GREY},
    ),
    along="outcome",
    most=20,
)
_WARNINGS = Figure(
    "Warnings",
    "The reliability checks that found something. They stop nothing.",
    """
    SELECT release, name AS "check", detail
    FROM reliability.checks
    WHERE cohort = $cohort AND NOT has_passed
    ORDER BY release NULLS FIRST, name
    """,
    most=100,
)

FIGURES = (_COVERAGE, _DRIFT, _EVENTS, _WARNINGS)
