"""Brings a project up to date. The command line, the sensor and the schedule all come here."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

import polars as pl
from filelock import FileLock, Timeout

from biobank_assets.engine import Project, Step
from biobank_assets.engine.graph import Graph
from biobank_assets.engine.observer import Observer
from biobank_assets.engine.planner import Planner
from biobank_assets.engine.runner import TaskRunner
from biobank_assets.engine.step import WITHDRAWN
from biobank_assets.engine.store.atomic import is_disk_full
from biobank_assets.engine.store.partitions import Store
from biobank_assets.engine.store.pins import Pins, model_step
from biobank_assets.engine.task import State, Task
from biobank_assets.errors import BiobankError, DiskFull, did_you_mean, some
from biobank_assets.project.assembly import build_graph
from biobank_assets.project.cleaning import Cleaner
from biobank_assets.warehouse import Warehouse
from biobank_assets.warehouse.publication import Publication


class Launcher(Protocol):
    """Calls back the run's methods of the same names, as Dagster does from its assets."""

    def materialise(self, steps: Sequence[Step]) -> None: ...

    def publish(self) -> None: ...

    def write_report(self) -> None: ...


class Build:
    """One pass over a project's graph: a preview, or an update."""

    def __init__(
        self,
        project: Project,
        observer: Observer | None = None,
        *,
        accept_shrink: bool = False,
        graph: Graph | None = None,
    ) -> None:
        self.project, self.observer = project, observer or Observer()
        self.graph, self.store = graph or build_graph(project), Store(project.data)
        self.pins = Pins(project.data)
        self.planner = Planner(self.graph, self.store)
        self._executor = TaskRunner(project, self.store, self.observer, accept_shrink)

    @property
    def tasks(self) -> list[Task]:
        return self.planner.all_tasks()

    @property
    def failures(self) -> list[Task]:
        return [task for task in self.tasks if task.state is State.FAILED]

    @property
    def behind(self) -> list[str]:
        """The cohorts and studies that have work due."""
        due = {self._owner(task.step) for task in self.tasks if task.is_due}
        config = self.project.config
        return [name for name in (*config.cohorts, *config.studies) if name in due]

    @property
    def publication(self) -> Publication:
        return Publication(self.project, self.planner)

    @property
    def is_report_due(self) -> bool:
        report, edition = self.project.report, Warehouse(self.project.data).edition()
        written_at = report.stat().st_mtime if report.exists() else 0
        return edition is not None and written_at < edition.published_at

    def raise_failures(self) -> None:
        """For callers in Python. An error that no user caused comes with its traceback."""
        if failures := self.failures:
            error = BiobankError("\n".join(list(dict.fromkeys(t.reason for t in failures))[:10]))
            error.add_note(f"Failed: {some(dict.fromkeys(task.name for task in failures))}")
            if failures[0].failure and failures[0].failure.traceback:
                error.add_note(failures[0].failure.traceback)
            raise error

    def check_names(self, names: Sequence[str]) -> None:
        known = [*self.project.config.cohorts, *self.project.config.studies]
        for name in names:
            if name not in known:
                advice = did_you_mean(name, known)
                raise BiobankError(f"There is no cohort or study named {name!r}. {advice}")

    def own_steps(self, names: Sequence[str]) -> set[str]:
        """The steps of the named cohorts and studies, their own tables included."""
        self.check_names(names)
        return {step.name for step in self.graph if self._owner(step) in names}

    def select(self, names: Sequence[str]) -> set[str]:
        """Every step, or else the named ones' steps, all that they need, and the shared tables."""
        if not names:
            return {step.name for step in self.graph}
        shared = {step.name for step in self.graph if step.is_shared}
        return self.graph.with_ancestors(self.own_steps(names)) | shared

    def preview(self, *, watch: Callable[[Step], bool] = lambda step: True) -> None:
        """Plans every task, and changes nothing. Only the chosen watchers look for news.

        A task that failed on the inputs that it has now shows as failed, not as due.
        """
        for step in self.graph:
            tasks = self.planner.plan(step, accept_shrink=self._executor.accept_shrink)
            if step.is_watcher and watch(step):
                self._executor.watch(tasks[0], is_preview=True)
                continue
            # A step that goes on whatever has failed still comes after all that is due.
            needed = (self.planner.tasks[need.step] for need in step.needs if need.keeps_stale)
            awaited = next((t for found in needed for t in found.values() if t.is_due), None)
            for task in tasks:
                if awaited and task.state in (State.CURRENT, State.STALE):
                    task.mark(State.WAITING, f"{awaited.name} may change")
                failure = self.store.failure(step.name, "") if step.is_watcher else task.failure
                if failure:
                    task.fail(failure)

    def preview_model(self, study: str) -> None:
        """A preview that looks only at the local files behind a study's model."""
        needed = self.graph.with_ancestors([model_step(study)])
        self.preview(watch=lambda step: step.name in needed and not step.asks_service)

    def refresh(self, names: Sequence[str], launcher: Callable[[], Launcher] | None = None) -> bool:
        """Updates the named cohorts and studies, or all, then publishes if anything has changed.

        The launcher is asked for only once there is work. Returns whether it published.
        """
        self.update(self.select(names), launcher)
        is_due = self.publication.is_due()
        if is_due:
            (launcher() if launcher else self).publish()
        if self.is_report_due:
            (launcher() if launcher else self).write_report()
        return is_due

    def update(self, selected: set[str], launcher: Callable[[], Launcher] | None = None) -> None:
        """Computes what is due among the selected steps. The caller must be `writing`."""
        cleaner = Cleaner(self.planner, self.pins, self.observer)
        for level in self.graph.levels:
            for step in level:
                self.planner.plan(step, accept_shrink=self._executor.accept_shrink)
            chosen = [step for step in level if step.name in selected]
            for step in chosen:
                if step.is_watcher:
                    self._executor.watch(self.planner.tasks[step.name][""])
            if due := [step for step in chosen if self.pending(step)]:
                (launcher() if launcher else self).materialise(due)
            for step in level:
                cleaner.after_step(step)
        cleaner.after_all()

    def pending(self, step: Step) -> list[Task]:
        """The partitions that are due, or that this run has computed."""
        tasks = self.planner.tasks[step.name].values()
        return [task for task in tasks if task.state is State.STALE or task.was_computed]

    def materialise(self, steps: Sequence[Step]) -> None:
        for step in steps:
            if due := [task for task in self.pending(step) if task.state is State.STALE]:
                self._executor.compute(due)

    def publish(self) -> None:
        if lost := [task for task in self.tasks if task.damage]:
            raise BiobankError(
                f"{lost[0].damage} is damaged and was not rebuilt, so the warehouse stays as it "
                "was. Mend what has failed, and run `biobank run`."
            )
        checksums = [
            checksum
            for task in self.tasks
            if task.record and WITHDRAWN in task.record.outputs
            for path in [self.store.path(task.step.name, task.record, WITHDRAWN)]
            for checksum in pl.read_parquet(path, glob=False).to_series()
        ]
        self.publication.publish(set(checksums), self.observer)

    def write_report(self) -> None:
        from biobank_assets.project.reporting import write_report

        write_report(self.project, self.project.report)

    def _owner(self, step: Step) -> str | None:
        """A step that is named for its table belongs where the first step that it needs does."""
        kind, name, *rest = step.name.split("/")
        if step.study or step.is_shared:
            return step.study
        if rest:
            return name if kind in ("cohorts", "studies") else None
        return self._owner(self.graph[step.needs[0].step]) if step.needs else None


@contextmanager
def writing(
    project: Project, observer: Observer, *, accept_shrink: bool = False
) -> Iterator[Build]:
    """A run that may write. Only one exists at a time; the others wait for it."""
    try:
        lock = project_lock(project)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            observer.notice("Another run is updating this project. Waiting for it to finish.")
            lock.acquire()
        try:
            build = Build(project, observer, accept_shrink=accept_shrink)
            build.store.prepare()
            yield build
            build.store.checksums.save()
        finally:
            lock.release()
    except Exception as error:
        if is_disk_full(error) and not isinstance(error, DiskFull):
            raise DiskFull(project.data) from error
        raise


def project_lock(project: Project) -> FileLock:
    """The operating system lets go of it when its holder dies."""
    return FileLock(project.data / "run.lock", thread_local=False)
