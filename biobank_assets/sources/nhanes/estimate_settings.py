"""The settings of population estimates, and the conditions of NCHS's Data Briefs."""

import re
from typing import Self

from pydantic import Field, model_validator

from biobank_assets.settings.base import Names, Settings

GEOMETRIC = "geometric_mean"

_PERCENTILE = re.compile(r"p(\d\d?(?:\.\d+)?)")


class Measure(Settings):
    """What a condition and a mean share."""

    where: str | None = None
    """A SQL condition that narrows the population."""
    min_age: int = Field(default=20, ge=0)
    """The youngest age included. From 18 or 20, estimates are also age-standardised."""


class Condition(Measure):
    """A percentage of the population."""

    when: str
    """A SQL condition on the cohort's columns. People for whom it is null are left out."""


class Mean(Measure):
    """A mean or a percentile in the population."""

    of: str
    """A numeric column, or a SQL expression of columns."""
    statistic: str = "mean"
    """`mean`, `geometric_mean`, `median`, or a percentile such as `p95` or `p2.5`."""

    @property
    def share(self) -> float | None:
        """The share of the population at or below a percentile."""
        found = _PERCENTILE.fullmatch("p50" if self.statistic == "median" else self.statistic)
        return float(found[1]) / 100 if found else None

    @model_validator(mode="after")
    def _is_known(self) -> Self:
        if not self.share and self.statistic not in ("mean", GEOMETRIC):
            raise ValueError(
                f"{self.statistic!r} is no `statistic`. Choose mean, geometric_mean, median, or a "
                "percentile between p0 and p100, such as p95"
            )
        return self


class Estimates(Settings):
    """Population estimates beyond the built-in ones."""

    conditions: dict[str, Condition] = {}
    """Added to nhanes.prevalence. A built-in name is redefined."""
    means: dict[str, Mean] = {}
    """The rows of nhanes.means."""
    subgroups: dict[str, str] = {}
    """Names with SQL conditions or categorical columns. Every estimate is repeated within each."""
    periods: dict[str, Names] = {}
    """Each a name, which appears as a `cycle`, and the releases or span of years to pool."""


_NOT_PREGNANT = "is_pregnant IS NOT TRUE"
CONDITIONS = {
    # Data Brief 360. BMI is already rounded to one decimal.
    "obesity": Condition(when="bmi_kg_m2 >= 30", where=_NOT_PREGNANT),
    "severe_obesity": Condition(when="bmi_kg_m2 >= 40", where=_NOT_PREGNANT),
    # Data Brief 364: everyone with a reading.
    "hypertension": Condition(
        when="(systolic_bp_mmhg >= 130 OR diastolic_bp_mmhg >= 80 OR is_taking_bp_medication)"
        " IS TRUE",
        where=f"{_NOT_PREGNANT} AND COALESCE(systolic_bp_mmhg, diastolic_bp_mmhg) IS NOT NULL",
        min_age=18,
    ),
    # Data Brief 319: everyone in the fasting sample, diagnosed or not.
    "diabetes": Condition(
        when="(has_diagnosed_diabetes OR fasting_glucose_mg_dl >= 126 OR hba1c_pct >= 6.5) IS TRUE",
        where=_NOT_PREGNANT,
    ),
    # Data Brief 363, which includes pregnant women.
    "high_cholesterol": Condition(when="total_cholesterol_mg_dl >= 240"),
    "low_hdl": Condition(when="hdl_cholesterol_mg_dl < 40"),
}
