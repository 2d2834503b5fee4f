"""The code location that `biobank ui` and `dagster dev` load."""

import os
from pathlib import Path

import dagster as dg

from biobank_assets.defs.assets import report, step_asset, warehouse_asset
from biobank_assets.defs.automation import automation
from biobank_assets.defs.resources import PROJECT_VARIABLE, Pipeline
from biobank_assets.engine import Project
from biobank_assets.project.assembly import build_graph
from biobank_assets.project.loading import load_project


def build_definitions(project: Project) -> dg.Definitions:
    graph = build_graph(project)
    assets = dg.Definitions(
        assets=[*(step_asset(step, graph) for step in graph), warehouse_asset(graph), report],
        resources={"pipeline": Pipeline(project.folder)},
        executor=dg.in_process_executor,
    )
    return dg.Definitions.merge(assets, automation(project))


@dg.definitions
def definitions() -> dg.Definitions:
    """The project that BIOBANK_PROJECT names, or else the current folder's."""
    return build_definitions(load_project(Path(os.environ.get(PROJECT_VARIABLE, "."))))
