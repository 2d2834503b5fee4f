"""A project as Dagster definitions, and the code location that `biobank ui` loads."""

import os
import re
from pathlib import Path

import dagster as dg

from biobank_assets.defs import mistakes
from biobank_assets.defs.assets import IO_MANAGER, project_assets
from biobank_assets.defs.automation import automation
from biobank_assets.defs.naming import PROJECT_VARIABLE, Names
from biobank_assets.defs.tables import TableReader
from biobank_assets.engine import Project
from biobank_assets.engine.graph import Graph
from biobank_assets.errors import BiobankError
from biobank_assets.project.assembly import build_graph
from biobank_assets.project.loading import load_project


def project_definitions(folder: str | Path, *, prefix: str = "") -> dg.Definitions:
    """A project's assets, sensors and schedule, to merge into a code location.

    Parameters
    ----------
    folder : str or Path
        The project's folder, which every process of the deployment must reach.
    prefix : str
        Starts each asset key and every other name. Each of several projects needs its own.

    Returns
    -------
    dagster.Definitions
        It sets no executor. If the project has a mistake, it has the last graph that loaded,
        and an asset that states the mistake.
    """
    if not re.fullmatch(r"\w*", prefix, re.ASCII):
        raise BiobankError(f"The prefix {prefix!r} may have only letters, digits and underscores.")
    folder, names = Path(folder).expanduser().absolute(), Names(prefix)
    try:
        project = load_project(folder)
        graph = build_graph(project)
    except BiobankError as error:
        if (earlier := mistakes.last_good(folder)) is None:
            raise
        notice = mistakes.notice(error, folder, names)
        return dg.Definitions.merge(_definitions(*earlier, names), notice)
    mistakes.remember(folder)
    return _definitions(project, graph, names)


@dg.definitions
def definitions() -> dg.Definitions:
    """The project that BIOBANK_PROJECT names, or else the current folder's."""
    own = project_definitions(os.environ.get(PROJECT_VARIABLE, "."))
    return dg.Definitions.merge(own, dg.Definitions(executor=dg.in_process_executor))


def _definitions(project: Project, graph: Graph, names: Names) -> dg.Definitions:
    assets = project_assets(project, graph, names)
    resources = {names.of(IO_MANAGER): TableReader(project.folder, names)}
    own = dg.Definitions(assets=[assets], resources=resources)
    return dg.Definitions.merge(own, automation(project, names, assets))
