"""`biobank apply`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from biobank_assets.cli.options import HERE, ProjectFolder

if TYPE_CHECKING:
    from biobank_assets.app.scoring import Scorer


def apply(
    model: Annotated[
        str, typer.Argument(help="A study's name, or a file that `biobank export` wrote.")
    ],
    file: Annotated[Path, typer.Argument(help="The new people, in any format that cohorts take.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A .csv, .tsv, .parquet or .xlsx file to write.")
    ],
    folder: ProjectFolder = HERE,
    promoted: Annotated[
        bool, typer.Option("--promoted", help="Use the promoted model, not the latest.")
    ] = False,
    allow_missing: Annotated[
        bool, typer.Option("--allow-missing", help="Treat inputs that the file lacks as gaps.")
    ] = False,
    accept_shift: Annotated[
        bool, typer.Option("--accept-shift", help="Go on if an input looks like another unit.")
    ] = False,
) -> None:
    """Score new people with a study's stored model, or with an exported file."""
    from biobank_assets.app.output import check_output, labelled, write_scores
    from biobank_assets.app.scoring import Scorer
    from biobank_assets.studies.model_file import names_a_file

    check_output(output, file)
    if names_a_file(model):
        scorer, notes = Scorer.from_file(Path(model).expanduser()), list[str]()
    else:
        scorer, notes = _of_project(folder, model, promoted)
    scores = scorer.score_file(file, allow_missing=allow_missing, accept_shift=accept_shift)
    write_scores(labelled(scorer, scores), output)
    for notice in [*scores.notices, *notes]:
        typer.echo(f"Note: {notice}", err=True)
    typer.echo(f"Wrote {scores.results.height:,} rows to {output}. {scorer.manifest.statement}")


def _of_project(folder: Path, study: str, promoted: bool) -> tuple["Scorer", list[str]]:
    from biobank_assets.app.scoring import Scorer
    from biobank_assets.project.build import Build
    from biobank_assets.project.loading import load_project
    from biobank_assets.project.promotion import why_stale

    build = Build(load_project(folder))
    scorer = Scorer.load(build.project, study, promoted=promoted)
    build.preview_model(study)
    why = why_stale(build.planner, build.pins if promoted else None, study)
    return scorer, [f"This model is out of date: {why}."] if why else []
