"""Reads a withdrawal list as people keep it: with or without a header, and added to over years."""

import re
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import polars as pl

from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.settings.file import File
from biobank_assets.sources.files.cells import as_text
from biobank_assets.sources.files.formats.layout import fold
from biobank_assets.sources.files.formats.opening import open_sheets, reading
from biobank_assets.sources.files.formats.sheets import Book, Sheets
from biobank_assets.sources.files.parts import joined_ids
from biobank_assets.sources.files.releases import files_of, locate
from biobank_assets.sources.files.table import Folder

_DATE = re.compile(r"^\d{1,4}[-./ ](\d\d?|[a-z]{3,})[-./ ]\d|[a-z],? \d", re.IGNORECASE)


class Role(StrEnum):
    """What a cell is taken for, unless it turns out to be someone's id."""

    ID = "id"
    HEADING = "heading"
    """The first line of a list that names no id column, or a repeat of that line."""
    TITLE = "title"
    """It stands above the header."""
    ASIDE = "aside"
    """It stands beside an id, under no header."""


class Entry(NamedTuple):
    text: str | None
    role: Role
    place: str


def read_entries(root: Path, release: str, settings: File, ids: Sequence[str]) -> Iterator[Entry]:
    """`ids` are the names that the id column may have."""
    ids = settings.id or ids
    for name in files_of(root, settings.paths, release):
        with reading(name):
            path = locate(root, name)
            if path.stat().st_size < 3 and not path.read_bytes().strip():
                continue
            is_laid_out = settings.keep or settings.drop or settings.header_row
            sheets = None if is_laid_out else open_sheets(path, name, settings)
            if sheets is None:
                one = settings.model_copy(update={"path": name, "stacked": ()})
                yield from _of_table(Folder(root, release), one, ids)
            else:
                for sheet, grid in _grids(sheets, ids).items():
                    yield from _of_grid(f"{name}, {sheet}" if sheet else name, grid, ids)


def _of_table(folder: Folder, settings: File, ids: Sequence[str]) -> Iterator[Entry]:
    file = folder.open(settings, ids)
    only = file.columns[0] if len(file.columns) == 1 else ids[0]
    rows = folder.rows(file, settings, [next((name for name in ids if name in file), only)])
    for text, line in zip(joined_ids([rows.frame.to_series()]), rows.lines, strict=True):
        yield Entry(text, Role.ID, f"{file.name}, row {line}")


def _grids(sheets: Sheets, ids: Sequence[str]) -> dict[str, pl.DataFrame]:
    """Of the sheet that is asked for, or else of those that name the id, or else of all."""
    wanted = sheets.settings.sheet
    if wanted and isinstance(sheets, Book) and wanted not in sheets.names:
        advice = did_you_mean(wanted, sheets.names)
        raise BiobankError(f"{sheets.name} has no sheet {wanted!r}. {advice}")
    heads = {sheet: head for sheet, head in sheets.heads.items() if head}
    named = [s for s, head in heads.items() if any(_id_column(r, ids) is not None for r in head)]
    return {sheet: sheets.grid(sheet) for sheet in named or heads}


def _of_grid(name: str, grid: pl.DataFrame, ids: Sequence[str]) -> Iterator[Entry]:
    """A header may stand anywhere, and says which column holds the ids below it."""
    cells = zip(*map(_cells, grid), strict=True)
    rows = {line: row for line, row in enumerate(cells, 1) if any(row)}
    headers = {line: at for line, row in rows.items() if (at := _id_column(row, ids)) is not None}
    first, column = next(iter(rows.values()), ()), None
    has_digits = [any(map(str.isdigit, "".join(filter(None, row)))) for row in rows.values()]
    if not headers and any(first[1:]) and not has_digits[0] and any(has_digits):
        raise BiobankError(f"The header of {name} has no column {ids[0]!r}. Set the file's `id`.")
    numbered = set() if headers else set(_numbered(rows))
    for line, row in rows.items():
        place = f"{name}, row {line}"
        if line in headers:
            column = headers[line]
        elif column is not None and row[column]:
            yield Entry(row[column], Role.ID, place)
        elif line in numbered:
            for at, cell in enumerate(filter(None, row)):
                yield Entry(cell, Role.ID if at == 1 else Role.ASIDE, place)
        else:
            text, *others = filter(None, row)
            opening = Role.TITLE if headers else Role.HEADING if row == first else Role.ID
            yield Entry(text, opening if column is None else Role.ID, place)
            yield from (Entry(other, Role.ASIDE, place) for other in others)


def _cells(column: pl.Series) -> pl.Series:
    """As ids. A formula's error stays, since it may stand where an id did."""
    text = as_text(column)
    return text.zip_with(text.str.starts_with("#").fill_null(False), joined_ids([column]))


def _numbered(rows: Mapping[int, Sequence[str | None]]) -> list[int]:
    """The lines that start with their own count, if what follows could be ids and is no date."""
    filled = {line: list(filter(None, row)) for line, row in rows.items()}
    numbers = {line: cells[0].rstrip(".)") for line, cells in filled.items()}
    lines = [line for line, number in numbers.items() if re.fullmatch(r"(?!0.)\d+", number)]
    seconds = [cell for line in lines for cell in filled[line][1:2]]
    counts = (list(range(start, start + len(lines))) for start in (0, 1))
    is_counted = [int(numbers[line]) for line in lines] in counts
    has_ids = any(re.search(r"\d", cell) for cell in seconds)
    return lines if is_counted and has_ids and not any(map(_DATE.search, seconds)) else []


def _id_column(row: Sequence[str | None], ids: Sequence[str]) -> int | None:
    cells = [fold(cell or "") for cell in row]
    return next((cells.index(fold(name)) for name in ids if fold(name) in cells), None)
