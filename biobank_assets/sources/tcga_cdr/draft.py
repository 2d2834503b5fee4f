"""Recognises the workbook among the files in a folder."""

from biobank_assets.sources.files.draft import Draft
from biobank_assets.sources.files.drafting.previews import Preview


def draft(previews: list[Preview], cohorts: dict[str, Draft]) -> list[Preview]:
    for preview in previews:
        if "bcr_patient_barcode" in preview.file and "OS.time" in preview.file:
            implied = {"modalities": ["stage"], "outcomes": ["OS"]}
            cohorts["tcga"] = Draft({"kind": "tcga_cdr", "path": preview.path}, implied=implied)
            return [other for other in previews if other is not preview]
    return previews
