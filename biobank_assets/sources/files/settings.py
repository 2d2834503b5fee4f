"""The settings of a cohort read from the user's files."""

import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from biobank_assets.settings.base import Identifier, Names
from biobank_assets.settings.cohort import CohortSettings
from biobank_assets.settings.file import AnyFile, File, short_for, unless_set
from biobank_assets.sources.files import file_settings

AnyColumn = Annotated[file_settings.Extract, short_for("column", str | file_settings.Extract)]


class UserCohort(CohortSettings):
    """What every cohort read from the user's files takes."""

    simulated: bool = False
    """The data are not real. Every result from them is marked."""
    enriched: bool = False
    """Cases were oversampled, so absolute risks do not describe a population."""
    withdrawn: AnyFile | None = None
    """A list of the people who have withdrawn. They leave every table and model."""
    reinstated: Names = unless_set(())
    """Ids that have been taken off that list on purpose. Any others stay withdrawn."""
    barred: Names = ()
    """Further columns that no model may take as an input."""
    plausible: dict[str, tuple[float, float]] = {}
    """For a column, the lowest and highest value that do not suggest a coding error."""
    weight: str | None = unless_set(None)
    """The column of sampling weights: one over each person's chance of being in the cohort."""
    strata: str | None = unless_set(None)
    """The column of the strata that people or clusters were sampled within."""
    cluster: str | None = unless_set(None)
    """The column that groups people who are not independent: a family, household or clinic."""

    @model_validator(mode="after")
    def _check_design(self) -> Self:
        named = {*getattr(self, "modalities", ()), *getattr(self, "fields", ())}
        if self.design_columns and "design" in named:
            raise ValueError("the modality `design` is made from the sampling: rename yours")
        if self.weight in ("stratum", "psu"):
            raise ValueError(f"the column of weights may not be named {self.weight}")
        return self

    @property
    def id_names(self) -> tuple[str, ...]:
        """What the id column of the withdrawal list may be called."""
        raise NotImplementedError

    @property
    def design_columns(self) -> list[str]:
        return [column for column in (self.weight, self.strata, self.cluster) if column]

    @property
    def is_simulated(self) -> bool:
        return self.simulated

    @property
    def files(self) -> list[File]:
        """Every file that the cohort is read from."""
        return _files_in([getattr(self, name) for name in type(self).model_fields])


class FilesCohort(UserCohort):
    """A cohort in files of any layout, joined on the id."""

    kind: Literal["files"] = "files"
    id: Names = Field(min_length=1)
    """The column that names a sample, or the columns that do so together."""
    person: AnyColumn | None = None
    """The column that groups a person's samples."""
    visit: AnyColumn | None = None
    """The column that orders a person's samples. Without `person`, `id` names the person."""
    visit_order: Names | None = None
    """The visits in time order, if they are words."""
    visit_unit: file_settings.Unit | None = None
    """The unit of `visit`, if it is a time."""
    date: str | None = None
    """The column with each sample's date."""
    birth_date: str | None = unless_set(None)
    """The column with the date of birth. With `date`, it gives the modality `age`."""
    samples: AnyFile | None = None
    """The file that lists the cohort's samples. Default: every sample that a modality has."""
    modalities: dict[
        Identifier,
        Annotated[file_settings.Modality, short_for("path", str | file_settings.Modality)],
    ] = Field(min_length=1)
    """The sets of measurements, by name."""
    labels: dict[file_settings.ColumnName, file_settings.Label] = {}
    """The classes and traits, by name."""
    outcomes: dict[str, file_settings.Outcome] = {}
    """The diseases, by name. The name of a table of many is not used."""
    follow_up: file_settings.Timed | None = None
    """When each person's follow-up ended, for outcomes that list only events."""
    follow_up_until: datetime.date | None = None
    """The date on which everyone's follow-up ends, for outcomes that list only events."""
    death: Literal[False] | str | None = None
    """The outcome that is death from any cause, or false if none is. Default: found by name."""
    roles: dict[Literal["age", "sex", "bmi", "ethnicity"], str | None] = {}
    """The column for each role, or null for none. Default: found by name."""
    covariates: Names | None = None
    """What studies adjust for unless they say otherwise. Default: age, sex and BMI."""

    @model_validator(mode="after")
    def _check_visits(self) -> Self:
        if self.visit is None and (self.visit_order or self.visit_unit):
            raise ValueError("`visit_order` and `visit_unit` need `visit`")
        if self.visit and self.person is None and len(self.id) > 1:
            raise ValueError("with several columns in `id`, `visit` needs `person`")
        return self

    @model_validator(mode="after")
    def _check_follow_up(self) -> Self:
        timed = [*self.outcomes.values(), *filter(None, [self.follow_up])]
        if self.birth_date and "age" in self.modalities:
            raise ValueError("`birth_date` makes the modality `age`: rename yours")
        if self.date is None and (
            self.follow_up_until or self.birth_date or any(file.date for file in timed)
        ):
            raise ValueError("times by dates need `date`, the column with each sample's date")
        return self

    @property
    def has_outcomes(self) -> bool:
        return bool(self.outcomes)

    @property
    def has_end(self) -> bool:
        """Whether the cohort says when follow-up ended."""
        return bool(self.follow_up or self.follow_up_until)

    @property
    def id_names(self) -> tuple[str, ...]:
        return *([self.person_column.column] if self.person_column else []), *self.id

    @property
    def person_column(self) -> file_settings.Extract | None:
        """Where the person's id is, if a person may have several samples."""
        return self.person or (file_settings.Extract(column=self.id[0]) if self.visit else None)

    @property
    def key(self) -> tuple[str, ...]:
        """The columns that together name a sample."""
        if (
            self.visit
            and self.person_column == file_settings.Extract(column=self.id[0])
            and len(self.id) == 1
        ):
            return self.id[0], self.visit.column
        return self.id


def _files_in(value: Any) -> list[File]:
    if isinstance(value, File):
        return [value, *_files_in([item for _, item in value])]
    inside = value.values() if isinstance(value, dict) else value
    is_nested = isinstance(value, dict | list | tuple)
    return [file for item in inside for file in _files_in(item)] if is_nested else []
