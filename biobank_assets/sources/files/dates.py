"""Dates in their common spellings. The order of day and month is never guessed."""

import datetime
from collections.abc import Collection

import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.sources.files.cells import MISSING_NUMBER, Cells

NEVER = datetime.date(2099, 1, 1)
"""From here on a date is a database's word for "not yet", such as 9999-12-31."""

_TIME_OF_DAY = (
    r"(?i)[T ,:]+\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[ap]m)?"
    r"\s*(?:[A-Z]{1,4})?\s*(?:[-+][\d:]+)?$"
)
_CLEAR = ("%Y %m %d", "%Y%m%d", "%d %B %Y", "%d%B%Y", "%B %d %Y", "%Y %B %d")
_EARLIEST_YEAR = 1800
_EXCEL_1970 = 25569
_DAY_FIRST, _MONTH_FIRST = "%d %m %Y", "%m %d %Y"
_FIRST_DAY = datetime.date(1900, 1, 2)
"""Spreadsheets and databases write an empty date as one of the days just before."""


def read_dates(
    cells: Cells, *, may_be_never: bool = False, codes: Collection[datetime.date] = ()
) -> pl.Series:
    """A column as dates, each the day on the clock that wrote it.

    One day above 12 shows the order of the whole column. A date that cannot be is refused, unless
    it is one of `codes`, or `NEVER` or later where that may be.
    """
    dates = _as_written(cells)
    if missing := cells.origin.settings.missing:
        dates = dates.set(dates.cast(pl.String).is_in(missing).fill_null(False), None)
    is_impossible = (dates < _FIRST_DAY) | (dates > _today() + datetime.timedelta(days=366))
    if is_impossible.any():
        is_meant = dates.is_in(pl.Series(list(codes), dtype=pl.Date).implode())
        cells.refuse(
            is_impossible & ~is_meant & ~((dates >= NEVER) & may_be_never),
            "cannot be a real date. Correct it, or list it under `missing`. If it stands for "
            '"still followed", set the cohort\'s `follow_up_until`.',
        )
    return dates


def _today() -> datetime.date:
    return datetime.date.today()


def _as_written(cells: Cells) -> pl.Series:
    if cells.values.dtype in (pl.Date, pl.Datetime):
        dates = cells.values.dt.date()
        return dates.set((dates.dt.year() < 1).fill_null(False), None)
    if cells.values.dtype == pl.String and not cells.origin.settings.missing:
        standard = cells.values.str.to_date("%Y-%m-%d", strict=False)
        if (standard.dt.year() >= _EARLIEST_YEAR).sum() == cells.values.count():
            return standard
    return _from_any_spelling(cells)


def _in_the_past(dates: pl.Series) -> pl.Series:
    """A two-digit year is the latest that is not still to come."""
    day = pl.lit(dates)
    return pl.select(pl.when(day > _today()).then(day.dt.offset_by("-100y")).otherwise(day))[:, 0]


def _from_any_spelling(cells: Cells) -> pl.Series:
    text = cells.text(MISSING_NUMBER)
    distinct = text.drop_nulls().unique()
    bare = distinct.str.replace(_TIME_OF_DAY, "")

    def spread(values: pl.Series) -> pl.Series:
        return text.replace_strict(distinct, values, default=None, return_dtype=values.dtype)

    words = bare.str.replace(r"(\d)(?:st|nd|rd|th)\b", "${1}").str.replace_all(r"[-/.,\s]+", " ")
    dates = _parse(words, *_CLEAR)
    dates = dates.set(words.str.contains(r"^\d+(?: \d+)?$") & ~words.str.contains(r"^\d{8}$"), None)
    given = cells.origin.settings.date_format
    if given == "excel":
        days = distinct.cast(pl.Float64, strict=False).floor().cast(pl.Int32, strict=False)
        dates = dates.fill_null((days - _EXCEL_1970).cast(pl.Date))
    elif given:
        local = given.replace("%:z", "").replace("%z", "")
        try:
            own = _parse(bare, given).fill_null(_parse(distinct, given, local))
        except pl.exceptions.ComputeError:
            raise BiobankError(f"`date_format` {given!r} is no format of a date.") from None
        dates = (_in_the_past(own) if "%y" in given or "%D" in given else own).fill_null(dates)
    else:
        day_first, month_first = _parse(words, _DAY_FIRST), _parse(words, _MONTH_FIRST)
        is_day_first = (day_first.is_not_null() & month_first.is_null()).any()
        is_month_first = (month_first.is_not_null() & day_first.is_null()).any()
        if is_day_first == is_month_first:
            is_unclear = ((day_first != month_first) & dates.is_null()).fill_null(False)
            cells.refuse(
                spread(is_unclear | (is_month_first & day_first.is_null() & dates.is_null())),
                'may have its day or its month first. Set `date_format` to "%d/%m/%Y" or '
                '"%m/%d/%Y".',
            )
        dates = dates.fill_null(month_first if is_month_first else day_first)
    cells.refuse(
        spread(dates.is_null()),
        'is not a date with its year in full. Set `date_format`, such as "%d/%m/%y" or '
        "excel, or list it under `missing`.",
    )
    return spread(dates)


def _parse(text: pl.Series, *formats: str) -> pl.Series:
    """Year 10 is no reading of 03/04/10."""
    parsed = (pl.lit(text).str.to_date(spelling, strict=False) for spelling in formats)
    return pl.select(
        pl.coalesce(pl.when(d.dt.year() >= _EARLIEST_YEAR).then(d) for d in parsed)
    ).to_series()
