"""The settings of each file of a user's cohort."""

import codecs
import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from biobank_assets.cohort.cohort import ROW
from biobank_assets.project.base import Names, Settings

Unit = Literal["hours", "days", "weeks", "months", "years"]


def short_for(key: str, schema: Any = str) -> BeforeValidator:
    """Lets a single value stand for a mapping with only that key."""

    def expand(value: Any) -> Any:
        return {key: value} if isinstance(value, str | int | float) else value

    return BeforeValidator(expand, json_schema_input_type=schema)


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


def _check_encoding(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError:
        raise ValueError(f"{name!r} is not an encoding, such as cp1252 or utf-16") from None


Pattern = Annotated[str, AfterValidator(_check_pattern)]
ColumnName = Annotated[str, AfterValidator(_check_name)]
Recode = dict[str, bool | str | None]
CodeLists = dict[str, Names]


class File(Settings):
    """A table in a file, and how to read it where that is not evident."""

    path: str
    """CSV or TSV (plain or .gz), Parquet, xlsx, XPT, SAS7BDAT or Stata. May hold `{release}`."""
    id: Names | None = None
    """The id's column in this file, if it is not the cohort's."""
    per: Literal["sample", "person"] | None = None
    """Whose id that is. Default: a person's if the column is the cohort's `person`."""
    samples: Literal["rows", "columns"] = "rows"
    """Where the samples are. With `columns`, the first column names the variables."""
    keep: dict[str, Names] = {}
    """Read only the rows with one of these values in each of these columns."""
    duplicates: Literal["stop", "first", "last", "drop"] = "stop"
    """What to do with rows that share an id and differ. Identical rows always count once."""
    missing: Names = ()
    """Further spellings of a missing value, such as -9."""
    below_limit: Literal["limit", "half", "zero", "missing"] = "limit"
    """What `<0.5` becomes. `<LOD` has no limit: it is missing, or half the smallest value."""
    date_format: str | None = None
    """The spelling of dates, such as `%d/%m/%Y`, or `excel` for serial numbers."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark. The other one then groups thousands."""
    separator: str | None = Field(default=None, pattern=r"^[\t -~]$")
    """The character between cells. Default: a comma, semicolon, tab or bar, as found."""
    encoding: Annotated[str, AfterValidator(_check_encoding)] = "utf-8"
    """The encoding of a text, SAS or Stata file, such as cp1252."""
    sheet: str | None = None
    """The sheet of a workbook. Default: the only one that has the id."""
    header_row: int | None = Field(default=None, ge=1)
    """The row of column names, counted from 1. Default: found below any title."""

    @property
    def named_columns(self) -> tuple[str, ...]:
        """The columns that these settings single out, apart from the id."""
        return ()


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
    vendor: Literal["nightingale", "olink"] | None = None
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
    codes: CodeLists | None = None
    """Your own diseases instead, each a list of code prefixes or ranges such as I20-I25."""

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

    @property
    def named_columns(self) -> tuple[str, ...]:
        named = self.when, self.event, self.prevalent, self.disease, self.code
        return tuple(column for column in named if column is not None)


AnyFile = Annotated[File, short_for("path", str | File)]
"""A path, or a file's settings."""
