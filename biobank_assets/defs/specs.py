"""How each step is declared to Dagster: its place in the graph, its description and its checks."""

from collections.abc import Iterator
from pathlib import PurePath

import dagster as dg

from biobank_assets.defs import naming
from biobank_assets.defs.metadata import code, declared_metadata
from biobank_assets.defs.naming import REPORT, WAREHOUSE, Names
from biobank_assets.engine import Project, Step
from biobank_assets.engine.graph import Graph
from biobank_assets.engine.planner import own_fingerprint

_FILE_KINDS = {".csv": "csv", ".parquet": "parquet", ".xlsx": "excel", ".xls": "excel"}


def asset_specs(project: Project, graph: Graph, names: Names) -> Iterator[dg.AssetSpec]:
    for step in graph:
        yield _step_spec(project, graph, names, step)
    for name, kind, parents, description in (
        (
            WAREHOUSE,
            "duckdb",
            naming.published_steps(graph),
            "Every table, published whole as `data/warehouse.duckdb`. Materialising it brings the "
            "whole project up to date.",
        ),
        (
            REPORT,
            "html",
            [WAREHOUSE],
            "The findings and figures as one page, `data/report.html`, with its workbook.",
        ),
    ):
        yield dg.AssetSpec(
            names.key(name),
            description=description,
            group_name=_group(names, WAREHOUSE),
            deps=map(names.key, parents),
            code_version=name,
            kinds={kind},
            tags={"layer": WAREHOUSE},
            skippable=True,
        )


def check_specs(graph: Graph, names: Names) -> Iterator[dg.AssetCheckSpec]:
    for step in graph:
        key = names.key(step.name)
        for table in step.tables:
            yield dg.AssetCheckSpec(
                naming.schema_check(table),
                asset=key,
                description=f"Types, ranges and key of {table.name}, checked before it is stored.",
            )
        yield from (dg.AssetCheckSpec(name, asset=key) for name in step.checks)


def _step_spec(project: Project, graph: Graph, names: Names, step: Step) -> dg.AssetSpec:
    layer, owner = naming.place(step, graph)
    tags, files = {"layer": layer}, _files(step)
    if step.study:
        tags |= {"study": step.study[:63], "study_kind": project.config.studies[step.study].kind}
    elif not step.is_shared and owner in project.config.cohorts:
        tags |= {"cohort": owner[:63]}
    return dg.AssetSpec(
        names.key(step.name),
        description=f"{', '.join(map(code, files))}\n\n" * bool(files) + step.description,
        group_name=_group(names, layer, owner),
        deps=map(names.key, naming.parents(step)),
        partitions_def=names.partitions(step, graph),
        code_version=naming.code_version(own_fingerprint(step)),
        metadata=declared_metadata(step) | {"kept current by": _keeper(project, names, step)},
        kinds=_kinds(step, files),
        tags=tags,
        skippable=True,
    )


def _group(names: Names, *path: str) -> str:
    return names.path("/".join(path)).replace("-", "_")


def _files(step: Step) -> list[str]:
    """A watcher of the user's files has their paths as its settings."""
    is_listed = step.is_watcher and not step.service and isinstance(step.settings, list | tuple)
    return [path for path in step.settings if isinstance(path, str)] if is_listed else []


def _kinds(step: Step, files: list[str]) -> set[str]:
    if step.is_watcher:
        found = {_FILE_KINDS.get(PurePath(file).suffix.lower(), "file") for file in files}
        return found or {"api" if step.asks_service else "file"}
    if step.is_shared:
        return {"sql" if "```sql" in step.description else "table"}
    return {"python"}


def _keeper(project: Project, names: Names, step: Step) -> str:
    ui = project.config.ui
    if step.asks_service:
        return f"the schedule {names.of('new_releases')}, at `{ui.check_services_cron}` UTC"
    return f"the sensor {names.of('local_changes')}, every {ui.check_files_seconds} s"
