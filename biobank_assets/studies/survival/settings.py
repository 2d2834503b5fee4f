"""The settings of a `survival` study, and of every study that scans diseases."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import model_validator

from biobank_assets.regression.settings import ExposureSettings
from biobank_assets.settings.base import Names
from biobank_assets.settings.study import CohortStudy, assays
from biobank_assets.survival.settings import RiskSetSettings, ScanSettings


class SurvivalStudy(CohortStudy, ScanSettings, RiskSetSettings, ExposureSettings):
    """Compares sets of features as predictors of each disease, or reports hazard ratios."""

    column_fields = ("covariates", "arms", "analytes", "exposures", "adjustments", "strata")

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

    @classmethod
    def suggested_for(cls, cohort: Mapping[str, Any]) -> dict[str, Any] | None:
        modalities = list(cohort.get("modalities", ()))
        base = [name for name in modalities if name not in assays(cohort)]
        return {"arms": {"base": base, "full": modalities}} if "outcomes" in cohort else None
