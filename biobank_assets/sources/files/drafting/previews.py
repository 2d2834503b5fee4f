"""A preview of each file of a folder: which way it runs, and which columns may name its samples."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.settings.file import File
from biobank_assets.sources.files.cells import MISSING_NUMBER, Cells
from biobank_assets.sources.files.formats.delivery import ANNOTATIONS
from biobank_assets.sources.files.formats.layout import (
    is_row_number,
    is_saved_index,
    letters,
    words,
)
from biobank_assets.sources.files.formats.opening import FORMATS
from biobank_assets.sources.files.roles import role_of
from biobank_assets.sources.files.table import DataFile, Folder
from biobank_assets.sources.files.taxa import rank_of
from biobank_assets.sources.tcga_cdr import workbook as tcga_cdr
from biobank_assets.sources.ukb.fields import ID_COLUMNS

_ID = re.compile(
    r"(^| |sample|study|subject|patient)(id|eid|seqn|barcode|mrn|identifier)$"
    r"|^(sample|patient|subject|participant)s?( ?(name|no|number|code))?$"
)
_FEATURE = (
    r"(gene|taxon|taxa|taxonomy|otu|asv|species|clade"
    r"|metabolite|compound|feature|protein|probe|analyte)s?(name|id|symbol)?|idref"
)
_OF_ANALYTES = {"description", "formula", "retentiontime", "rt"}.union(*ANNOTATIONS.values())
_ENDS, _SMALL_BYTES = 30, 30_000_000
"""Of a file that is not small, only this many columns at each end are looked into."""
_OWN_FOLDERS = ("data/store", "data/downloads", "data/demo", "data/dagster", "data/warehouse")
_OTHER_TABLES = (".json", ".h5", ".h5ad", ".mat", ".pkl", ".por", ".mdb", ".sqlite", ".bz2", ".xz")


@dataclass(eq=False)
class Preview:
    """What was seen of a file."""

    path: str
    file: DataFile
    cells: dict[str, Cells]
    """The columns that were looked into."""
    folder: Folder
    is_transposed: bool = False
    """It needs `samples: columns`."""
    id: str = ""
    stacked: list["Preview"] = field(default_factory=list)
    reason: str = "shares no ids with a cohort"
    """Why it is not used, if it is not."""

    def named(self, pattern: str) -> list[str]:
        """The columns whose names, as words in lower case, hold a regular expression."""
        return [c for c in self.cells if c != self.id and re.search(pattern, words(c))]

    def values(self, column: str) -> pl.Series:
        return self.cells[column].text(MISSING_NUMBER).drop_nulls()

    def is_number(self, column: str) -> bool:
        if self.cells[column].values.dtype.is_numeric():
            return True
        is_number = self.values(column).str.contains(r"^[-+<>]?[\d.,]+(?:[eE][-+]?\d+)?$")
        return 2 * is_number.sum() >= len(is_number)

    @property
    def ids(self) -> pl.Series:
        return self.candidates[self.id]

    @cached_property
    def roles(self) -> dict[str, str]:
        """The columns for age, sex and the like that have values."""
        found = ((role_of(column), column) for column in reversed(self.cells))
        return {role: column for role, column in found if role and len(self.values(column))}

    @cached_property
    def candidates(self) -> dict[str, pl.Series]:
        """The distinct values of each column that may name the samples, best first.

        A row number is never one.
        """
        named = [
            c for c in self.cells if looks_like_id(c) and letters(c) not in _OF_ANALYTES - {"id"}
        ]
        named.sort(key=lambda column: -self.values(column).n_unique())
        first = self.file.columns[0]
        others = [
            column
            for column, cells in self.cells.items()
            if (column == first or (cells.values.dtype == pl.String and not self.is_number(column)))
            and 2 * self.values(column).n_unique() > len(cells.values)
            and not (self.values(column).str.contains(r"^-?\d*\.\d+$").any() or role_of(column))
        ]
        own = [first] if self.file.vendor else []
        return {
            column: self.values(column).unique()
            for column in dict.fromkeys([*own, *named, *others])
            if not self.is_counter(column) and len(self.values(column))
        }

    def is_counter(self, column: str) -> bool:
        name = self.file.source.header[self.file.positions[column]]
        values = self.values(column)
        is_short = values.str.contains(r"^\d{1,4}$").all()
        return is_row_number(name, values) or (is_saved_index(name) and is_short)

    def turned(self) -> "Preview":
        return _preview(self.folder, self.path, is_transposed=True)


def looks_like_id(column: str) -> bool:
    return bool(_ID.search(words(column)))


def preview_folder(root: Path) -> tuple[list[Preview], dict[str, str]]:
    """The tables in a folder at any depth, and why each of the others could not be read."""
    previews, unread = [], {}
    for path in sorted(root.rglob("*")):
        name = path.relative_to(root).as_posix()
        is_hidden = any(part.startswith((".", "~$")) for part in name.split("/"))
        is_table = path.suffix.lower() in (*FORMATS, *_OTHER_TABLES) and path.is_file()
        if is_table and not is_hidden and not name.startswith((*_OWN_FOLDERS, "biobank.schema")):
            try:
                previews.append(_preview(Folder(root), name))
            except BiobankError as error:
                unread[name] = str(error)
    return previews, unread


def oriented(previews: list[Preview]) -> tuple[list[Preview], list[Preview]]:
    """The tables of samples, each with a row for a sample, and those that describe analytes."""
    to_turn = [
        preview for preview in previews if not preview.file.analytes and _lists_variables(preview)
    ]
    notes = list(filter(_is_dictionary, previews))
    for preview in notes:
        preview.reason = "describes variables, and holds no samples"
    for matrix in previews:
        header = pl.Series(matrix.file.columns, dtype=pl.String)
        for table in (other for other in previews if other is not matrix and len(header) > 3):
            for column, ids in table.candidates.items():
                shared = header.is_in(ids.implode()).sum()
                if shared < 3 or 2 * shared < min(len(header), len(ids)) or table in to_turn:
                    continue
                if matrix not in to_turn and _describes_analytes(table, column, matrix):
                    table.reason = f"describes the columns of {matrix.path}"
                    notes.append(table)
                elif not matrix.file.analytes:
                    to_turn.append(matrix)
                break
    tables = []
    for preview in (preview for preview in previews if preview not in notes):
        try:
            tables.append(preview.turned() if preview in to_turn else preview)
        except BiobankError:
            preview.reason = "describes analytes, and holds no samples"
            notes.append(preview)
    return tables, list(dict.fromkeys(notes))


def _is_dictionary(preview: Preview) -> bool:
    """Mostly words, such as descriptions and units, with nothing that names a sample."""
    headings = set(map(letters, preview.file.columns))
    has_samples = any(re.search("sample|subject|patient|^e?id$", heading) for heading in headings)
    is_worded = 4 * sum(not preview.is_number(column) for column in preview.cells) > len(
        preview.cells
    )
    described = len(headings & {"title", "description", "notes", "units", "unit"})
    return described > (1 if is_worded else 2) and not (has_samples or preview.roles)


def _lists_variables(preview: Preview) -> bool:
    """Whether its first column holds the names of variables, so that its samples are in columns."""
    first = preview.file.columns[0]
    if (
        preview.roles
        or len(preview.file.columns) < 3
        or any(map(looks_like_id, preview.file.columns[1:]))
    ):
        return False
    names = preview.values(first).head(300)
    has_taxa = 2 * sum(rank_of(name) is not None for name in names) > len(names)
    is_named = re.fullmatch(_FEATURE, letters(first)) and names.is_unique().mean() > 0.9  # type: ignore[operator]
    is_numbers = 2 * sum(map(preview.is_number, preview.cells)) > len(preview.cells)
    return len(set(map(role_of, names)) - {None}) > 1 or (bool(has_taxa or is_named) and is_numbers)


def _describes_analytes(table: Preview, column: str, matrix: Preview) -> bool:
    """Whether the header of `matrix`, which `table` lists, names analytes rather than samples."""
    if table.roles or matrix.roles or matrix.file.analytes:
        return not table.roles
    if (_OF_ANALYTES - {"id"}) & set(map(letters, table.file.columns)):
        return True
    return not looks_like_id(column) and any(map(looks_like_id, matrix.file.columns))


def _preview(folder: Folder, name: str, *, is_transposed: bool = False) -> Preview:
    is_tcga = "tcga-cdr" in name.lower() and name.lower().endswith(".xlsx")
    settings = File(
        path=name,
        sheet=tcga_cdr.SHEET if is_tcga else None,
        samples="columns" if is_transposed else "rows",
    )
    file = folder.open(settings, ID_COLUMNS)
    columns = file.columns
    if (folder.root / name).stat().st_size > _SMALL_BYTES:
        columns = list(
            dict.fromkeys([*columns[:_ENDS], *columns[-_ENDS:], *filter(role_of, columns)])
        )
    rows = folder.rows(file, settings, [columns[0], *filter(looks_like_id, columns)], columns)
    cells = {column: rows[column] for column in columns}
    if file.analytes:  # these come as text, and mostly hold plain numbers
        numbers = rows.frame.select(pl.all().cast(pl.Float64, strict=False))
        for column in file.analytes:
            if column in cells and numbers[column].count() == cells[column].values.count():
                cells[column] = Cells(column, numbers[column], rows.lines, rows.origin)
    return Preview(name, file, cells, folder, is_transposed)
