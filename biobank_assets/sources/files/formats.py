"""The formats that carry their own types: Parquet, Excel, SAS and Stata."""

import logging
import re
import zipfile
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.settings.file import File
from biobank_assets.sources.files import layout
from biobank_assets.sources.files.limits import check_size

_EXTENT = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')


def parquet(path: Path, name: str, settings: File, ids: Sequence[str]) -> layout.Format:
    return Typed(pl.scan_parquet(path, glob=False, hive_partitioning=False), name, settings)


def xpt(path: Path, name: str, settings: File, ids: Sequence[str]) -> layout.Format:
    from biobank_assets.sources.xpt import read_xpt

    return Typed(
        read_xpt(path, encoding=settings.encoding, may_be_empty=True).lazy(), name, settings
    )


class Typed:
    def __init__(self, scan: pl.LazyFrame, name: str, settings: File) -> None:
        self._scan = scan
        self.header = self._scan.collect_schema().names()
        self.decimal: layout.Decimal | None = settings.decimal or "point"
        check_size(name, "rows", self._scan.select(pl.len()).collect().item())

    def read(self, text: Collection[int], numbers: Collection[int]) -> pl.DataFrame:
        columns = (pl.nth(at).alias(str(at)) for at in [*text, *numbers])
        return self._scan.select(columns).collect().with_row_index(layout.LINE, 1)


class Workbook:
    """One sheet of an Excel workbook."""

    def __init__(self, path: Path, name: str, settings: File, ids: Sequence[str]) -> None:
        import fastexcel

        logging.getLogger("fastexcel.types.dtype").setLevel(logging.ERROR)  # about empty columns
        _check_workbook(path, name)
        self._book = fastexcel.read_excel(path)
        self._sheet, rows = self._choose(name, settings.sheet, ids)
        self._above = settings.header_row or layout.find_header(name, rows, ids) + 1
        if self._above > len(rows):
            raise BiobankError(f"{name} has no row {self._above}. Correct `header_row`.")
        self.header = list(rows[self._above - 1])
        self.decimal = settings.decimal or layout.find_decimal(
            (cell for row in rows[self._above :] for cell in row), "point"
        )

    def read(self, text: Collection[int], numbers: Collection[int]) -> pl.DataFrame:
        wanted = sorted([*text, *numbers])
        frame = self._load(self._sheet, skip_rows=self._above, schema_sample_rows=None)
        frame = frame.select(pl.nth(at).alias(str(at)) for at in wanted)
        mixed = [s for s in frame if s.dtype == pl.String and s.str.contains(r"^-?[\d.]+$").any()]
        if mixed:  # a number in a column with text comes back rounded to nine decimals
            exact = self._load(self._sheet, skip_rows=self._above, dtypes="float")
            frame = frame.with_columns(_unrounded(s, exact.to_series(int(s.name))) for s in mixed)
        return frame.with_row_index(layout.LINE, self._above + 1)

    def _choose(self, name: str, sheet: str | None, ids: Sequence[str]) -> tuple[str, list[Any]]:
        sheets = self._book.sheet_names
        if sheet is not None and sheet not in sheets:
            raise BiobankError(f"{name} has no sheet {sheet!r}. {did_you_mean(sheet, sheets)}")
        heads = {s: self._head(s) for s in ([sheet] if sheet else sheets)}
        filled = [s for s, rows in heads.items() if rows]
        wanted = set(map(layout.fold, ids))
        named = [
            s for s in filled if any(layout.fold(c) in wanted for row in heads[s] for c in row)
        ]
        if len(candidates := named or filled or list(heads)[:1]) > 1:
            listed = ", ".join(map(repr, candidates))
            raise BiobankError(f"{name} has several tables. Set `sheet` to one of {listed}.")
        return candidates[0], heads[candidates[0]]

    def _head(self, sheet: str) -> list[tuple[str, ...]]:
        head = self._load(sheet, skip_rows=0, n_rows=layout.TITLE_ROWS, dtypes="string")
        return head.fill_null("").rows()

    def _load(self, sheet: str, **options: Any) -> pl.DataFrame:
        return self._book.load_sheet(sheet, header_row=None, **options).to_polars()


