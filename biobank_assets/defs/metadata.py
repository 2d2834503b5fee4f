"""What the Dagster UI shows of an asset: its columns, row counts and a preview."""

import re
from collections.abc import Mapping
from typing import Any

import dagster as dg
import polars as pl

from biobank_assets.cohort.stored import cohort_step
from biobank_assets.defs.plots import plot_metadata
from biobank_assets.engine import Project, Step, table_step
from biobank_assets.engine.store.records import Record
from biobank_assets.engine.task import State, Task
from biobank_assets.errors import BiobankError
from biobank_assets.project.build import Build
from biobank_assets.report.shared import SharedTables
from biobank_assets.tables import Table

_PREVIEW_ROWS, _PREVIEW_COLUMNS, _PREVIEW_FILES = 5, 24, 50
_MOST_PREVIEWED_PARTITIONS = 50


def declared_metadata(step: Step) -> dict[str, Any]:
    """The columns of the step's first table, before it has any rows."""
    if not step.tables:
        return {}
    table = step.tables[0]
    types = {column.name: column.dtype or "any" for column in table.columns}
    return {"dagster/table_name": table.name, "dagster/column_schema": _schema(table, types)}


def stored_metadata(
    run: Build, task: Task, total_rows: int, earlier: Mapping[str, Any]
) -> dict[str, Any]:
    """Why a partition was computed, its row counts, and the first rows of its first table.

    `earlier` is the metadata of an event with the same data, whose plots need not be drawn again.
    """
    record, step = task.record, task.step
    assert record is not None
    counts = {name: output.rows for name, output in record.outputs.items() if output.rows}
    metadata: dict[str, Any] = {"why": "; ".join(record.causes), "rows": counts}
    if (rows := row_count(step, record)) is not None:
        metadata["dagster/row_count"] = total_rows
        metadata |= {"dagster/partition_row_count": rows} if task.partition else {}
    table = next((table for table in step.tables if table.name in record.outputs), None)
    if table is None:
        return metadata | {"preview": "None: it holds no table, only what later steps read."}
    if not record.outputs[table.name].file:
        return metadata | {"preview": "None until a run has stored this change."}
    if len(run.planner.tasks[step.name]) > _MOST_PREVIEWED_PARTITIONS:
        return metadata | {"preview": f"None, with so many partitions. Query {table.name}."}
    length = _PREVIEW_FILES if step.is_watcher else _PREVIEW_ROWS
    try:
        head = run.store.rows(step.name, [record], table.name).read(length)
    except BiobankError:
        return metadata | {"preview": "None: it is a view of tables that have changed since."}
    metadata["dagster/column_schema"] = _schema(table, dict(head.schema))
    if table.is_person_level:
        hidden = "None: its rows are people. `ui.preview_people: true` shows them."
        return metadata | {"preview": _preview(head) if _may_show_people(run.project) else hidden}
    shared = _shared_tables(run, task)
    if not shared.has(table.name):
        return metadata | {"preview": "None, as its small cells cannot be told from here."}
    metadata["preview"] = _preview(shared.rows(table.name).head(length))
    if step.name == table_step(table) and not task.partition:
        metadata["smallest cell"] = smallest = run.project.config.smallest_cell
        is_drawn = earlier.get("smallest cell") == dg.MetadataValue.int(smallest)
        plots = {name: plot for name, plot in earlier.items() if name.startswith("plot")}
        metadata |= plots if is_drawn and plots else plot_metadata(run.project, table.name, shared)
    return metadata


def _shared_tables(run: Build, task: Task) -> SharedTables:
    """The task's own tables, and the whole ones that they are made from or rest on."""
    holders = {t.name: (t, [task]) for t in task.step.tables}
    for table in run.publication.tables:
        tasks = list(run.planner.tasks.get(table_step(table), {}).values())
        if tasks and all(t.state is State.CURRENT for t in tasks):
            holders.setdefault(table.name, (table, tasks))

    def read(name: str) -> pl.DataFrame:
        table, tasks = holders[name]
        rows = run.store.rows(tasks[0].step.name, [t.record for t in tasks if t.record], name)
        return rows.read() if rows else table.empty()

    disclosures = {name: table.disclosure for name, (table, _) in holders.items()}
    return SharedTables(run.project.config, disclosures, read)


def row_count(step: Step, record: Record) -> int | None:
    """A cohort's samples, or else the rows of the step's first table."""
    is_cohort = step.name == cohort_step(step.name.split("/")[1])
    names = ["samples"] * is_cohort + [table.name for table in step.tables]
    return next((record.outputs[name].rows for name in names if name in record.outputs), None)


def code(text: str) -> str:
    """As a Markdown code span, in which a user's text stays text."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " * (len(fence) > 1)
    return f"{fence}{padding}{' '.join(text.split())}{padding}{fence}"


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

    head = head[:, :_PREVIEW_COLUMNS]
    records = [dg.TableRecord({k: shown(v) for k, v in row.items()}) for row in head.to_dicts()]
    schema = dg.TableSchema([dg.TableColumn(name) for name in head.columns])
    return dg.MetadataValue.table(records, schema)
