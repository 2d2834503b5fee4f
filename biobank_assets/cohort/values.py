"""The types of a cohort's columns, and their missing values."""

from math import isnan

import polars as pl


def is_number(column: pl.Series) -> bool:
    """Whether a model reads it as an amount, as it does true and false, and not as categories."""
    return column.dtype.is_numeric() or column.dtype == pl.Boolean


def with_null_gaps(column: pl.Series) -> pl.Series:
    """NaN becomes null. In a comparison it would be greater than any number."""
    may_have_nan = column.dtype.is_float() and isnan(column.sum())
    return column.fill_nan(None) if may_have_nan else column


def as_levels(column: pl.Series) -> pl.Series:
    """The values as the names of categories, with 7 for 7.0."""
    text = with_null_gaps(column).cast(pl.String)
    return text.str.strip_suffix(".0") if column.dtype.is_float() else text
