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
) -> None:
    """Write the results as one HTML page that opens offline, and as a workbook."""
    from biobank_assets.cli.terminal import TerminalObserver
    from biobank_assets.pipeline.run import Run
    from biobank_assets.project import load_project
    from biobank_assets.report import write_report

    project = load_project(folder)
    run = Run(project, TerminalObserver())
    # Local files are looked at, but no service is asked for news.
    run.preview(watch=lambda step: not step.asks_service)
    behind = run.behind

    page = output or folder / project.report.relative_to(project.folder)
    workbook = write_report(project, page, behind)
    print(f"Wrote {page} and {workbook}.")
    if behind:
        print(f"Marked as out of date: {', '.join(behind)}. `biobank run` updates them.")
