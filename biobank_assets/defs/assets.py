"""A project's assets. They are one op, so a run locks, plans and publishes once for them all."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import dagster as dg

from biobank_assets.defs import naming
from biobank_assets.defs.history import History
from biobank_assets.defs.mirror import Mirror
from biobank_assets.defs.naming import REPORT, WAREHOUSE, Names
from biobank_assets.defs.runs import RunLog, failure, perform
from biobank_assets.defs.specs import asset_specs, check_specs
from biobank_assets.engine import Project, Step
from biobank_assets.engine.graph import Graph
from biobank_assets.engine.task import State, Task
from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.project.build import Build, Choice, writing
from biobank_assets.project.loading import load_project

IO_MANAGER = "biobank_tables"

_OPTIONS = {
    "recompute": dg.Field(
        bool, False, description="Compute the selected assets even if they are current."
    ),
    "accept_shrink": dg.Field(
        bool, False, description="Accept a source that has shrunk sharply, as `--force` does."
    ),
}

_Asked = Mapping[str, list[str]]
"""The selected assets, each with its partition keys, or else with an empty one."""


def project_assets(project: Project, graph: Graph, names: Names) -> dg.AssetsDefinition:
    specs = asset_specs(project, graph, names)

    @dg.multi_asset(
        name=names.of("update"),
        description="Brings the selected assets, and all that they need, up to date. Publishes.",
        specs=[spec.with_io_manager_key(names.of(IO_MANAGER)) for spec in specs],
        check_specs=list(check_specs(graph, names)),
        can_subset=True,
        config_schema=_OPTIONS,
        backfill_policy=dg.BackfillPolicy.single_run(),
    )
    def update(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult[Any]]:
        try:
            yield from _materialise(project.folder, names, context.op_execution_context)
        except BiobankError as error:
            raise dg.Failure(str(error), allow_retries=False) from None

    return update


def _materialise(
    folder: Path, names: Names, context: dg.OpExecutionContext
) -> Iterator[dg.MaterializeResult[Any]]:
    options, specs = context.op_config, context.assets_def.specs_by_key
    chosen = list(context.partition_keys) if _has_partitions(context) else []
    asked = {
        names.step(key): chosen if specs[key].partitions_def else [""]
        for key in context.selected_asset_keys
    }
    checked = {names.step(check.asset_key) for check in context.selected_asset_check_keys}
    project = load_project(folder)
    with writing(project, RunLog(context), accept_shrink=options["accept_shrink"]) as build:
        asked = {name: [""] for name in checked} | asked
        is_backfill = len(chosen) > 1 or naming.BACKFILL_TAG in context.run.tags
        choice = _choice(build, asked, recompute=options["recompute"], is_backfill=is_backfill)
        failures = perform(build, build.refreshing(choice), context, names, asked)
        _refuse_unknown_partitions(build, asked)
        is_whole = WAREHOUSE in asked or REPORT in asked
        if failures := (build.failures if is_whole else _undone(build, asked)) + failures:
            raise failure(failures)
        if len(context.job_def.nodes) > 1:
            # A team's own assets in this run start only on an output. Dagster adds an event to
            # each, with one version for a whole range, which the mirror then sets right.
            for name in (*build.planner.tasks, WAREHOUSE, REPORT):
                if names.key(name) in context.selected_asset_keys:
                    yield dg.MaterializeResult(asset_key=names.key(name))
            Mirror(build, names, History(context.instance, context)).show_all()


def _has_partitions(context: dg.OpExecutionContext) -> bool:
    is_given = context.has_partition_key or context.has_partition_key_range
    specs = context.assets_def.specs_by_key
    return is_given and any(specs[key].partitions_def for key in context.selected_asset_keys)


def _choice(build: Build, asked: _Asked, *, recompute: bool, is_backfill: bool) -> Choice:
    """The partitions of a backfill are computed even if they are current. The local files
    are looked at and the shared tables follow, so that what is published is true."""
    graph = build.graph
    if gone := sorted(name for name in asked.keys() - {WAREHOUSE, REPORT} if name not in graph):
        raise BiobankError(f"{gone[0]} has left the project. Reload the definitions.")
    picked = {name: keys for name, keys in asked.items() if any(keys)}
    forced = set(asked if recompute else picked if is_backfill else ())
    if WAREHOUSE in asked or REPORT in asked:
        return Choice(build.select([]), forced=forced - picked.keys())
    always = {s.name for s in graph if s.is_shared or (s.is_watcher and not s.asks_service)}
    needed_whole = graph.with_ancestors(asked.keys() - picked.keys())
    only = {name: set(map(naming.partition_name, keys)) for name, keys in picked.items()}
    only = {name: partitions for name, partitions in only.items() if name not in needed_whole}
    return Choice(
        graph.with_ancestors(asked) | always, only, forced - (picked.keys() - only.keys())
    )


def _undone(build: Build, asked: _Asked) -> list[Task]:
    return [
        task
        for task in build.tasks
        if task.state is not State.CURRENT
        and (keys := asked.get(task.step.name)) is not None
        and (not any(keys) or naming.partition_key(task.partition) in keys)
    ]


def _refuse_unknown_partitions(build: Build, asked: _Asked) -> None:
    for name, keys in asked.items():
        known = build.planner.tasks.get(name, {})
        for partition in map(naming.partition_name, filter(None, keys)):
            if partition not in known:
                raise BiobankError(
                    f"{name} has no partition {partition!r}. {did_you_mean(partition, known)} "
                    + _how_to_add(build.graph[name], build.graph)
                )


def _how_to_add(step: Step, graph: Graph) -> str:
    root = graph[graph.partition_root(step) or step.name]
    if root.slices and root.slices.column == "release":
        return "A release is added by delivering its files, and naming it in any `releases`."
    return (
        "To add a disease, give it to the cohort's `outcomes` in biobank.yaml, and to the study's "
        "`outcomes` if it lists them."
    )
