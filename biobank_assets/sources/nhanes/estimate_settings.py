"""The settings of population estimates."""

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
