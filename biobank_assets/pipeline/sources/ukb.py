"""The steps of a cohort that is read from a UK Biobank export."""

from biobank_assets.pipeline.job import Job
from biobank_assets.pipeline.sources.files import cohort_steps, release_outputs
from biobank_assets.pipeline.step import Outputs, Step
from biobank_assets.project import Project
from biobank_assets.project.cohorts import UkbCohort
from biobank_assets.sources.ukb.cohort import read_ukb
from biobank_assets.sources.ukb.columns import modality_fields


def steps(project: Project, name: str) -> list[Step]:
    settings = project.config.cohorts[name]
    assert isinstance(settings, UkbCohort)
    return cohort_steps(name, settings, _read, [*modality_fields(settings), "olink"])


def _read(name: str, settings: UkbCohort, job: Job) -> Outputs:
    return release_outputs(job, read_ukb(name, settings, job.project.folder, job.partition))
