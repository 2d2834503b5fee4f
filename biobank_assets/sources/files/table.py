"""A file of any format as a table, of which only the columns asked for are read, once."""

import csv
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import polars as pl

from biobank_assets.cohort import ONLY_RELEASE
from biobank_assets.errors import BiobankError, did_you_mean, some
from biobank_assets.settings.file import File
from biobank_assets.sources.files.cells import Cells, Origin, as_text, comparable
from biobank_assets.sources.files.delimited import Delimited
from biobank_assets.sources.files.formats import ReadStat, Transposed, Workbook, parquet, xpt
from biobank_assets.sources.files.layout import LINE, Format, column_names, fold
from biobank_assets.sources.files.limits import check_size
from biobank_assets.sources.files.releases import in_release, locate

FORMATS: dict[str, Callable[[Path, str, File, Sequence[str]], Format]] = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt", ".gz"], Delimited),
    **dict.fromkeys([".parquet", ".pq"], parquet),
    ".xpt": xpt,
    **dict.fromkeys([".xlsx", ".xlsm"], Workbook),
    **dict.fromkeys([".sas7bdat", ".dta"], ReadStat),
}
_LAYOUT = ("path", "sheet", "header_row", "samples", "encoding", "separator", "decimal")


@dataclass(frozen=True)
class Rows:
    """Some columns of a file, under the names that they were asked for by."""

    frame: pl.DataFrame
    lines: pl.Series
    origin: Origin

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, column: str) -> Cells:
        values = self.frame[column].alias("")
        if values.dtype in (pl.Categorical, pl.Enum):
            values = values.cast(pl.String)
        return Cells(column, values, self.lines, self.origin)

    def filter(self, keep: pl.Series) -> "Rows":
        if keep.all(ignore_nulls=False):
            return self
        return replace(self, frame=self.frame.filter(keep), lines=self.lines.filter(keep))

    def gather(self, positions: pl.Series) -> "Rows":
        if positions.equals(pl.int_range(len(self), eager=True)):
            return self
        # A column at a time and in one piece, it stays in the processor's cache.
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            frame = pl.DataFrame(list(pool.map(lambda c: c.rechunk()[positions], self.frame)))
        return replace(self, frame=frame, lines=self.lines.gather(positions))


class Header:
    """The names of a table's columns. Each answers in any letter case, unless two would."""

    def __init__(self, cells: Sequence[str], name: str) -> None:
        check_size(name, "columns", len(cells))
        self.name = name
        self.columns = column_names(cells)
        self.positions = {column: at for at, column in enumerate(self.columns)}
        self.repeated: set[str] = set()
        """The columns that were numbered, because the file gives them the same name."""
        self._by_fold = defaultdict(list)
        for column, cell in zip(self.columns, cells, strict=True):
            self._by_fold[fold(column)].append(column)
            if fold(cell) not in (fold(column), ""):
                self._by_fold[fold(cell)].append(column)
                self.repeated.add(column)
        for column, bare in self.without_table_name().items():
            self._by_fold[fold(bare)].append(column)

    def without_table_name(self) -> dict[str, str]:
        """Each column's own name, if a database has put its table's before all: `hesin.eid`."""
        names = {column: column.partition(".")[2] for column in self.columns}
        tables = {column.partition(".")[0] for column in self.columns}
        return names if len(tables) == 1 and all(names.values()) else {}

    def __contains__(self, name: str) -> bool:
        return fold(name) in self._by_fold

    def column(self, name: str) -> str:
        """The file's own spelling of a name."""
        found = [name] if name in self.positions else self._by_fold.get(fold(name), [])
        if len(found) > 1:
            listed = ", ".join(map(repr, found))
            raise BiobankError(f"{self.name} has several columns {name!r}. Name one of {listed}.")
        if not found:
            advice = did_you_mean(name, self.columns)
            raise BiobankError(f"{self.name} has no column {name!r}. {advice}")
        return found[0]


