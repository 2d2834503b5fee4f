"""SomaScan's ADAT: rows that describe the aptamers, above a row for each well."""

import re

import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.sources.files.cells import plain_words
from biobank_assets.sources.files.formats.delivery import (
    Delivery,
    by_heading,
    distinct_names,
    is_study_sample,
    with_id_first,
)
from biobank_assets.sources.files.formats.layout import find_name
from biobank_assets.sources.files.formats.sheets import Sheets


def read(sheets: Sheets) -> Delivery | None:
    """RFU by target, for the study's samples that passed, and for human proteins."""
    marked = (s for s, rows in sheets.heads.items() if any("^HEADER" in r[:1] for r in rows[:5]))
    if (sheet := next(marked, None)) is None:
        return None
    grid = sheets.grid(sheet).with_row_index("line", 1)
    table = grid.filter((pl.col("0") == "^TABLE_BEGIN").fill_null(False).cum_sum() > 0)[1:]
    table = table.filter(pl.any_horizontal(pl.exclude("line").is_not_null()))
    lines, table = table["line"], table.drop("line")
    above = table["0"].is_not_null().arg_max()
    if not above:
        raise BiobankError(f"{sheets.name} has no table below ^TABLE_BEGIN. Replace it.")
    edge = next(at for at, cell in enumerate(table.row(0)) if cell)
    described = {row[edge]: list(row[edge + 1 :]) for row in table[:above].rows() if row[edge]}
    samples = by_heading(table[above:, :edge])
    if "SeqId" not in described or not samples:
        raise BiobankError(f"{sheets.name} names no SeqId for its columns. Replace it.")

    def said(heading: str, *values: str) -> list[bool]:
        cells = described.get(heading) or [None] * len(described["SeqId"])
        return [not cell or cell.lower() in values for cell in cells]

    tests = said("Type", "protein"), said("Organism", "human"), said("ColCheck", "pass", "flag")
    aptamers = [at for at, key in enumerate(described["SeqId"]) if re.search(r"\d", key or "")]
    kept = [at for at in aptamers if all(test[at] for test in tests)]
    described = {heading: [cells[at] for at in kept] for heading, cells in described.items()}
    values = table[above + 1 :].select(str(edge + 1 + at) for at in kept)
    if values.is_empty() or (len(values) > 1 and values[-1, -1] is None and values[-2, -1]):
        raise BiobankError(f"{sheets.name} is cut off. Replace it with a whole copy.")

    unsaid = pl.Series(dtype=pl.String).clear(len(values))
    is_sample = is_study_sample(sheets.name, samples.get("SampleType", unsaid))
    has_passed = plain_words(samples.get("RowCheck", unsaid)).fill_null("pass") == "pass"
    counts = {
        "control wells": (~is_sample).sum(),
        "samples that failed `RowCheck`": (is_sample & ~has_passed).sum(),
        "aptamers that are controls, or not for human proteins": len(aptamers) - len(kept),
    }
    is_kept = is_sample & has_passed
    names = described.get("Target") or described.get("EntrezGeneSymbol") or described["SeqId"]
    return Delivery(
        samples=with_id_first(
            {h: cells.filter(is_kept) for h, cells in samples.items()}, "SampleId"
        ),
        names=distinct_names(names, described["SeqId"]),
        values=values.filter(is_kept),
        described={"Units": ["RFU"] * len(kept)} | described,
        vendor="somascan",
        plate=find_name(samples, "PlateId"),
        lines=lines[above + 1 :].filter(is_kept),
        notices=[f"{count:,} {what} are left out." for what, count in counts.items() if count],
    )
