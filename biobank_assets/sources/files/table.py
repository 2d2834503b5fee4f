"""A file of any format as a table, of which only the columns asked for are read, once."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from biobank_assets.cohort import ONLY_RELEASE
from biobank_assets.errors import BiobankError, did_you_mean, some
from biobank_assets.settings.file import File
from biobank_assets.sources.files.cells import CellOrigin, Cells, as_text, comparable
from biobank_assets.sources.files.formats.delivery import Delivery
from biobank_assets.sources.files.formats.layout import (
    LINE,
    Format,
    column_names,
    fold,
    is_saved_index,
)
from biobank_assets.sources.files.formats.limits import check_size
from biobank_assets.sources.files.formats.opening import open_format, reading
from biobank_assets.sources.files.formats.stacked import Stacked
from biobank_assets.sources.files.formats.typed import ReadStat, Typed
from biobank_assets.sources.files.releases import files_of, locate

_LAYOUT = ("paths", "sheet", "header_row", "samples", "encoding", "separator", "decimal")


@dataclass(frozen=True)
class Rows:
    """Some columns of a file, under the names that they were asked for by."""

    frame: pl.DataFrame
    lines: pl.Series
    origin: CellOrigin

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, column: str) -> Cells:
        values = self.frame[column].alias("")
        order = tuple(values.dtype.categories) if isinstance(values.dtype, pl.Enum) else ()
        if values.dtype in (pl.Categorical, pl.Enum):
            values = values.cast(pl.String)
        return Cells(column, values, self.lines, self.origin, order)

    def filter(self, keep: pl.Series) -> "Rows":
        if keep.all(ignore_nulls=False):
            return self
        return replace(self, frame=self.frame.filter(keep), lines=self.lines.filter(keep))

    def without_blanks(self) -> "Rows":
        """Without the rows that hold nothing but spaces."""
        is_filled = pl.any_horizontal(pl.all().cast(pl.String).str.strip_chars() != "")
        return self.filter(self.frame.select(is_filled.fill_null(False)).to_series())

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
        self.has_row_names = is_saved_index(source.header[0])
        parts = source.sources if isinstance(source, Stacked) else [source]
        self.categorical = {c for p in parts if isinstance(p, Typed) for c in p.categorical}
        """The columns that the file declares to be categories."""
        deliveries = [part for part in parts if isinstance(part, Delivery)]
        first = deliveries[0] if deliveries else Delivery({}, (), pl.DataFrame())
        self.is_transposed = bool(deliveries)
        """Its first column names the samples, whatever that is called."""
        self.vendor, self.plate, self.is_counts = first.vendor, first.plate, first.is_counts
        self.analytes = self.columns[len(first.samples) :] if deliveries else []
        """The measurements, in a layout that tells them from its other columns."""
        self.annotations = {
            column: facts
            for delivery in deliveries
            if delivery.described
            for column, facts in zip(
                column_names(delivery.names), delivery.annotations, strict=True
            )
        }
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
            with reading(self.name):
                self._loaded |= self.source.read(text, numbers).to_dict()
        columns = {name: self._loaded[str(self.positions[self.column(name)])] for name in names}
        return pl.DataFrame(columns), self._loaded[LINE]


def _as_one(sources: dict[str, Format], settings: File) -> DataFile:
    """Tables of counts list only the taxa that they found, so their columns may differ."""
    (name, first), *others = sources.items()
    if not others:
        return DataFile(first, name)
    is_counts = getattr(settings, "values", "") == "counts" or getattr(first, "is_counts", False)
    absent = 0.0 if is_counts and not getattr(settings, "long", None) else None
    label = " + ".join(sources) if len(sources) <= 3 else f"{name} + {len(others):,} more"
    return DataFile(Stacked(sources, absent), label)


class Folder:
    """The files of one release of a cohort, and what the user should be told about them."""

    def __init__(self, root: Path, release: str = ONLY_RELEASE) -> None:
        self.root, self.release = root, release
        self.has_releases = release != ONLY_RELEASE
        self._open: dict[tuple[object, ...], DataFile] = {}
        self._unpacked: list[TemporaryDirectory[str]] = []
        self._notices: list[str] = []
        self._tallies: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)

    def open(self, settings: File, ids: Sequence[str] = ()) -> DataFile:
        """The file, with its header at the first row that has one of `ids`."""
        exclude = getattr(settings, "exclude", ()) if settings.samples == "columns" else ()
        key = (*(getattr(settings, name) for name in _LAYOUT), exclude)
        if key not in self._open:
            sources, ids = {}, [*(settings.id or ()), *ids]
            for name in files_of(self.root, settings.paths, self.release):
                with reading(name):
                    path = locate(self.root, name)
                    source = sources[name] = open_format(path, name, settings, ids, self._scratch)
                for text in source.notices if isinstance(source, Delivery) else ():
                    self.notice(f"{name}: {text}")
            self._open[key] = _as_one(sources, settings)
        return self._open[key]

    def _scratch(self) -> Path:
        self._unpacked.append(TemporaryDirectory())
        return Path(self._unpacked[-1].name)

    def rows(
        self, file: DataFile, settings: File, text: Iterable[str], numbers: Iterable[str] = ()
    ) -> Rows:
        """Columns of the rows that `keep` and `drop` let through."""
        names = [*text, *settings.keep, *settings.drop]
        file.expect(names, numbers := list(numbers))
        frame, lines = file.read(dict.fromkeys([*names, *numbers]))
        if settings.missing and isinstance(file.source, ReadStat):
            missing = settings.missing + file.source.labels_of(settings.missing)
            settings = settings.model_copy(update={"missing": missing})
        tally = partial(self._tally, file.name)
        rows = Rows(frame, lines, CellOrigin(file.name, settings, file.source.decimal, tally))
        for column, wanted in settings.keep.items():
            values = comparable(as_text(rows[column].values))
            is_kept = values.is_in(comparable(pl.Series(wanted, dtype=pl.String)).implode())
            if not is_kept.any():
                advice = did_you_mean(wanted[0], rows[column].text().drop_nulls().unique().sort())
                raise BiobankError(f"`keep` leaves no rows of {file.name}. {advice}")
            rows = rows.filter(is_kept)
        for column, unwanted in settings.drop.items():
            listed = comparable(pl.Series(unwanted, dtype=pl.String)).implode()
            rows = rows.filter(
                ~comparable(as_text(rows[column].values)).is_in(listed).fill_null(False)
            )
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
