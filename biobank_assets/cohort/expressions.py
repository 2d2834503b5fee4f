"""Users' SQL expressions on a cohort's columns."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.cohort import ROW, SAMPLES
from biobank_assets.errors import BiobankError

_OF_SAMPLES = {name: name for name in SAMPLES} | {"cycle": "release"}


def evaluate(cohort: Cohort, sql: str) -> pl.Series:
    """The expression's value for each sample, in order."""
    with _explaining(sql):
        expression = pl.sql_expr(sql)
        columns = [_column(cohort, name).alias(name) for name in _names(sql)]
        return cohort.samples.select(ROW, *columns).with_columns(expression.alias(ROW))[ROW]


def truth(cohort: Cohort, condition: str) -> pl.Series:
    """True, false, or null where a gap leaves the condition open."""
    met = evaluate(cohort, condition)
    if met.dtype != pl.Boolean:
        raise BiobankError(f"The condition {condition!r} must be true or false for each person.")
    return met


def measurements_in(*expressions: str | None) -> list[str]:
    """The columns that the expressions read, apart from those that every sample has."""
    names = (name for sql in expressions if sql for name in _names(sql))
    return [name for name in dict.fromkeys(names) if name not in _OF_SAMPLES]


def with_null_gaps(column: pl.Series) -> pl.Series:
    """NaN becomes null. In a comparison it would be greater than any number."""
    return column.fill_nan(None) if column.dtype.is_float() else column


def _names(sql: str) -> list[str]:
    with _explaining(sql):
        return list(dict.fromkeys(pl.sql_expr(sql).meta.root_names()))


def _column(cohort: Cohort, name: str) -> pl.Series:
    if name in _OF_SAMPLES:
        return cohort.samples[_OF_SAMPLES[name]]
    columns = cohort.select(name)
    if columns.width != 1:
        raise BiobankError(f"{name!r} is a modality. In an expression, name one of its columns.")
    return with_null_gaps(columns.to_series())


@contextmanager
def _explaining(sql: str) -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0]
        raise BiobankError(f"The expression {sql!r} cannot be evaluated: {cause}") from error
