"""`biobank run`."""

from typing import TYPE_CHECKING, Annotated

import typer

from biobank_assets.cli.options import HERE, ProjectFolder

if TYPE_CHECKING:
    from biobank_assets.project.build import Build, Work


def run(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="Cohorts and studies. Default: everything."),
    ] = None,
    folder: ProjectFolder = HERE,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would run, and why. Change nothing.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Accept a source that has shrunk sharply.")
    ] = False,
) -> None:
    """Bring the project up to date, and publish its warehouse."""
    from biobank_assets.cli import summary
    from biobank_assets.project.build import Build, writing
    from biobank_assets.project.loading import load_project
    from biobank_assets.project.terminal import TerminalObserver

    project, observer = load_project(folder), TerminalObserver()
    if dry_run:
        _dry_run(Build(project, observer, accept_shrink=force), names or [])
        return
    with observer, writing(project, observer, accept_shrink=force) as update:
        try:
            was_published = update.refresh(names or [], _record)
        finally:
            summary.print_failures(update)
    summary.print_outcome(update, folder, was_published)
    if update.failures:
        raise typer.Exit(1)


def _dry_run(preview: "Build", names: list[str]) -> None:
    from biobank_assets.cli.summary import print_plan
    from biobank_assets.project.names import wrong_names
    from biobank_assets.project.terminal import err

    selected = preview.select(names)
    preview.preview(watch=lambda step: step.name in selected)
    print_plan(preview, selected)
    if mistakes := wrong_names(preview, selected):
        for study, message in mistakes.items():
            err.print(f"Would fail: {study}: {message}", style="red")
        raise typer.Exit(1)


def _record(update: "Build", work: "Work") -> None:
    from biobank_assets.defs.launch import record_run

    record_run(update, work)
