"""Recognises the workbook among the files in a folder."""

from biobank_assets.sources.files.draft import Draft
from biobank_assets.sources.files.looks import Look


def draft(looks: list[Look], cohorts: dict[str, Draft]) -> list[Look]:
    for look in looks:
        if "bcr_patient_barcode" in look.file and "OS.time" in look.file:
            implied = {"modalities": ["stage"], "outcomes": ["OS"]}
            cohorts["tcga"] = Draft({"kind": "tcga_cdr", "path": look.path}, implied=implied)
            return [other for other in looks if other is not look]
    return looks
