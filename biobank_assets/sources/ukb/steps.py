"""The steps of a cohort that is read from a UK Biobank export."""

from biobank_assets.engine import Outputs, Project, Step, StepContext
from biobank_assets.sources.files.steps import cohort_steps, release_outputs
from biobank_assets.sources.ukb.cohort import read_ukb
from biobank_assets.sources.ukb.columns import modality_fields
from biobank_assets.sources.ukb.settings import UkbCohort


def steps(project: Project, name: str, settings: UkbCohort) -> list[Step]:
    return cohort_steps(name, settings, _read, [*modality_fields(settings), "olink"])


def _read(name: str, settings: UkbCohort, context: StepContext) -> Outputs:
    return release_outputs(
        context, read_ukb(name, settings, context.project.folder, context.partition)
    )
