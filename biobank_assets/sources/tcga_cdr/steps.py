"""The steps of a cohort that is read from the TCGA-CDR workbook."""

from biobank_assets.engine import Outputs, Project, Step, StepContext
from biobank_assets.sources.files.steps import cohort_steps, release_outputs
from biobank_assets.sources.tcga_cdr.settings import TcgaCdrCohort
from biobank_assets.sources.tcga_cdr.workbook import MODALITIES, read_tcga_cdr


def steps(project: Project, name: str, settings: TcgaCdrCohort) -> list[Step]:
    return cohort_steps(name, settings, _read, [*MODALITIES, *settings.modalities])


def _read(name: str, settings: TcgaCdrCohort, context: StepContext) -> Outputs:
    return release_outputs(
        context, read_tcga_cdr(name, settings, context.project.folder, context.partition)
    )
