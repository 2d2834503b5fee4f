"""The steps of a `transfer` study: from training pairs to imputed panels, and on to the scan."""

from biobank_assets.pipeline.step import Step
from biobank_assets.pipeline.studies import alignment
from biobank_assets.pipeline.studies.transfer import accuracy, imputing, pairs, scan, training
from biobank_assets.project import Project
from biobank_assets.project.studies.transfer import TransferStudy


def steps(project: Project, name: str) -> list[Step]:
    study = project.config.studies[name]
    assert isinstance(study, TransferStudy)
    parts = [pairs, training, imputing, accuracy, *([scan] if project.has_scan(study) else [])]
    return [step for part in (*parts, alignment) for step in part.steps(project, name, study)]
