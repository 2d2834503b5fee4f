"""Reads the user's reference tables: genes, known ions, features to annotate, and evidence."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.settings.file import File
from biobank_assets.sources.files.cells import Cells
from biobank_assets.sources.files.formats.layout import is_summary
from biobank_assets.sources.files.table import Folder
from biobank_assets.sources.gwas.variants import chromosome

Headers = Mapping[str, Sequence[str]]
"""What each field may be called, in any letter case. The first that a file has is used."""

GENES: Headers = {
    "gene": ("symbol", "gene", "gene name"),
    "chromosome": ("chromosome", "chr", "chromosome/scaffold name"),
    "start": ("start", "gene start (bp)"),
    "end": ("end", "gene end (bp)"),
}
ION: Headers = {"mz": ("mz", "m/z"), "ccs": ("ccs",)}
FEATURES: Headers = {"analyte": ("analyte", "feature"), **ION, "polarity": ("polarity", "mode")}
KNOWN_IONS: Headers = {
    "name": ("name", "compound"),
    **ION,
    "adduct": ("adduct", "ion.species.agilent", "ion.species"),
}
EVIDENCE: Headers = {
    "marker": ("marker", "analyte"),
    "disease": ("disease", "outcome"),
    "study_design": ("study_design", "study design", "design"),
    "lead_time_years": ("lead_time_years", "lead time (years)", "lead time", "lead_time"),
    "finding": ("finding", "claim", "statement", "summary"),
    "citation": ("citation", "reference"),
}
NUMBERS = {"start", "end", "mz", "ccs"}
OPTIONAL = {"ccs", "polarity", "adduct", "lead_time_years", "finding"}
IS_POSITIVE = {
    **dict.fromkeys(["+", "pos", "positive"], True),
    **dict.fromkeys(["-", "neg", "negative"], False),
}


def read_genes(root: Path, settings: File) -> pl.DataFrame:
    """`gene`, `chromosome`, `start` and `end`. A gene without a symbol is left out."""
    genes = _frame(read_fields(root, settings, GENES), GENES).drop_nulls()
    return genes.with_columns(chromosome(pl.col("chromosome")), pl.col("start", "end").cast(int))


def read_features(root: Path, settings: File) -> pl.DataFrame:
    """`analyte`, `mz`, `ccs` and `is_positive`."""
    cells = read_fields(root, settings, FEATURES)
    features = _frame(cells, FEATURES)
    names = features["analyte"]
    cells["analyte"].refuse(names.is_null() | ~names.is_first_distinct(), "needs its own name.")
    cells["mz"].refuse(features["mz"].is_null(), "is missing. Give it, or remove the row.")
    is_positive = pl.repeat(None, features.height, dtype=pl.Boolean, eager=True)
    if "polarity" in cells:
        # A lone "-" would otherwise be read as a missing value.
        words = cells["polarity"].text(frozenset(["", "na"])).str.to_lowercase()
        is_positive = words.replace_strict(IS_POSITIVE, default=None, return_dtype=pl.Boolean)
        is_unknown = words.is_not_null() & is_positive.is_null()
        cells["polarity"].refuse(is_unknown, "is no polarity. Use positive or negative.")
    return features.drop("polarity").with_columns(is_positive=is_positive)


def read_known_ions(root: Path, settings: File) -> pl.DataFrame:
    """`name`, `mz`, `ccs`, `adduct`, and `is_positive` where a charge follows the adduct."""
    ions = _frame(read_fields(root, settings, KNOWN_IONS), KNOWN_IONS).drop_nulls(["name", "mz"])
    return ions.with_columns(is_positive=pl.col("adduct").str.extract(r"([-+])[\d.*•]*$") == "+")


def read_evidence(root: Path, settings: File) -> dict[str, Cells]:
    """The cells of each field that the file has. Every row names its marker, design and source."""
    cells = read_fields(root, settings, EVIDENCE)
    for field in sorted(cells.keys() - OPTIONAL):
        cells[field].refuse(cells[field].text().is_null(), "is missing. Fill it in.")
    return cells


def read_fields(
    root: Path,
    settings: File,
    headers: Headers,
    optional: Collection[str] = OPTIONAL,
    *,
    has_totals: bool = True,
) -> dict[str, Cells]:
    """The cells of each field that the file has. With `has_totals`, rows of totals go."""
    folder = Folder(root)
    file = folder.open(settings, next(iter(headers.values())))
    found = {}
    for field, names in headers.items():
        if name := next((name for name in names if name in file), None):
            found[field] = file.column(name)
        elif field not in optional:
            raise BiobankError(f"{file.name} has no column {names[0]!r}. Add or rename one.")
    rows = folder.rows(file, settings, text=found.values()).without_blanks()
    rows = rows.filter(~(is_summary(rows[next(iter(found.values()))].text()) & has_totals))
    for field, name in found.items():
        if field not in optional and rows[name].text().count() == 0:
            raise BiobankError(f"{file.name} has no values in column {name!r}. Fill it in.")
    return {field: rows[name] for field, name in found.items()}


def _frame(cells: Mapping[str, Cells], headers: Headers) -> pl.DataFrame:
    frame = pl.DataFrame(
        {field: _positive(c) if field in NUMBERS else c.text() for field, c in cells.items()}
    )
    absent = (field for field in headers if field not in cells)
    return frame.with_columns(
        pl.lit(None, pl.Float64 if f in NUMBERS else pl.String).alias(f) for f in absent
    )


def _positive(cells: Cells) -> pl.Series:
    numbers = cells.numbers().cast(pl.Float64)
    cells.refuse(numbers <= 0, "must be above 0. List it under `missing`, or correct it.")
    return numbers
