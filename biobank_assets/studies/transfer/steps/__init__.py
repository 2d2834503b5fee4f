"""The steps of a `transfer` study: from training pairs to imputed panels, and on to the scan."""

from biobank_assets.engine import Project, Step
from biobank_assets.studies.transfer.alignment import steps as alignment
from biobank_assets.studies.transfer.explaining import steps as explaining
from biobank_assets.studies.transfer.settings import TransferStudy
from biobank_assets.studies.transfer.steps import (
    accuracy,
    from_file,
    imputing,
    pairs,
    scan,
    training,
)


def steps(project: Project, name: str, study: TransferStudy) -> list[Step]:
    study = from_file.with_its_methods(project, study)
    in_target = [imputing, accuracy, *([scan] if project.has_scan(study) else [])]
    if study.model:
        parts = [from_file, *in_target]
    else:
        parts = [pairs, training, *in_target, alignment, explaining]
    return [step for part in parts for step in part.steps(project, name, study)]
