"""The settings of population estimates, and the conditions of NCHS's Data Briefs."""

from pydantic import Field

from biobank_assets.settings.base import Names, Settings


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
    """A mean in the population."""

    of: str
    """A numeric column, or a SQL expression of columns."""


class Estimates(Settings):
    """Population estimates beyond the built-in ones."""

    conditions: dict[str, Condition] = {}
    """Added to nhanes.prevalence. A built-in name is redefined."""
    means: dict[str, Mean] = {}
    """The rows of nhanes.means."""
    subgroups: dict[str, str] = {}
    """Names with SQL conditions or categorical columns. Every estimate is repeated within each."""
    periods: dict[str, Names] = {}
    """Each a name and the releases to pool. The name appears as a `cycle`."""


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
