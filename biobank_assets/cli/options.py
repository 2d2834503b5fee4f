"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

ProjectFolder = Annotated[
    Path,
    typer.Option(
        "--project",
        "-p",
        metavar="DIR",
        show_default=False,
        help="The project folder (default: this one). Without a biobank.yaml, it is the built-in "
        "NHANES project.",
    ),
]
HERE = Path()
Port = Annotated[int, typer.Option(min=1, max=65535, help="The port, on this machine only.")]
StudyName = Annotated[str, typer.Argument(help="The study's name in biobank.yaml.")]
