"""The Dagster instance of a project, which keeps the history of its runs in `data/dagster`."""

import os
import shutil
from pathlib import Path

import dagster as dg
import yaml

from biobank_assets.defs.sqlite import unsynced
from biobank_assets.engine import Project
from biobank_assets.engine.store.atomic import write_text

_SETTINGS = Path(__file__).with_name("dagster.yaml")


def dagster_home(project: Project) -> Path:
    """DAGSTER_HOME if it is set. Otherwise the project's own, made whole on first use."""
    if chosen := os.environ.get("DAGSTER_HOME"):
        return Path(chosen)
    home = project.data / "dagster"
    if not (home / _SETTINGS.name).exists():
        new = project.data / "dagster.new"
        shutil.rmtree(new, ignore_errors=True)
        shutil.copytree(home, new) if home.exists() else new.mkdir(parents=True)
        with unsynced(new):
            _own_instance(new).dispose()
        shutil.copyfile(_SETTINGS, new / _SETTINGS.name)
        shutil.rmtree(home, ignore_errors=True)
        new.rename(home)
    # An instance that an earlier version made gains the newer settings, and keeps the user's.
    ours, found = (yaml.safe_load(p.read_bytes()) for p in (_SETTINGS, home / _SETTINGS.name))
    if ours.keys() - found.keys():
        write_text(home / _SETTINGS.name, yaml.safe_dump(ours | found))
    return home


def open_instance(project: Project) -> dg.DagsterInstance:
    if os.environ.get("DAGSTER_HOME"):
        return dg.DagsterInstance.get()
    return _own_instance(dagster_home(project))


def _own_instance(home: Path) -> dg.DagsterInstance:
    settings = yaml.safe_load(_SETTINGS.read_bytes())
    settings["event_log_storage"]["config"]["base_dir"] = str(home)
    return dg.DagsterInstance.local_temp(str(home), overrides=settings)
