"""Metabolon's workbooks: today's data tables, and the earlier OrigScale sheets."""

from collections.abc import Sequence

import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.sources.files.formats.delivery import (
    Delivery,
    by_heading,
    distinct_names,
    turned,
    with_id_first,
)
from biobank_assets.sources.files.formats.layout import find_name, letters
from biobank_assets.sources.files.formats.sheets import Book, Sheets

_DATA = ("Batch-normalized Data", "Batch-norm Imputed Data", "Peak Area Data")
_IDS = ("CLIENT_IDENTIFIER", "CLIENT_SAMPLE_ID", "SAMPLE_NAME", "PARENT_SAMPLE_NAME")
_PLATES = ("RUN_DAY", "BATCH", "PLATE", "BOX_NUMBER")
_UNDETECTED = pl.all().fill_null("<LOD")
"""Metabolon leaves a cell empty where it found no peak."""


def read(sheets: Sheets) -> Delivery | None:
    """The metabolites by name, from the first sheet that is neither imputed nor logged."""
    names = sheets.names if isinstance(sheets, Book) else []
    chemicals, samples = (
        find_name(names, "Chemical Annotation"),
        find_name(names, "Sample Meta Data"),
    )
    data = sheets.settings.sheet or find_name(names, *_DATA)
    if chemicals and samples and data in set(names) - {chemicals, samples}:
        return _data_tables(sheets, *map(sheets.grid, (chemicals, samples, str(data))))
    headers = {
        sheet: at
        for sheet, rows in sheets.heads.items()
        for at, row in enumerate(rows)
        if at
        and "BIOCHEMICAL" in row
        and find_name(row, "SUPER_PATHWAY", "COMP_ID")
        and any(map(_describes_samples, rows[:at]))
    }
    if not headers:
        return None
    sheet = min(headers, key=lambda name: "origscale" not in letters(name))
    return _original_scale(sheets, sheets.grid(sheet), headers[sheet])


def _data_tables(
    sheets: Sheets, chemicals: pl.DataFrame, samples: pl.DataFrame, data: pl.DataFrame
) -> Delivery:
    described, listed, columns = map(by_heading, (chemicals, samples, data))
    key = "PARENT_SAMPLE_NAME"
    if not (key in listed and key in columns and {"CHEM_ID", "CHEMICAL_NAME"} <= described.keys()):
        raise BiobankError(f"{sheets.name} lacks {key}, CHEM_ID or CHEMICAL_NAME. Replace it.")
    wells = columns.pop(key).to_frame(key)
    meta = pl.DataFrame(listed).unique(key).drop_nulls(key)
    ids = pl.DataFrame({"CHEM_ID": list(columns)}, {"CHEM_ID": pl.String})
    known = ids.join(
        pl.DataFrame(described).unique("CHEM_ID"), "CHEM_ID", "left", maintain_order="left"
    )
    of_samples = wells.join(meta, key, "left", maintain_order="left").to_dict()
    return Delivery(
        samples=with_id_first(of_samples, *_IDS),
        names=distinct_names(known["CHEMICAL_NAME"].to_list(), list(columns)),
        values=_with_undetected(pl.DataFrame(columns)),
        described=known.to_dict(as_series=False),
        vendor="metabolon",
        plate=find_name(of_samples, *_PLATES),
    )


def _original_scale(sheets: Sheets, grid: pl.DataFrame, header: int) -> Delivery:
    """Rows above the table describe the samples, with labels in the last column of annotation."""
    above = grid[[at for at, row in enumerate(grid[:header].rows()) if _describes_samples(row)]]
    edge = next((at for at, column in enumerate(above) if column.count()), grid.width - 1)
    columns = [column.name for column in above[:, edge + 1 :] if column.count()]
    samples = {
        label: pl.Series(cells, dtype=pl.String)
        for label, *cells in above.select(str(edge), *columns).rows()
        if label
    }
    rows = grid[header:].filter(pl.any_horizontal(pl.all().is_not_null()))
    described = {h: cells.to_list() for h, cells in by_heading(rows[:, : edge + 1]).items()}
    if "BIOCHEMICAL" not in described or not samples:
        raise BiobankError(f"{sheets.name} is not in Metabolon's layout. Set `header_row`.")
    names = described["BIOCHEMICAL"]
    return Delivery(
        samples=with_id_first(samples, *_IDS),
        names=distinct_names(
            names, described.get(find_name(described, "COMP_ID") or "", [None] * len(names))
        ),
        values=_with_undetected(turned(sheets.name, rows[1:].select(columns))),
        described=described,
        vendor="metabolon",
        plate=find_name(samples, *_PLATES),
    )


def _describes_samples(row: Sequence[str | None]) -> bool:
    """Such a row is empty above the annotation, and a title is not."""
    return sum(map(bool, row)) > 2 and not (row[0] and row[-1])


def _with_undetected(values: pl.DataFrame) -> pl.DataFrame:
    """A sample with no value at all was not measured."""
    is_measured = values.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    return values.select(pl.when(is_measured).then(_UNDETECTED).name.keep())
