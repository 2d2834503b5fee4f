"""The settings of a `profile` study."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from biobank_assets.settings.base import Names
from biobank_assets.settings.study import CohortStudy, assays
from biobank_assets.survival.settings import ScanSettings


class ProfileStudy(CohortStudy, ScanSettings):
    """Learns what is usual without labels: who deviates from it, and whether there are clusters."""

    column_fields = "covariates", "inputs", "labels", "controls"

    kind: Literal["profile"]
    inputs: Names = Field(min_length=1)
    """The modalities and columns that the autoencoder reads. Covariates are not added."""
    labels: Names | None = None
    """The labels to probe, and to describe clusters by. Default: all that have classes."""
    controls: Names = ()
    """Columns such as the site or plate, which clusters must not follow. The release, missing
    values, age and sex are always checked. Numbers are cut into fifths."""
    latent: int = Field(default=16, ge=1, le=128)
    """The embedding's dimensions. It never has more than half as many as the inputs."""

    @model_validator(mode="after")
    def _keeps_labels_from_clusters(self) -> Self:
        if both := sorted(set(self.labels or ()) & set(self.controls)):
            raise ValueError(f"{both[0]!r} cannot be in both `labels` and `controls`")
        return self

    @classmethod
    def suggested_for(cls, cohort: Mapping[str, Any]) -> dict[str, Any] | None:
        return {"inputs": assays(cohort)[0]} if assays(cohort) else None
