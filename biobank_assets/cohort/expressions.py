"""Users' SQL expressions on a cohort's columns. DuckDB evaluates them."""

from collections.abc import Mapping

import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.cohort import ROW, SAMPLES
from biobank_assets.cohort.syntax import parse, sandbox, unreadable
from biobank_assets.cohort.values import with_null_gaps
from biobank_assets.errors import BiobankError, did_you_mean

_OF_SAMPLES = {name: name for name in SAMPLES} | {"cycle": "release"}
_MOST_LEVELS_OFFERED = 30


def evaluate(cohort: Cohort, sql: str, *, allow_windows: bool = False) -> pl.Series:
    """The expression's value for each sample, in order.

    `allow_windows` says that the samples are just those analysed, so a window may run over them.
    """
    columns = columns_in(cohort, sql)
    if has_window(sql) and (not allow_windows or any(c.has_nulls() for c in columns.values())):
        raise BiobankError(
            f"The window in {sql!r} would run over people who are not analysed. Write out its cut "
            "points or constants. A numeric exposure is cut into quantiles of those analysed."
        )
    return computed(sql, columns, len(cohort))


def has_window(sql: str) -> bool:
    return parse(sql).has_window


def truth(cohort: Cohort, condition: str) -> pl.Series:
    """True, false, or null where a gap leaves the condition open."""
    met = evaluate(cohort, condition)
    if met.dtype != pl.Boolean:
        raise BiobankError(f"The condition {condition!r} must be true or false for each person.")
    return met


def check_expression(cohort: Cohort, sql: str) -> None:
    """Refuses wrong syntax, names, types and levels. The cohort must have all its releases."""
    columns = {name: column.clear() for name, column in columns_in(cohort, sql).items()}
    computed(sql, columns, 0)
    refuse_absent_levels(cohort, sql)


def refuse_absent_levels(cohort: Cohort, sql: str, *, is_whole: bool = True) -> None:
    """`site <> 'york'` would keep everyone, if the data say `York`.

    One release of several may lack a level, so there only another spelling of it is refused.
    """
    for name, level in parse(sql).levels:
        values = _column(cohort, name) if name in _OF_SAMPLES else cohort.unfiltered(name)[0]
        if values.dtype == pl.String and values.count() and level not in values:
            known = values.drop_nulls().unique().sort().to_list()
            respelled = [other for other in known if other.casefold() == level.casefold()]
            if not (is_whole or respelled):
                continue
            if len(known) > _MOST_LEVELS_OFFERED:  # they may be ids
                known = respelled
            raise BiobankError(
                f"In {sql!r}, {name!r} is never {level!r} in the releases studied. "
                + (did_you_mean(level, known) if known else "Check its spelling.")
            )


def measurements_in(*expressions: str | None) -> list[str]:
    """The columns that the expressions read, apart from those that every sample has."""
    names = (name for sql in expressions if sql for name in parse(sql).names)
    return [name for name in dict.fromkeys(names) if name not in _OF_SAMPLES]


def columns_in(cohort: Cohort, sql: str) -> dict[str, pl.Series]:
    """The columns that an expression reads, keyed as it spells them and named as in the cohort."""
    return {name: _column(cohort, name) for name in parse(sql).names}


def computed(sql: str, columns: Mapping[str, pl.Series], rows: int) -> pl.Series:
    """Evaluates an expression on what `columns_in` gave."""
    import duckdb

    if len({name.casefold() for name in columns}) < len(columns):
        raise unreadable(sql, "SQL cannot tell apart names that differ only in case")
    given = {ROW: pl.int_range(rows, eager=True)}
    qualified: dict[str, dict[str, pl.Series]] = {}
    for parts in parse(sql).columns:
        holder = qualified.setdefault(parts[0], {}) if parts[1:] else given
        holder[parts[-1]] = columns[".".join(parts)]
    given |= {name: pl.DataFrame(fields).to_struct() for name, fields in qualified.items()}
    try:
        with sandbox() as connection:
            connection.register("people", pl.DataFrame(given).to_arrow())
            found = connection.sql(f"SELECT {sql}\nFROM people ORDER BY {ROW}").pl().to_series()
    except duckdb.Error as error:
        cause = str(error).splitlines()[0].partition(": ")[2]
        if "GROUP BY" in cause:
            cause = "it summarises many people. Write that figure out"
        raise unreadable(sql, cause) from error
    if len(found) != rows:
        raise unreadable(sql, "it must give one value for each person")
    return (found.cast(pl.Float64) if found.dtype.is_decimal() else found).alias(ROW)


def _column(cohort: Cohort, name: str) -> pl.Series:
    if name in _OF_SAMPLES:
        return cohort.samples[_OF_SAMPLES[name]]
    columns = cohort.select(name)
    if columns.width != 1:
        raise BiobankError(f"{name!r} is a modality. In an expression, name one of its columns.")
    return with_null_gaps(columns.to_series())
