"""Writes the report, with each study's and cohort's section from the folder of its kind."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from biobank_assets.engine import Project
from biobank_assets.engine.store.atomic import replacing, write_text
from biobank_assets.errors import BiobankError
from biobank_assets.quality.report import SECTION
from biobank_assets.report.page import page
from biobank_assets.report.results import read_results
from biobank_assets.report.section import Section
from biobank_assets.report.workbook import workbook
from biobank_assets.sources.kind import SOURCES
from biobank_assets.studies.kind import STUDIES
from biobank_assets.tables import Table


def sections(project: Project) -> dict[tuple[str, str], Section]:
    """By `study` or `cohort`, and name. The studies come first."""
    found = {}
    for name, study in project.config.studies.items():
        found["study", name] = STUDIES[study.kind].optional("report", "SECTION") or Section()
    for name, cohort in project.config.cohorts.items():
        own = SOURCES[cohort.kind].optional("report", "FIGURES") or ()
        found["cohort", name] = replace(SECTION, figures=own + SECTION.figures, key_figures=own[:1])
    return found


def write_report(
    project: Project, path: Path, behind: Collection[str] = (), declared: Iterable[Table] = ()
) -> Path:
    """Writes the page at `path`, and the workbook beside it. Returns the workbook's path.

    `behind` names the cohorts and studies that have changed since the warehouse was published.
    """

    if path.suffix.lower() not in (".html", ".htm"):
        raise BiobankError(f"The report is a web page: give {path} a name that ends in .html.")
    beside = path.with_name(f"{path.stem}-tables.xlsx")
    with read_results(project, behind, declared) as results:
        tables = workbook(results)
        text = page(results, sections(project), tables, beside.name)
    with replacing(beside) as temporary:
        temporary.write_bytes(tables)
    write_text(path, text)
    return beside