class DataFile(Header):
    """An open file."""

    def __init__(self, source: Format, name: str) -> None:
        super().__init__(source.header, name)
        self.source = source
        self.has_row_names = not source.header[0].strip()
        self.is_transposed = isinstance(source, Transposed)
        self._may_be_numbers: dict[int, bool] = {}
        self._loaded: dict[str, pl.Series] = {}

    def expect(self, text: Iterable[str] = (), numbers: Iterable[str] = ()) -> None:
        """Adds columns to the next pass over the file. Those in `text` keep their spelling."""
        for name in numbers:
            self._may_be_numbers.setdefault(self.positions[self.column(name)], True)
        for name in text:
            self._may_be_numbers[self.positions[self.column(name)]] = False

    def read(self, names: Iterable[str]) -> tuple[pl.DataFrame, pl.Series]:
        """Columns that were expected, and the row of the file that each value is in."""
        due = {at: n for at, n in self._may_be_numbers.items() if str(at) not in self._loaded}
        if due:
            text, numbers = ([at for at in due if due[at] is kind] for kind in (False, True))
            with _reading(self.name):
                self._loaded |= self.source.read(text, numbers).to_dict()
        columns = {name: self._loaded[str(self.positions[self.column(name)])] for name in names}
        return pl.DataFrame(columns), self._loaded[LINE]


class Folder:
    """The files of one release of a cohort, and what the user should be told about them."""

    def __init__(self, root: Path, release: str = ONLY_RELEASE) -> None:
        self.root, self.release = root, release
        self.has_releases = release != ONLY_RELEASE
        self._open: dict[tuple[object, ...], DataFile] = {}
        self._notices: list[str] = []
        self._tallies: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)

    def open(self, settings: File, ids: Sequence[str] = ()) -> DataFile:
        """The file, with its header at the first row that has one of `ids`."""
        exclude = getattr(settings, "exclude", ()) if settings.samples == "columns" else ()
        key = (*(getattr(settings, name) for name in _LAYOUT), exclude)
        if key not in self._open:
            name = in_release(settings.path, self.release)
            path = locate(self.root, name)
            if (kind := FORMATS.get(path.suffix.lower())) is None:
                raise BiobankError(f"{name} is of no known format: {', '.join(FORMATS)}.")
            with _reading(name):
                if settings.samples == "columns":
                    source: Format = Transposed(kind(path, name, settings, ()), name, exclude)
                else:
                    source = kind(path, name, settings, [*(settings.id or ()), *ids])
            self._open[key] = DataFile(source, name)
        return self._open[key]

    def is_blank(self, settings: File) -> bool:
        """Whether a file is there, with nothing in it yet."""
        path = locate(self.root, in_release(settings.path, self.release))
        return path.is_file() and path.stat().st_size < 3 and not path.read_bytes().strip()

    def rows(
        self, file: DataFile, settings: File, text: Iterable[str], numbers: Iterable[str] = ()
    ) -> Rows:
        """Columns of the rows that `keep` lets through."""
        names = [*text, *settings.keep]
        file.expect(names, numbers := list(numbers))
        frame, lines = file.read(dict.fromkeys([*names, *numbers]))
        tally = partial(self._tally, file.name)
        rows = Rows(frame, lines, Origin(file.name, settings, file.source.decimal, tally))
        for column, wanted in settings.keep.items():
            values = comparable(as_text(rows[column].values))
            is_kept = values.is_in(comparable(pl.Series(wanted, dtype=pl.String)).implode())
            if not is_kept.any():
                advice = did_you_mean(wanted[0], rows[column].text().drop_nulls().unique().sort())
                raise BiobankError(f"`keep` leaves no rows of {file.name}. {advice}")
            rows = rows.filter(is_kept)
        return rows

    def notice(self, text: str) -> None:
        self._notices.append(text)

    @property
    def notices(self) -> list[str]:
        tallied = [
            f"{file}: {counts.total():,} values {what}, in {some(counts)}."
            for (file, what), counts in self._tallies.items()
        ]
        return list(dict.fromkeys([*self._notices, *tallied]))

    def _tally(self, file: str, what: str, column: str, count: int) -> None:
        if count:
            self._tallies[file, what][column] = count


@contextmanager
def _reading(name: str) -> Iterator[None]:
    """Gives the libraries' errors the file's name."""
    try:
        yield
    except FileNotFoundError:
        raise BiobankError(f"There is no file {name}. Paths start at the project folder.") from None
    except Exception as error:
        damaged = OSError, EOFError, UnicodeError, csv.Error, zlib.error, zipfile.BadZipFile
        library = type(error).__module__.partition(".")[0].strip("_")
        if not isinstance(error, damaged) and library not in {"polars", "fastexcel", "pyreadstat"}:
            raise
        cause = str(error).partition("\n")[0].rstrip(".")
        raise BiobankError(
            f"{name} cannot be read: {cause}. Check that it is whole, that its name ends as its "
            "format does, and its `encoding`."
        ) from error
