"""What the Dagster UI shows of an asset: its columns, row counts and a preview."""

from typing import Any

import dagster as dg
import polars as pl

from biobank_assets.defs.plots import plot_metadata
from biobank_assets.engine import Project, Step, table_step
from biobank_assets.engine.task import Task
from biobank_assets.project.build import Build
from biobank_assets.tables import Table

_PREVIEW_ROWS, _PREVIEW_COLUMNS = 5, 24
_MOST_PREVIEWED_PARTITIONS = 50


def declared_metadata(step: Step) -> dict[str, Any]:
    """The columns of the step's first table, before it has any rows."""
    if not step.tables:
        return {}
    table = step.tables[0]
    types = {column.name: column.dtype or "any" for column in table.columns}
    return {"dagster/table_name": table.name, "dagster/column_schema": _schema(table, types)}


def stored_metadata(run: Build, task: Task) -> dict[str, Any]:
    """Why a partition was computed, its row counts, and the first rows of its first table."""
    record, step = task.record, task.step
    assert record is not None
    counts = {name: output.rows for name, output in record.outputs.items() if output.rows}
    why = "; ".join(record.causes) if task.was_computed else "nothing had changed"
    metadata: dict[str, Any] = {"why": why, "rows": counts}
    table = next((table for table in step.tables if table.name in record.outputs), None)
    if table is None:
        return metadata
    metadata["dagster/row_count"] = counts.get(table.name, 0)
    if len(run.planner.tasks[step.name]) <= _MOST_PREVIEWED_PARTITIONS:
        path = run.store.path(step.name, record, table.name)
        head = pl.read_parquet(path, n_rows=_PREVIEW_ROWS, glob=False)
        metadata["dagster/column_schema"] = _schema(table, dict(head.schema))
        if not table.is_person_level or _may_show_people(run.project):
            metadata["preview"] = _preview(head[:, :_PREVIEW_COLUMNS])
        if step.name == table_step(table) and not task.partition:
            metadata |= plot_metadata(run.project, table.name, path)
    return metadata


def _may_show_people(project: Project) -> bool:
    """A user's own participants are shown only on request."""
    is_public = all(cohort.is_public for cohort in project.config.cohorts.values())
    return is_public or project.config.ui.preview_people


def _schema(table: Table, types: dict[str, Any]) -> dg.TableSchema:
    columns = [
        dg.TableColumn(name, str(dtype), table.describe(name)) for name, dtype in types.items()
    ]
    return dg.TableSchema(columns)


def _preview(head: pl.DataFrame) -> dg.MetadataValue[Any]:
    """As records, not Markdown, so that users' text stays text."""

    def shown(value: Any) -> str:
        return "" if value is None else f"{value:.5g}" if isinstance(value, float) else str(value)

    records = [dg.TableRecord({k: shown(v) for k, v in row.items()}) for row in head.to_dicts()]
    schema = dg.TableSchema([dg.TableColumn(name) for name in head.columns])
    return dg.MetadataValue.table(records, schema)
