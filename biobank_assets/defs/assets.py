"""One thin asset for each step, and one each for the warehouse and the report."""

from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg

from biobank_assets.defs import naming
from biobank_assets.defs.metadata import declared_metadata, stored_metadata
from biobank_assets.defs.resources import Pipeline
from biobank_assets.engine import Step, table_step
from biobank_assets.engine.graph import Graph
from biobank_assets.engine.task import State, Task
from biobank_assets.project.build import Build

_Event = dg.MaterializeResult[Any] | dg.AssetMaterialization | dg.AssetCheckResult


def step_asset(step: Step, graph: Graph) -> dg.AssetsDefinition:
    key, partitions = naming.asset_key(step.name), partitions_of(step, graph)
    spec = dg.AssetSpec(
        key,
        description=step.description,
        group_name=naming.group(step),
        deps=[naming.asset_key(name) for name in dict.fromkeys(n.step for n in step.needs)],
        partitions_def=partitions,
        metadata=declared_metadata(step),
        skippable=True,
    )
    checks = [
        dg.AssetCheckSpec(
            naming.schema_check(table),
            asset=key,
            description=f"Types, ranges and key of {table.name}, checked before it is stored.",
        )
        for table in step.tables
    ] + [dg.AssetCheckSpec(name, asset=key) for name in step.checks]

    @dg.multi_asset(
        name=naming.identifier(step.name),
        specs=[spec],
        check_specs=checks,
        backfill_policy=dg.BackfillPolicy.single_run() if partitions else None,
    )
    def asset(
        context: dg.AssetExecutionContext, pipeline: dg.ResourceParam[Pipeline]
    ) -> Iterator[_Event]:
        with pipeline.run(context, [step.name]) as run:
            run.materialise([run.graph[step.name]])
            known = run.planner.tasks[step.name]
            asked = map(naming.partition_name, context.partition_keys) if partitions else [""]
            tasks = [known[partition] for partition in asked if partition in known]
            yield from _check_results(step, tasks)
            yield from _materialisations(context, run, tasks)

    return asset


def warehouse_asset(graph: Graph) -> dg.AssetsDefinition:
    tables = [step.name for step in graph if step.name in map(table_step, step.tables)]

    @dg.asset(
        name=naming.WAREHOUSE,
        group_name=naming.WAREHOUSE,
        deps=[naming.asset_key(name) for name in tables],
        kinds={"duckdb"},
        description="Every table, with its comments, published whole as `data/warehouse.duckdb`.",
    )
    def warehouse(
        context: dg.AssetExecutionContext, pipeline: dg.ResourceParam[Pipeline]
    ) -> dg.MaterializeResult[None]:
        with pipeline.run(context, [step.name for step in graph]) as run:
            run.publish()
            path = dg.MetadataValue.path(run.project.warehouse)
            return dg.MaterializeResult(metadata={"path": path})

    return warehouse


@dg.asset(
    group_name=naming.WAREHOUSE,
    deps=[naming.WAREHOUSE],
    description="The findings and figures as one page, `data/report.html`, with its workbook.",
)
def report(
    context: dg.AssetExecutionContext, pipeline: dg.ResourceParam[Pipeline]
) -> dg.MaterializeResult[None]:
    with pipeline.run(context, []) as run:
        run.write_report()
        return dg.MaterializeResult(metadata={"path": dg.MetadataValue.path(run.project.report)})


def partitions_of(step: Step, graph: Graph) -> dg.DynamicPartitionsDefinition | None:
    """Steps that are partitioned by the same releases or diseases share a definition."""
    root = graph.partition_root(step)
    return dg.DynamicPartitionsDefinition(name=naming.identifier(root)) if root else None


def _check_results(step: Step, tasks: Sequence[Task]) -> Iterator[dg.AssetCheckResult]:
    """One result for all the partitions, since a run of a range cannot record one for each."""
    records = [task.record for task in tasks if task.state is State.CURRENT and task.record]
    for table in step.tables:
        broken = {t.name: t.reason for t in tasks if t.failure and t.failure.table == table.name}
        if broken or records:
            name = naming.schema_check(table)
            yield dg.AssetCheckResult(check_name=name, passed=not broken, metadata=broken)
    for name in step.checks if records else ():
        found = [check for record in records for check in record.checks if check.name == name]
        yield dg.AssetCheckResult(
            check_name=name,
            passed=all(check.passed for check in found),
            severity=dg.AssetCheckSeverity.WARN,
            description=" ".join(dict.fromkeys(check.detail for check in found)),
        )


def _materialisations(
    context: dg.AssetExecutionContext, run: Build, tasks: Sequence[Task]
) -> Iterator[_Event]:
    """If some partitions failed, the others are reported one by one, so only those show red."""
    good = {task.partition: task for task in tasks if task.state is State.CURRENT}
    metadata = {partition: stored_metadata(run, task) for partition, task in good.items()}
    if bad := [task for task in tasks if task.partition not in good]:
        for partition, details in metadata.items():
            key = naming.partition_key(partition)
            yield dg.AssetMaterialization(context.asset_key, partition=key, metadata=details)
        traces = "\n".join(task.failure.traceback for task in bad[:3] if task.failure)
        raise dg.Failure(
            "\n".join(f"{task.name}: {task.reason}" for task in bad[:20]),
            metadata={"traceback": dg.MetadataValue.text(traces)} if traces.strip() else {},
        )
    for partition, details in metadata.items():
        key = naming.partition_key(partition)
        context.add_asset_metadata(details, partition_key=key or None)
    yield dg.MaterializeResult()
