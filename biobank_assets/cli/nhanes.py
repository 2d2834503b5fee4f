"""`biobank nhanes`."""

from pathlib import Path
from typing import Annotated

import typer

from biobank_assets.cli.options import HERE, ProjectFolder

nhanes = typer.Typer(
    help="Find CDC's variables, and get its tables.", no_args_is_help=True, rich_markup_mode=None
)


@nhanes.command()
def search(
    words: Annotated[list[str], typer.Argument(help="All must occur, in any letter case.")],
    folder: ProjectFolder = HERE,
) -> None:
    """List variables, with their files and releases."""
    from biobank_assets.project.loading import load_project
    from biobank_assets.sources.nhanes import browsing

    found = browsing.search(load_project(folder), words, _note)
    for variable, description, files, releases in found.iter_rows():
        typer.echo(f"{variable:<9} {description or ''}".rstrip())
        typer.echo(f"{'':<9} Files: {', '.join(files)}")
        typer.echo(f"{'':<9} Releases: {', '.join(releases)}")
    if found.is_empty():
        typer.echo(f"No variable matches {' '.join(words)!r}. Try fewer or shorter words.")
    else:
        typer.echo(f"\nTo add one in biobank.yaml: `variables: {{name: {found['variable'][0]}}}`.")


@nhanes.command()
def get(
    file: Annotated[str, typer.Argument(help="CDC's full name for it, such as DEMO_J or P_BMX.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A .csv, .tsv, .parquet or .xlsx file to write.")
    ],
    folder: ProjectFolder = HERE,
) -> None:
    """Write one table as CDC published it, with its codes for refusals still in it."""
    from biobank_assets.app.output import check_output, write_scores
    from biobank_assets.project.loading import load_project
    from biobank_assets.sources.nhanes import browsing

    check_output(output, folder)
    rows = browsing.table(load_project(folder), file, _note)
    write_scores(rows, output)
    typer.echo(f"Wrote {rows.height:,} rows of {rows.width:,} variables to {output}.")


def _note(text: str) -> None:
    typer.echo(f"Note: {text}", err=True)
