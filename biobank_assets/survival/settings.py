"""The settings of every study that scans diseases."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field


class ScanSettings(BaseModel):
    """How a scan judges its models."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    evaluation: Literal["auto", "cross_fit", "holdout"] = "auto"
    """`auto` cross-fits in five folds below 100,000 people, and holds out a fifth above."""
    replicates: Annotated[int, Field(ge=100, le=10_000)] = 1000
    """Bootstrap replicates behind each interval."""
