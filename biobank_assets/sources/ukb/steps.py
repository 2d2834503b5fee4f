"""The steps of a cohort that is read from a UK Biobank export."""

from biobank_assets.engine import Project, Step
from biobank_assets.sources.files.steps import cohort_steps
from biobank_assets.sources.ukb.cohort import read_ukb
from biobank_assets.sources.ukb.columns import modality_fields
from biobank_assets.sources.ukb.settings import UkbCohort


def steps(project: Project, name: str, settings: UkbCohort) -> list[Step]:
    return cohort_steps(name, settings, read_ukb, [*modality_fields(settings), "olink"])
