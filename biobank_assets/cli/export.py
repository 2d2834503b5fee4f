"""`biobank export`."""

from pathlib import Path
from typing import Annotated

import typer

from biobank_assets.cli.options import HERE, ProjectFolder, StudyName


def export(
    study: StudyName,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="A .model file to write, or a .csv of linear weights."),
    ],
    folder: ProjectFolder = HERE,
    promoted: Annotated[
        bool, typer.Option("--promoted", help="Export the promoted model, not the latest.")
    ] = False,
    outcomes: Annotated[
        list[str] | None, typer.Option("--outcome", help="Only this disease's signatures.")
    ] = None,
    size: Annotated[int | None, typer.Option(help="Only the signatures of this size.")] = None,
) -> None:
    """Write a study's model as one file that holds nobody's data."""
    from biobank_assets.app.exporting import export_model
    from biobank_assets.app.scoring import Scorer
    from biobank_assets.errors import BiobankError
    from biobank_assets.project.build import Build
    from biobank_assets.project.loading import load_project
    from biobank_assets.project.promotion import why_stale

    build = Build(load_project(folder))
    scorer = Scorer.load(build.project, study, promoted=promoted)
    build.preview_model(study)
    # A pin may be out of date on purpose, but someone may have withdrawn since it was trained.
    if why := why_stale(build.planner, None, study):
        raise BiobankError(
            f"The model of {study!r} is out of date: {why}. Run `biobank run {study}` first."
        )
    for line in export_model(scorer.file, output, outcomes or (), size):
        typer.echo(line)
