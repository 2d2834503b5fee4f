"""The settings of a table in a file."""

import codecs
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from biobank_assets.settings.base import Names, Settings


def short_for(key: str, schema: Any = str) -> BeforeValidator:
    """Lets a single value stand for a mapping with only that key."""

    def expand(value: Any) -> Any:
        return {key: value} if isinstance(value, str | int | float) else value

    return BeforeValidator(expand, json_schema_input_type=schema)


def unless_set(default: Any) -> Any:
    """A default that is left out of checksums, so that settings from before it keep theirs."""
    return Field(default=default, exclude_if=lambda value: value == default)


def _check_encoding(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError:
        raise ValueError(f"{name!r} is not an encoding, such as cp1252 or utf-16") from None


class File(Settings):
    """A table in a file, and how to read it where that is not evident."""

    path: Annotated[str, BeforeValidator(lambda path: path, json_schema_input_type=str | list[str])]
    """A table or a delivery. May hold `{release}`. A list, or `*`, stacks several files."""
    stacked: Names = unless_set(())
    """Further files with the same columns."""
    id: Names | None = None
    """The id's column in this file, if it is not the cohort's."""
    per: Literal["sample", "person"] | None = None
    """Whose id that is. Default: a person's if the column is the cohort's `person`."""
    samples: Literal["rows", "columns"] = "rows"
    """Where the samples are. With `columns`, the first column names the variables."""
    keep: dict[str, Names] = {}
    """Read only the rows with one of these values in each of these columns."""
    drop: dict[str, Names] = unless_set({})
    """Leave out the rows with one of these values in any of these columns."""
    duplicates: Literal["stop", "first", "last", "drop"] = "stop"
    """What to do with rows that share an id and differ. Identical rows always count once."""
    missing: Names = ()
    """Further spellings of a missing value, such as -9."""
    below_limit: Literal["limit", "half", "zero", "missing"] = "limit"
    """What `<0.5` becomes. For `<LOD`, the limit is the analyte's smallest value."""
    undetected: Names = unless_set(())
    """Further spellings of `<LOD`, such as ND."""
    date_format: str | None = None
    """The spelling of dates, such as `%d/%m/%Y`, or `excel` for serial numbers."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark. The other one then groups thousands."""
    separator: str | None = Field(default=None, pattern=r"^[\t -~]$")
    """The character between cells. Default: a comma, semicolon, tab or bar, as found."""
    encoding: Annotated[str, AfterValidator(_check_encoding)] = "utf-8"
    """The encoding of a text, SAS or Stata file. Default: UTF-8, UTF-16 or cp1252, as found."""
    sheet: str | None = None
    """The sheet of a workbook, or the table in R data. Default: the only one that has the id."""
    header_row: int | None = Field(default=None, ge=1)
    """The row of column names, counted from 1. Default: found below any title."""

    @model_validator(mode="before")
    @classmethod
    def _stack(cls, given: Any) -> Any:
        if (
            isinstance(given, dict)
            and isinstance(paths := given.get("path"), list | tuple)
            and paths
        ):
            return given | {"path": paths[0], "stacked": paths[1:]}
        return given

    @property
    def paths(self) -> tuple[str, ...]:
        return self.path, *self.stacked

    @property
    def named_columns(self) -> tuple[str, ...]:
        """The columns that these settings single out, apart from the id."""
        return ()


AnyFile = Annotated[File, short_for("path", str | File)]
"""A path, or a file's settings."""
