"""A project's folder, from Python."""

import warnings
from pathlib import Path

import polars as pl

from biobank_assets.app.scoring import Scorer
from biobank_assets.cohort.stored import cohort_step, read_cohort
from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.library.cohorts import Cohort
from biobank_assets.library.models import Model
from biobank_assets.library.progress import Progress
from biobank_assets.project.build import Build, Work, writing
from biobank_assets.project.loading import load_project
from biobank_assets.project.promotion import why_stale
from biobank_assets.warehouse import Warehouse
from biobank_assets.warehouse.sql import fetch


class OpenProject:
    """Each call reads biobank.yaml afresh, as each command does."""

    def __init__(self, folder: Path) -> None:
        self.folder = load_project(folder).folder

    def __repr__(self) -> str:
        return f"OpenProject({str(self.folder)!r})"

    def run(self, *names: str, force: bool = False) -> list[str]:
        """Bring the project up to date and publish it, as `biobank run` does.

        Parameters
        ----------
        *names : str
            Cohorts and studies. Default: everything.
        force : bool
            Accept a source that has shrunk sharply.

        Returns
        -------
        list of str
            The run's notices.

        Raises
        ------
        BiobankError
            If any step failed. All else has been published by then.
        """
        project = load_project(self.folder)
        with Progress() as progress, writing(project, progress, accept_shrink=force) as build:
            build.refresh(names, _record)
        build.raise_failures()
        return progress.notices

    def status(self) -> pl.DataFrame:
        """What `biobank status` finds now, with the columns of meta.status."""
        build = Build(load_project(self.folder))
        build.preview()
        return build.publication.status

    def sql(self, query: str) -> pl.DataFrame:
        """The rows of a read-only DuckDB query. `FROM meta.tables` lists the tables."""
        with Warehouse(load_project(self.folder).data).connect() as connection:
            return fetch(connection, query)

    def cohort(self, name: str) -> Cohort:
        """All releases of a cohort, in memory. It must be up to date."""
        build = Build(load_project(self.folder))
        cohorts = build.project.config.cohorts
        if name not in cohorts:
            raise BiobankError(f"There is no cohort {name!r}. {did_you_mean(name, cohorts)}")
        build.preview_up_to(cohort_step(name))
        context = build.cohort_reader(name)
        releases = context.partitions_of(cohort_step(name))
        return Cohort([read_cohort(context, name, [each]) for each in releases], cohorts[name])

    def model(self, study: str, *, promoted: bool = False) -> Model:
        """A study's latest model, or its promoted one. It warns if that is out of date."""
        build = Build(load_project(self.folder))
        model = Model(Scorer.load(build.project, study, promoted=promoted))
        build.preview_model(study)
        if why := why_stale(build.planner, build.pins if promoted else None, study):
            warnings.warn(f"This model is out of date: {why}.", stacklevel=2)
        return model


def open_project(folder: str | Path = ".") -> OpenProject:
    """Open a project, to run it, query it, and take its cohorts and models.

    Parameters
    ----------
    folder : str or Path
        The folder with biobank.yaml. Without that file, it is the built-in NHANES project.

    Returns
    -------
    OpenProject
        With `run`, `status`, `sql`, `cohort` and `model`. Its frames are Polars'.

    Examples
    --------
    >>> project = open_project("my_study")  # doctest: +SKIP
    >>> project.run()  # doctest: +SKIP
    >>> project.sql("FROM marts.verdicts")  # doctest: +SKIP

    References
    ----------
    docs/python.md
    """
    return OpenProject(Path(folder).expanduser())


def _record(build: Build, work: Work) -> None:
    from biobank_assets.defs.launch import record_run

    record_run(build, work)
