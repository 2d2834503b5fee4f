"""Deliveries of Nightingale and Olink, described in the terms of any other file."""

import csv
import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from biobank_assets.errors import BiobankError
from biobank_assets.sources.files.file_settings import Long, Modality
from biobank_assets.sources.files.table import DataFile, Folder

_ID_COLUMNS = ("SampleID", "Sample_id", "Sample id")
_CONTROL = re.compile(r"(?i)^(control|(neg|negative|plate|sample)[ _]?(ctrl|control)|ipc)")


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


def biomarker_names(columns: list[str]) -> dict[str, str]:
    """Today's name for each column that is a biomarker under any of its spellings."""
    former = {_plain(old): b.name for b in biomarkers() for old in b.former_names.split("|") if old}
    known = former | {_plain(n): b.name for b in biomarkers() for n in (b.title, b.name) if n}
    return {column: known[_plain(column)] for column in columns if _plain(column) in known}


def adapted(folder: Folder, settings: Modality) -> Modality:
    """The settings that a vendor's layout stands for, under any that the user gave."""
    if settings.vendor is None:
        return settings
    file = folder.open(settings, _ID_COLUMNS)
    ids = settings.id or tuple(column for column in _ID_COLUMNS if column in file)[:1] or None
    adapt = _nightingale if settings.vendor == "nightingale" else _olink
    return adapt(folder, file, settings.model_copy(update={"id": ids}))


def _nightingale(folder: Folder, file: DataFile, settings: Modality) -> Modality:
    """The biomarkers under today's names, without the quality tags."""
    found = biomarker_names(file.columns)
    if not found:
        raise BiobankError(f"{file.name} has no biomarker of Nightingale's. Check `vendor`.")
    rename = {old: settings.rename.get(new, new) for old, new in found.items()}
    names = tuple(rename[old] for old, new in found.items() if new not in settings.exclude)
    return settings.model_copy(update={"columns": settings.columns or names, "rename": rename})


def _olink(folder: Folder, file: DataFile, settings: Modality) -> Modality:
    """NPX by assay, without the control samples and control assays."""
    sample = (settings.id or _ID_COLUMNS)[0]
    types = {c: k for c, k in {"SampleType": "SAMPLE", "AssayType": "assay"}.items() if c in file}
    file.expect([sample, "Assay", "OlinkID", *types], ["NPX"])
    rows = folder.rows(file, settings, [sample, "Assay", "OlinkID"])
    samples = rows[sample].text().drop_nulls().unique()
    people = tuple(name for name in samples if not _CONTROL.match(name))
    if controls := len(samples) - len(people):
        folder.notice(f"{file.name}: {controls:,} control samples are left out.")
    keep = {sample: people, **{column: (kind,) for column, kind in types.items()}, **settings.keep}
    pairs = rows.frame.select("OlinkID", "Assay").drop_nulls().unique()
    names = {  # a protein may be on several panels
        key: f"{assay} ({key})" if is_shared else assay
        for (key, assay), is_shared in zip(
            pairs.rows(), pairs["Assay"].is_duplicated(), strict=True
        )
    }
    long = Long(name="OlinkID", value="NPX", names=names)
    return settings.model_copy(update={"long": settings.long or long, "keep": keep})


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold().replace("%", "pct").replace("/", "by"))
