"""The settings that every kind of study takes."""

from typing import ClassVar

from pydantic import Field

from biobank_assets.project.base import Names, Settings


class Endpoints(Settings):
    """Which events count. Prevalent cases are always excluded."""

    cap_years: float | None = Field(default=None, gt=0)
    """Follow-up ends this long after baseline. Null for no cap."""
    exclude_days: float = Field(default=0, ge=0)
    """People whose follow-up ends this early are excluded, and time zero moves here."""
    min_events: int = Field(default=20, ge=1)
    """A disease with fewer events gets a row that says so, and no model."""


class Study(Settings):
    """A question asked of one or more cohorts."""

    default_endpoints: ClassVar[Endpoints] = Endpoints()

    covariates: Names | None = None
    """Columns that every model adjusts for. Default: the cohort's age, sex and BMI."""
    where: str | None = None
    """A SQL condition on the cohort's columns that says who is studied."""
    releases: Names | None = None
    """The releases to study. Default: all that can be analysed together."""
    outcomes: Names | None = None
    """The outcomes to study. Default: all of the cohort's."""
    endpoints: Endpoints = Endpoints()
    """Changes to this kind of study's endpoint rules."""
    seed: int = Field(default=0, ge=0)
    """Seeds the splits, the models and the bootstrap."""

    @property
    def cohort_names(self) -> tuple[str, ...]:
        """The cohorts that the study reads."""
        raise NotImplementedError

    @property
    def endpoint_rules(self) -> Endpoints:
        """This kind of study's defaults, with the user's changes."""
        return self.default_endpoints.model_copy(
            update=self.endpoints.model_dump(exclude_unset=True)
        )


class CohortStudy(Study):
    """A study of a single cohort."""

    cohort: str
    """The cohort to study."""

    @property
    def cohort_names(self) -> tuple[str, ...]:
        return (self.cohort,)
