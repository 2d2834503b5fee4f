"""Watches, parses and indexes the GWAS Catalog, once for all studies."""

from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from biobank_assets.engine import Need, Outputs, Project, Step, StepContext
from biobank_assets.sources.downloads.watch import file_rows, local_path
from biobank_assets.sources.gwas.parse import read_catalog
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

    path = catalog_path(context.project, context.frame(CATALOG_FILE, FILES))
    parsed = read_catalog(path)
    if parsed.bad_lines:
        context.notice(f"{parsed.bad_lines:,} broken lines of the GWAS Catalog were set aside.")
    index = Catalog.index(parsed)
    return {output: frame.collect() for output, frame in vars(index).items()}


CATALOG_FILE = "sources/gwas_catalog/file"


def catalog_file_step(project: Project) -> Step:
    return Step(
        CATALOG_FILE,
        "The GWAS Catalog's latest bulk file of associations.",
        _watch_catalog,
        tables=(FILES,),
        is_watcher=True,
        service="gwas",
        asks_service=not isinstance(project.source("gwas"), Path),
    )


def catalog_path(project: Project, rows: pl.DataFrame) -> Path:
    return local_path(project, "gwas", rows.row(0, named=True))


def _watch_catalog(context: StepContext) -> Outputs:
    from biobank_assets.sources.gwas.fetch import fetch_catalog, find_catalog

    source, cache = context.project.source("gwas"), context.project.downloads / "gwas"
    if isinstance(source, Path):
        release, file = find_catalog(source, cache, context)
    else:
        release, file = fetch_catalog(source, cache, context)
    return file_rows(context, "gwas_catalog", {release: [file]})
