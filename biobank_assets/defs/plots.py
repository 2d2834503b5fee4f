"""The report's key figures, as images on their tables' assets."""

from typing import Any

import dagster as dg
import polars as pl

from biobank_assets.defs.renderer import Renderer
from biobank_assets.engine import Project
from biobank_assets.project.reporting import sections
from biobank_assets.report.query import Query
from biobank_assets.report.shared import SharedTables

_MOST_STUDIES = 6
_RENDERER = Renderer()


def plot_metadata(project: Project, table_name: str, shared: SharedTables) -> dict[str, Any]:
    """A plot for each study of a whole warehouse table; nothing for most tables."""
    drawn = {
        owner: (section, figure)
        for (_, owner), section in sections(project).items()
        for figure in section.key_figures
        if figure.tables == (table_name,)
    }
    if not drawn:
        return {}
    plots = {}
    for study, marks in _studies(shared.rows(table_name)).items():
        owner = study if study in drawn else next(iter(drawn))
        section, figure = drawn[owner]
        rows = shared.run(Query.of(figure.sql, study))
        if rows.is_empty():
            continue
        labels = section.labels(shared, study or owner)
        spec = figure.standalone(figure.views(rows, labels)[0], [*marks, labels.model(study)])
        plots[f"plot of {study}" if study else "plot"] = _image(figure.title, spec)
    return plots


def _image(title: str, spec: dict[str, Any]) -> dg.MetadataValue[Any]:
    """A picture that cannot be drawn must not end the run."""
    try:
        png = _RENDERER.png(spec)
    except ValueError as error:
        return dg.MetadataValue.text(f"It could not be drawn: {error}")
    return dg.MetadataValue.md(f"![{title}](data:image/png;base64,{png})")


def _studies(rows: pl.DataFrame) -> dict[str, list[str]]:
    """Each study, with its marks. One study's own rows have none yet, and are not plotted."""
    if "study" not in rows.columns:
        return {"": []}
    if "is_stale" not in rows.columns:
        return {}
    flags = rows.group_by("study", maintain_order=True).agg(pl.any("is_simulated", "is_stale"))
    return {
        study: ["SIMULATED DATA" * is_simulated, "OUT OF DATE" * is_stale]
        for study, is_simulated, is_stale in flags.head(_MOST_STUDIES).iter_rows()
    }
