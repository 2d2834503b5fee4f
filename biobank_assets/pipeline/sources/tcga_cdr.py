"""The steps of a cohort that is read from the TCGA-CDR workbook."""

from biobank_assets.pipeline.job import Job
from biobank_assets.pipeline.sources.files import cohort_steps, release_outputs
from biobank_assets.pipeline.step import Outputs, Step
from biobank_assets.project import Project
from biobank_assets.project.cohorts import TcgaCdrCohort
from biobank_assets.sources.files.tcga_cdr import MODALITIES, read_tcga_cdr


def steps(project: Project, name: str) -> list[Step]:
    settings = project.config.cohorts[name]
    assert isinstance(settings, TcgaCdrCohort)
    return cohort_steps(name, settings, _read, [*MODALITIES, *settings.modalities])


def _read(name: str, settings: TcgaCdrCohort, job: Job) -> Outputs:
    return release_outputs(job, read_tcga_cdr(name, settings, job.project.folder, job.partition))
