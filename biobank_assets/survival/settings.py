"""The settings of every study that scans diseases."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from biobank_assets.settings.base import Names


class ScanSettings(BaseModel):
    """How a scan judges its models."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    evaluation: Literal["auto", "cross_fit", "holdout"] = "auto"
    """`auto` cross-fits in five folds, but holds out a fifth for a disease with 5,000 events or
    more among 100,000 people or more."""
    replicates: Annotated[int, Field(ge=100, le=10_000)] = 1000
    """Bootstrap replicates behind each interval."""


class RiskSetSettings(BaseModel):
    """Whom a case is compared with, in fits and in C."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    strata: Names = ()
    """Columns, each combination of whose values has a baseline hazard of its own."""
    time_scale: Literal["follow_up", "age"] = "follow_up"
    """With `age`, people enter at the age of their sample, and are compared at the same age."""
