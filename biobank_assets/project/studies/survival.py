"""The settings of a `survival` study, and of every study that scans diseases."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from biobank_assets.project.base import Names
from biobank_assets.project.studies.base import CohortStudy
from biobank_assets.project.survey import HazardRatioSettings


class ScanSettings(BaseModel):
    """How a scan judges its models."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    evaluation: Literal["auto", "cross_fit", "holdout"] = "auto"
    """`auto` cross-fits in five folds below 100,000 people, and holds out a fifth above."""
    replicates: Annotated[int, Field(ge=100, le=10_000)] = 1000
    """Bootstrap replicates behind each interval."""


class SurvivalStudy(CohortStudy, ScanSettings, HazardRatioSettings):
    """Compares sets of features as predictors of each disease, or reports hazard ratios."""

    kind: Literal["survival"]
    arms: dict[str, Names] = {}
    """Named sets of modalities and columns, each fitted with the covariates. The first is the
    baseline."""
    analytes: Names | None = None
    """Modalities and columns whose numbers each get an adjusted hazard ratio per SD. Default:
    those of the arms."""

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not (self.arms or self.analytes or self.exposures):
            raise ValueError("a survival study needs `arms`, `analytes` or `exposures`")
        return self
