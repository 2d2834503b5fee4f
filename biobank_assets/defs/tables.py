"""Hands a project's tables to a team's own assets."""

from dataclasses import dataclass
from pathlib import Path

import dagster as dg
import polars as pl

from biobank_assets.defs.naming import Names, partition_name
from biobank_assets.engine.store.partitions import Store
from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.project.assembly import build_graph
from biobank_assets.project.build import project_lock
from biobank_assets.project.loading import load_project


@dataclass
class TableReader(dg.IOManager):
    """Loads an asset's first table as a Polars frame, or the one that the input's metadata names
    under `table`. It writes nothing."""

    folder: Path
    names: Names

    def load_input(self, context: dg.InputContext) -> pl.DataFrame:
        project, name = load_project(self.folder), self.names.step(context.asset_key)
        graph, store = build_graph(project), Store(project.data)
        tables = {table.name: table for table in graph[name].tables} if name in graph else {}
        if not tables:
            raise BiobankError(f"{name} holds no table. Name it in `deps`, not as an input.")
        table = (context.definition_metadata or {}).get("table", next(iter(tables)))
        if table not in tables:
            raise BiobankError(f"{name} has no table {table!r}. {did_you_mean(table, tables)}")
        with project_lock(project):  # a run replaces the files
            records = store.records(name)
            keys = context.asset_partition_keys if context.has_asset_partitions else None
            wanted = list(records) if keys is None else list(map(partition_name, keys))
            if not records or set(wanted) - set(records):
                raise BiobankError(f"{name} has not been built whole. Materialise it first.")
            rows = store.rows(name, [records[partition] for partition in wanted], table)
            return rows.read() if rows else tables[table].empty()

    def handle_output(self, context: dg.OutputContext, obj: object) -> None:
        raise BiobankError("A project's tables are read-only. Give the asset another IO manager.")
