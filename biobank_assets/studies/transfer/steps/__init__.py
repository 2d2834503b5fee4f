"""The steps of a `transfer` study: from training pairs to imputed panels, and on to the scan."""

from biobank_assets.engine import Project, Step
from biobank_assets.studies.transfer.alignment import steps as alignment
from biobank_assets.studies.transfer.explaining import steps as explaining
from biobank_assets.studies.transfer.settings import TransferStudy
from biobank_assets.studies.transfer.steps import accuracy, imputing, pairs, scan, training


def steps(project: Project, name: str, study: TransferStudy) -> list[Step]:
    parts = [pairs, training, imputing, accuracy, *([scan] if project.has_scan(study) else [])]
    return [
        step
        for part in (*parts, alignment, explaining)
        for step in part.steps(project, name, study)
    ]
