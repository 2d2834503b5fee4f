"""The sensors and the schedule that keep a project, and Dagster's picture of it, current."""

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import dagster as dg
from filelock import Timeout
from pydantic import BaseModel

from biobank_assets.defs.claims import data_version
from biobank_assets.defs.history import History
from biobank_assets.defs.mirror import Mirror
from biobank_assets.defs.naming import CAUSE_TAG, REPORT, WAREHOUSE, Names, project_id
from biobank_assets.defs.runs import PROJECT_TAG, cause, unfinished_runs
from biobank_assets.defs.sqlite import kept_open
from biobank_assets.engine import Project
from biobank_assets.engine.fingerprints import digest
from biobank_assets.engine.task import State
from biobank_assets.errors import BiobankError, some
from biobank_assets.project.build import Build, project_lock
from biobank_assets.project.loading import load_project

_PATIENCE_SECONDS = 600
"""How long a run may take to start, and the pause after two have left the same work undone."""


class _Memory(BaseModel):
    """A sensor's cursor."""

    says: str = ""
    """The last answer. A sensor's page shows its cursor, and its reasons only on a click."""
    shown: str = ""
    """A checksum of the project and Dagster's history, when they were last made to agree."""
    has_new_failures: bool = False
    """Dagster will show them only once a run has failed on them."""
    work: str = ""
    """A checksum of what the last run was launched for."""
    tries: int = 0
    asked_at: float = 0


def automation(project: Project, names: Names, assets: dg.AssetsDefinition) -> dg.Definitions:
    folder, settings = project.folder, project.config.ui
    published = [names.key(WAREHOUSE), names.key(REPORT)]
    whole = {spec.key for spec in assets.specs if spec.partitions_def is None}

    @dg.sensor(
        name=names.of("local_changes"),
        asset_selection=dg.AssetSelection.assets(*assets.keys),
        minimum_interval_seconds=settings.check_files_seconds,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Notices new and changed local files, settings and SQL, and unfinished work.",
    )
    def local_changes(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        return _tick(folder, names, context, partial(_answer, names, whole))

    @dg.sensor(
        name=names.of("asset_states"),
        minimum_interval_seconds=settings.check_files_seconds,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Marks what is out of date while `local_changes` is off. It launches nothing.",
    )
    def asset_states(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        states = context.instance.all_instigator_state()
        if not any(s.instigator_name == local_changes.name and not s.is_running for s in states):
            return dg.SkipReason(f"{local_changes.name} is on, and marks what is out of date.")
        return _tick(folder, names, context, lambda build, _: _summary(build))

    refresh = dg.define_asset_job(
        names.of("refresh"), published, description="Does what `biobank run` does."
    )
    new_releases = dg.ScheduleDefinition(
        name=names.of("new_releases"),
        job=refresh,
        cron_schedule=settings.check_services_cron,
        execution_timezone="UTC",
        default_status=dg.DefaultScheduleStatus.RUNNING,
        description="Asks CDC and the GWAS Catalog for news, and tries again what has failed.",
    )
    sensors = [local_changes, asset_states]
    return dg.Definitions(jobs=[refresh], sensors=sensors, schedules=[new_releases])


def _tick(
    folder: Path,
    names: Names,
    context: dg.SensorEvaluationContext,
    decide: Callable[[Build, _Memory], dg.RunRequest | str],
) -> dg.RunRequest | dg.SkipReason:
    try:
        memory = _Memory.model_validate_json(context.cursor or "{}")
    except ValueError:  # of an earlier version, or edited in the UI
        memory = _Memory()
    try:
        with _look(folder, names, context, memory) as build:
            answer = decide(build, memory)
    except Timeout:
        answer = "A run is under way."
    except BiobankError as error:
        answer = f"Nothing can run until this is mended: {error}"
    memory.says = answer if isinstance(answer, str) else answer.tags[CAUSE_TAG]
    context.update_cursor(memory.model_dump_json())
    return dg.SkipReason(answer) if isinstance(answer, str) else answer


@contextmanager
def _look(
    folder: Path, names: Names, context: dg.SensorEvaluationContext, memory: _Memory
) -> Iterator[Build]:
    """Previews the project, and shows the result. Raises `Timeout` during a run."""
    project, instance = load_project(folder), context.instance
    lock, history = project_lock(project), History(instance)
    with lock.acquire(blocking=False), kept_open(instance):
        updated = [run.update_timestamp.timestamp() for run in unfinished_runs(project, instance)]
        if time.time() < max(updated, default=0) + _PATIENCE_SECONDS:
            raise Timeout(lock.lock_file)
        build = Build(project)
        build.preview(watch=lambda step: not step.asks_service, looks_ahead=False)
        build.store.checksums.save()
        known = [
            [(t.name, t.state, t.reason, t.record and data_version(t.record)) for t in build.tasks],
            [project.config, build.publication.is_published(), build.is_report_due],
        ]
        if memory.shown != digest([known, history.last_event_id()]):
            mirror = Mirror(build, names, history)
            mirror.show_all()
            memory.shown = digest([known, history.last_event_id()])
            memory.has_new_failures = bool(mirror.new_failures)
        yield build


def _answer(
    names: Names, selectable: Collection[dg.AssetKey], build: Build, memory: _Memory
) -> dg.RunRequest | str:
    """One run for all that is due. A run cannot select partitions of several sorts, so it selects
    the assets that have none, and reports the others as it computes them."""
    stale = [task for task in build.tasks if task.state is State.STALE]
    if not (stale or memory.has_new_failures or build.publication.is_due() or build.is_report_due):
        memory.work = ""
        return _summary(build)
    work = digest([[(t.name, t.fingerprint) for t in stale], [t.name for t in build.failures]])
    tries = memory.tries if memory.work == work else 0
    if tries > 1 and time.time() < memory.asked_at + _PATIENCE_SECONDS:
        return f"{tries} runs have left this work undone. See why they failed."
    memory.work, memory.tries, memory.asked_at = work, tries + 1, time.time()
    due = build.graph.with_descendants({task.step.name for task in stale})
    due -= {task.step.name for task in build.tasks if task.state in (State.FAILED, State.BLOCKED)}
    keys = [key for key in map(names.key, [*sorted(due), WAREHOUSE, REPORT]) if key in selectable]
    first = [task for task in stale if not any(item.is_stale for item in task.inputs)]
    why = cause([task for task in build.tasks if task.step.is_watcher] + first)
    tags = {CAUSE_TAG: why or "the warehouse is behind", PROJECT_TAG: project_id(build.project)}
    return dg.RunRequest(asset_selection=keys, asset_check_keys=[], tags=tags)


def _summary(build: Build) -> str:
    sentences = []
    if failures := build.failures:
        others = f" So have {some(t.name for t in failures[1:])}." * (len(failures) > 1)
        sentences.append(f"{failures[0].name} has failed: {failures[0].reason}{others}")
    if behind := build.behind:
        sentences.append(f"Out of date: {', '.join(behind)}.")
    return " ".join(sentences) or "Everything is up to date."
