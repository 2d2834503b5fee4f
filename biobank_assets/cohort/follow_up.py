"""How long people were followed, under a study's endpoint rules."""

from collections.abc import Sequence

import polars as pl

from biobank_assets.cohort.cohort import DAYS_PER_YEAR, ROW, Cohort
from biobank_assets.cohort.history import excluding_history
from biobank_assets.settings.study import Endpoints

ROUNDING_YEARS = 1e-6


def time_zero(rules: Endpoints, time_step_years: float) -> float | None:
    """The end of the excluded days, at the resolution of the times: 180 days are 6 months."""
    start = rules.exclude_days / DAYS_PER_YEAR
    if time_step_years:
        start = round(start / time_step_years) * time_step_years
    return start if rules.exclude_days else None


def years_followed(people: Cohort, rules: Endpoints, outcomes: Sequence[str]) -> pl.Series:
    """From the sample, for as long as each was at risk of any of the outcomes, or else null."""
    records = excluding_history(people, rules).outcomes.filter(pl.col("disease").is_in(outcomes))
    at_risk = pl.when(pl.col("is_prevalent").ne_missing(True)).then("time_years")
    longest = records.group_by(ROW).agg(at_risk.max(), has_all=pl.len() >= len(outcomes))
    times = people.samples.lazy().select(ROW).join(longest, ROW, "left", maintain_order="left")
    censored = pl.when(pl.col("has_all").ne_missing(True)).then(people.follow_up_years())
    years = pl.max_horizontal("time_years", censored).clip(upper_bound=rules.cap_years)
    start = time_zero(rules, people.info.time_step_years)
    enters = years >= 0 if start is None else years > start + ROUNDING_YEARS
    return times.collect().select(pl.when(enters).then(years)).to_series()
