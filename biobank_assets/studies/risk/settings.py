"""The settings of a `risk` study."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from biobank_assets.settings.base import Names, listed
from biobank_assets.settings.study import CohortStudy, Endpoints
from biobank_assets.settings.terms import Term

MIN_EVENTS = 50
"""A horizon needs this many events, and as many non-events. A study may only ask for more."""


class RiskStudy(CohortStudy):
    """Estimates absolute risks within some years. It cannot take a lower `min_events`."""

    default_endpoints: ClassVar[Endpoints] = Endpoints(min_events=MIN_EVENTS)

    column_fields = "covariates", "inputs", "baseline", "published"

    kind: Literal["risk"]
    inputs: Names = Field(min_length=1)
    """The modalities and columns to predict from."""
    horizons: tuple[Annotated[float, Field(gt=0, le=150)], ...] = Field((1, 3, 5, 10), min_length=1)
    """The years within which to estimate risk."""
    competing: Names | None = None
    """The outcomes that end the risk of the others. Default: the cohort's death from any cause.
    `[]` for none."""
    terms: dict[str, Term] = {}
    """Names with SQL expressions, or with a file of `weights`, to use as columns in the study."""
    baseline: Names = ()
    """What is already in use, such as a published score. With the covariates, it gets a Cox model
    of its own, which the selected model is compared with."""
    published: dict[str, dict[float, str]] = {}
    """For an outcome and a horizon, a column that is a risk from 0 to 1, to judge as it stands."""
    thresholds: Annotated[
        tuple[Annotated[float, Field(gt=0, lt=1)], ...],
        BeforeValidator(listed, json_schema_input_type=float | list[float]),
        Field(min_length=1),
    ] = (0.05, 0.1, 0.2)
    """The risks at which one would act. They bound the categories of reclassification."""

    @field_validator("horizons", "thresholds")
    @classmethod
    def _in_order(cls, values: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(sorted(set(values)))

    @model_validator(mode="after")
    def _has_the_published_horizons(self) -> Self:
        for years in (years for risks in self.published.values() for years in risks):
            if years not in self.horizons:
                raise ValueError(f"a risk is `published` at {years:g} years. Add it to `horizons`")
        return self

    @property
    def published_columns(self) -> list[str]:
        return [name for risks in self.published.values() for name in risks.values()]

    @field_validator("endpoints")
    @classmethod
    def _keeps_the_gate(cls, endpoints: Endpoints) -> Endpoints:
        if "min_events" in endpoints.model_fields_set and endpoints.min_events < MIN_EVENTS:
            raise ValueError(f"a risk study's `min_events` cannot be under {MIN_EVENTS}")
        return endpoints
