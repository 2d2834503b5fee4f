"""Does a project's work inside one Dagster run, however that was launched, and shows it there."""

import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import takewhile
from threading import Event

import dagster as dg

from biobank_assets.defs.forgetting import forget
from biobank_assets.defs.history import History
from biobank_assets.defs.mirror import Mirror
from biobank_assets.defs.naming import CAUSE_TAG, Names, project_id
from biobank_assets.defs.sqlite import kept_open
from biobank_assets.engine import Project, Step
from biobank_assets.engine.observer import Observer
from biobank_assets.engine.task import State, Task
from biobank_assets.project.build import Build, Work

PROJECT_TAG = ".dagster/biobank_project"
"""Hidden in the UI. It names the project and, while the run holds the project's lock, the run."""

_UNFINISHED = [dg.DagsterRunStatus[s] for s in ("QUEUED", "NOT_STARTED", "STARTING", "STARTED")]
_MOST_CAUSES, _MOST_FAILURES = 3, 20
_SHOW_EVERY_SECONDS = 10


class RunLog(Observer):
    """Writes to the log of a Dagster run, at whatever level the instance logs."""

    def __init__(self, context: dg.OpExecutionContext) -> None:
        self._context, self._tenths = context, 0

    def progress(self, step: Step, done: int, total: int, unit: str) -> None:
        if (tenths := 10 * done // max(total, 1)) != self._tenths:
            self._tenths = tenths
            self.notice(f"{step.name}: {done} of {total} {unit}")

    def notice(self, text: str) -> None:
        self._context.instance.report_engine_event(text, self._context.run)


def perform(
    build: Build,
    work: Work,
    context: dg.OpExecutionContext,
    names: Names,
    asked: Mapping[str, Collection[str]] | None = None,
) -> list[Task]:
    """Returns the failures that Dagster will show only if this run fails."""
    with kept_open(context.instance), _holding_lock(build.project, context):
        mirror = Mirror(build, names, History(context.instance, context), asked)
        shown_at = time.monotonic()
        for tasks in work:
            if time.monotonic() - shown_at > _SHOW_EVERY_SECONDS:
                later = build.graph.with_descendants({task.step.name for task in tasks})
                mirror.show(build.graph[name] for name in build.planner.tasks if name not in later)
                shown_at = time.monotonic()
            if build.is_settled:
                _show_while_publishing(mirror, build.graph, work)
            else:
                mirror.expect(tasks)
        mirror.show_all()
        own_runs = dg.RunsFilter(tags={PROJECT_TAG: project_id(build.project)})
        if forget(build, context.instance, own_runs):
            mirror = Mirror(build, names, History(context.instance, context), asked)
            mirror.show_all()
    if CAUSE_TAG not in context.run.tags and (
        why := cause(t for t in build.tasks if t.was_computed)
    ):
        context.instance.add_run_tags(context.run_id, {CAUSE_TAG: why})
    return [
        t for t in build.tasks if t.state is State.FAILED and t.step.name in mirror.new_failures
    ]


def _show_while_publishing(mirror: Mirror, steps: Iterable[Step], rest: Work) -> None:
    """Both only read the store, and spend much of their time outside the interpreter's lock."""
    ended = Event()
    with ThreadPoolExecutor(1) as thread:
        shown = thread.submit(mirror.show, takewhile(lambda _: not ended.is_set(), steps))
        try:
            for _ in rest:
                pass
            shown.result()
        finally:
            ended.set()


def cause(tasks: Iterable[Task]) -> str:
    """The changes to files, settings or code behind some tasks."""
    causes = list(dict.fromkeys(cause for task in tasks for cause in task.causes))
    more = f"; and {len(causes) - _MOST_CAUSES} more" * (len(causes) > _MOST_CAUSES)
    return "; ".join(causes[:_MOST_CAUSES]) + more


def failure(tasks: Iterable[Task]) -> dg.Failure:
    lines = {f"{task.name}: {task.reason}": task.failure for task in tasks}
    traces = [found.traceback for found in lines.values() if found and found.traceback][:3]
    return dg.Failure(
        "\n".join(list(lines)[:_MOST_FAILURES]),
        metadata={"traceback": dg.MetadataValue.text("\n".join(traces))} if traces else {},
        allow_retries=False,
    )


def unfinished_runs(project: Project, instance: dg.DagsterInstance) -> list[dg.RunRecord]:
    """The caller holds the project's lock. So a run that says it does was killed, and is ended."""
    own, alive = project_id(project), []
    for record in instance.get_run_records(dg.RunsFilter(statuses=_UNFINISHED)):
        run = record.dagster_run
        if run.tags.get(PROJECT_TAG) == f"{own} {run.run_id}":
            instance.report_run_failed(run, "The process ended before the run did.")
        elif run.tags.get(PROJECT_TAG) == own:
            alive.append(record)
    return alive


@contextmanager
def _holding_lock(project: Project, context: dg.OpExecutionContext) -> Iterator[None]:
    instance, own = context.instance, project_id(project)
    instance.add_run_tags(context.run_id, {PROJECT_TAG: own})
    unfinished_runs(project, instance)
    instance.add_run_tags(context.run_id, {PROJECT_TAG: f"{own} {context.run_id}"})
    try:
        yield
    finally:
        instance.add_run_tags(context.run_id, {PROJECT_TAG: own})
