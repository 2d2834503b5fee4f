"""Recognises a UK Biobank export among the files in a folder."""

import re
from typing import Any

from biobank_assets.sources.files.draft import Draft
from biobank_assets.sources.files.looks import Look
from biobank_assets.sources.ukb.fields import ID_COLUMNS, slot_of

_UKB_TABLES = {
    "hesin": "epistart",
    "hesin_diag": "diag_icd10",
    "death": "date_of_death",
    "death_cause": "cause_icd10",
    "olink": "protein_id",
    "olink_coding": "meaning",
}


def _is_ukb(look: Look) -> bool:
    return any(c in look.file for c in ID_COLUMNS) and any(map(slot_of, look.file.columns))


def draft(looks: list[Look], cohorts: dict[str, Draft]) -> list[Look]:
    if not (exports := [look for look in looks if _is_ukb(look)]):
        return looks
    settings: dict[str, Any] = {"kind": "ukb", "participants": [look.path for look in exports]}
    left = []
    for look in (look for look in looks if not _is_ukb(look)):
        kinds = [name for name, column in _UKB_TABLES.items() if column in look.file]
        kinds += ["olink"] * ("olink" in look.path.lower() and "eid" in look.file)
        kinds += ["withdrawn"] * bool(re.search(r"(?i)withdraw|(^|/)w\d+_\d", look.path))
        if kinds[:1] == ["olink"]:
            settings.setdefault("olink", []).append(look.path)
        elif kinds:
            settings[kinds[0]] = look.path
        else:
            left.append(look)
    if settings.keys() & {"hesin", "death"}:
        settings["follow_up_until"] = "2022-10-31"
    check = "Set `follow_up_until` to the censoring date of your records."
    cohorts["ukb"] = Draft(settings, [check])
    return left
