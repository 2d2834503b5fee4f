import os
import sys
from contextlib import redirect_stderr
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from biobank_assets.engine.observer import Observer
from biobank_assets.engine.store import checksums
from biobank_assets.project.build import Build, writing
from biobank_assets.project.loading import load_project
from biobank_assets.warehouse import Warehouse
from biobank_assets_tests import toy

# Optax's logger holds on to the stderr that it first sees, and closes it when Dagster configures
# logging, unless it is the real one. So it must not see pytest's.
with redirect_stderr(sys.__stderr__):
    import absl.logging  # noqa: F401

SHARED_DATA = Path(os.environ.get("BIOBANK_TEST_DATA", Path(__file__).parents[2] / "shared/data"))


def pytest_itemcollected(item):
    """`make test-quick` leaves out the tests that build a project or read the reference data."""
    needs = {"build", "shared_data", "whole"} & set(item.fixturenames)
    if needs or {"defs", "end_to_end"} & set(item.path.parts):
        item.add_marker("whole")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public reference data. Its tests skip without it, but never in CI."""
    if not SHARED_DATA.is_dir():
        message = f"The reference data is not at {SHARED_DATA}; set BIOBANK_TEST_DATA."
        (pytest.fail if os.environ.get("CI") else pytest.skip)(message)
    return SHARED_DATA


@pytest.fixture(scope="session", autouse=True)
def _isolated():
    """Sources come from each test's configuration, and files just written are read at once."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("BIOBANK_NHANES_SOURCE", "BIOBANK_GWAS_SOURCE", "DAGSTER_HOME"):
            patch.delenv(name, raising=False)
        patch.setattr(checksums, "QUIET_SECONDS", 0)
        yield


class Notices(Observer):
    def __init__(self):
        self.texts = []

    def notice(self, text):
        self.texts.append(text)


@dataclass
class Built:
    """A project after a run."""

    run: Build
    notices: list[str]

    def sql(self, query):
        with Warehouse(self.run.project.data).connect() as connection:
            return connection.sql(query).pl()

    @property
    def computed(self):
        """The tasks that the run computed, such as `studies/scan/scan [death]`."""
        return {task.name for task in self.run.tasks if task.was_computed}

    @property
    def failures(self):
        return {task.name: task.reason for task in self.run.failures}


def write_config(folder, config):
    """Writes biobank.yaml. A service that it does not replace is an absent local folder."""
    sources = {"nhanes": "no-such-source", "gwas": "no-such-source", **config.get("sources", {})}
    folder.mkdir(parents=True, exist_ok=True)
    text = yaml.safe_dump({**config, "sources": sources}, sort_keys=False, allow_unicode=True)
    (folder / "biobank.yaml").write_text(text, encoding="utf-8")


@pytest.fixture(scope="session")
def build():
    """Updates and publishes a project, without Dagster. A failure fails the test unless allowed."""

    def build(folder, config=None, *names, may_fail=False, force=False):
        if config is not None:
            write_config(folder, config)
        notices = Notices()
        with writing(load_project(folder), notices, accept_shrink=force) as run:
            run.update(run.select(names))
            if run.publication.is_due():
                run.publish()
        built = Built(run, notices.texts)
        traces = [task.failure.traceback for task in run.tasks if task.failure]
        assert may_fail or not built.failures, "\n".join([str(built.failures), *traces])
        return built

    return build


@pytest.fixture
def toy_project(tmp_path, monkeypatch):
    """A folder with the graph of `toy.py`, not yet run."""
    folder = tmp_path / "toy [1] it's"
    write_config(folder, {"cohorts": {"toy": {"kind": "nhanes"}}})
    toy.install(monkeypatch, folder)
    return folder
