"""Keeps users' text from running as a formula when a CSV file is opened in a spreadsheet."""

import polars as pl

_FORMULA = r"^[=+\-@\t\r]"


def as_text_cells(frame: pl.DataFrame) -> pl.DataFrame:
    """Puts an apostrophe before each header and text that would start a formula."""

    def guarded(text: pl.Series) -> pl.Series:
        text = text.alias("text")  # Polars takes a name such as ^a$ for a pattern.
        is_number = text.cast(pl.Float64, strict=False).is_not_null()
        return ("'" + text).zip_with(text.str.contains(_FORMULA) & ~is_number, text)

    headers = guarded(pl.Series(frame.columns, dtype=pl.String))
    columns = (guarded(column) if column.dtype == pl.String else column for column in frame)
    return pl.DataFrame([c.alias(header) for c, header in zip(columns, headers, strict=True)])
