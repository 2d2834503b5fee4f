"""Olink's NPX: the wide export, and what the columns of the long one mean."""

import re
from collections.abc import Collection, Sequence

import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.sources.files.formats.delivery import Delivery, distinct_names
from biobank_assets.sources.files.formats.layout import find_decimal, find_name
from biobank_assets.sources.files.formats.sheets import Sheets

VALUES = ("NPX", "PCNormalizedNPX", "Quantified_value")
CHECKS = ("SampleQC", "AssayQC", "QC_Warning", "Assay_Warning")
FAILED = ("fail", "failed", "excluded")
"""A warning is no failure, and Olink leaves such values to the user."""
CONTROL_ASSAY = r"(?i)^(inc(ubation)?|det(ection)?|ext(ension)?|amp(lification)?)[ _](ctrl|control)"

_CONTROL = r"(?i)control[ _-]?sample|(neg|negative|plate|sample)[ _-]?(ctrl|control)|ipc(?![a-z])"
_FOOTER = (
    r"(?i)^(\w+ )?(l?lod|[lu]loq|missing data|normali[sz]ation|assay warning|\w+ quantifiable)"
)


def control_samples(names: Collection[str]) -> list[str]:
    """The control wells, by name. Beside cases, or in large numbers, `control` is a person."""
    unclear = [n for n in names if re.match("(?i)control", n) and not re.match(_CONTROL, n)]
    has_cases = any(re.match("(?i)case|patient", name) for name in names)
    are_people = has_cases or len(unclear) > max(3, len(names) / 10)
    return [name for name in names if re.match(_CONTROL, name)] + ([] if are_people else unclear)


def read(sheets: Sheets) -> Delivery | None:
    """The wide export: rows that describe the assays, the samples, and rows of limits."""
    marked = (
        sheet
        for sheet, rows in sheets.heads.items()
        if {"Assay", "OlinkID"} <= {cell for row in rows[:10] for cell in row[:1]}
    )
    if (sheet := next(marked, None)) is None:
        return None
    grid = sheets.grid(sheet).with_row_index("line", 1)
    lines, grid = grid["line"], grid.drop("line")
    labels = grid["0"].fill_null("").str.strip_chars()
    if grid.width < 2 or not {"Assay", "OlinkID"} <= set(labels[:10]):
        raise BiobankError(f"{sheets.name} is not in Olink's layout. Set `header_row`.")
    above = max(at for at, label in enumerate(labels[:10]) if label in ("OlinkID", "Unit")) + 1
    head = {
        label: list(row) for label, row in zip(labels[:above], grid[:above].rows(), strict=True)
    }
    is_sample = (labels != "") & ~labels.str.contains(_FOOTER) & (lines > above)
    is_sample &= grid.select(pl.any_horizontal(pl.exclude("0").is_not_null())).to_series()
    controls = control_samples(labels.filter(is_sample).unique().to_list())
    is_sample &= ~labels.is_in(controls)
    rows, panels = grid.filter(is_sample), head.get("Panel", [None] * grid.width)
    assays = [
        at
        for at, (key, name) in enumerate(zip(head["OlinkID"], head["Assay"], strict=True))
        if at and (key or "").startswith("OID") and not re.match(CONTROL_ASSAY, name or "")
    ]
    others = {
        at: name for at, name in enumerate(head["Assay"]) if at and name and not head["OlinkID"][at]
    }
    checks = {panels[at]: str(at) for at, name in others.items() if find_name([name], *CHECKS)}
    values = rows.select(_passed(str(at), checks.get(panels[at])) for at in assays)
    described = {label: [cells[at] for at in assays] for label, cells in head.items()}
    samples = {"SampleID": rows["0"]} | {n: rows[str(at)] for at, n in reversed(others.items())}
    cells: Sequence[str] = [cell for row in values.head(20).rows() for cell in row if cell]
    return Delivery(
        samples=samples,
        names=distinct_names(described["Assay"], described["OlinkID"]),
        values=values,
        described={"Unit": ["NPX"] * len(assays)} | described,
        vendor="olink",
        plate=find_name(samples, "Plate ID"),
        decimal=sheets.settings.decimal
        or find_decimal(cells, "comma" if "," in "".join(cells) else "point"),
        lines=lines.filter(is_sample),
        notices=[f"{len(controls):,} control samples are left out."] * bool(controls),
    )


def _passed(column: str, check: str | None) -> pl.Expr:
    has_failed = pl.col(check).str.to_lowercase().is_in(FAILED) if check else pl.lit(False)
    return (
        pl.when(~has_failed.fill_null(False))
        .then(pl.col(column).replace("No Data", None))
        .alias(column)
    )
