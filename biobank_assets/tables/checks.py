"""Checks a frame against its table's declaration, with pandera."""

from functools import cache
from math import isnan
from typing import TYPE_CHECKING, cast

import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.tables.declaration import Column, Table

if TYPE_CHECKING:
    import pandera.polars as pa


class SchemaViolation(BiobankError):
    """Rows that break their table's declaration, and so are never stored."""

    def __init__(self, table: Table, problem: str) -> None:
        super().__init__(f"{table.name} failed its checks and was not stored: {problem}.")
        self.table = table.name


def validated(table: Table, frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with its declared columns first, and null for NaN, if it passes the checks."""
    declared = [column.name for column in table.columns]
    if absent := sorted(set(declared) - set(frame.columns)):
        raise SchemaViolation(table, f"it lacks the columns {', '.join(absent)}")
    others = [name for name in frame.columns if name not in declared]
    if others and table.other_columns is None:
        raise SchemaViolation(table, f"it has the undeclared columns {', '.join(others)}")
    columns = (frame[name] for name in declared + others)
    frame = pl.DataFrame([c.fill_nan(None) if _may_have_nan(c) else c for c in columns])
    if not is_plainly_valid(table, frame):
        from pandera.errors import SchemaError

        try:
            schema(table).validate(pl.DataFrame([frame[name] for name in declared]))
        except SchemaError as error:
            raise SchemaViolation(table, _problem(table, error)) from error
    return frame


def _may_have_nan(column: pl.Series) -> bool:
    return column.dtype.is_float() and isnan(column.sum())


def is_plainly_valid(table: Table, frame: pl.DataFrame) -> bool:
    """A screen by each column's extremes. Pandera would add a second to every run."""

    def is_within(column: Column, values: pl.Series) -> bool:
        if column.dtype is not None and values.dtype != column.dtype:
            return False
        return (column.nullable or not values.has_nulls()) and (
            values.null_count() == len(values)
            or (
                (column.low is None or cast(float, values.min()) >= column.low)
                and (column.high is None or cast(float, values.max()) <= column.high)
                and (not column.allowed or set(values.unique()) <= {None, *column.allowed})
            )
        )

    key = pl.DataFrame([frame[name] for name in table.key])
    return all(is_within(column, frame[column.name]) for column in table.columns) and (
        key.is_empty() or key.n_unique() == key.height
    )


@cache
def schema(table: Table) -> "pa.DataFrameSchema":
    """The types, ranges and key of the declared columns."""
    import pandera.polars as pa

    def checks(column: Column) -> list[pa.Check]:
        return [
            *([pa.Check.ge(column.low)] if column.low is not None else []),
            *([pa.Check.le(column.high)] if column.high is not None else []),
            *([pa.Check.isin(column.allowed)] if column.allowed else []),
        ]

    columns = {c.name: pa.Column(c.dtype, checks(c), nullable=c.nullable) for c in table.columns}
    return pa.DataFrameSchema(columns, unique=list(table.key) or None, name=table.name)


def _problem(table: Table, error: Exception) -> str:
    """Pandera's message, on one line. Examples of participants' values stay out of the logs."""
    message = " ".join(str(error).split())
    if "not unique" in message:
        return f"rows repeat the same {', '.join(table.key)}"
    if table.is_person_level:
        message = message.partition(" failure case examples")[0]
    return message[:300]
