"""Deletes Dagster's history from before a withdrawal, whose errors and previews may show people."""

import sqlite3
from contextlib import closing
from pathlib import Path

import dagster as dg

from biobank_assets.engine import Project

_RUNLESS = ""
"""The run id of events that were reported outside any run."""


def forget_before(
    moment: float, project: Project, instance: dg.DagsterInstance, own_runs: dg.RunsFilter
) -> bool:
    """Returns whether there was any. An instance outside the project loses only `own_runs`."""
    home = Path(instance.root_directory).resolve()
    is_own = home.is_relative_to(project.data.resolve())
    records = instance.get_run_records(None if is_own else own_runs) if moment else []
    runs = [r.dagster_run.run_id for r in records if r.end_time and r.end_time < moment]
    if not runs:
        return False
    # The runs go last, so that an interrupted deletion is done again.
    if is_own:
        instance.wipe_assets(instance.get_asset_keys())
        instance.event_log_storage.delete_events(_RUNLESS)
    for run in runs:
        instance.compute_log_manager.delete_logs(prefix=[run])
        instance.delete_run(run)
    for database in home.rglob("*.db") if is_own else ():
        with closing(sqlite3.connect(database, timeout=60)) as connection:
            connection.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
    return True
