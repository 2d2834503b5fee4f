"""Dates in their common spellings. The order of day and month is never guessed."""

import polars as pl

from biobank_assets.sources.files.cells import MISSING_NUMBER, Cells

_TIME_OF_DAY = r"(?i)[T ,:]+\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?\s*(?:[ap]m)?\s*(?:Z|UTC|[-+][\d:]+)?$"
_CLEAR = ("%Y %m %d", "%Y%m%d", "%d %B %Y", "%d%B%Y", "%B %d %Y", "%Y %B %d")
_EARLIEST_YEAR = 1800
_EXCEL_1970 = 25569
_DAY_FIRST, _MONTH_FIRST = "%d %m %Y", "%m %d %Y"


def read_dates(cells: Cells) -> pl.Series:
    """A column as dates. One day above 12 shows the order of the whole column."""
    if cells.values.dtype in (pl.Date, pl.Datetime):
        return cells.values.cast(pl.Date)
    if cells.values.dtype == pl.String and not cells.origin.settings.missing:
        standard = cells.values.str.to_date("%Y-%m-%d", strict=False)
        if (standard.dt.year() >= _EARLIEST_YEAR).sum() == cells.values.count():
            return standard
    return _from_any_spelling(cells)


def _from_any_spelling(cells: Cells) -> pl.Series:
    text = cells.text(MISSING_NUMBER)
    distinct = text.drop_nulls().unique()
    bare = distinct.str.replace(_TIME_OF_DAY, "")

    def spread(values: pl.Series) -> pl.Series:
        return text.replace_strict(distinct, values, default=None, return_dtype=values.dtype)

    words = bare.str.replace(r"(\d)(?:st|nd|rd|th)\b", "${1}").str.replace_all(r"[-/.,\s]+", " ")
    dates = _parse(words, *_CLEAR)
    given = cells.origin.settings.date_format
    if given == "excel":
        days = distinct.cast(pl.Float64, strict=False).floor().cast(pl.Int32, strict=False)
        dates = dates.fill_null((days - _EXCEL_1970).cast(pl.Date))
    elif given:
        dates = _parse(distinct, given).fill_null(_parse(bare, given)).fill_null(dates)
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