class ReadStat:
    """A SAS7BDAT or Stata file. A column whose every value has a label gives the labels."""

    def __init__(self, path: Path, name: str, settings: File, ids: Sequence[str]) -> None:
        import pyreadstat

        self._path, self._reader = path, getattr(pyreadstat, f"read_{path.suffix.lower()[1:]}")
        self._encoding = settings.encoding if "encoding" in settings.model_fields_set else None
        _, self._metadata = self._load(metadataonly=True)
        self.header: list[str] = self._metadata.column_names
        self.decimal: layout.Decimal | None = settings.decimal or "point"
        check_size(name, "rows", self._metadata.number_rows or 0)

    def read(self, text: Collection[int], numbers: Collection[int]) -> pl.DataFrame:
        wanted = {str(at): self.header[at] for at in [*text, *numbers]}
        frame, _ = self._load(usecols=list(wanted.values()))
        columns = {at: self._labelled(frame[column]) for at, column in wanted.items()}
        return pl.DataFrame(columns).with_row_index(layout.LINE, 1)

    def _labelled(self, values: pl.Series) -> pl.Series:
        labels = self._metadata.variable_value_labels.get(values.name)
        if not labels or not set(codes := values.drop_nulls().unique()) <= set(labels):
            return values
        return values.replace_strict(codes, [labels[c] for c in codes], return_dtype=pl.String)

    def _load(self, **options: Any) -> Any:
        return self._reader(self._path, encoding=self._encoding, output_format="polars", **options)


class Transposed:
    """A file with a column for each sample, turned so that it has a row for each."""

    def __init__(self, upright: layout.Format, name: str, exclude: Collection[str]) -> None:
        left_out = set(map(layout.fold, exclude))
        kept = [
            at
            for at, cell in enumerate(upright.header)
            if not at or layout.fold(cell) not in left_out
        ]
        body = upright.read(kept, ()).select(pl.col(str(at)).cast(pl.String) for at in kept)
        body = body.filter(pl.any_horizontal(pl.all().is_not_null()), ~layout.is_summary(body["0"]))
        check_size(name, "columns", body.height)
        self.header = [upright.header[0], *body.to_series().fill_null("")]
        self.decimal = upright.decimal
        ids = pl.Series("0", [upright.header[at] for at in kept[1:]], pl.String)
        names = [str(at) for at in range(1, len(self.header))]
        turned: Iterable[pl.Series] = (
            body.drop("0").transpose(column_names=names) if names and kept[1:] else []
        )
        places = pl.Series(layout.LINE, [at + 1 for at in kept[1:]], pl.UInt32)
        self._frame = pl.DataFrame([places, ids, *turned])

    def read(self, text: Collection[int], numbers: Collection[int]) -> pl.DataFrame:
        return self._frame.select(layout.LINE, *map(str, [*text, *numbers]))


def _check_workbook(path: Path, name: str) -> None:
    """A sheet is held as a full grid, so one far-off cell costs as much as a full sheet."""
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        check_size(name, "bytes in an unpacked workbook", unpacked)
        for member in archive.namelist():
            with archive.open(member) as stream:
                if extent := _EXTENT.search(stream.read(4096)):
                    width = sum((c - 64) * 26**at for at, c in enumerate(reversed(extent[1])))
                    check_size(name, "cells in a sheet", width * int(extent[2]))


def _unrounded(text: pl.Series, exact: pl.Series) -> pl.Series:
    was_rounded = (text.cast(pl.Float64, strict=False) != exact).fill_null(False)
    return exact.cast(pl.String).zip_with(was_rounded, text).alias(text.name)
