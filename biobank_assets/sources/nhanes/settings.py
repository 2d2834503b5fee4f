"""The settings of the NHANES cohort."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, StringConstraints, field_validator

from biobank_assets.settings.base import Settings
from biobank_assets.settings.cohort import CohortSettings
from biobank_assets.sources.nhanes.estimate_settings import Estimates
from biobank_assets.sources.nhanes.releases import releases_in

EVERY_RELEASE = "-"

Span = Annotated[str, StringConstraints(pattern=r"^(\d{4})?-(\d{4})?$")]
"""The releases within some years: `2005-2010`, `2015-` or `-2008`. The narrowest span speaks."""
CdcName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_]*$", to_upper=True)]
SqlName = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]*$", max_length=64)]


def by_span(value: Any) -> Any:
    """A bare value holds for every release."""
    return value if isinstance(value, dict) else {EVERY_RELEASE: value}


CdcNames = Annotated[
    dict[Span, CdcName], BeforeValidator(by_span, json_schema_input_type=str | dict[Span, str])
]
Codes = Annotated[
    dict[Span, tuple[float, ...]],
    BeforeValidator(by_span, json_schema_input_type=list[float] | dict[Span, list[float]]),
]


class NhanesVariable(Settings):
    """A variable of CDC's to harmonise beside the built-in ones.

    `file`, `variable`, `missing` and `weight` may each differ by span of years, as in
    `{2005-2014: SLD010H, 2015-: SLD012}`.
    """

    file: CdcNames
    """The file's name without the release's letter: `PBCD` reads `PBCD_J`, `P_PBCD` and so on."""
    variable: CdcNames
    """The variable's name in that file."""
    missing: Codes | None = None
    """The codes that mean no value, such as `[77, 99]`. `[]` says that there are none."""
    unit: str | None = None
    """The unit, for the dictionary."""
    description: str | None = None
    """What it holds, for the dictionary."""
    values: dict[float, bool | str] = {}
    """For a categorical variable, what each code means: all text, or all true and false."""
    weight: CdcNames = {}
    """CDC's weight variable. Default: the one in the file, or else the examination weight."""
    modality: SqlName = "extra"
    """The modality by which a study may name it, together with others."""

    @field_validator("values")
    @classmethod
    def _of_one_kind(cls, values: dict[float, bool | str]) -> dict[float, bool | str]:
        if len({type(meaning) for meaning in values.values()}) > 1:
            raise ValueError("mixes text with true and false. Put yes and no in quotes")
        return values


class NhanesCohort(CohortSettings):
    """The US National Health and Nutrition Examination Survey, from 1999 on."""

    is_public = has_cycles = True

    kind: Literal["nhanes"]
    variables: dict[SqlName, NhanesVariable] = {}
    """Further variables, by the name of the column that each becomes."""
    estimates: Estimates = Estimates()
    """Population estimates beyond the built-in ones."""

    def releases_in(self, name: str) -> tuple[str, ...]:
        return releases_in(name)
