"""Tables of taxa: BIOM as text, JSON or HDF5 (also inside a QIIME 2 artifact), and MetaPhlAn's."""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.settings.file import File
from biobank_assets.sources.files.formats.delivery import Delivery
from biobank_assets.sources.files.formats.layout import Format
from biobank_assets.sources.files.formats.limits import check_size
from biobank_assets.sources.files.formats.sheets import Sheets
from biobank_assets.sources.files.formats.transposed import transposed

_FIRST_CELLS = {
    **dict.fromkeys(["#OTU ID", "#OTU_ID", "#Feature ID"], "biom"),
    **dict.fromkeys(["clade_name", "#clade_name"], "metaphlan"),
}
_OF_ONE_PROFILE = ("additional_species", "coverage", "estimated_number_of_reads_from_the_clade")


def read(
    sheets: Sheets, table: Callable[[Sequence[str]], Format], exclude: Collection[str]
) -> Delivery | None:
    """A MetaPhlAn profile of one sample is named by its file."""
    rows = [row for row in sheets.heads.get("", [])[:10] if len(row) > 1]
    header = next((row for row in rows if row[0] in _FIRST_CELLS), None)
    if header is None or "relative_abundance" in header[1:2]:
        return None
    delivery = transposed(
        table(header[:1]), sheets.name, [*exclude, *_OF_ONE_PROFILE, "clade_taxid"]
    )
    samples = delivery.samples
    if "relative_abundance" in header:
        stem = sheets.path.name.removesuffix(".gz").rpartition(".")[0]
        samples = {header[0]: pl.Series([stem.removesuffix("_profile")])}
    return replace(
        delivery, samples=samples, vendor=_FIRST_CELLS[header[0]], is_counts=True, notices=[]
    )


def read_biom(path: Path, name: str, settings: File) -> Delivery:
    import h5py

    try:
        taxa, samples, lineages, counts = (_hdf5 if h5py.is_hdf5(path) else _json)(path)
        check_size(name, "cells when made wide", len(taxa) * len(samples))
        values = pl.DataFrame(counts.T.toarray().astype(float), orient="row")
    except (KeyError, ValueError, TypeError, IndexError) as error:
        raise BiobankError(f"{name} is no whole BIOM table ({error}). Replace it.") from error
    described = {"taxonomy": [x if isinstance(x, str) else "; ".join(x) for x in lineages]}
    ids = {"#OTU ID": pl.Series(samples, dtype=pl.String)}
    return Delivery(ids, taxa, values, described if lineages else {}, vendor="biom", is_counts=True)


def _hdf5(path: Path) -> tuple[list[str], list[str], list[Any], Any]:
    import h5py
    from scipy.sparse import csr_array

    with h5py.File(path) as file:
        taxa, samples = (list(file[f"{axis}/ids"].asstr()[:]) for axis in ("observation", "sample"))
        matrix = tuple(
            file[f"observation/matrix/{part}"][:] for part in ("data", "indices", "indptr")
        )
        lineages = file.get("observation/metadata/taxonomy")
        named = [] if lineages is None else lineages.asstr()[:].tolist()
    counts = csr_array(matrix, shape=(len(taxa), len(samples)))
    counts.check_format()
    return taxa, samples, named, counts


def _json(path: Path) -> tuple[list[str], list[str], list[Any], Any]:
    from scipy.sparse import coo_array

    table = json.loads(path.read_bytes())
    taxa, samples = ([str(entry["id"]) for entry in table[axis]] for axis in ("rows", "columns"))
    lineages = [(row.get("metadata") or {}).get("taxonomy", "") for row in table["rows"]]
    data, shape = np.array(table["data"], float), (len(taxa), len(samples))
    if table["matrix_type"] == "dense":
        return taxa, samples, lineages, coo_array(data.reshape(shape))
    row, column, count = data.reshape(-1, 3).T
    return taxa, samples, lineages, coo_array((count, (row.astype(int), column.astype(int))), shape)
