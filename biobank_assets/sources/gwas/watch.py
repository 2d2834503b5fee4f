"""The step that watches the GWAS Catalog, and the way from its row to a local file."""

from pathlib import Path

import polars as pl

from biobank_assets.engine.context import StepContext
from biobank_assets.engine.project import Project
from biobank_assets.engine.step import Outputs, Step
from biobank_assets.sources.downloads.watch import file_rows, local_path
from biobank_assets.tables.meta import FILES

CATALOG_FILE = "sources/gwas_catalog/file"


def catalog_file_step(project: Project) -> Step:
    return Step(
        CATALOG_FILE,
        "The GWAS Catalog's latest bulk file of associations.",
        _watch_catalog,
        tables=(FILES,),
        is_watcher=True,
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
        release, file = fetch_catalog(source and source.rstrip("/"), cache, context)
    return file_rows(context, "gwas_catalog", {release: [file]})
