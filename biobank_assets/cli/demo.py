"""`biobank demo`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from biobank_assets.cli.run import run


def demo(
    folder: Annotated[
        Path, typer.Option("--project", "-p", metavar="DIR", help="Where to write the project.")
    ] = Path("data/demo"),
    size: Annotated[
        str,
        typer.Option(
            help="`small` has studies of five kinds; `biobank` is one full-size scan; "
            "`proteome` finds signatures among 2,923 proteins."
        ),
    ] = "small",
) -> None:
    """Write a simulated project with planted truths, and run it. Needs no network."""
    from biobank_assets.project.terminal import out
    from biobank_assets.studies.demo import write_demo

    write_demo(folder, size)
    os.environ.pop("BIOBANK_GWAS_SOURCE", None)  # it would replace the demo's toy catalogue
    out.print(f"The project in {folder} is simulated: nothing in it describes real people.")
    run(folder=folder)
