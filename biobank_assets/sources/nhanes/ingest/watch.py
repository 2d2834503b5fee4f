"""The step that watches CDC, and the way from its rows to local files."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import polars as pl

from biobank_assets.engine import Outputs, Project, Slices, Step, StepContext
from biobank_assets.sources.downloads.watch import file_rows, local_path
from biobank_assets.tables.meta import FILES

_Wanted = Callable[[str, str], Iterable[str]]
_MORTALITY = "_MORT_"


def nhanes_files_name(cohort: str) -> str:
    return f"cohorts/{cohort}/files"


def nhanes_files_step(project: Project, cohort: str, wanted: _Wanted) -> Step:
    """`wanted` names a release's files, given the name of its DEMO file and the release."""
    return Step(
        nhanes_files_name(cohort),
        "CDC's data and mortality files of every release. One row is a file.",
        partial(_watch_nhanes, cohort, wanted),
        tables=(FILES,),
        slices=Slices(FILES, "release"),
        is_watcher=True,
        service="nhanes",
        asks_service=not isinstance(project.source("nhanes"), Path),
    )


def nhanes_paths(project: Project, rows: pl.DataFrame) -> dict[str, Path]:
    """The published files among these rows, by name without extension, or as `mortality`."""
    paths = {}
    for row in rows.filter(pl.col("status") != "not_published").iter_rows(named=True):
        key = "mortality" if _MORTALITY in row["name"] else Path(row["name"]).stem
        paths[key] = local_path(project, "nhanes", row)
    return paths


def _watch_nhanes(cohort: str, wanted: _Wanted, context: StepContext) -> Outputs:
    source, cache = context.project.source("nhanes"), context.project.downloads / "nhanes"
    if isinstance(source, Path):
        from biobank_assets.sources.nhanes.ingest.folder import find_files

        files = find_files(source, cache, wanted, context)
    else:
        from biobank_assets.sources.nhanes.ingest.cdc import fetch_files

        files = fetch_files(source and source.rstrip("/"), cache, wanted, context)
    return file_rows(context, cohort, files)
