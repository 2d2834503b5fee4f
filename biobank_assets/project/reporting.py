"""Writes the report, with each study's and cohort's section from the folder of its kind."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from biobank_assets.engine import Project
from biobank_assets.engine.store.atomic import replacing, write_text
from biobank_assets.errors import BiobankError
from biobank_assets.quality.report import SECTION
from biobank_assets.report.methods import methods
from biobank_assets.report.page import page
from biobank_assets.report.people_files import write_people
from biobank_assets.report.results import PublishedResults, read_results
from biobank_assets.report.section import Methods, Section
from biobank_assets.report.word import Paper, word_file
from biobank_assets.report.wording import suppression
from biobank_assets.report.workbook import workbook
from biobank_assets.sources.kind import SOURCES
from biobank_assets.studies.kind import STUDIES
from biobank_assets.tables import Table


def sections(project: Project) -> dict[tuple[str, str], Section]:
    """By `study` or `cohort`, and name. The studies come first."""
    config, found = project.config, {}
    for name, study in config.studies.items():
        sources = (config.cohorts[cohort].kind for cohort in study.cohort_names)
        found["study", name] = study_section(study.kind, sources)
    for name, cohort in config.cohorts.items():
        own = _of_source(cohort.kind, "FIGURES") or ()
        section = replace(SECTION, figures=own + SECTION.figures, key_figures=own[:1])
        found["cohort", name] = _with_sources(section, [cohort.kind])
    return found


def study_section(kind: str, sources: Iterable[str]) -> Section:
    """For a kind of study, on cohorts of these kinds."""
    return _with_sources(STUDIES[kind].optional("report", "SECTION") or Section(), sources)


def _with_sources(section: Section, kinds: Iterable[str]) -> Section:
    words: dict[str, str] = {}
    methods: list[Methods] = []
    for kind in dict.fromkeys(kinds):
        words |= _of_source(kind, "WORDS") or {}
        methods += filter(None, [_of_source(kind, "methods")])
    return replace(section, source_words=words, source_methods=tuple(methods))


def _of_source(kind: str, name: str) -> Any:
    return (SOURCES[kind].optional("report", "__dict__") or {}).get(name)


def write_report(
    project: Project, path: Path, behind: Collection[str] = (), declared: Iterable[Table] = ()
) -> list[Path]:
    """Writes the page at `path`, and beside it the workbook and any Word file. Returns their paths.

    `behind` names the cohorts and studies that have changed since the warehouse was published.
    """

    if path.suffix.lower() not in (".html", ".htm"):
        raise BiobankError(f"The report is a web page: give {path} a name that ends in .html.")
    beside, word = (path.with_name(f"{path.stem}-tables.{kind}") for kind in ("xlsx", "docx"))
    parts = sections(project)
    with read_results(project, behind, declared) as results:
        files = {beside: workbook(results)}
        text = page(results, parts, files[beside], beside.name)
        papers = (_paper(results, name, parts["study", name]) for name in project.config.studies)
        if written := [paper for paper in papers if paper]:
            files[word] = word_file(written)
        elif path == project.report:
            word.unlink(missing_ok=True)
    for file, content in files.items():
        with replacing(file) as temporary:
            temporary.write_bytes(content)
    write_text(path, text)
    return [path, *files]


def write_rows(project: Project, folder: Path) -> list[Path]:
    """Writes the rows that the studies analysed. Returns the paths of the CSV files."""
    parts = sections(project)
    with read_results(project) as results:
        studies = project.config.studies
        named = [rows for name in studies for rows in parts["study", name].people(results, name)]
    if not named:
        raise BiobankError(
            'No study has rows to write. `biobank sql "FROM meta.tables"` lists what there is.'
        )
    return write_people(folder, named)


def _paper(results: PublishedResults, name: str, section: Section) -> Paper | None:
    if not (tables := list(section.paper(results, name))):
        return None
    labels, smallest = section.labels(results.shared, name), results.project.config.smallest_cell
    read = {table for figure in section.figures for table in figure.tables}
    is_cut = any(results.shared.has(t) and results.shared.is_suppressed(t, name) for t in read)
    warnings = [
        *["SIMULATED DATA."] * results.is_simulated(name),
        *["OUT OF DATE."] * results.is_stale(name),
        *[suppression(smallest)] * is_cut,
    ]
    worded = [table.reworded(labels.in_sentence) for table in tables]
    return Paper(labels.model(name), warnings, methods(results, name, section), worded)
