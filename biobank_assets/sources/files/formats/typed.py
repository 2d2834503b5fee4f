"""The formats that carry their own types: Parquet, Feather, R, workbooks, SAS, Stata and SPSS."""

import re
import warnings
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from biobank_assets.errors import BiobankError, did_you_mean, some
from biobank_assets.settings.file import File
from biobank_assets.sources.files.formats import layout
from biobank_assets.sources.files.formats.limits import check_size
from biobank_assets.sources.files.formats.sheets import Book

_NO_ANSWER = re.compile(
    r"(?i)\W*(?:-?\d+\W+)?(?:missing(?: data| value)?|refus(?:ed|al)|do(?:n.?t| not) know|dk"
    r"|no answer"
    r"|not (?:applicable|asked|answered|ascertained)|prefer not to (?:say|answer))\W*"
)
_R_UNITS = {"secs": "s", "mins": "m", "hours": "h", "days": "D", "weeks": "W"}


def parquet(path: Path, name: str, settings: File) -> layout.Format:
    return Typed(pl.scan_parquet(path, glob=False, hive_partitioning=False), name, settings)


def feather(path: Path, name: str, settings: File) -> layout.Format:
    return Typed(pl.scan_ipc(path, glob=False, hive_partitioning=False), name, settings)


def xpt(path: Path, name: str, settings: File) -> layout.Format:
    from biobank_assets.sources.xpt import read_xpt

    frame = read_xpt(path, encoding=settings.encoding, may_be_empty=True)
    return Typed(frame.lazy(), name, settings)


def r_data(path: Path, name: str, settings: File) -> layout.Format:
    """A data frame or matrix, with its row names first. `sheet` chooses among several."""
    import pandas as pd
    import rdata

    def days(values: Any, attributes: Any) -> Any:
        return pd.to_datetime(values, unit="D")

    def moments(values: Any, attributes: Any) -> Any:
        zone = str(next(iter(attributes.get("tzone", ())), "")) or "UTC"
        return pd.to_datetime(values, unit="s", utc=True).tz_convert(zone)

    def spans(values: Any, attributes: Any) -> Any:
        return pd.to_timedelta(values, unit=_R_UNITS[str(attributes["units"][0])])

    classes = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "Date": days,
        "POSIXct": moments,
        "difftime": spans,
    }
    read = rdata.read_rds if path.suffix.lower() == ".rds" else rdata.read_rda
    try:
        with warnings.catch_warnings(action="ignore"):  # about classes such as tbl_df
            found = read(path, constructor_dict=classes, default_encoding=settings.encoding)
    except (ValueError, NotImplementedError, AssertionError, IndexError) as error:
        raise BiobankError(f"{name} cannot be read as R data ({error}). Replace it.") from error
    objects = found if isinstance(found, dict) else {"": found}
    tables = {str(k): v for k, v in objects.items() if getattr(v, "ndim", 0) == 2}
    if settings.sheet not in tables and len(tables) != 1:
        raise BiobankError(f"{name} holds {some(tables) or 'no table'}. Set `sheet` to one table.")
    table = tables.get(settings.sheet or "", next(iter(tables.values())))
    frame = pd.DataFrame(table.to_pandas() if hasattr(table, "to_pandas") else table)
    columns = pl.from_pandas(frame.rename(columns=str))
    if not pd.api.types.is_integer_dtype(frame.index):
        columns.insert_column(0, pl.Series("__index_level_0__", list(map(str, frame.index))))
    return Typed(columns.lazy(), name, settings)


class Typed:
    def __init__(self, scan: pl.LazyFrame, name: str, settings: File) -> None:
        self._scan, schema = scan, scan.collect_schema()
        self.header = schema.names()
        self.categorical = [c for c, kind in schema.items() if kind in (pl.Categorical, pl.Enum)]
        self.decimal: layout.Decimal | None = settings.decimal or "point"
        check_size(name, "rows", self._scan.select(pl.len()).collect().item())

    def read(self, text: Collection[int], numbers: Collection[int]) -> pl.DataFrame:
        columns = (pl.nth(at).alias(str(at)) for at in [*text, *numbers])
        return self._scan.select(columns).collect().with_row_index(layout.LINE, 1)


