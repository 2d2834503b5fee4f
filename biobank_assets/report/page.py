"""The page. Its charts are drawn in the browser as they come into view, by the Vega it holds."""

from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from biobank_assets.report.cache import compiled_templates, vega
from biobank_assets.report.figure import Figure, View
from biobank_assets.report.labels import RESPONSE, Labels
from biobank_assets.report.methods import methods
from biobank_assets.report.query import Query
from biobank_assets.report.results import PublishedResults, Row
from biobank_assets.report.section import Finding, Section
from biobank_assets.report.wording import as_html, capitalised, cells, counted, heading, suppression


@dataclass(frozen=True)
class Shown:
    """A figure of one cohort or study."""

    figure: Figure
    query: Query
    views: list[View]
    choices: int
    is_stale: bool
    note: str
    """That some of its numbers are suppressed, if so."""

    def for_script(self) -> dict[str, Any]:
        views = [{"label": v.label, "cut": v.cut, "columns": v.columns()} for v in self.views]
        headings = {name: heading(name) for name in self.views[0].rows.columns}
        return {"spec": self.figure.spec, "views": views, "headings": headings}


@dataclass(frozen=True)
class Chapter:
    """A cohort or a study."""

    name: str
    label: str
    kind: str
    finding: Finding
    figures: list[Shown]
    is_simulated: bool
    is_stale: bool


def page(
    results: PublishedResults,
    sections: Mapping[tuple[str, str], Section],
    workbook: bytes,
    workbook_name: str,
) -> str:
    config = results.project.config
    cells_of = [config.smallest_cell_of(cohort) for cohort in config.cohorts]
    templates = Environment(
        loader=PackageLoader("biobank_assets.report"),
        bytecode_cache=compiled_templates(),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {f.__name__: f for f in (as_html, cells, counted, heading)}
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return templates.get_template("page.html").render(
        title=results.project.folder.resolve().name,
        published_at=results.published_at,
        version=version("biobank-assets"),
        studies=[
            chapter(results, name, study.kind, sections["study", name])
            for name, study in config.studies.items()
        ],
        cohorts=[chapter(results, n, "cohort", sections["cohort", n]) for n in config.cohorts],
        not_current=pl.DataFrame(results.not_current, infer_schema_length=None),
        suppression=suppression(max(cells_of)) if max(cells_of, default=1) > 1 else "",
        behind=results.behind,
        methods={n: methods(results, n, sections["study", n]) for n in config.studies},
        asides=dict.fromkeys(section.aside for section in sections.values() if section.aside),
        models=[
            _card(row, sections["study", row["study"]].labels(results.shared, row["study"]))
            for row in results.rows("FROM meta.models ORDER BY study")
            if row["study"] in config.studies
        ],
        files=_files(results),
        workbook=b64encode(workbook).decode(),
        workbook_name=workbook_name,
        vega=vega(),
    )


def chapter(results: PublishedResults, name: str, kind: str, section: Section) -> Chapter:
    shown, labels = [], section.labels(results.shared, name)
    for figure in section.figures:
        query = Query.of(figure.sql, name)
        if results.has(query) and (rows := results.shared.run(query)).height:
            choices = rows.n_unique(figure.choose) if figure.choose else 1
            is_stale = results.is_stale(name, query.tables)
            is_cut = any(results.shared.is_suppressed(table, name) for table in query.tables)
            note = suppression(results.project.config.smallest_cell) * is_cut
            views = figure.views(rows, labels)
            shown.append(Shown(figure, query, views, choices, is_stale, note))
    is_stale = results.is_stale(name) or any(figure.is_stale for figure in shown)
    finding = section.found(results, name)
    label, is_simulated = labels.model(name), results.is_simulated(name)
    return Chapter(name, label, kind, finding, shown, is_simulated, is_stale)


def _card(model: Row, labels: Labels) -> Row:
    """A row of meta.models. Only a model of risk speaks of outcomes."""
    labels = labels if model["claim"] == "future risk" else labels.but(modelled=())
    return model | {
        **{name: labels.model(model[name]) for name in ("study", "cohort")},
        "summary": labels.in_phrase(model["summary"]),
        "method": capitalised(labels.in_phrase(model["method"], RESPONSE)),
        "limits": list(map(labels.in_phrase, model["limits"])),
        "card": labels.in_card(model["card"]),
    }


def _files(results: PublishedResults) -> dict[str, pl.DataFrame]:
    """The files of each source."""
    rows = results.rows(
        "SELECT source, release, name, status, rows, sha256 FROM meta.files ORDER BY ALL"
    )
    if not rows:
        return {}
    files = pl.DataFrame(rows, infer_schema_length=None)
    return {part["source"][0]: part.drop("source") for part in files.partition_by("source")}
