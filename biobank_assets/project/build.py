"""Brings a project up to date. The command line, the sensor and the schedule all come here."""

import stat
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import polars as pl
from filelock import FileLock, Timeout

from biobank_assets.cohort.stored import cohort_need
from biobank_assets.engine import Project, Step, StepContext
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

Work = Iterator[list[Task]]
"""An update that proceeds as it is iterated. It pauses before each stage, and gives the tasks that
it will compute next: none, if it will publish or write the report."""


@dataclass(frozen=True)
class Choice:
    """What an update is to compute."""

    steps: Collection[str]
    partitions: Mapping[str, Collection[str]] = field(default_factory=dict)
    """Of these steps, only the given partitions."""
    forced: Collection[str] = ()
    """These steps are computed even if they are current."""

    def __contains__(self, task: Task) -> bool:
        only = self.partitions.get(task.step.name)
        return task.step.name in self.steps and (only is None or task.partition in only)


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
        self.is_settled = False
        """Whether an update has nothing left to compute, and no task will change."""
        self.has_published = False
        self.withdrawn_at = 0.0
        """After an update, when someone last withdrew from any cohort."""

    @property
    def tasks(self) -> list[Task]:
        return self.planner.all_tasks()

    @property
    def failures(self) -> list[Task]:
        """Less the earlier ones that an update has left out, and so not tried again."""
        return [t for t in self.tasks if t.state is State.FAILED and not t.is_left_out]

    @property
    def behind(self) -> list[str]:
        """The cohorts and studies that have work due."""
        due = {self.graph.owner(task.step) for task in self.tasks if task.is_due}
        config = self.project.config
        return [name for name in (*config.cohorts, *config.studies) if name in due]

    @property
    def publication(self) -> Publication:
        return Publication(self.project, self.planner, self.withdrawn_at)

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
        return {step.name for step in self.graph if self.graph.owner(step) in names}

    def select(self, names: Sequence[str]) -> set[str]:
        """Every step, or else the named ones' steps, all that they need, and the shared tables."""
        if not names:
            return {step.name for step in self.graph}
        shared = {step.name for step in self.graph if step.is_shared or step.is_urgent}
        return self.graph.with_ancestors(self.own_steps(names)) | shared

    def preview(
        self, *, watch: Callable[[Step], bool] = lambda step: True, looks_ahead: bool = True
    ) -> None:
        """Plans every task, and changes nothing. Only the chosen watchers look for news.

        A task that failed on the inputs that it has now shows as failed, not as due. If it
        `looks_ahead`, a step that goes on with stale inputs still waits for those that are due.
        """
        for step in self.graph:
            tasks = self.planner.plan(step, accept_shrink=self._executor.accept_shrink)
            if step.is_watcher and watch(step):
                self._executor.watch(tasks[0], is_preview=True)
                continue
            needed = (self.planner.tasks[n.step] for n in step.needs if n.keeps_stale)
            awaited = next((t for found in needed for t in found.values() if t.is_due), None)
            for task in tasks:
                if looks_ahead and awaited and task.state in (State.CURRENT, State.STALE):
                    task.mark(State.WAITING, f"{awaited.name} may change")
                self._recall_failure(task)

    def preview_model(self, study: str) -> None:
        self.preview_up_to(model_step(study))

    def preview_up_to(self, name: str) -> None:
        """A preview that looks only at the local files behind a step."""
        needed = self.graph.with_ancestors([name])
        self.preview(watch=lambda step: step.name in needed and not step.asks_service)

    def cohort_reader(self, name: str) -> StepContext:
        """For `read_cohort` outside any step. The cohort must have been planned, and be current."""
        needs = (cohort_need(name, outcomes=True),)
        [task] = self.planner.plan(Step(f"reader of {name}", "", lambda context: {}, needs))
        if task.state is not State.STALE or not task.inputs:
            raise BiobankError(f"Cohort {name!r} is not up to date ({task.reason}). Call `run`.")
        return StepContext(self.project, self.store, [task], self.observer)

    def refresh(
        self, names: Sequence[str], record: Callable[["Build", Work], None] | None = None
    ) -> bool:
        """Updates the named cohorts and studies, or all, then publishes if anything has changed.

        `record` is called only if there is work, and must do it. Returns whether it published.
        """
        work = self.refreshing(Choice(self.select(names)))
        for stage in work:
            if record:
                record(self, chain([stage], work))
        return self.has_published

    def refreshing(self, choice: Choice) -> Work:
        """The caller must be `writing`."""
        Warehouse(self.project.data).check_links()
        yield from self._updating(choice)
        if self.publication.is_due():
            yield []
            self.publish()
        if self.is_report_due:
            yield []
            self.write_report()

    def update(self, selected: set[str]) -> None:
        """Computes what is due among the selected steps. The caller must be `writing`."""
        for _ in self._updating(Choice(selected)):
            pass

    def publish(self) -> None:
        if lost := [task for task in self.tasks if task.damage]:
            raise BiobankError(
                f"{lost[0].damage} is damaged and was not rebuilt, so the warehouse stays as it "
                "was. Mend what has failed, and run `biobank run`."
            )
        self.publication.publish(self.withdrawn_checksums(), self.observer)
        self.has_published = True

    def withdrawn_checksums(self) -> set[str]:
        """Of the ids of everyone who has withdrawn."""
        return {
            checksum
            for task in self.tasks
            if task.record and WITHDRAWN in task.record.outputs
            for path in [self.store.path(task.step.name, task.record, WITHDRAWN)]
            for checksum in pl.read_parquet(path, glob=False).to_series()
        }

    def write_report(self) -> None:
        from biobank_assets.project.reporting import write_report

        write_report(self.project, self.project.report)

    def _updating(self, choice: Choice) -> Work:
        cleaner = Cleaner(self.planner, self.pins, self.observer)
        for level in self.graph.levels:
            due = [self._due(step, choice) for step in level]
            planned = (task for step in level for task in self.planner.tasks[step.name].values())
            if any(due) or any(task.was_computed for task in planned):
                yield list(chain(*due))
            for tasks in filter(None, due):
                self._executor.compute(tasks)
            for step in level:
                cleaner.after_step(step)
        cleaner.after_all()
        self.withdrawn_at, self.is_settled = cleaner.last_withdrawal, True

    def _due(self, step: Step, choice: Choice) -> list[Task]:
        """Plans a step, and returns the chosen tasks that need computing. A watcher runs here."""
        tasks = self.planner.plan(step, accept_shrink=self._executor.accept_shrink)
        for task in tasks:
            self._executor.redact(task)
            if task not in choice:
                task.is_left_out = True
                self._recall_failure(task)
            elif step.is_watcher:
                self._executor.watch(task)
            elif step.name in choice.forced and task.state is State.CURRENT:
                task.causes = ["it was asked for"]
                task.mark(State.STALE, task.causes[0])
        return [task for task in tasks if task.state is State.STALE and not task.is_left_out]

    def _recall_failure(self, task: Task) -> None:
        """A task that is not tried again has failed, if it did on the inputs that it has now."""
        step = task.step
        if failure := self.store.failure(step.name, "") if step.is_watcher else task.failure:
            task.fail(failure)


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
            _close_to_others(project.data)
            build.store.prepare()
            yield build
            build.store.checksums.save()
        finally:
            lock.release()
    except Exception as error:
        if is_disk_full(error) and not isinstance(error, DiskFull):
            raise DiskFull(project.data) from error
        raise


def _close_to_others(folder: Path) -> None:
    """What its owner and group may do is left to them. Some shares have no modes to set."""
    if (mode := folder.stat().st_mode) & stat.S_IRWXO:
        with suppress(OSError):
            folder.chmod(mode & ~stat.S_IRWXO)


def project_lock(project: Project) -> FileLock:
    """The operating system lets go of it when its holder dies."""
    return FileLock(project.data / "run.lock", thread_local=False)
