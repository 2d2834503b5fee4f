"""Recognises a UK Biobank export among the files in a folder."""

import re
from typing import Any

from biobank_assets.sources.files.draft import Draft, unique_name
from biobank_assets.sources.files.looks import Look
from biobank_assets.sources.ukb.fields import (
    CENTRE,
    DEATH_DATE,
    DIAGNOSIS_DATES,
    ID_COLUMNS,
    VISIT_DATE,
    slot_of,
)

_UKB_TABLES = {
    "hesin": "epistart",
    "hesin_diag": "diag_icd10",
    "death": "date_of_death",
    "death_cause": "cause_icd10",
    "olink": "protein_id",
    "olink_coding": "meaning",
}
_CENSORED = {"england": "2022-10-31", "scotland": "2022-08-31", "wales": "2022-05-31"}


def _is_ukb(look: Look) -> bool:
    return any(c in look.file for c in ID_COLUMNS) and any(map(slot_of, look.file.columns))


def _people(look: Look) -> set[str]:
    columns = (look.file.column(column) for column in ID_COLUMNS if column in look.file)
    return next((set(look.values(column)) for column in columns if column in look.cells), set())


def draft(looks: list[Look], cohorts: dict[str, Draft]) -> list[Look]:
    """Exports that share no participant are cohorts of their own."""
    groups: list[list[Look]] = []
    for export in sorted(filter(_is_ukb, looks), key=lambda look: -len(_people(look))):
        if group := next((g for g in groups if _people(g[0]) & _people(export)), None):
            group.append(export)
        else:
            groups.append([export])
    left = [look for look in looks if not _is_ukb(look)]
    for group in groups:
        cohorts[unique_name("ukb", cohorts)], left = _export(group, left)
    return left


def _export(exports: list[Look], others: list[Look]) -> tuple[Draft, list[Look]]:
    settings: dict[str, Any] = {"kind": "ukb", "participants": [look.path for look in exports]}
    people, left = _people(exports[0]), []
    for look in others:
        kinds = [name for name, column in _UKB_TABLES.items() if column in look.file]
        kinds += ["olink"] * ("olink" in look.path.lower() and "eid" in look.file)
        if re.search(r"(?i)withdraw|(^|/)w\d+_\d", look.path):
            settings["withdrawn"] = look.path
        elif kinds[:1] == ["olink_coding"]:
            settings[
                "olink_coding"
                if look.values(look.file.column("meaning")).str.contains(";").all()
                else "codings"
            ] = look.path
        elif not (kinds and people & _people(look)):
            left.append(look)
        elif kinds[0] == "olink":
            settings.setdefault("olink", []).append(look.path)
        else:
            settings[kinds[0]] = look.path
    present = {slot.field for look in exports for slot in map(slot_of, look.file.columns) if slot}
    is_dated = settings.keys() & {"hesin", "death"} or (
        VISIT_DATE in present and present & {DEATH_DATE, DIAGNOSIS_DATES}
    )
    if not is_dated:
        return Draft(settings), left
    settings["follow_up_until"] = _CENSORED if CENTRE in present else min(_CENSORED.values())
    return Draft(settings, ["Set `follow_up_until` to the censoring dates of your records."]), left
