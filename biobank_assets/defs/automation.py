"""The sensor and the schedule that keep a project current, and the job that both launch."""

import time
from functools import cache
from pathlib import Path

import dagster as dg
from filelock import Timeout

from biobank_assets.defs.launch import DagsterLauncher
from biobank_assets.defs.resources import LoggingObserver, as_failure
from biobank_assets.engine import Project
from biobank_assets.engine.fingerprints import digest
from biobank_assets.engine.task import State
from biobank_assets.project.build import Build, project_lock, writing
from biobank_assets.project.loading import load_project

_ASK_AGAIN_SECONDS = 600
"""If a run leaves the very same work undone, as when it is killed, the sensor waits this long."""


def automation(project: Project) -> dg.Definitions:
    folder, settings = project.folder, project.config.ui

    @dg.op(description="Does what `biobank run` does. Each asset's work shows as a run of its own.")
    def update_project(context: dg.OpExecutionContext) -> None:
        with as_failure(), writing(load_project(folder), LoggingObserver(context.log)) as run:
            run.refresh([], cache(lambda: DagsterLauncher(run, context.instance)))
        if run.failures:
            raise dg.Failure("\n".join(f"{task.name}: {task.reason}" for task in run.failures[:20]))

    @dg.job(description="Brings every asset up to date, and publishes the warehouse.")
    def refresh() -> None:
        update_project()

    @dg.sensor(
        job=refresh,
        minimum_interval_seconds=settings.check_files_seconds,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Notices new and changed local files, settings and SQL, and unfinished work.",
    )
    def local_changes(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        try:
            work = _due_work(folder)
        except Timeout:
            return dg.SkipReason("A run is under way.")
        if work is None:
            context.update_cursor("")
            return dg.SkipReason("Everything is up to date.")
        asked, _, asked_at = (context.cursor or "").partition(" ")
        if asked == work and time.time() < float(asked_at) + _ASK_AGAIN_SECONDS:
            return dg.SkipReason("A run has been launched for this change.")
        context.update_cursor(f"{work} {time.time()}")
        return dg.RunRequest()

    new_releases = dg.ScheduleDefinition(
        name="new_releases",
        job=refresh,
        cron_schedule=settings.check_services_cron,
        execution_timezone="UTC",
        default_status=dg.DefaultScheduleStatus.RUNNING,
        description="Asks CDC and the GWAS Catalog for news, and tries again what has failed.",
    )
    return dg.Definitions(jobs=[refresh], sensors=[local_changes], schedules=[new_releases])


def _due_work(folder: Path) -> str | None:
    """A checksum of what a run would do now, if anything. Raises `Timeout` during a run."""
    project = load_project(folder)
    with project_lock(project).acquire(blocking=False):
        run = Build(project)
        run.preview(watch=lambda step: not step.asks_service)
        run.store.checksums.save()
        due = [(task.name, task.fingerprint) for task in run.tasks if task.state is State.STALE]
        if not due and not run.publication.is_due() and not run.is_report_due:
            return None
    return digest([due, [task.name for task in run.failures]])
