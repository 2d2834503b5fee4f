"""The steps that explain the analytes of every transfer study."""

from biobank_assets.pipeline.genetics import annotation, catalog, evidence, look_up, models
from biobank_assets.pipeline.step import Step
from biobank_assets.project import Project
from biobank_assets.project.studies.transfer import TransferStudy


def steps(project: Project) -> list[Step]:
    """The Catalog is among them only if some study looks anything up."""
    studies = {n: s for n, s in project.config.studies.items() if isinstance(s, TransferStudy)}
    found = catalog.steps(project) if any(s.explaining.genetics for s in studies.values()) else []
    for name, study in studies.items():
        if genetics := study.explaining.genetics:
            found += evidence.steps(name, study, genetics) + look_up.steps(name, study, genetics)
        if study.explaining.annotation:
            found += annotation.steps(name, study.explaining.annotation)
        if project.has_scan(study):
            found += models.steps(project, name, study)
    return found
