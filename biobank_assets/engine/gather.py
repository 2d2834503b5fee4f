"""Gathers the rows that several steps give to one warehouse table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from biobank_assets.engine.context import StepContext
from biobank_assets.engine.project import Project
from biobank_assets.engine.step import Need, Outputs, Step, table_step
from biobank_assets.tables import Table
from biobank_assets.tables.common import IS_SIMULATED, IS_STALE, STUDY


def gather_steps(project: Project, steps: Sequence[Step]) -> list[Step]:
    """A step named `schema/table` for each table that does not have one yet."""
    givers: dict[str, list[str]] = {}
    for step in steps:
        for table in step.tables:
            givers.setdefault(table.name, []).append(step.name)
    tables = {table.name: table for step in steps for table in step.tables}
    simulated = [name for name in project.config.studies if project.is_simulated(name)]
    return [
        Step(
            name=table_step(table),
            description=table.description,
            compute=partial(_gather, as_published(table), simulated),
            needs=tuple(Need(giver, (table,), keeps_stale=True) for giver in givers[name]),
            settings=simulated,
            tables=(as_published(table),),
            is_shared=True,
        )
        for name, table in tables.items()
        if givers[name] != [table_step(table)]
    ]


def as_published(table: Table) -> Table:
    """A study's results say whether they are simulated, and whether they are out of date."""
    if not any(column.name == STUDY.name for column in table.columns):
        return table
    return replace(table, columns=(*table.columns, IS_SIMULATED, IS_STALE))


def _gather(table: Table, simulated: list[str], context: StepContext) -> Outputs:
    parts = list(_parts(context, table))
    rows = pl.concat(parts, how="diagonal_relaxed") if parts else table.empty()
    # Results that an earlier version stored lack the columns that have been declared since.
    later = [c for c in table.columns if c.nullable and c.name not in rows.columns]
    rows = rows.with_columns(pl.lit(None, c.dtype).alias(c.name) for c in later)
    if IS_STALE not in table.columns:
        return {table: rows}
    return {table: rows.with_columns(pl.col(STUDY.name).is_in(simulated).alias(IS_SIMULATED.name))}


def _parts(context: StepContext, table: Table) -> Iterator[pl.DataFrame]:
    for need in context.step.needs:
        for partition in context.partitions_of(need.step):
            is_stale = pl.lit(context.is_stale(need.step, partition)).alias(IS_STALE.name)
            for path in context.paths(need.step, table, partition):
                rows = pl.read_parquet(path, glob=False)
                yield rows.with_columns(is_stale) if IS_STALE in table.columns else rows
