"""Parses and indexes the GWAS Catalog, once for all studies."""

from typing import TYPE_CHECKING

from biobank_assets.pipeline.job import Job
from biobank_assets.pipeline.sources.watch_services import (
    CATALOG_FILE,
    catalog_file_step,
    catalog_path,
)
from biobank_assets.pipeline.step import Need, Outputs, Step
from biobank_assets.project import Project
from biobank_assets.tables.meta import FILES

if TYPE_CHECKING:
    from biobank_assets.genetics.catalog import Catalog

CATALOG = "sources/gwas_catalog/associations"


def steps(project: Project) -> list[Step]:
    parse = Step(
        name=CATALOG,
        description="The Catalog's significant associations, indexed by term, variant and gene.",
        compute=_index,
        needs=(Need(CATALOG_FILE),),
        is_source=True,
    )
    return [catalog_file_step(project), parse]


def stored_catalog(job: Job) -> "Catalog":
    from biobank_assets.genetics.catalog import Catalog

    return Catalog(**{output: job.scan(CATALOG, output) for output in job.outputs_of(CATALOG)})


def _index(job: Job) -> Outputs:
    from biobank_assets.genetics.catalog import Catalog
    from biobank_assets.sources.gwas_catalog.parse import read_catalog

    path = catalog_path(job.project, job.frame(CATALOG_FILE, FILES))
    parsed = read_catalog(path)
    if parsed.bad_lines:
        job.notice(f"{parsed.bad_lines:,} broken lines of the GWAS Catalog were set aside.")
    index = Catalog.index(parsed)
    return {output: frame.collect() for output, frame in vars(index).items()}
