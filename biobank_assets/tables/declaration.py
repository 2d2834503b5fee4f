"""A table's declaration: the source of its checks, UI columns, SQL comments and documentation."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from biobank_assets.tables.cells import Cell, Disclosure

DataType = pl.DataType | type[pl.DataType]
_WHOLE = (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64)
_REAL = (pl.Float32, pl.Float64)


@dataclass(frozen=True)
class Column:
    """A column's name, type, meaning and valid values.

    Its `repr`, like a table's, is in the fingerprints of released stores. Leave new fields out.
    """

    name: str
    dtype: DataType | None
    """None accepts any type."""
    description: str
    nullable: bool = False
    low: float | None = None
    high: float | None = None
    allowed: tuple[str, ...] = ()
    counts_people: bool = field(default=True, repr=False)
    """Of a whole number outside the key. If it is small, its row's numbers are not shared."""
    of: str | None = field(default=None, repr=False)
    """The count that this one is a part of, so that the rest is a cell too."""
    counted_by: str | None = field(default=None, repr=False)
    """For text that names a level of the data: its people, as `Cell.size`. Few go unnamed."""
    tail: float | None = field(default=None, repr=False)
    """For a quantile: the share of people beyond it. 0, for a minimum or maximum, is not shared."""
    is_private: bool = field(default=False, repr=False)
    """Text that may quote a person's id or value, and is never shared."""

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
    cells: tuple[Cell, ...] | None = field(default=None, repr=False)
    """Groups of people behind a row, besides or in place of its counts. A table of figures that has
    no count is shared only if it gives this or `rests_on`; `()` says that its figures rest on a
    whole study, or on nobody."""
    rests_on: str | None = field(default=None, repr=False)
    """The table that counts a row's people, in its rows with the same key columns."""
    sql: str | None = field(default=None, repr=False)
    """The query of a SQL file, which `reads` other tables."""
    reads: tuple[str, ...] = field(default=(), repr=False)

    @property
    def disclosure(self) -> Disclosure | None:
        """What may be shared of it. None if nothing says how many people its figures rest on."""
        values = {c.name: c for c in self.columns if c.name not in self.key}
        counts = [c for c in values.values() if c.counts_people and c.dtype in _WHOLE]
        has_figures = self.other_columns or any(c.dtype in _REAL for c in values.values())
        is_known = counts or self.rests_on or self.sql or self.is_person_level
        if has_figures and not is_known and self.cells is None:
            return None
        cells = self.cells or ()
        counts = [c for c in counts if all(cell.size != c.name for cell in cells)]
        cells += tuple(Cell(c.name) for c in counts)
        cells += tuple(Cell(f'"{c.of}" - "{c.name}"') for c in counts if c.of in values)
        return Disclosure(
            self.key,
            cells,
            {c.name: c.counted_by for c in self.columns if c.counted_by},
            {c.name: c.tail for c in self.columns if c.tail is not None},
            tuple(c.name for c in self.columns if c.is_private),
            self.rests_on,
            self.sql,
            self.reads,
            self.is_person_level,
        )

    def empty(self) -> pl.DataFrame:
        """The table with no rows."""
        return pl.DataFrame(schema={c.name: c.dtype or pl.String for c in self.columns})

    def from_rows(self, rows: Iterable[Mapping[str, Any]]) -> pl.DataFrame:
        """Rows as a frame of the declared types. A column that a row leaves out is null."""
        return pl.DataFrame([dict(row) for row in rows], schema=self.empty().schema)

    def from_frame(self, frame: pl.DataFrame, **constants: str | None) -> pl.DataFrame:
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
count = _constructor(pl.Int64, low=0)  # of people, their samples or their events
tally = _constructor(pl.Int64, low=0, counts_people=False)  # any other whole number
number = _constructor(pl.Float64)
figure = _constructor(pl.Float64, nullable=True)
share = _constructor(pl.Float64, low=0, high=1)


def declare(name: str, description: str, *columns: Column, **options: Any) -> Table:
    """A table, with any other field of `Table` as an option."""
    return Table(name, description, columns, **options)
