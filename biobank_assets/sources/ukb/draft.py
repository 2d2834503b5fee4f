"""Recognises a UK Biobank export among the files in a folder."""

import re
from typing import Any

from biobank_assets.sources.files.draft import Draft, unique_name
from biobank_assets.sources.files.drafting.previews import Preview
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


def _is_ukb(preview: Preview) -> bool:
    return any(c in preview.file for c in ID_COLUMNS) and any(map(slot_of, preview.file.columns))


def _people(preview: Preview) -> set[str]:
    columns = (preview.file.column(column) for column in ID_COLUMNS if column in preview.file)
    return next(
        (set(preview.values(column)) for column in columns if column in preview.cells), set()
    )


def draft(previews: list[Preview], cohorts: dict[str, Draft]) -> list[Preview]:
    """Exports that share no participant are cohorts of their own."""
    groups: list[list[Preview]] = []
    for export in sorted(filter(_is_ukb, previews), key=lambda preview: -len(_people(preview))):
        if group := next((g for g in groups if _people(g[0]) & _people(export)), None):
            group.append(export)
        else:
            groups.append([export])
    left = [preview for preview in previews if not _is_ukb(preview)]
    for group in groups:
        cohorts[unique_name("ukb", cohorts)], left = _export(group, left)
    return left


def _export(exports: list[Preview], others: list[Preview]) -> tuple[Draft, list[Preview]]:
    settings: dict[str, Any] = {
        "kind": "ukb",
        "participants": [preview.path for preview in exports],
    }
    people, left = _people(exports[0]), []
    for preview in others:
        kinds = [name for name, column in _UKB_TABLES.items() if column in preview.file]
        kinds += ["olink"] * ("olink" in preview.path.lower() and "eid" in preview.file)
        if re.search(r"(?i)withdraw|(^|/)w\d+_\d", preview.path):
            settings["withdrawn"] = preview.path
        elif kinds[:1] == ["olink_coding"]:
            settings[
                "olink_coding"
                if preview.values(preview.file.column("meaning")).str.contains(";").all()
                else "codings"
            ] = preview.path
        elif not (kinds and people & _people(preview)):
            left.append(preview)
        elif kinds[0] == "olink":
            settings.setdefault("olink", []).append(preview.path)
        else:
            settings[kinds[0]] = preview.path
    present = {
        slot.field for preview in exports for slot in map(slot_of, preview.file.columns) if slot
    }
    is_dated = settings.keys() & {"hesin", "death"} or (
        VISIT_DATE in present and present & {DEATH_DATE, DIAGNOSIS_DATES}
    )
    if not is_dated:
        return Draft(settings), left
    settings["follow_up_until"] = _CENSORED if CENTRE in present else min(_CENSORED.values())
    return Draft(settings, ["Set `follow_up_until` to the censoring dates of your records."]), left
