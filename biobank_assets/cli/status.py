"""`biobank status`."""

from biobank_assets.cli.options import HERE, ProjectFolder


def status(folder: ProjectFolder = HERE) -> None:
    """Show what is current, stale or failed."""
    from biobank_assets.cli.summary import print_status
    from biobank_assets.cli.terminal import TerminalObserver
    from biobank_assets.pipeline.run import Run
    from biobank_assets.project import load_project

    run = Run(load_project(folder), TerminalObserver())
    run.preview()
    print_status(run)
