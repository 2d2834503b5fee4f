"""The step that watches CDC, and the way from its rows to local files."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from biobank_assets.engine import Outputs, Project, Slices, Step, StepContext
from biobank_assets.sources.downloads.files import SourceFile
from biobank_assets.sources.downloads.watch import file_rows, local_path
from biobank_assets.sources.nhanes.codebook import CODEBOOK
from biobank_assets.tables.meta import FILES

if TYPE_CHECKING:
    from biobank_assets.sources.nhanes.ingest.names import Further, Wanted

MORTALITY_MARK = "_MORT_"


def nhanes_files_name(cohort: str) -> str:
    return f"cohorts/{cohort}/files"


def nhanes_files_step(
    project: Project, cohort: str, wanted: "Wanted", further: "Further | None" = None
) -> Step:
    return Step(
        nhanes_files_name(cohort),
        "CDC's data and mortality files of every release. One row is a file.",
        partial(_watch_nhanes, cohort, wanted, further),
        tables=(FILES,),
        slices=Slices(FILES, "release"),
        is_watcher=True,
        service="nhanes",
        asks_service=not isinstance(project.source("nhanes"), Path),
    )


def nhanes_paths(project: Project, rows: pl.DataFrame) -> dict[str, Path]:
    """The published files among these rows, by name without `.xpt`, or as `mortality`."""
    paths = {}
    for row in rows.filter(pl.col("status") != "not_published").iter_rows(named=True):
        key = "mortality" if MORTALITY_MARK in row["name"] else row["name"].removesuffix(".xpt")
        paths[key] = local_path(project, "nhanes", row)
    return paths


def _watch_nhanes(
    cohort: str, wanted: "Wanted", further: "Further | None", context: StepContext
) -> Outputs:
    source, cache = context.project.source("nhanes"), context.project.downloads / "nhanes"
    if isinstance(source, Path):
        from biobank_assets.sources.nhanes.ingest.folder import find_files

        files = find_files(source, cache, wanted, further, context)
    else:
        from biobank_assets.sources.nhanes.ingest.cdc import fetch_files

        files = fetch_files(source, cache, wanted, further, context)
    return file_rows(context, cohort, {r: _without_idle_codebooks(f) for r, f in files.items()})


def _without_idle_codebooks(files: list[SourceFile]) -> list[SourceFile]:
    """A data file that is not published says so for its codebook too."""
    absent = {file.name for file in files if file.status == "not_published"}
    idle = {name.removesuffix(".xpt") + CODEBOOK for name in absent}
    return [file for file in files if file.name not in idle]
