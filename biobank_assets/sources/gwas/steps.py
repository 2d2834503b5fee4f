"""Parses and indexes the GWAS Catalog, once for all studies."""

from typing import TYPE_CHECKING

from biobank_assets.engine.context import StepContext
from biobank_assets.engine.project import Project
from biobank_assets.engine.step import Need, Outputs, Step
from biobank_assets.sources.gwas.watch import CATALOG_FILE, catalog_file_step, catalog_path
from biobank_assets.tables.meta import FILES

if TYPE_CHECKING:
    from biobank_assets.sources.gwas.catalog import Catalog

CATALOG = "sources/gwas_catalog/associations"


def catalog_steps(project: Project) -> list[Step]:
    parse = Step(
        name=CATALOG,
        description="The Catalog's significant associations, indexed by term, variant and gene.",
        compute=_index,
        needs=(Need(CATALOG_FILE),),
        is_source=True,
    )
    return [catalog_file_step(project), parse]


def stored_catalog(context: StepContext) -> "Catalog":
    from biobank_assets.sources.gwas.catalog import Catalog

    return Catalog(
        **{output: context.scan(CATALOG, output) for output in context.outputs_of(CATALOG)}
    )


def _index(context: StepContext) -> Outputs:
    from biobank_assets.sources.gwas.catalog import Catalog
    from biobank_assets.sources.gwas.parse import read_catalog

    path = catalog_path(context.project, context.frame(CATALOG_FILE, FILES))
    parsed = read_catalog(path)
    if parsed.bad_lines:
        context.notice(f"{parsed.bad_lines:,} broken lines of the GWAS Catalog were set aside.")
    index = Catalog.index(parsed)
    return {output: frame.collect() for output, frame in vars(index).items()}
