"""`biobank promote`."""

import typer

from biobank_assets.cli.options import HERE, ProjectFolder, StudyName


def promote(study: StudyName, folder: ProjectFolder = HERE) -> None:
    """Pin a study's current model for `biobank serve`, and print its model card."""
    from biobank_assets.project import promotion
    from biobank_assets.project.build import writing
    from biobank_assets.project.loading import load_project
    from biobank_assets.project.terminal import TerminalObserver

    with writing(load_project(folder), TerminalObserver()) as run:
        run.check_names([study])
        run.preview_model(study)
        manifest = promotion.promote(run.planner, run.pins, study)
    typer.echo(manifest.as_markdown())
    typer.echo(f"Promoted {study}. `biobank serve` offers it when it next starts.")
