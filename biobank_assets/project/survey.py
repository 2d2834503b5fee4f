"""The settings of survey estimates and of hazard-ratio tables."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from biobank_assets.project.base import Names, Settings


class Measure(Settings):
    """What a condition and a mean share."""

    where: str | None = None
    """A SQL condition that narrows the population."""
    min_age: Literal[18, 20] = 20
    """The youngest age included. It also picks the standard population."""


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
    """Names with SQL conditions. Every estimate is repeated within each, in nhanes.subgroups."""
    periods: dict[str, Names] = {}
    """Each a name and the releases to pool. The name appears as a `cycle`."""


class HazardRatioSettings(BaseModel):
    """The part of a `survival` study that yields a paper's tables."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    exposures: Names = ()
    """Columns or modalities to report hazard ratios for, one at a time."""
    adjustments: dict[str, Names] | None = None
    """Named sets of columns to adjust for. Default: none, then the covariates."""
    reference_levels: dict[str, str] = {}
    """For a categorical exposure, the level to compare with. Default: the commonest."""
