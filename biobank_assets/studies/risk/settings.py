"""The settings of a `risk` study."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, field_validator

from biobank_assets.settings.base import Names
from biobank_assets.settings.study import CohortStudy, Endpoints

MIN_EVENTS = 50
"""A horizon needs this many events, and as many non-events. A study may only ask for more."""


class RiskStudy(CohortStudy):
    """Estimates each person's absolute risk of each outcome within some years."""

    default_endpoints: ClassVar[Endpoints] = Endpoints(min_events=MIN_EVENTS)

    kind: Literal["risk"]
    inputs: Names = Field(min_length=1)
    """The modalities and columns to predict from."""
    horizons: tuple[Annotated[float, Field(gt=0, le=150)], ...] = Field((1, 3, 5, 10), min_length=1)
    """The years within which to estimate risk."""
    competing: Names | None = None
    """The outcomes that end the risk of the others. Default: the cohort's death from any cause."""

    @field_validator("horizons")
    @classmethod
    def _in_order(cls, horizons: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(sorted(set(horizons)))

    @field_validator("endpoints")
    @classmethod
    def _keeps_the_gate(cls, endpoints: Endpoints) -> Endpoints:
        if "min_events" in endpoints.model_fields_set and endpoints.min_events < MIN_EVENTS:
            raise ValueError(f"a risk study's `min_events` cannot be under {MIN_EVENTS}")
        return endpoints
