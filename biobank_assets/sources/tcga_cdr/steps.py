"""The steps of a cohort that is read from the TCGA-CDR workbook."""

from biobank_assets.engine import Project, Step
from biobank_assets.sources.files.steps import cohort_steps
from biobank_assets.sources.tcga_cdr.settings import TcgaCdrCohort
from biobank_assets.sources.tcga_cdr.workbook import MODALITIES, read_tcga_cdr


def steps(project: Project, name: str, settings: TcgaCdrCohort) -> list[Step]:
    return cohort_steps(name, settings, read_tcga_cdr, [*MODALITIES, *settings.modalities])
