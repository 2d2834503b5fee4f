"""The steps that explain a study's analytes."""

from biobank_assets.engine import Project, Step
from biobank_assets.sources.gwas.steps import catalog_steps
from biobank_assets.studies.transfer.explaining.steps import annotation, evidence, look_up, models
from biobank_assets.studies.transfer.settings import TransferStudy


def steps(project: Project, name: str, study: TransferStudy) -> list[Step]:
    found = []
    if genetics := study.explaining.genetics:
        found += catalog_steps(project)
        found += evidence.steps(name, study, genetics) + look_up.steps(name, study, genetics)
    if study.explaining.annotation:
        found += annotation.steps(name, study.explaining.annotation)
    return found + (models.steps(project, name, study) if project.has_scan(study) else [])
