"""The settings of a `survival` study, and of every study that scans diseases."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from biobank_assets.regression.settings import ExposureSettings
from biobank_assets.settings.base import Names, Settings, listed
from biobank_assets.settings.study import CohortStudy, assays
from biobank_assets.survival.settings import RiskSetSettings, ScanSettings

WHOLE_PANEL = "whole_panel"
"""The arm that signatures are chosen from, unless the study has named it."""

_Sizes = Annotated[
    tuple[Annotated[int, Field(ge=1, le=100)], ...],
    Field(min_length=1),
    BeforeValidator(listed, json_schema_input_type=int | list[int]),
]


class Signatures(Settings):
    """For each disease, a few analytes that stand for a whole panel."""

    panel: Annotated[Names, Field(min_length=1)]
    """The modalities and columns to choose from."""
    sizes: _Sizes = (5, 10, 20)
    """The numbers of analytes. Each gives an arm, such as `signature_5`."""


class SurvivalStudy(CohortStudy, ScanSettings, RiskSetSettings, ExposureSettings):
    """Compares sets of features as predictors of each disease, or reports hazard ratios."""

    column_fields = (
        *("covariates", "arms", "analytes", "signature_panel"),
        *("exposures", "adjustments", "strata"),
    )

    kind: Literal["survival"]
    arms: dict[str, Names] = {}
    """Named sets of modalities and columns, each fitted with the covariates. The first is the
    baseline."""
    analytes: Names | None = None
    """Modalities and columns whose numbers each get an adjusted hazard ratio per SD. Default:
    those of the arms."""
    signatures: Signatures | None = None
    """Chooses a few analytes of a panel for each disease, and adds them to the baseline."""

    @property
    def keeps_model(self) -> bool:
        return self.signatures is not None

    @property
    def signature_panel(self) -> tuple[str, ...]:
        return self.signatures.panel if self.signatures else ()

    @property
    def named_arms(self) -> dict[str, tuple[str, ...]]:
        """Signatures need a baseline."""
        return self.arms or ({"covariates": ()} if self.signatures else {})

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not (self.named_arms or self.analytes or self.exposures):
            raise ValueError(
                "a survival study needs `arms`, `analytes` or `exposures`, or else `signatures`"
            )
        for arm in self.arms if self.signatures else ():
            if arm == WHOLE_PANEL or arm.startswith("signature_"):
                raise ValueError(f"`signatures` names its own arms, so rename the arm {arm!r}")
        return self

    @classmethod
    def suggested_for(cls, cohort: Mapping[str, Any]) -> dict[str, Any] | None:
        modalities = list(cohort.get("modalities", ()))
        base = [name for name in modalities if name not in assays(cohort)]
        return {"arms": {"base": base, "full": modalities}} if "outcomes" in cohort else None
