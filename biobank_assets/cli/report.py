"""`biobank report`."""

from pathlib import Path
from typing import Annotated

import typer

from biobank_assets.cli.options import HERE, ProjectFolder


def report(
    folder: ProjectFolder = HERE,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Default: data/report.html."),
    ] = None,
    rows: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            help="Also write the rows that were analysed, for R and Stata. They identify people.",
        ),
    ] = None,
) -> None:
    """Write the results as one HTML page that opens offline, a workbook and tables for Word."""
    from biobank_assets.project.build import Build
    from biobank_assets.project.loading import load_project
    from biobank_assets.project.reporting import write_report, write_rows
    from biobank_assets.project.terminal import TerminalObserver
    from biobank_assets.report.wording import listed

    project = load_project(folder)
    build = Build(project, TerminalObserver())
    # Local files are looked at, but no service is asked for news.
    build.preview(watch=lambda step: not step.asks_service)
    behind = build.behind

    page = output or folder / project.report.relative_to(project.folder)
    print(f"Wrote {listed(write_report(project, page, behind, build.publication.tables))}.")
    if rows:
        files = listed(write_rows(project, rows))
        print(f"Wrote {files}, with copies for Stata. They hold people's ids and values.")
    if behind:
        print(f"Marked as out of date: {', '.join(behind)}. `biobank run` updates them.")
