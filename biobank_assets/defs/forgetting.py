"""Deletes Dagster's history: what is old, and what may show people who have since withdrawn."""

import re
import sqlite3
import time
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

import dagster as dg

from biobank_assets.defs.history import History
from biobank_assets.engine.step import id_checksum
from biobank_assets.project.build import Build

KEPT_RUNS, MOST_RUNS = 200, 300
"""Once there are more than the most, all but the latest are deleted."""

_RUNLESS = ""
"""The run id of events that were reported outside any run."""


def forget(build: Build, instance: dg.DagsterInstance, own_runs: dg.RunsFilter) -> bool:
    """Returns whether there was anything to delete.

    An instance outside the project is not pruned, and loses only `own_runs` to a withdrawal.
    """
    home = Path(instance.root_directory).resolve()
    is_own = home.is_relative_to(build.project.data.resolve())
    is_full = is_own and instance.get_runs_count() > MOST_RUNS
    listed = build.withdrawn_checksums()
    if not (is_full or listed or build.withdrawn_at):
        return False
    ended = [r for r in instance.get_run_records(None if is_own else own_runs) if r.end_time]
    moment = build.withdrawn_at
    if listed and any(_quotes(instance, record.dagster_run, listed) for record in ended):
        moment = time.time()
    exposed = [record for record in ended if (record.end_time or 0) < moment]
    runs = {record.dagster_run.run_id for record in exposed + ended[KEPT_RUNS:] * is_full}
    if not runs:
        return False
    # The runs go last, so that an interrupted deletion is done again.
    if is_own:
        instance.wipe_assets(instance.get_asset_keys())
        instance.event_log_storage.delete_events(_RUNLESS)
    if is_own and exposed:
        History(instance).forget_ticks()
    for run in runs:
        instance.compute_log_manager.delete_logs(prefix=[run])
        instance.delete_run(run)
    for database in home.rglob("*.db") if is_own else ():
        with closing(sqlite3.connect(database, timeout=60)) as connection:
            connection.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
    return True


def _quotes(instance: dg.DagsterInstance, run: dg.DagsterRun, listed: Collection[str]) -> bool:
    """Whether a run's error has a listed id. Its rows may have been refused, and never stored."""
    if not run.is_failure:
        return False
    failures = instance.all_logs(run.run_id, of_type=dg.DagsterEventType.STEP_FAILURE)
    errors = (str(entry.get_dagster_event().step_failure_data.error) for entry in failures)
    quoted = (text for error in errors for text in re.findall(r"(?<!\w)'([^']+)'", error))
    return any(id_checksum(text) in listed for text in quoted)
