"""UK Biobank's fields, and the columns that hold them in each layout of an export."""

import csv
import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import yaml

from biobank_assets.sources.files.formats.layout import fold
from biobank_assets.sources.files.vendors.nightingale import biomarkers

ID_COLUMNS = ("eid", "f.eid", "participant.eid", "Participant ID")

SEX, BIRTH_YEAR, BIRTH_MONTH, VISIT_DATE, LOST_DATE = 31, 34, 52, 53, 191
ETHNICITY, AGE_AT_VISIT, AGE_AT_RECRUITMENT = 21000, 21003, 21022
DEATH_DATE, DEATH_CAUSES = 40000, (40001, 40002)
DIAGNOSES, DIAGNOSIS_DATES = 41270, 41280
CENTRE, CANCERS, CANCER_DATES = 54, 40006, 40005
SELF_REPORTS = {20001: 20006, 20002: 20008}
"""The fields of illnesses told to the nurse, each with that of their years."""

_RAP = re.compile(r"(?:participant\.)?p(\d+)(?:_i(\d+))?(?:_a(\d+))?")
_LEGACY = re.compile(r"(?:f[._]?|x|n_|t?s_|.*_f)?(\d+)[-._](\d+)[._](\d+)")
_TITLED = re.compile(r"(.+?)(?: \| instance (\d+))?(?: \| array (\d+))?")
_FIRST_REPORTED = re.compile(r"date ([a-z]\d\d) first reported.*")


class Slot(NamedTuple):
    """Which of a field's values a column holds. A field that is not instanced has no instance."""

    field: int
    instance: int | None
    array: int


@dataclass(frozen=True)
class Field:
    id: int
    title: str = ""
    unit: str = ""


@cache
def modalities() -> dict[str, dict[str, Field]]:
    """The columns that are read wherever an export has them."""
    listed = {
        modality: {name: Field(*entry) for name, entry in columns.items()}
        for modality, columns in _facts()["modalities"].items()
    }
    nmr = {b.name: Field(int(b.ukb_field), b.title, b.unit) for b in biomarkers() if b.ukb_field}
    return listed | {"nmr": nmr}


def categories(field: int) -> dict[str, str] | None:
    """The category of each code of a coded field."""
    known = _facts()["categories"].get(field)
    return known and {str(code): name for name, codes in known.items() for code in codes}


@cache
def is_multiple_choice(field: int) -> bool:
    spans = (run.partition("-") for run in _facts()["multiple_choice"].split())
    return any(int(low) <= field <= int(high or low) for low, _, high in spans)


def answer_codes(field: int) -> dict[str, str]:
    """The code of each meaning that is known for a field."""
    if field == CENTRE:
        return {name: str(code) for code, name in _facts()["centres"].items()}
    listed = {name: str(code) for code, name in enumerate(_facts()["answers"].get(field, ()), 1)}
    return listed | {row["meaning"]: row["code"] for row in _self_reports(field)}


def self_reported_diseases(field: int) -> dict[str, str]:
    """The ICD-10 category of the commoner illnesses' codes."""
    return {row["code"]: row["icd10"] for row in _self_reports(field)}


def nations() -> dict[str, str]:
    """By centre, for those outside England."""
    return {str(code): nation for code, nation in _facts()["nations"].items()}


@cache
def _self_reports(field: int) -> list[dict[str, str]]:
    text = files(__package__).joinpath("self_report.csv").read_text(encoding="utf-8")
    return [row for row in csv.DictReader(text.splitlines()) if row["field"] == str(field)]


@cache
def first_occurrences() -> dict[int, str]:
    """The ICD-10 code whose first date each field holds."""
    found: dict[int, str] = {}
    for first, text in _facts()["first_occurrences"].items():
        codes = [
            f"{run[0]}{number:02}"
            for run in text.split()
            for number in range(int(run[1:3]), int(run[-2:]) + 1)
        ]
        found |= {first + 2 * at: code for at, code in enumerate(codes)}
    return found


def slot_of(column: str) -> Slot | None:
    """Reads `p53_i0`, `53-0.0`, `f.53.0.0`, `x53_0_0`, `date_f53_0_0`, or a title."""
    name = fold(column)
    if match := _RAP.fullmatch(name) or _LEGACY.fullmatch(name):
        field: int | None = int(match[1])
    elif match := _TITLED.fullmatch(name):
        reported = _FIRST_REPORTED.fullmatch(match[1])
        field = _by_title().get(reported[1] if reported else match[1])
    if match is None or field is None:
        return None
    return Slot(field, None if match[2] is None else int(match[2]), int(match[3] or 0))


@cache
def _by_title() -> dict[str, int]:
    """A title that two fields share, such as Glucose, says too little."""
    titles = {f.id: f.title for columns in modalities().values() for f in columns.values()}
    titles = {id: fold(t) for id, t in (titles | _facts()["titles"] | first_occurrences()).items()}
    listed = list(titles.values())
    return {title: id for id, title in titles.items() if listed.count(title) == 1}


@cache
def _facts() -> dict[str, Any]:
    return yaml.safe_load(files(__package__).joinpath("fields.yaml").read_bytes())
