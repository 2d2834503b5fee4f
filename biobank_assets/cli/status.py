"""`biobank status`."""

from biobank_assets.cli.options import HERE, ProjectFolder


def status(folder: ProjectFolder = HERE) -> None:
    """Show what is current, stale or failed."""
    from biobank_assets.cli.summary import print_status
    from biobank_assets.project.build import Build
    from biobank_assets.project.loading import load_project
    from biobank_assets.project.terminal import TerminalObserver

    build = Build(load_project(folder), TerminalObserver())
    build.preview()
    print_status(build)
