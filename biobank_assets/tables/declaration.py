"""A table's declaration: the source of its checks, UI columns, SQL comments and documentation."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

DataType = pl.DataType | type[pl.DataType]


@dataclass(frozen=True)
class Column:
    """A column's name, type, meaning and valid values."""

    name: str
    dtype: DataType | None
    """None accepts any type."""
    description: str
    nullable: bool = False
    low: float | None = None
    high: float | None = None
    allowed: tuple[str, ...] = ()

    def optional(self) -> "Column":
        """The same column, with nulls allowed."""
        return replace(self, nullable=True)


@dataclass(frozen=True)
class Table:
    """A warehouse table, named `schema.table`. Its description says what one row is."""

    name: str
    description: str
    columns: tuple[Column, ...] = field(hash=False, repr=False)
    key: tuple[str, ...] = ()
    """Columns that identify a row; nulls count as values."""
    other_columns: str | None = None
    """Describes any further columns, whose names come from the data. None forbids them."""
    is_person_level: bool = False
    """Such rows stay out of reports, and out of previews unless the user asks."""
    headline: str | None = None
    """The result whose moves `meta.changes` lists, for each key."""

    def empty(self) -> pl.DataFrame:
        """The table with no rows."""
        return pl.DataFrame(schema={c.name: c.dtype or pl.String for c in self.columns})

    def from_rows(self, rows: Iterable[Mapping[str, Any]]) -> pl.DataFrame:
        """Rows as a frame of the declared types. A column that a row leaves out is null."""
        return pl.DataFrame([dict(row) for row in rows], schema=self.empty().schema)

    def from_frame(self, frame: pl.DataFrame, **constants: str) -> pl.DataFrame:
        """The declared columns and types. One that is neither in the frame nor constant is null."""
        schema = self.empty().schema
        fixed = (name for name in schema if name in constants or name not in frame)
        filled = frame.with_columns(pl.lit(constants.get(name)).alias(name) for name in fixed)
        return filled.select(schema.names()).cast(schema)

    def describe(self, column: str) -> str:
        """What a column holds, whether it is declared or comes from the data."""
        declared = next((c.description for c in self.columns if c.name == column), None)
        return declared or self.other_columns or ""


def _constructor(dtype: DataType, **defaults: Any) -> Callable[..., Column]:
    return lambda name, description, **limits: Column(name, dtype, description, **defaults | limits)


# Each takes a name, a description, and any other field of `Column`.
text = _constructor(pl.String)
flag = _constructor(pl.Boolean)
count = _constructor(pl.Int64, low=0)
number = _constructor(pl.Float64)
figure = _constructor(pl.Float64, nullable=True)
share = _constructor(pl.Float64, low=0, high=1)


def declare(name: str, description: str, *columns: Column, **options: Any) -> Table:
    """A table, with any other field of `Table` as an option."""
    return Table(name, description, columns, **options)
