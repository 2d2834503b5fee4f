"""Diseases as lists of codes: from the settings, or from a file such as a phecode map."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from biobank_assets.errors import BiobankError
from biobank_assets.settings.file import File
from biobank_assets.sources.files.cells import SEXES
from biobank_assets.sources.files.file_settings import CodeFile, CodeLists
from biobank_assets.sources.files.formats.layout import find_name, letters
from biobank_assets.sources.files.table import Folder

_HEADERS = {
    "disease": ("phecode", "disease", "phenotype", "outcome", "condition", "endpoint", "name"),
    "code": ("icd10", "icd10cm", "icd", "code", "codes", "icd10code", "icdcode", "icd9", "icd9cm"),
    "vocabulary": ("vocabularyid", "vocabulary", "flag", "icdversion", "codingsystem", "system"),
    "label": ("phecodestr", "phecodestring", "phenotype", "label"),
    "excludes": (
        *("excluderange", "phecodeexcluderange", "exclphecodes", "exlphecodes"),
        *("exclude", "excludes", "exclusion", "exclusions"),
    ),
    "sex": ("sex", "gender"),
}
"""What each column may be called, without case and punctuation."""


@dataclass
class Diseases:
    """By disease: its entries, and what else is known of it."""

    entries: dict[str, list[str]]
    excluded: dict[str, list[str]] = field(default_factory=dict)
    """Entries for related conditions. Whoever has one at baseline is not at risk."""
    related: dict[str, list[str]] = field(default_factory=dict)
    """The same, as other diseases."""
    sexes: dict[str, str] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    is_map: bool = False
    """A code counts only for the entry that spells out most of it."""


def read_diseases(folder: Folder, codes: CodeLists | CodeFile | None) -> Diseases | None:
    if not isinstance(codes, CodeFile):
        return None if codes is None else Diseases({n: list(e) for n, e in codes.items()})
    rows, is_phecodes = _rows(folder, codes, {"disease": codes.disease, "code": codes.code})
    entries: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        if row["code"]:
            is_ninth = re.search(r"(?<!\d)9", row.get("vocabulary") or "")
            entries[row["disease"]].append("ICD9:" * bool(is_ninth) + row["code"])
    if codes.definitions:
        rows += _rows(folder, codes.definitions, {"disease": codes.disease})[0]
    facts = {
        name: {row["disease"]: row[name] for row in rows if row.get(name)}
        for name in ("label", "excludes", "sex")
    }
    diseases = Diseases(dict(entries), labels=facts["label"], is_map=is_phecodes)
    diseases.sexes = {d: SEXES[s.lower()] for d, s in facts["sex"].items() if s.lower() in SEXES}
    if not is_phecodes:
        diseases.excluded = {d: [text] for d, text in facts["excludes"].items()}
        return diseases
    known = {row["disease"] for row in rows}
    for phecode, own in entries.items():
        for parent in known.intersection(_parents(phecode)):
            diseases.entries[parent] = [*diseases.entries.get(parent, ()), *own]
    numbered = {d: float(d) for d in diseases.entries if re.fullmatch(r"\d+(\.\d+)?", d)}
    for phecode, text in facts["excludes"].items():
        spans = re.findall(r"(\d+(?:\.\d+)?)(?:\s*-\s*(\d+(?:\.\d+)?))?", text)
        limits = [(float(low), float(high or low)) for low, high in spans]
        diseases.related[phecode] = [
            d for d, number in numbered.items() if any(a <= number <= b for a, b in limits)
        ]
    return diseases


def _parents(phecode: str) -> Iterator[str]:
    """250.21 rolls up to 250.2 and 250."""
    while "." in phecode:
        phecode = phecode[:-1].removesuffix(".")
        yield phecode


def _rows(
    folder: Folder, settings: File, needed: Mapping[str, str | None]
) -> tuple[list[dict[str, str]], bool]:
    """The rows that name a disease, and whether that is a phecode."""
    file = folder.open(settings, [*filter(None, needed.values()), *_HEADERS["disease"]])
    found = {}
    for name, headers in _HEADERS.items():
        given = needed.get(name)
        usual = find_name(reversed(file.columns), *headers)
        if column := file.column(given) if given and given in file else usual:
            found[name] = column
        elif name in needed:
            raise BiobankError(f"{file.name} has no column of each {name}. Name it with `{name}`.")
    cells = folder.rows(file, settings, found.values())
    columns = {name: cells[column].text() for name, column in found.items()}
    if "code" in found and "vocabulary" not in found and "9" in found["code"]:
        columns["vocabulary"] = columns["code"].clear(len(cells)).fill_null("9")
    is_phecodes = letters(found["disease"]) == "phecode"
    if is_phecodes:
        columns["disease"] = columns["disease"].str.replace(",", ".")
        is_odd = ~columns["disease"].str.contains(r"^(?:[A-Za-z]{2}_)?[0-9]+(?:\.[0-9]+)?$")
        cells[found["disease"]].refuse(is_odd, "is no phecode. Correct it.")
    if not columns["disease"].count():
        raise BiobankError(f"{file.name} lists no disease.")
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return [row for row in rows if row["disease"]], is_phecodes
