"""The settings of a UK Biobank export."""

import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from biobank_assets.settings.base import Identifier, Names, Settings
from biobank_assets.settings.file import AnyFile, unless_set
from biobank_assets.sources.files.file_settings import Codes, ColumnName, Sex
from biobank_assets.sources.files.settings import UserCohort
from biobank_assets.sources.ukb.fields import ID_COLUMNS


def _one_or_many(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Files = Annotated[
    tuple[AnyFile, ...],
    BeforeValidator(_one_or_many, json_schema_input_type=AnyFile | list[AnyFile]),
]


class Nations(Settings):
    """The censoring date of each nation's records."""

    england: datetime.date
    scotland: datetime.date
    wales: datetime.date


class UkbCohort(UserCohort):
    """A UK Biobank export, in the layout of the Research Analysis Platform or the legacy one."""

    kind: Literal["ukb"]
    participants: Files = Field(min_length=1)
    """The table with a row for each participant, or several that share its fields out."""
    instances: tuple[Annotated[int, Field(ge=0, le=3)], ...] = Field(default=(0,), min_length=1)
    """The assessment visits to take samples from. 0 is baseline."""
    fields: dict[Identifier, dict[ColumnName, int]] = {}
    """Further columns: for a modality, each column's name and field id."""
    categories: Names = ()
    """Those of `fields` that are coded answers. Codes for no answer become missing."""
    olink: Files = ()
    """The long Olink table, or wide ones, each named after its instance or in their order."""
    olink_coding: AnyFile | None = None
    """Coding 143, which names the proteins of the long table."""
    hesin: AnyFile | None = None
    """The record table of hospital episodes."""
    hesin_diag: AnyFile | None = None
    """The record table of those episodes' diagnoses."""
    death: AnyFile | None = None
    """The record table of deaths."""
    death_cause: AnyFile | None = None
    """The record table of their causes."""
    codings: AnyFile | None = unless_set(None)
    """UK Biobank's table of codings, which turns the meanings in an export back into codes."""
    self_report_coding: AnyFile | None = unless_set(None)
    """Coding 609, which gives the ICD-10 code of every self-reported illness."""
    follow_up_until: datetime.date | Nations | None = None
    """The censoring date of the records, or each nation's. Without it, there are no outcomes."""
    codes: Codes | None = None
    """Your own diseases: lists of ICD-10 prefixes or ranges, or a file. Default: every code."""
    sex: dict[str, Sex] = unless_set({})
    """Who can have each of some diseases. Default: by its codes and its cases."""
    where: dict[str, str] = unless_set({})
    """For a disease, a SQL condition on the cohort's columns that says who is at risk."""

    @model_validator(mode="after")
    def _check_records(self) -> Self:
        if (self.hesin is None) != (self.hesin_diag is None):
            raise ValueError("`hesin` and `hesin_diag` go together")
        if self.death_cause and not self.death:
            raise ValueError("`death_cause` needs `death`")
        if (self.hesin or self.death or self.codes) and not self.follow_up_until:
            raise ValueError("outcomes need `follow_up_until`, the censoring date of the records")
        return self

    @property
    def id_names(self) -> tuple[str, ...]:
        return ID_COLUMNS
