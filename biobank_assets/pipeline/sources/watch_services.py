"""The steps that watch CDC and the GWAS Catalog, and the way from their rows to local files."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.pipeline.job import Job
from biobank_assets.pipeline.step import Outputs, Slices, Step
from biobank_assets.project import Project
from biobank_assets.sources.downloads.cache import CachedFile
from biobank_assets.sources.downloads.files import SourceFile
from biobank_assets.sources.downloads.folder import root_of
from biobank_assets.tables.meta import FILES

CATALOG_FILE = "sources/gwas_catalog/file"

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
        asks_service=not isinstance(project.source("nhanes"), Path),
    )


def catalog_file_step(project: Project) -> Step:
    return Step(
        CATALOG_FILE,
        "The GWAS Catalog's latest bulk file of associations.",
        _watch_catalog,
        tables=(FILES,),
        is_watcher=True,
        asks_service=not isinstance(project.source("gwas"), Path),
    )


def nhanes_paths(project: Project, rows: pl.DataFrame) -> dict[str, Path]:
    """The published files among these rows, by name without extension, or as `mortality`."""
    paths = {}
    for row in rows.filter(pl.col("status") != "not_published").iter_rows(named=True):
        key = "mortality" if _MORTALITY in row["name"] else Path(row["name"]).stem
        paths[key] = _path(project, "nhanes", row)
    return paths


def catalog_path(project: Project, rows: pl.DataFrame) -> Path:
    return _path(project, "gwas", rows.row(0, named=True))


def _path(project: Project, service: str, row: Mapping[str, Any]) -> Path:
    source = project.source(service)
    if row["sha256"] is None:
        raise BiobankError(
            row["detail"] + ("" if isinstance(source, Path) else " Run again later.")
        )
    if isinstance(source, Path):
        return root_of(source) / row["location"]
    return CachedFile(project.downloads / service, row["name"]).path(row["sha256"])


def _watch_nhanes(cohort: str, wanted: _Wanted, job: Job) -> Outputs:
    source, cache = job.project.source("nhanes"), job.project.downloads / "nhanes"
    if isinstance(source, Path):
        from biobank_assets.sources.nhanes.ingest.folder import find_files

        files = find_files(source, cache, wanted, job)
    else:
        from biobank_assets.sources.nhanes.ingest.cdc import fetch_files

        files = fetch_files(source and source.rstrip("/"), cache, wanted, job)
    return _reported(job, cohort, files)


def _watch_catalog(job: Job) -> Outputs:
    from biobank_assets.sources.gwas_catalog.fetch import fetch_catalog, find_catalog

    source, cache = job.project.source("gwas"), job.project.downloads / "gwas"
    if isinstance(source, Path):
        release, file = find_catalog(source, cache, job)
    else:
        release, file = fetch_catalog(source and source.rstrip("/"), cache, job)
    return _reported(job, "gwas_catalog", {release: [file]})


def _reported(job: Job, source: str, files: Mapping[str, Sequence[SourceFile]]) -> Outputs:
    """A single file that failed with no earlier copy is reported by the step that reads it."""
    rows = FILES.from_rows(
        {"source": source, "release": release, **asdict(file)}
        for release in files
        for file in files[release]
    )
    if rows["sha256"].count() == 0 and "failed" in rows["status"]:
        job.report_failure(f"No file of {source} can be used. {rows['detail'].drop_nulls()[0]}")
    kept = rows.filter(pl.col("status") == "failed", pl.col("sha256").is_not_null())["detail"]
    if count := kept.n_unique():
        more = f" So it is with {count - 1} more files; see meta.files." if count > 1 else ""
        job.report_failure(f"{kept[0]} The earlier copy stays in use.{more} Run again later.")
    return {FILES: rows}
