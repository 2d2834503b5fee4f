"""The Metabolomics Workbench's mwTab: blocks between _START and _END lines."""

import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.sources.files.formats.delivery import Delivery, by_heading, turned
from biobank_assets.sources.files.formats.sheets import Sheets

_DATA = ("MS_METABOLITE_DATA", "NMR_METABOLITE_DATA", "NMR_BINNED_DATA")


def read(sheets: Sheets) -> Delivery | None:
    """The metabolites by sample, with each of the study's factors as a column."""
    head = sheets.heads.get("", [])[:3]
    if not any(row and row[0].startswith("#METABOLOMICS WORKBENCH") for row in head):
        return None
    grid = sheets.grid("")
    marks = grid["0"].fill_null("").str.strip_chars().to_list()

    def block(name: str) -> pl.DataFrame:
        start, end = f"{name}_START", f"{name}_END"
        if marks.count(start) != marks.count(end) or marks.count(start) > 1:
            raise BiobankError(
                f"{sheets.name} must hold one whole analysis, from {start} to {end}."
            )
        return grid[marks.index(start) + 1 : marks.index(end)] if start in marks else grid.clear()

    data = next((found for found in map(block, _DATA) if found.height), None)
    if data is None:
        raise BiobankError(f"{sheets.name} holds no results. Read the study's table of them.")
    columns = [column.name for column in data[:, 1:] if column[0]]
    is_factors = data["0"].eq_missing("Factors")
    rows = data.filter(~is_factors)[1:].drop_nulls("0")
    factors = [
        dict(pair.strip().partition(":")[::2] for pair in (cell or "").split("|") if ":" in pair)
        for row in data.filter(is_factors)[:1].select(columns).rows()
        for cell in row
    ]
    samples = {"Samples": pl.Series([data[0, column] for column in columns], dtype=pl.String)}
    for name in dict.fromkeys(name for found in factors for name in found):
        samples.setdefault(name, pl.Series([found.get(name) for found in factors]))
    names, listed = rows["0"].to_list(), block("METABOLITES")
    described = {
        heading: [by_name.get(name) for name in names]
        for heading, cells in by_heading(listed).items()
        for by_name in [dict(zip(listed["0"][1:], cells, strict=True))]
    }
    units = [grid[at, "1"] for at, mark in enumerate(marks) if mark.endswith("_DATA:UNITS")]
    described |= {"Units": units[:1] * len(names)} if units and grid.width > 1 else {}
    values = turned(sheets.name, rows.select(columns))
    return Delivery(samples, names, values, described, vendor="mwtab")
