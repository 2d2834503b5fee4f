"""Gathers the rows that several steps give to one warehouse table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from biobank_assets.engine.context import StepContext
from biobank_assets.engine.parts import Gathered, Part
from biobank_assets.engine.project import Project
from biobank_assets.engine.rows import Rows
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
    simulated = set(filter(project.is_simulated, project.config.studies))
    of_simulated = {step.name for step in steps if step.study in simulated}
    return [
        Step(
            name=table_step(table),
            description=table.description,
            compute=partial(_gather, as_published(table), of_simulated),
            needs=tuple(Need(giver, (table,), keeps_stale=True) for giver in givers[name]),
            settings=[giver for giver in givers[name] if giver in of_simulated],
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


def _gather(table: Table, simulated: set[str], context: StepContext) -> Outputs:
    """A table of people is large, so it is stored as links to its parts."""
    parts = list(_parts(context, table, simulated))
    is_checked = table.is_person_level and len(parts) == 1
    rows = Rows(parts).read(0 if is_checked else None) if parts else table.empty()
    # Results that an earlier version stored lack the columns that have been declared since.
    later = [c for c in table.columns if c.nullable and c.name not in rows.columns]
    rows = rows.with_columns(pl.lit(None, c.dtype).alias(c.name) for c in later)
    return {table: Gathered(rows, parts) if table.is_person_level else rows}


def _parts(context: StepContext, table: Table, simulated: set[str]) -> Iterator[Part]:
    for need in context.step.needs:
        for partition in context.partitions_of(need.step):
            is_stale = context.is_stale(need.step, partition)
            flags = {IS_SIMULATED.name: need.step in simulated, IS_STALE.name: is_stale}
            for path in context.paths(need.step, table, partition):
                yield Part(path, flags if IS_STALE in table.columns else {})
