"""`biobank init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from biobank_assets.cli.options import HERE, ProjectFolder
from biobank_assets.errors import BiobankError


def init(
    directory: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="The folder with your files.")
    ] = None,
    folder: ProjectFolder = HERE,
) -> None:
    """Look at a folder's files, and write a commented biobank.yaml to edit."""
    from biobank_assets.project.loading import FILE_NAME
    from biobank_assets.project.schema import SCHEMA_FILE, schema_text
    from biobank_assets.project.starter import starter_text

    folder = directory or folder
    path = folder / FILE_NAME
    if path.exists():
        raise BiobankError(f"{path} exists. Edit it, or move it away to start again.")
    folder.mkdir(parents=True, exist_ok=True)
    text, checks = starter_text(folder)
    (folder / SCHEMA_FILE).write_text(schema_text(), encoding="utf-8")
    path.write_text(text, encoding="utf-8")
    for check in checks:
        typer.echo(f"Check: {check}")
    typer.echo(f"Wrote {path}. Read it through, then: biobank run -p {shlex.quote(str(folder))}")
