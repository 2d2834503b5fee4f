"""A workbook or a text file as grids of cells, for layouts that are no plain table."""

import csv
import logging
import re
import zipfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import polars as pl

from biobank_assets.settings.file import File
from biobank_assets.sources.content import open_content
from biobank_assets.sources.files.formats.layout import TITLE_ROWS
from biobank_assets.sources.files.formats.limits import check_size

_EXTENT = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')
_START_BYTES = 1_000_000
_ENCODINGS = ("utf_8", "utf_16", "cp1252")
"""What Excel and most other programs write, in order of preference."""


class Sheets(Protocol):
    path: Path
    name: str
    settings: File

    @property
    def heads(self) -> dict[str, list[Sequence[str]]]:
        """The first rows of each sheet. A text file has one sheet, with no name."""

    def grid(self, sheet: str) -> pl.DataFrame:
        """Every cell as text, or null, in columns that are named by position."""


class Book:
    """A workbook of Excel or LibreOffice."""

    def __init__(self, path: Path, name: str, settings: File) -> None:
        import fastexcel

        logging.getLogger("fastexcel.types.dtype").setLevel(logging.ERROR)  # about empty columns
        if path.suffix.lower() != ".xls":
            _check_workbook(path, name)
        self.path, self.name, self.settings = path, name, settings
        self._book = fastexcel.read_excel(path)
        self.names = self._book.sheet_names

    @cached_property
    def heads(self) -> dict[str, list[Sequence[str]]]:
        chosen = [self.settings.sheet] if self.settings.sheet in self.names else self.names
        heads = {
            s: self.load(s, skip_rows=0, n_rows=TITLE_ROWS, dtypes="string") for s in chosen if s
        }
        return {sheet: list(head.fill_null("").rows()) for sheet, head in heads.items()}

    def grid(self, sheet: str) -> pl.DataFrame:
        return self.unrounded(self.load(sheet, skip_rows=0, dtypes="string"), sheet, 0)

    def load(self, sheet: str, **options: Any) -> pl.DataFrame:
        frame = self._book.load_sheet(sheet, header_row=None, **options).to_polars()
        frame.columns = list(map(str, range(frame.width)))
        return frame

    def unrounded(self, frame: pl.DataFrame, sheet: str, skip_rows: int) -> pl.DataFrame:
        """Restores the digits that fastexcel drops from a number in a column with text."""
        mixed = [s for s in frame if s.dtype == pl.String and s.str.contains(r"^-?[\d.]+$").any()]
        if not mixed:
            return frame
        exact = self.load(sheet, skip_rows=skip_rows, dtypes="float")
        return frame.with_columns(_unrounded(text, exact[text.name]) for text in mixed)


class Text:
    """A text file, plain or gzipped."""

    def __init__(self, path: Path, name: str, settings: File) -> None:
        self.path, self.name, self.settings = path, name, settings
        with open_content(path) as stream:
            start = stream.read(_START_BYTES)
        if len(start) == _START_BYTES and (end := start.rfind(b"\n")) > 0:
            start = start[: end + end % 2]  # whole characters, of one byte or two
        is_given = "encoding" in settings.model_fields_set
        self.encoding = settings.encoding if is_given else _encoding(start)
        lines = re.split(
            "\r\n?|\n", start.decode(self.encoding, "replace").lstrip("\ufeff"), maxsplit=TITLE_ROWS
        )
        self._lines = [line[:20_000] for line in lines[:TITLE_ROWS]]
        counts = {mark: sum(mark in line for line in self._lines) for mark in "\t;,"}
        self._separator = settings.separator or max(counts, key=counts.__getitem__)

    @cached_property
    def heads(self) -> dict[str, list[Sequence[str]]]:
        rows = (next(csv.reader([line], delimiter=self._separator)) for line in self._lines)
        return {"": [[cell.strip() for cell in row] for row in rows]}

    def text(self) -> str:
        with open_content(self.path) as stream:
            return re.sub("\r\n?", "\n", stream.read().decode(self.encoding).lstrip("\ufeff"))

    def grid(self, sheet: str = "") -> pl.DataFrame:
        """Between tabs, a quote is part of its cell, unless it stands around it."""
        text, mark = self.text(), self._separator
        width = max(line.count(mark) for line in text.split("\n")) + 1
        check_size(self.name, "cells in a sheet", width * text.count("\n"))
        grid = pl.read_csv(
            (mark * (width - 1) + "\n" + text).encode(),
            separator=mark,
            quote_char=None if mark == "\t" else '"',
            new_columns=list(map(str, range(width))),
            has_header=False,
            infer_schema=False,
        )[1:]
        return grid.select(pl.all().str.strip_chars(' "\u00a0').replace("", None))


def _encoding(start: bytes) -> str:
    from charset_normalizer import from_bytes

    found = from_bytes(
        start, cp_isolation=list(_ENCODINGS), threshold=10, preemptive_behaviour=False
    )
    fitting = {name for match in found for name in match.could_be_from_charset}
    return next((name for name in _ENCODINGS if name in fitting), "utf_8").replace("_", "-")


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
