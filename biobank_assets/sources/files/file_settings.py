"""The settings of each file of a user's cohort."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from biobank_assets.cohort.cohort import ROW
from biobank_assets.settings.base import Names, Settings
from biobank_assets.settings.file import AnyFile, File, short_for, unless_set

Unit = Literal["hours", "days", "weeks", "months", "years"]
Rank = Literal["kingdom", "phylum", "class", "order", "family", "genus", "species", "strain"]
Vendor = Literal[
    "nightingale",
    "olink",
    "somascan",
    "metabolon",
    "mwtab",
    "metabolights",
    "biom",
    "qiime2",
    "metaphlan",
]
Sex = Literal["male", "female", "both"]


def is_reserved(name: str) -> bool:
    """Whether Polars would take a column's name for a pattern, or the cohort for its own."""
    return name in ("", "*", ROW) or (name.startswith("^") and name.endswith("$"))


def _check_name(name: str) -> str:
    if is_reserved(name):
        raise ValueError(f"no column may be named {name!r}")
    return name


def _check_pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return pattern


Pattern = Annotated[str, AfterValidator(_check_pattern)]
ColumnName = Annotated[str, AfterValidator(_check_name)]
Recode = dict[str, bool | str | None]
CodeLists = dict[str, Names]


class CodeFile(File):
    """A table with a row for each disease and code, such as a phecode map."""

    disease: str | None = None
    """The column that names the disease. Default: `phecode`, `disease` or the like."""
    code: str | None = None
    """The column of codes. Default: `icd10`, `code` or the like."""
    definitions: AnyFile | None = None
    """A table of each disease's name, sex and exclusions, if the first lacks them."""


def _code_file(value: Any) -> Any:
    """A path, or a mapping with `path`, is a file."""
    value = {"path": value} if isinstance(value, str) else value
    return CodeFile(**value) if isinstance(value, dict) and "path" in value else value


Codes = Annotated[
    CodeFile | CodeLists,
    BeforeValidator(_code_file, json_schema_input_type=str | CodeFile | CodeLists),
]


class Extract(Settings):
    """A column, or a part of each of its values."""

    column: str
    """The column's name."""
    pattern: Pattern | None = None
    """A regular expression. The value is its first group, or else all that it matches."""


class Long(Settings):
    """The columns of a table with a row for each sample and analyte."""

    name: str
    """The column that names the analyte."""
    value: str
    """The column that holds its value."""
    names: dict[str, str] = {}
    """The name of each analyte that the file gives as a code."""


class Conversion(Settings):
    """A change of unit: the value times a factor, plus an offset."""

    times: float = Field(default=1, allow_inf_nan=False)
    """The factor, such as 0.0555 for glucose from mg/dL to mmol/L."""
    plus: float = Field(default=0, allow_inf_nan=False)
    """Added after the factor."""


class Modality(File):
    """A set of measurements."""

    columns: Names | None = None
    """The columns to read. Default: all but ids, and those that make an outcome or a label."""
    matching: Pattern | None = None
    """Read the columns in which this regular expression is found."""
    exclude: Names = ()
    """Columns to leave out."""
    values: Literal["measurements", "counts"] = "measurements"
    """`counts` for counts or relative abundances."""
    long: Long | None = None
    """For a table with a row for each sample and analyte."""
    rank: Rank | None = unless_set(None)
    """The taxonomic rank to read. Default: species, if the table holds several."""
    vendor: Vendor | None = None
    """The file is this vendor's delivery, as it came."""
    rename: dict[str, str] = {}
    """New names for columns. The settings below use the new names."""
    categories: Names = ()
    """Columns whose values are categories, even where they look like numbers."""
    recode: dict[str, Recode] = {}
    """For a column, the replacement of each of some values. Null makes one missing."""
    convert: dict[str, Annotated[Conversion, short_for("times", float | Conversion)]] = {}
    """For a column, the factor that changes its unit."""
    units: dict[str, str] = {}
    """For a column, its unit after any conversion."""
    adjust_for: str | None = unless_set(None)
    """A column of any modality, such as a plate or batch, whose effects are taken out of these."""

    @model_validator(mode="after")
    def _check_adjustment(self) -> Self:
        if self.adjust_for and self.values == "counts":
            raise ValueError("counts cannot take `adjust_for`: make the batch a covariate")
        return self


