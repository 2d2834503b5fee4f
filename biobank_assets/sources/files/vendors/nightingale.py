"""Nightingale's NMR biomarkers under all their spellings, and its workbooks of results."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import polars as pl

from biobank_assets.sources.files.formats.delivery import Delivery
from biobank_assets.sources.files.formats.layout import find_decimal, find_name
from biobank_assets.sources.files.formats.sheets import Sheets

_OTHER_SHEETS = ("Quality control tags and notes", "Tags per biomarker", "Biomarker annotations")
_HEAD_ROWS = 30


@dataclass(frozen=True)
class Biomarker:
    """One of Nightingale's NMR measures."""

    name: str
    ukb_field: str
    title: str
    unit: str
    former_names: str


@cache
def biomarkers() -> list[Biomarker]:
    text = files(__package__).joinpath("nightingale.csv").read_text(encoding="utf-8")
    return [Biomarker(**row) for row in csv.DictReader(text.splitlines())]


def biomarker_names(columns: Iterable[str]) -> dict[str, str]:
    """Today's name for each column that is a biomarker under any of its spellings."""
    known = _spellings()
    return {column: known[_plain(column)] for column in columns if _plain(column) in known}


def facts(name: str) -> dict[str, str]:
    """A biomarker's title, as its annotation."""
    return next({"label": b.title} if b.title else {} for b in biomarkers() if b.name == name)


@cache
def _spellings() -> dict[str, str]:
    former = {_plain(old): b.name for b in biomarkers() for old in b.former_names.split("|") if old}
    return former | {_plain(n): b.name for b in biomarkers() for n in (b.title, b.name) if n}


def read(sheets: Sheets) -> Delivery | None:
    """A workbook of results: rows of names, units and success rates, above the samples."""
    has_tags = find_name(sheets.heads, *_OTHER_SHEETS)
    marked = [
        sheet
        for sheet, rows in sheets.heads.items()
        if not find_name([sheet], *_OTHER_SHEETS)
        and (has_tags or any(cell.lower() == "success %" for row in rows for cell in row[:12]))
        and any(len(biomarker_names(row)) > 1 for row in rows[:_HEAD_ROWS])
    ]
    if not marked:
        return None
    sheet = find_name(marked, "Results") or marked[0]
    head, grid = sheets.heads[sheet][:_HEAD_ROWS], sheets.grid(sheet).with_row_index("line", 1)
    header = max(reversed(range(len(head))), key=lambda at: len(biomarker_names(head[at])))
    names = list(grid.drop("line").row(header))
    first = next(at for at, name in enumerate(names) if name and biomarker_names([name]))
    labelled = (at for row in head for at, cell in enumerate(row) if find_name([cell], "sampleid"))
    key = str(next(labelled, 0))
    columns = [str(at) for at, name in enumerate(names) if name and at >= first and str(at) != key]
    below = grid[header + 1 :]
    labels = below[key].fill_null("").str.to_lowercase()
    has_result = below.select(
        pl.any_horizontal(pl.col(columns).str.contains(r"^(?:[-\d.,eE]+|TAG|NA|NDEF)$"))
    )
    is_sample = has_result.to_series().fill_null(False) & ~labels.is_in(["", "success %"])
    rows = below.filter(is_sample)
    units = below.filter(
        ~is_sample & pl.any_horizontal(pl.col(columns).str.contains("(?i)mol/l|g/l"))
    )
    tags = {name: rows[str(at)] for at, name in enumerate(names[:first]) if name and str(at) != key}
    cells = [cell for row in rows.select(columns).head(20).rows() for cell in row if cell]
    return Delivery(
        samples={names[int(key)] or "Sample id": rows[key], **tags},
        names=[names[int(column)] for column in columns],
        values=rows.select(columns),
        described={"Unit": units.select(columns).row(0)} if units.height else {},
        vendor="nightingale",
        decimal=sheets.settings.decimal or find_decimal(cells, "point"),
        lines=rows["line"],
    )


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold().replace("%", "pct").replace("/", "by"))