class Workbook:
    """One sheet of a workbook."""

    def __init__(self, book: Book, ids: Sequence[str]) -> None:
        self._book, name, settings = book, book.name, book.settings
        self._sheet = self._choose(name, settings.sheet, ids)
        rows = book.heads[self._sheet]
        self._above = settings.header_row or layout.find_header(name, rows, ids) + 1
        if self._above > len(rows):
            raise BiobankError(f"{name} has no row {self._above}. Correct `header_row`.")
        self.header = list(rows[self._above - 1])
        self.decimal = settings.decimal or layout.find_decimal(
            (cell for row in rows[self._above :] for cell in row), "point"
        )

    def read(self, text: Collection[int], numbers: Collection[int]) -> pl.DataFrame:
        frame = self._book.load(self._sheet, skip_rows=self._above, schema_sample_rows=None)
        frame = frame.select(map(str, sorted([*text, *numbers])))
        frame = self._book.unrounded(frame, self._sheet, self._above)
        return frame.with_row_index(layout.LINE, self._above + 1)

    def _choose(self, name: str, sheet: str | None, ids: Sequence[str]) -> str:
        sheets, heads = self._book.names, self._book.heads
        if sheet is not None and sheet not in sheets:
            raise BiobankError(f"{name} has no sheet {sheet!r}. {did_you_mean(sheet, sheets)}")
        filled = [s for s, rows in heads.items() if rows]
        wanted = set(map(layout.fold, ids))
        named = [
            s for s in filled if any(layout.fold(c) in wanted for row in heads[s] for c in row)
        ]
        if len(candidates := named or filled or list(heads)[:1]) > 1:
            listed = ", ".join(map(repr, candidates))
            raise BiobankError(f"{name} has several tables. Set `sheet` to one of {listed}.")
        return candidates[0]


class ReadStat:
    """A SAS7BDAT, Stata or SPSS file. A column whose every value has a label gives the labels.

    A value that the file declares or labels as no answer is missing.
    """

    def __init__(self, path: Path, name: str, settings: File) -> None:
        import pyreadstat

        kind = path.suffix.lower()[1:].removeprefix("z")
        self._path, self._reader = path, getattr(pyreadstat, f"read_{kind}")
        self._encoding = settings.encoding if "encoding" in settings.model_fields_set else None
        _, self._metadata = self._load(metadataonly=True)
        self.header: list[str] = self._metadata.column_names
        self.decimal: layout.Decimal | None = settings.decimal or "point"
        check_size(name, "rows", self._metadata.number_rows or 0)

    def labels_of(self, codes: Collection[str]) -> tuple[str, ...]:
        """The labels that any column gives to these codes."""
        labels = self._metadata.variable_value_labels.values()
        return tuple(
            {t for own in labels for c, t in own.items() if str(c).removesuffix(".0") in codes}
        )

    def read(self, text: Collection[int], numbers: Collection[int]) -> pl.DataFrame:
        wanted = {str(at): self.header[at] for at in [*text, *numbers]}
        frame, _ = self._load(usecols=list(wanted.values()))
        columns = {at: self._labelled(frame[column]) for at, column in wanted.items()}
        return pl.DataFrame(columns).with_row_index(layout.LINE, 1)

    def _labelled(self, values: pl.Series) -> pl.Series:
        labels = self._metadata.variable_value_labels.get(values.name)
        if not labels:
            return values
        gaps = [c for c in values.drop_nulls().unique() if _NO_ANSWER.fullmatch(labels.get(c, ""))]
        values = values.replace(gaps, None) if gaps else values
        if not set(codes := values.drop_nulls().unique()) <= set(labels):
            return values
        return values.replace_strict(codes, [labels[c] for c in codes], return_dtype=pl.String)

    def _load(self, **options: Any) -> Any:
        return self._reader(self._path, encoding=self._encoding, output_format="polars", **options)
