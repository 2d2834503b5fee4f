"""The settings that every kind of study takes."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from biobank_assets.settings.base import Names, Settings


class Endpoints(Settings):
    """Which events count. Those whose event came before the sample are always excluded."""

    cap_years: float | None = Field(default=None, gt=0)
    """Follow-up ends this long after baseline. Null for no cap."""
    exclude_days: float = Field(default=0, ge=0)
    """People whose follow-up ends this early are excluded, and time zero moves here. In monthly
    data, 180 days are 6 months."""
    exclude_history: bool | dict[str, str] = False
    """Also exclude those who had an outcome's disease at baseline: `true` for the columns that the
    cohort names as its history, or else a SQL condition for each outcome."""
    min_events: int = Field(default=20, ge=1)
    """A disease with fewer events gets a row that says so, and no model."""


class Spanned(tuple[str, ...]):
    """Releases that a span stood for. Where two hold the same people, either may be left out."""


class Study(Settings):
    """A question about cohorts."""

    default_endpoints: ClassVar[Endpoints] = Endpoints()
    cohort_fields: ClassVar[tuple[str, ...]]
    """The settings that name cohorts: first the one that trains, last the one with outcomes."""
    column_fields: ClassVar[tuple[str, ...]] = ("covariates", "inputs")
    """The settings that name modalities or columns, for a dry run to check."""
    validated_by: ClassVar[str | None] = None
    """The study's step whose output `validation` is a `Validation` for its model's card."""

    if TYPE_CHECKING:
        kind: str  # a subclass has it as a field: a `Literal` of its name

    covariates: Names | None = None
    """Columns that every model adjusts for. Default: the cohort's age, sex and BMI."""
    where: str | None = None
    """A SQL condition on the cohort's columns that says who is studied."""
    releases: Names | None = None
    """The releases to study, or a span of years such as `2005-2014`. Default: all that can be
    analysed together."""
    outcomes: Names | None = None
    """The outcomes to study. Default: all of the cohort's. `[]` for none."""
    endpoints: Endpoints = Endpoints()
    """Changes to this kind of study's endpoint rules."""
    seed: int = Field(default=0, ge=0)
    """Seeds the splits, the models and the bootstrap."""

    @property
    def cohort_names(self) -> tuple[str, ...]:
        """The cohorts that the study reads."""
        return tuple(getattr(self, field) for field in self.cohort_fields)

    @property
    def keeps_model(self) -> bool:
        """False if these settings give no model, though its kind can have one."""
        return True

    @property
    def named_columns(self) -> dict[str, list[str]]:
        """The names in each of the `column_fields`."""
        return {field: list(_names(getattr(self, field, None))) for field in self.column_fields}

    @property
    def named_releases(self) -> dict[str, tuple[str, tuple[str, ...]]]:
        """Each setting that names releases, with their cohort. Only `releases` are the last's."""
        return {
            field: (self.cohort_names[-1 if field == "releases" else 0], names)
            for field, names in self
            if field.endswith("releases") and names
        }

    @property
    def model_file(self) -> str | None:
        """The file that its model comes from, if it trains none."""
        return None

    @property
    def training_where(self) -> str | None:
        """The condition on who trains the study's model."""
        return self.where

    @classmethod
    def suggested_for(cls, cohort: Mapping[str, Any]) -> dict[str, Any] | None:
        """Settings for `biobank init` to draft, if a cohort with these settings suits the kind."""
        return None

    @property
    def endpoint_rules(self) -> Endpoints:
        """This kind of study's defaults, with the user's changes."""
        return self.default_endpoints.model_copy(
            update=self.endpoints.model_dump(exclude_unset=True)
        )


class CohortStudy(Study):
    """A study of a single cohort."""

    cohort_fields = ("cohort",)

    cohort: str
    """The cohort to study."""


def _names(setting: Any) -> Iterator[str]:
    if isinstance(setting, str):
        yield setting
    else:
        for part in setting.values() if isinstance(setting, Mapping) else setting or ():
            yield from _names(part)


def assays(cohort: Mapping[str, Any]) -> list[str]:
    """A drafted cohort's modalities other than `clinical`, or else that."""
    modalities = list(cohort.get("modalities", ()))
    return [name for name in modalities if name != "clinical"] or modalities
