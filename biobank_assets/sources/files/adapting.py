"""What `vendor` stands for, in the settings of any other file."""

import re
from collections.abc import Sequence
from typing import Any

import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.sources.files.cells import as_text
from biobank_assets.sources.files.file_settings import Long, Modality
from biobank_assets.sources.files.formats.delivery import (
    ANNOTATIONS,
    annotations_of,
    distinct_names,
    is_study_sample,
)
from biobank_assets.sources.files.formats.layout import find_name
from biobank_assets.sources.files.table import DataFile, Folder
from biobank_assets.sources.files.vendors import nightingale, olink

_ID_COLUMNS = ("SampleID", "Sample_id", "Sample id")
_OF_TAXA = ("biom", "qiime2", "metaphlan")
_LINEAGE = r"^(?:[kd]__|D_0__|Unassigned;)"


def adapted(folder: Folder, settings: Modality, ids: Sequence[str]) -> Modality:
    """Expands `vendor` into ordinary settings. Any that the user gave take precedence."""
    file = folder.open(settings, [*_ID_COLUMNS, *ids] if settings.vendor else ids)
    changes: dict[str, Any] = {}
    if file.is_counts or settings.vendor in _OF_TAXA:
        changes = _taxa(file, settings)
    elif settings.vendor == "nightingale":
        changes = _nightingale(file, settings)
    elif settings.vendor == "olink" and not file.analytes:
        changes = _olink(folder, file, settings)
    elif settings.vendor not in (None, file.vendor):
        raise BiobankError(f"{file.name} is in no layout of {settings.vendor}. Check `vendor`.")
    return settings.model_copy(update=changes)


def _own_id(file: DataFile, settings: Modality) -> tuple[str, ...] | None:
    return settings.id or tuple(column for column in _ID_COLUMNS if column in file)[:1] or None


def _taxa(file: DataFile, settings: Modality) -> dict[str, Any]:
    """QIIME 2's tables by level have samples in rows, with their metadata after the taxa."""
    if file.analytes:
        return {"values": "counts"}
    if any(re.match(_LINEAGE, column) for column in file.columns):
        matching = settings.matching or (None if settings.columns else _LINEAGE)
        return {"values": "counts", "matching": matching, "id": settings.id or file.columns[:1]}
    return {"values": "counts", "samples": "columns"}


def _nightingale(file: DataFile, settings: Modality) -> dict[str, Any]:
    """The biomarkers under today's names, without the quality tags."""
    found = nightingale.biomarker_names(file.analytes or file.columns)
    if not found:
        raise BiobankError(f"{file.name} has no biomarker of Nightingale's. Check `vendor`.")
    rename = {old: settings.rename.get(new, new) for old, new in found.items()}
    for old, new in found.items():
        file.annotations[old] = nightingale.facts(new) | file.annotations.get(old, {})
    names = tuple(rename[old] for old, new in found.items() if new not in settings.exclude)
    return {
        "id": _own_id(file, settings),
        "columns": settings.columns or names,
        "rename": rename,
    }


def _olink(folder: Folder, file: DataFile, settings: Modality) -> dict[str, Any]:
    """NPX by assay, without control samples, control assays and values that failed."""
    ids = _own_id(file, settings)
    sample, key = (ids or _ID_COLUMNS)[0], find_name(file.columns, "OlinkID") or "OlinkID"
    value = find_name(file.columns, *olink.VALUES) or "NPX"
    kinds = {
        find_name(file.columns, c): k for c, k in [("SampleType", "SAMPLE"), ("AssayType", "assay")]
    }
    types: dict[str, tuple[str, ...]] = {
        column: (kind,) for column, kind in kinds.items() if column
    }
    checks = [column for name in olink.CHECKS if (column := find_name(file.columns, name))]
    facts = [
        c
        for name in ("uniprot", "panel", "unit")
        if (c := find_name(file.columns, *ANNOTATIONS[name]))
    ]
    file.plate = find_name(file.columns, "PlateID")
    file.expect(
        [sample, "Assay", key, *types, *checks, *facts, *filter(None, [file.plate])], [value]
    )
    rows = folder.rows(file, settings, [sample, "Assay", key, *types, *checks, *facts])
    samples = rows[sample].text()
    if declared := find_name(types, "SampleType"):
        spellings = as_text(rows[declared].values).drop_nulls().unique().sort()
        types[declared] += tuple(spellings.filter(is_study_sample(file.name, spellings)))
        is_control = ~as_text(rows[declared].values).is_in(types[declared])
        controls = samples.filter(is_control).unique().to_list()
    else:
        controls = olink.control_samples(samples.drop_nulls().unique().to_list())
    failed = sum(
        rows[column].text().str.to_lowercase().is_in(olink.FAILED).sum() for column in checks
    )
    for count, what in [(len(controls), "control samples"), (failed, "values that failed QC")]:
        if count:
            folder.notice(f"{file.name}: {count:,} {what} are left out.")
    assays = pl.DataFrame({c: as_text(rows[c].values) for c in [key, "Assay", *facts]}).drop_nulls(
        [key, "Assay"]
    )
    assays = assays.unique(key, maintain_order=True)
    names = distinct_names(assays["Assay"].to_list(), assays[key].to_list())  # of several panels
    described = {"Unit": ["NPX" if "NPX" in value.upper() else None] * len(names)}
    notes = annotations_of(described | assays.to_dict(as_series=False), len(names))
    file.annotations = dict(zip(names, notes, strict=True))
    drop = dict.fromkeys(checks, olink.FAILED)
    if not declared:
        drop[sample] = tuple(controls)
    if not find_name(types, "AssayType"):
        drop[key] = tuple(assays.filter(pl.col("Assay").str.contains(olink.CONTROL_ASSAY))[key])
    long = Long(name=key, value=value, names=dict(zip(assays[key], names, strict=True)))
    return {
        "id": ids,
        "long": settings.long or long,
        "keep": types | settings.keep,
        "drop": drop | settings.drop,
    }