class Label(File, Extract):
    """A class or a trait that studies predict or probe."""

    agrees_with: str | None = None
    """A SQL expression on the cohort's columns that the label must equal."""
    categories: bool = False
    """Its values are classes, even where they look like numbers."""
    recode: Recode = {}
    """The replacement of each of some values. Null makes one missing."""

    @property
    def named_columns(self) -> tuple[str, ...]:
        return (self.column,)


class Timed(File):
    """A file that says when something happened, by exactly one of `time`, `date` and `age`."""

    time: str | None = None
    """The column with the time since the sample, or since the first visit in a person's row."""
    unit: Unit | None = None
    """The unit of `time`."""
    date: str | None = None
    """The column with the date. The cohort needs a `date` too."""
    age: str | None = None
    """The column with the age in years. The cohort needs an age at the sample too."""

    @model_validator(mode="after")
    def _check_clock(self) -> Self:
        if [self.time, self.date, self.age].count(None) != 2:
            raise ValueError("give exactly one of `time`, `date` and `age`")
        if (self.time is None) != (self.unit is None):
            raise ValueError("`time` goes with a `unit`: hours, days, weeks, months or years")
        return self

    @property
    def when(self) -> str:
        """The column of whichever of the three is given."""
        return self.time or self.date or self.age or ""

    @property
    def named_columns(self) -> tuple[str, ...]:
        return (self.when,)


class Outcome(Timed):
    """One disease, or a table of many."""

    event: str | None = None
    """The column that tells an event from censoring. Without it, every row is an event."""
    event_is: Names | None = None
    """The values of `event` that mean an event. Default: 1, yes, true, dead and the like."""
    censored_at: float | None = Field(default=None, gt=0)
    """In place of `event`: a shorter `time` is an event, and this one is censored."""
    prevalent: str | None = None
    """The column that marks people who had the disease at baseline."""
    disease: str | None = None
    """The column that names the disease, in a table of many."""
    code: str | None = None
    """The column of diagnosis codes. Each three-character ICD-10 code becomes a disease."""
    codes: Codes | None = None
    """Your own diseases instead: lists of code prefixes or ranges such as I20-I25, or a file."""
    sex: Sex | dict[str, Sex] | None = unless_set(None)
    """Who can have it, or each of some of its diseases. Default: by code, name and cases."""
    where: str | None = unless_set(None)
    """A SQL condition on the cohort's columns. Only those who meet it are at risk."""
    label: str | None = unless_set(None)
    """What results call it, such as "Death from cancer"."""
    is_death: bool | None = unless_set(None)
    """It is a death, so follow-up for every other outcome ends there."""
    history: Names = unless_set(())
    """For a death, the yes-or-no columns that mark who had that disease at baseline."""

    @model_validator(mode="after")
    def _check_event(self) -> Self:
        for setting, needed in {
            "event_is": "event",
            "censored_at": "time",
            "codes": "code",
        }.items():
            if getattr(self, setting) is not None and getattr(self, needed) is None:
                raise ValueError(f"`{setting}` needs `{needed}`")
        for pair in [("event", "censored_at"), ("code", "disease"), ("code", "event")]:
            if all(getattr(self, setting) is not None for setting in pair):
                raise ValueError(f"give `{pair[0]}` or `{pair[1]}`, not both")
        return self

    @property
    def lists_only_events(self) -> bool:
        """Whether everyone else is censored at the end of the cohort's follow-up."""
        return self.event is None and self.censored_at is None

    def needs_an_end(self, has_end: bool) -> bool:
        """Whether some of its times may come from the end of the cohort's follow-up."""
        return self.lists_only_events or (has_end and self.date is not None)

    @property
    def named_columns(self) -> tuple[str, ...]:
        named = self.when, self.event, self.prevalent, self.disease, self.code
        return tuple(column for column in named if column is not None)
