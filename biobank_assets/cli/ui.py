"""`biobank ui`."""

import typer

from biobank_assets.cli.options import HERE, Port, ProjectFolder


def ui(folder: ProjectFolder = HERE, port: Port = 3000) -> None:
    """Browse the lineage in the Dagster UI. While it runs, the project is kept up to date."""
    from biobank_assets.defs.server import serve_ui
    from biobank_assets.project.loading import load_project

    raise typer.Exit(serve_ui(load_project(folder), port))
