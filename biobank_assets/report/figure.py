"""A figure, declared once as its SQL and its chart, for the report and for the Dagster UI."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from biobank_assets.report.charts import Chart, vega_lite
from biobank_assets.report.labels import Labels
from biobank_assets.report.query import Query

MOST_CHOICES = 60
UNBRACKETED = r"regexp_replace(variable, '^\((.*)\)$', '\1')"
"""A baseline table's variable, without the brackets that set `(event)` apart from a column."""


@dataclass(frozen=True)
class Figure:
    """The SQL puts first what matters most, since a long result is cut to stay readable."""

    title: str
    caption: str
    sql: str
    chart: Callable[[], Chart] | None = None
    """Without a chart, the rows are shown as a table, less its empty columns."""
    choose: tuple[str, ...] = ()
    """The reader picks among these columns' values, and sees one choice at a time."""
    along: str | None = None
    """The column whose values could be too many to draw."""
    most: int = 30
    """How many of them are drawn; in a table, how many rows are shown."""

    @property
    def tables(self) -> tuple[str, ...]:
        return Query.of(self.sql, "").tables

    @cached_property
    def spec(self) -> Chart:
        """The chart in Vega-Lite. It reads the data set `rows`, so no user's text is in it."""
        assert self.chart is not None
        return vega_lite(self.chart())

    def standalone(self, view: "View", marks: Iterable[str]) -> Chart:
        """The chart with its title and rows, to be shown apart from the report."""
        subtitle = " · ".join(filter(None, [*marks, view.label, view.cut]))
        datasets = self.spec.get("datasets", {}) | {"rows": view.records()}
        return self.spec | {
            "title": {"text": self.title, "subtitle": subtitle},
            "datasets": datasets,
        }

    def views(self, rows: pl.DataFrame, labels: Labels) -> list["View"]:
        """The rows to draw for each choice, in the SQL's order and the reader's words."""
        if not self.choose:
            return [self._view("", labels.in_rows(rows))]
        first = rows.select(self.choose).unique(maintain_order=True).head(MOST_CHOICES)
        kept = rows.join(first, self.choose, "semi", nulls_equal=True, maintain_order="left")
        parts = labels.in_rows(kept).partition_by(self.choose, as_dict=True, include_key=False)
        return [
            self._view(" · ".join(str(value) for value in key if value is not None), part)
            for key, part in parts.items()
        ]

    def _view(self, label: str, rows: pl.DataFrame) -> "View":
        if not self.chart:
            rows = pl.DataFrame([column for column in rows if column.count()])
        if rows.height <= self.most or (self.chart and not self.along):
            return View(label, rows, "")
        values = rows[self.along] if self.along else pl.int_range(rows.height, eager=True)
        distinct = values.unique(maintain_order=True)
        if len(distinct) <= self.most:
            return View(label, rows, "")
        kept = rows.filter(values.is_in(distinct.head(self.most).implode()))
        return View(label, kept, f"The first {self.most:,} of {len(distinct):,} are shown.")


@dataclass(frozen=True)
class View:
    label: str
    rows: pl.DataFrame
    cut: str
    """What was left out, if anything."""

    def columns(self) -> dict[str, list[Any]]:
        """The rows, compact and valid as JSON."""
        return {column.name: list(map(_short, column.to_list())) for column in self.rows}

    def records(self) -> list[dict[str, Any]]:
        columns = self.columns()
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _short(value: Any) -> Any:
    if not isinstance(value, float):
        return value
    return float(f"{value:.4g}") if math.isfinite(value) else None
