"""Turns a mapped variable into the expressions that give its value, or say why it has none."""

from collections.abc import Iterable
from functools import cache

import polars as pl

from biobank_assets.sources.nhanes.mapping import FASTING, Variable
from biobank_assets.sources.nhanes.releases import Release
from biobank_assets.sources.nhanes.tables import REASON

IN_FILE = "IS IN FILE"
"""A column beside CDC's variables: whether the person has a row in the file."""
REASONS = {name: pl.lit(name, REASON) for name in REASON.categories}

_DECIMALS = 9
"""Clears the last-bit noise of SAS numbers and of arithmetic, which would move a cut-off."""

sql = cache(pl.sql_expr)


@cache
def names_in(*expressions: str) -> tuple[str, ...]:
    """The columns that SQL expressions read."""
    return tuple(dict.fromkeys(n for text in expressions for n in sql(text).meta.root_names()))


def inputs(variable: Variable, release: Release) -> tuple[str, ...]:
    """The variables or columns that its value is computed from."""
    return names_in(*variable.readings(release))


def needed(variable: Variable, release: Release) -> tuple[str, ...]:
    """Its inputs, and the variables that say whether it was skipped."""
    return names_in(*variable.readings(release), release.pick(variable.skipped) or "FALSE")


def uncoded(variable: Variable, release: Release, names: Iterable[str]) -> list[pl.Expr]:
    """CDC's variables with their codes for a missing answer made null."""
    codes = {name: variable.codes_in(release, name) for name in names}
    is_coded = {n: _as_number(n).is_in(c).fill_null(False) for n, c in codes.items() if c}
    return [pl.when(~is_code).then(pl.col(name)).alias(name) for name, is_code in is_coded.items()]


def as_given(variable: Variable, release: Release) -> pl.Expr:
    """The number or text that the source gives, before any meaning or bridge is applied."""
    first, *others = map(sql, variable.readings(release))
    value = pl.mean_horizontal(first, *others) if others else first
    if variable.holds == "text" and not variable.values:
        return value.alias(variable.name)
    return value.cast(pl.Float64).round(_DECIMALS).alias(variable.name)


def value(variable: Variable, release: Release) -> pl.Expr:
    """The harmonised value, from CDC's variables and the column that `as_given` yields."""
    result = pl.col(variable.name)
    if variable.values:
        result = result.replace_strict(variable.values, return_dtype=variable.dtype)
    if variable.if_skipped is not None:
        is_filled = _is_skipped(variable, release) & ~_has_code(variable, release, "79")
        result = result.fill_null(pl.when(is_filled).then(variable.if_skipped))
    if _needs_fasting(variable):
        result = pl.when(pl.col(FASTING) > 0).then(result)
    return result.cast(variable.dtype).alias(variable.name)


def bridged(
    values: pl.Series, variable: Variable, release: Release, scale: Release | None = None
) -> pl.Series:
    """The values on a scale: by default, the tables'. One that ends at or below zero is null."""
    frame, x = values.to_frame("x"), pl.col("x")
    for equation, bridge in (equations := variable.equations(release, scale)):
        frame = frame.select(
            x=sql(equation).clip(lower_bound=bridge.least) if bridge.least else sql(equation)
        )
    if equations:
        frame = frame.select(pl.when(x.is_finite() & (x > 0)).then(x.round(_DECIMALS)))
    return frame.to_series().alias(values.name)


def reason(variable: Variable, release: Release) -> pl.Expr:
    """Why the value would be null, from the same columns as `value`."""
    is_given = pl.col(variable.name).is_not_null()
    causes = {"not_in_component": pl.col(IN_FILE).is_null()}
    if any(variable.codes_in(release, name) for name in inputs(variable, release)):
        causes["refused"] = _has_code(variable, release, "7")
        causes["dont_know"] = _has_code(variable, release, "9")
    if variable.skipped:
        causes["skipped"] = _is_skipped(variable, release)
    if _needs_fasting(variable):
        causes["not_fasting"] = is_given & (pl.col(FASTING).fill_null(0) == 0)
    if variable.bridges:
        causes["outside_bridge"] = is_given
    result = REASONS["no_result"]
    for name, applies in reversed(causes.items()):
        result = pl.when(applies).then(REASONS[name]).otherwise(result)
    return result.alias(variable.name)


def _as_number(name: str) -> pl.Expr:
    """A variable of text has its codes as text."""
    return pl.col(name).cast(pl.Float64, strict=False)


def _needs_fasting(variable: Variable) -> bool:
    """CDC publishes results for people who had not fasted, and marks them only by a zero weight."""
    return variable.weight == FASTING and variable.parent is None


def _is_skipped(variable: Variable, release: Release) -> pl.Expr:
    return sql(release.pick(variable.skipped) or "FALSE").fill_null(False)


def _has_code(variable: Variable, release: Release, first_digits: str) -> pl.Expr:
    found = [
        _as_number(name) == code
        for name in inputs(variable, release)
        for code in variable.codes_in(release, name)
        if str(code)[0] in first_digits
    ]
    return pl.any_horizontal(False, *found).fill_null(False)
