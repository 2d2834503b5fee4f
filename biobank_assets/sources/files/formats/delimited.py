"""CSV and TSV files, plain or gzipped."""

import csv
import gzip
import io
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import IO

import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.settings.file import File
from biobank_assets.sources.files.cells import MISSING
from biobank_assets.sources.files.formats.layout import LINE, Decimal, find_decimal, find_header
from biobank_assets.sources.files.formats.limits import LIMITS, check_size
from biobank_assets.tables.declaration import DataType

_SEPARATORS = "\t;|,"
_HEAD_LINES = 300
_HEAD_CELLS = 50_000
_HEAD_BYTES = 1_000_000
_PROBE_BYTES = 4_000_000
_UNREADABLE = (
    *(pl.exceptions.PolarsError, OSError, EOFError, zlib.error, UnicodeError),
    pl.exceptions.PanicException,  # on a file that ends with an opening quote
)


class Delimited:
    """Python's csv module reads the first lines, and Polars the columns that are asked for."""

    def __init__(self, path: Path, name: str, settings: File, ids: Sequence[str]) -> None:
        self._path, self._name, self._encoding = path, name, settings.encoding
        self._check_size()
        lines = self._first_lines()
        self._line_end = "\r" if lines and lines[0].endswith("\r") else "\n"
        self._separator = settings.separator or max(_SEPARATORS, key=lambda s: _fit(lines, s))
        reader = csv.reader(lines, delimiter=self._separator)
        rows, ends = [], []
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
        at = settings.header_row - 1 if settings.header_row else find_header(name, rows, ids)
        if at >= len(rows):
            raise BiobankError(f"{name} has no row {at + 1}. Correct `header_row`.")
        self.header, self._lines_above = rows[at], ends[at]
        body = [row for row in rows[at + 1 :] if any(row)]
        if body and all(len(row) == len(self.header) + 1 and row[-1] for row in body):
            self.header = ["", *self.header]  # R leaves out the name of its row names
        self._sample = body[: max(3, _HEAD_CELLS // max(1, len(self.header)))]
        usual: Decimal | None = None if self._separator == ";" else "point"
        cells = [cell for row in self._sample for cell in row]
        self.decimal = settings.decimal or find_decimal(cells, None)
        self._has_points = (self.decimal or usual) == "point"
        if self.decimal is None and not any("," in cell and _is_digits(cell) for cell in cells):
            self.decimal = usual
        gaps = Counter(cell for cell in cells if cell and cell.lower() in MISSING)
        self._gap = gaps.most_common(1)[0][0] if gaps else "NA"

    def read(self, text: Collection[int], numbers: Collection[int]) -> pl.DataFrame:
        words = {at: pl.Categorical if self._is_sparse(at) else pl.String for at in text}
        plain = {at: pl.Float64 for at in numbers if self._has_points and self._is_plain(at)}
        try:
            try:
                return self._read([*text, *numbers], words | plain)
            except pl.exceptions.ComputeError:  # a number column has text below the first lines
                return self._read([*text, *numbers], words)
        except _UNREADABLE:
            raise self._diagnose() from None

    def _read(self, wanted: Collection[int], types: Mapping[int, DataType]) -> pl.DataFrame:
        width = len(self.header)
        gap: dict[DataType, str] = {pl.Float64: self._gap, pl.Categorical: "NA"}
        source: Path | bytes = self._path
        if self._encoding != "utf-8" or self._line_end != "\n":
            with self._text(newline=None) as stream:
                source = stream.read().encode()
        scan = pl.scan_csv(
            source,
            has_header=False,
            separator=self._separator,
            skip_lines=self._lines_above,
            schema={str(at): types.get(at, pl.String) for at in range(width + 1)},
            null_values={str(at): gap[kind] for at, kind in types.items() if kind in gap} or None,
            row_index_name=LINE,
            row_index_offset=self._lines_above + 1,
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
            raise_if_empty=False,
            glob=False,
        )
        last, beyond = str(width - 1), str(width)
        names = [LINE, *map(str, wanted)]
        frame = scan.select(list(dict.fromkeys([*names, last, beyond]))).collect()
        is_long = (frame[beyond].str.strip_chars() != "").any()
        if is_long or (frame[last].has_nulls() and self._has_short_line(source)):
            raise self._diagnose()
        return frame.select(names)

    def _has_short_line(self, source: Path | bytes) -> bool:
        """Polars pads such a line, which would hide a lost cell or a file that was cut off."""
        line = pl.col("line")
        quotes = line.str.count_matches('"', literal=True)
        is_whole = (quotes % 2 == 0) & (quotes.cum_sum() % 2 == 0)
        is_short = line.str.count_matches(self._separator, literal=True) < len(self.header) - 1
        is_blank = line.str.strip_chars(f" \r{self._separator}") == ""
        lines = pl.scan_lines(source, glob=False).slice(self._lines_above)
        tests = is_short, is_short & is_whole & ~is_blank  # the first is quick, and mostly enough
        return all(lines.select(test.any()).collect(engine="streaming").item() for test in tests)

    def _is_sparse(self, at: int) -> bool:
        """Mostly gaps, as each of a thousand columns of diagnoses is. Codes take less memory."""
        filled = sum(at < len(row) and row[at] not in ("", "NA") for row in self._sample)
        return 2 * filled < len(self._sample)

    def _is_plain(self, at: int) -> bool:
        """Whether the first lines of a column hold only numbers and gaps."""
        try:
            for row in self._sample:
                if at < len(row) and row[at] not in ("", self._gap):
                    float(row[at])
        except ValueError:
            return False
        return True

    def _diagnose(self) -> BiobankError:
        """Reads slowly, to find the line at fault."""
        lines = islice(self._lines(), self._lines_above, None)
        reader = csv.reader(lines, delimiter=self._separator, strict=True)
        width, line = len(self.header), self._lines_above + 1
        try:
            for row in reader:
                if any(map(str.strip, row[width:])) or (len(row) < width and "".join(row).strip()):
                    return BiobankError(
                        f"{self._name}, row {line} has {len(row)} cells, and the header has "
                        f"{width}. Correct the row, or set `separator` or `header_row`."
                    )
                line = self._lines_above + reader.line_num + 1
        except csv.Error:
            return BiobankError(f"{self._name}, row {line} has a quote that is not closed.")
        return BiobankError(
            f"{self._name} has a quote inside a cell. Double it, and put quotes around the cell."
        )

    def _first_lines(self) -> list[str]:
        lines: list[str] = []
        size = 0
        for line in islice(self._lines(), _HEAD_LINES):
            lines.append(line)
            size += len(line)
            if size > _HEAD_BYTES and len(lines) > 5:
                break
        separators = max((line.count(s) for line in lines for s in _SEPARATORS), default=0)
        check_size(self._name, "columns", separators + 1)
        return lines

    def _lines(self) -> Iterator[str]:
        with self._text(newline="", errors="surrogateescape") as stream:
            read = iter(lambda: stream.readline(LIMITS["bytes in a line"] + 1), "")
            for number, line in enumerate(read, 1):
                check_size(self._name, "bytes in a line", len(line))
                readable = line.encode(errors="replace").decode()
                if readable != line or "\0" in line:
                    at = next(i for i, c in enumerate(line) if c != readable[i] or c == "\0")
                    raise BiobankError(
                        f"{self._name}, row {number} is not {self._encoding} text, near "
                        f"{readable[max(0, at - 15) : at + 15].strip()!r}. Set `encoding`, such "
                        "as cp1252 or utf-16, or save the file as UTF-8."
                    )
                yield line.removeprefix("\ufeff")

    def _text(self, newline: str | None, errors: str = "strict") -> IO[str]:
        opener = gzip.open if self._is_gzipped else io.open
        return opener(self._path, "rt", encoding=self._encoding, errors=errors, newline=newline)

    @property
    def _is_gzipped(self) -> bool:
        return self._path.suffix.lower() == ".gz"

    def _check_size(self) -> None:
        """Estimates the file's size and rows from its start, and refuses too many."""
        with self._path.open("rb") as packed:
            stream = gzip.GzipFile(fileobj=packed) if self._is_gzipped else packed
            start = stream.read(_PROBE_BYTES)
            scale = self._path.stat().st_size / max(1, packed.tell())
        check_size(self._name, "bytes when unpacked", len(start) * scale)
        check_size(self._name, "rows", start.count(b"\n") * scale)


def _fit(lines: Sequence[str], separator: str) -> int:
    """How many rows a separator cuts into the same number of cells."""
    if not any(separator in line for line in lines):
        return 0
    try:
        widths = Counter(len(row) for row in csv.reader(lines, delimiter=separator))
    except csv.Error:
        return 0
    return max((count for width, count in widths.items() if width > 1), default=0)


def _is_digits(cell: str) -> bool:
    return cell.strip(" -+<>").replace(",", "").isdigit()
