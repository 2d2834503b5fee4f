"""Small Catalog files for tests, and the real one of 2020."""

import json
from functools import cache
from pathlib import Path

import polars as pl

from biobank_assets.sources.gwas.catalog import Catalog
from biobank_assets.sources.gwas.parse import COLUMNS, read_catalog

REBUILT = "genetics/catalog/associations_2020-03-08_rebuilt.tsv.gz"
R_PEOPLE = pl.read_csv(Path(__file__).with_name("reference.csv"))
R_VALUES = json.loads(Path(__file__).with_name("reference.json").read_bytes())


def row(labels, genes, variant="rs1", position=1000, p_value="1E-10", **fields):
    """A line of the bulk file. Each label's term is its initial words, as in `T_blood_pressure`."""
    labels = [labels] if isinstance(labels, str) else labels
    uris = (f"http://example.org/T_{label.replace(',', '').replace(' ', '_')}" for label in labels)
    given = {"labels": ", ".join(labels), "terms": ", ".join(uris), "genes": genes}
    given |= {"variant": variant, "chromosome": 1, "position": position, "p_value": p_value}
    return "\t".join(str((given | fields).get(field, "")) for field in COLUMNS.values())


def at(number, labels, **fields):
    """A line for the gene `G<number>`, far from every other."""
    return row(labels, f"G{number}", f"rs{number}", (number + 1) * 3_000_000, **fields)


def write_catalog(path, lines):
    path.write_text("\n".join(["\t".join(COLUMNS), *lines, ""]), encoding="utf-8")
    return path


def catalog_of(folder, lines):
    return Catalog.index(read_catalog(write_catalog(folder / "catalog.tsv", lines)))


@cache
def real_catalog(shared_data):
    return Catalog.index(read_catalog(shared_data / REBUILT))
