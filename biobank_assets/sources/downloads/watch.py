"""A public service's files as rows of meta.files, and the way from those to local files."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import polars as pl

from biobank_assets.engine import Outputs, Project, StepContext
from biobank_assets.errors import BiobankError
from biobank_assets.sources.downloads.cache import CachedFile
from biobank_assets.sources.downloads.files import SourceFile
from biobank_assets.sources.downloads.folder import root_of
from biobank_assets.tables.meta import FILES


def local_path(project: Project, service: str, row: Mapping[str, Any]) -> Path:
    source = project.source(service)
    if row["sha256"] is None:
        raise BiobankError(
            row["detail"] + ("" if isinstance(source, Path) else " Run again later.")
        )
    if isinstance(source, Path):
        return root_of(source) / row["location"]
    return CachedFile(project.downloads / service, row["name"]).path(row["sha256"])


def file_rows(
    context: StepContext, source: str, files: Mapping[str, Sequence[SourceFile]]
) -> Outputs:
    """A single file that failed with no earlier copy is reported by the step that reads it."""
    rows = FILES.from_rows(
        {"source": source, "release": release, **asdict(file)}
        for release in files
        for file in files[release]
    )
    if rows["sha256"].count() == 0 and "failed" in rows["status"]:
        context.report_failure(f"No file of {source} can be used. {rows['detail'].drop_nulls()[0]}")
    kept = rows.filter(pl.col("status") == "failed", pl.col("sha256").is_not_null())["detail"]
    if count := kept.n_unique():
        more = f" So it is with {count - 1} more files; see meta.files." if count > 1 else ""
        context.report_failure(f"{kept[0]} The earlier copy stays in use.{more} Run again later.")
    return {FILES: rows}
