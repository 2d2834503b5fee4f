"""Runs one study on cohorts in memory: the project's own steps, on a store that does not last."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import polars as pl

from biobank_assets.app.scoring import Scorer
from biobank_assets.engine import Project
from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.library.cohorts import Cohort
from biobank_assets.library.models import Model
from biobank_assets.library.progress import Progress
from biobank_assets.project.assembly import build_graph
from biobank_assets.project.build import Build
from biobank_assets.project.document import Document
from biobank_assets.project.loading import configuration
from biobank_assets.report.results import PublishedResults
from biobank_assets.report.wording import as_text
from biobank_assets.studies.kind import has_model
from biobank_assets.warehouse import sql

if TYPE_CHECKING:
    from altair import TopLevelMixin

    from biobank_assets.report.section import Section


class StudyResult(Mapping[str, pl.DataFrame]):
    """A study's tables by name, as they would be in the warehouse. docs/tables.md lists them.

    Attributes
    ----------
    notices : list of str
        Who was left out, and whatever else the command would have noted.
    model : Model or None
        For scoring new people, if the kind of study keeps one.
    """

    def __init__(self, build: Build, notices: list[str]) -> None:
        self._project, self._tables, self.notices = (
            build.project,
            build.publication.frames(),
            notices,
        )
        declared = (table for table in build.publication.tables if table.name in self._tables)
        self._disclosures = {table.name: table.disclosure for table in declared}
        [(self._name, study)] = self._project.config.studies.items()
        scorer = (
            Scorer.load(self._project, self._name, promoted=False) if has_model(study) else None
        )
        self.model = scorer and Model(scorer)

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __getitem__(self, table: str) -> pl.DataFrame:
        if table not in self._tables:
            raise KeyError(f"The study has no table {table!r}. {did_you_mean(table, self._tables)}")
        return self._tables[table]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def __repr__(self) -> str:
        return f"StudyResult({self._name!r}: {len(self)} tables)"

    def sql(self, query: str) -> pl.DataFrame:
        """The rows of a DuckDB query of the tables."""
        with self._results() as results:
            return sql.fetch(results.warehouse, query)

    @cached_property
    def finding(self) -> str:
        """What the report says was found: its headline first, then a sentence a line."""
        with self._results() as results:
            found = self._section.found(results, self._name)
        return "\n".join(map(as_text, filter(None, [found.headline, *found.details, found.caveat])))

    @cached_property
    def figures(self) -> dict[str, "TopLevelMixin"]:
        """The report's charts by title, for Altair. Each choice in a chart's menu is one more."""
        from altair import Chart

        from biobank_assets.report.page import chapter

        with self._results() as results:
            shown = chapter(results, self._name, "", self._section)
        marks = ["SIMULATED DATA"] * shown.is_simulated
        charts: dict[str, TopLevelMixin] = {}
        for each in (each for each in shown.figures if each.figure.chart):
            shape = Chart.from_dict(each.figure.spec)
            for index, view in enumerate(each.views):
                title = f"{each.figure.title}: {view.label}" if index else each.figure.title
                charts[title] = chart = shape.copy()
                whole = each.figure.standalone(view, marks)
                chart.title, chart.datasets = whole["title"], whole["datasets"]
        return charts

    @property
    def _section(self) -> "Section":
        from biobank_assets.project.reporting import sections

        return sections(self._project)["study", self._name]

    @contextmanager
    def _results(self) -> Iterator[PublishedResults]:
        with sql.connect() as connection:
            for number, (name, frame) in enumerate(self._tables.items()):
                connection.register(f"frame_{number}", frame)
                connection.execute(
                    f"CREATE SCHEMA IF NOT EXISTS {sql.identifier(name.partition('.')[0])};"
                    f"CREATE VIEW {sql.table_identifier(name)} AS FROM frame_{number}"
                )
            yield PublishedResults(self._project, connection, self._disclosures, None, ())


def run_study(
    study: Mapping[str, Any], cohorts: Mapping[str, Cohort], *, name: str = "study", **project: Any
) -> StudyResult:
    """Run a study of any kind, with the steps and the numbers of `biobank run`.

    Nothing is left on disk, and no public service is asked unless `sources` names one.

    Parameters
    ----------
    study : mapping
        The settings of a study in biobank.yaml. Its paths start at the working directory.
    cohorts : mapping of str to Cohort
        The cohorts that it names.
    name : str
        Its name in the `study` column, and in tables such as `imputed.<name>`.
    **project
        Other parts of biobank.yaml: `sources`, `compute` and `evidence`.

    Returns
    -------
    StudyResult
        `result["survival.metrics"]` is a Polars frame. It also has `finding`, `figures`,
        `notices`, `model` and `sql`.

    Raises
    ------
    BiobankError
        With the command's message, if the settings are wrong or a step fails.

    Examples
    --------
    >>> scan = {"kind": "survival", "cohort": "clinic", "arms": {"base": [], "full": ["nmr"]}}
    >>> run_study(scan, {"clinic": clinic})["survival.comparisons"]  # doctest: +SKIP

    References
    ----------
    docs/python.md, and docs/methods.md for the methods.
    """
    if not isinstance(cohorts, Mapping):
        raise BiobankError('`cohorts` names each cohort, as in {"clinic": clinic}.')
    for key, cohort in cohorts.items():
        if not isinstance(cohort, Cohort):
            raise BiobankError(f"Cohort {key!r} is no Cohort. Make it with `Cohort.from_frames`.")
    settings = {key: cohort.settings for key, cohort in cohorts.items()}
    content = {**project, "cohorts": settings, "studies": {name: dict(study)}}
    config = configuration(Document("run_study", content), Path.cwd())
    with TemporaryDirectory() as folder, Progress() as progress:
        held = Project(Path.cwd(), config, Path(folder, "data"))
        graph = build_graph(held, {key: cohort.steps(key) for key, cohort in cohorts.items()})
        build = Build(held, progress, graph=graph)
        selected = build.select([name])
        for step in (step for step in graph if step.service and not held.source(step.service)):
            selected.discard(step.name)
            progress.notice(f"What needs {step.name} is left out, as `sources` does not name it.")
        for key, cohort in cohorts.items():
            for notice in cohort.notices:
                progress.notice(f"Cohort {key}: {notice}")
        build.update(selected)
        build.raise_failures()
        return StudyResult(build, progress.notices)
