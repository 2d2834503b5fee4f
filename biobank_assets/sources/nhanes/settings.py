"""The settings of the NHANES cohort."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, StringConstraints, field_validator, model_validator

from biobank_assets.settings.base import Names, Settings
from biobank_assets.settings.cohort import CohortSettings
from biobank_assets.settings.file import File, short_for
from biobank_assets.sources.nhanes.estimate_settings import Estimates
from biobank_assets.sources.nhanes.releases import Release, is_full_name, releases_in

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


def _recodes_by_span(value: Any) -> Any:
    has_spans = isinstance(value, dict) and all(isinstance(v, dict) for v in value.values())
    return value if has_spans else {EVERY_RELEASE: value}


_Recodes = dict[Span, dict[float, float]]


class NhanesVariable(Settings):
    """A variable of CDC's to harmonise beside the built-in ones. Its name alone is enough.

    `variable`, `file`, `missing`, `recode` and `weight` may each differ by span of years, as in
    `{2005-2014: SLD010H, 2015-: SLD012}`.
    """

    variable: CdcNames = {}
    """CDC's name for it."""
    file: CdcNames = {}
    """The file's name without the release's letter: `PBCD` reads `PBCD_J`, `P_PBCD` and so on.
    Default: the one that has the variable."""
    summary: str | None = None
    """In place of `variable`, a SQL aggregate of a person's rows in `file`: `sum(DR1IKCAL)`."""
    missing: Codes | None = None
    """Codes that mean no value, besides the codebook's. `[]` says that there are none at all."""
    recode: Annotated[
        _Recodes,
        BeforeValidator(_recodes_by_span, json_schema_input_type=dict[float, float] | _Recodes),
    ] = {}
    """Codes to replace by other numbers, such as `{666: 0}`."""
    values: dict[float, bool | str] | Literal["labels"] = {}
    """What each code of a category means: all text, or all true and false. `labels` takes the
    codebook's. Default: the codes stay numbers."""
    accept_changes: bool = False
    """Read it across changes of its codes or wording, and count its jumps as explained."""
    as_published: bool = False
    """Apply none of CDC's assay bridges to it."""
    weight: CdcNames = {}
    """CDC's weight variable. Default: the one in the file, or else that of the examination or the
    interview, according to who has values."""
    unit: str | None = None
    """The unit, for the dictionary. Default: the one in CDC's label."""
    description: str | None = None
    """What it holds, for the dictionary. Default: CDC's label."""
    modality: SqlName = "extra"
    """The modality by which a study may name it, together with others."""

    def named_file(self, release: Release) -> str | None:
        """The full name of its `file` in a release."""
        stem = release.pick(self.file)
        if stem is None:
            return None
        may_span = stem.startswith("SS") and EVERY_RELEASE not in self.file  # stored specimens
        return release.file_name(stem) if may_span or release.owns(stem) else None

    def may_be_elsewhere(self, release: Release) -> bool:
        """Whether to look for it in a release's other files."""
        stem = release.pick(self.file)
        return not self.file or (stem is not None and not is_full_name(stem))

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.variable) == bool(self.summary):
            raise ValueError("give CDC's name as `variable`, or else a `summary` of a file's rows")
        if self.summary and (not self.file or self.recode or self.values):
            raise ValueError("a `summary` needs its `file`, and takes no `recode` or `values`")
        return self

    @field_validator("values")
    @classmethod
    def _of_one_kind(cls, values: Any) -> Any:
        if values != "labels" and len({type(meaning) for meaning in values.values()}) > 1:
            raise ValueError("mixes text with true and false. Put yes and no in quotes")
        return values


class OwnTable(File):
    """A table of the user's with a row for each of some participants. Its `id` is CDC's SEQN."""

    columns: Names | None = None
    """The columns to read. Default: all."""
    rename: dict[str, SqlName] = {}
    """New names for columns. Any other name is put in lower case."""
    categories: Names = ()
    """Columns of numbers that are categories."""
    recode: dict[str, dict[str, bool | str | None]] = {}
    """For a column, values to replace."""
    plausible: dict[str, tuple[float, float]] = {}
    """For a column, the range of its true values, if one of them looks like a code."""
    weight: str | None = None
    """A column with the table's own sampling weight, or CDC's name for a weight. Default: that of
    the examination or the interview, according to who has values."""


class NhanesCohort(CohortSettings):
    """The US National Health and Nutrition Examination Survey, from 1999 on."""

    is_public = has_cycles = has_assay_scales = True

    kind: Literal["nhanes"]
    variables: dict[
        SqlName, Annotated[NhanesVariable, short_for("variable", str | NhanesVariable)]
    ] = {}
    """Further variables, by the name of the column that each becomes."""
    tables: dict[SqlName, Annotated[OwnTable, short_for("path", str | OwnTable)]] = {}
    """Your own tables, by the name of the modality that each becomes."""
    estimates: Estimates = Estimates()
    """Population estimates beyond the built-in ones."""

    def releases_in(self, name: str) -> tuple[str, ...]:
        return releases_in(name)
