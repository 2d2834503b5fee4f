"""`biobank ui` with its real daemon, while a user does things at random."""

import os
import random
import time
from contextlib import suppress

import numpy as np
import polars as pl
import psutil
import pytest

import biobank_assets as ba
from biobank_assets_tests.commands import biobank, eventually, serving
from biobank_assets_tests.conftest import write_config
from biobank_assets_tests.defs.ui import SHOWN_AS, UNFINISHED, Ui
from biobank_assets_tests.small_nhanes import mortality_line, write_mortality, write_release
from biobank_assets_tests.stand_in import StandIn

PATIENCE_SECONDS = 900
SEED = int(os.environ.get("BIOBANK_TEST_SEED", "0"))
CHANGES_OF_EACH_KIND, CHANGES_AT_ONCE = 4, 7
RELEASES, DISEASES = ("1", "2"), ("gout", "stroke")
EXPORT = "exports/{release}/people.csv"
COHORT = {
    "id": "id",
    "modalities": {"clinical": {"path": EXPORT, "columns": ["age", "marker"]}},
    "outcomes": {
        name: {"path": EXPORT, "time": f"{name}_years", "event": name, "unit": "years"}
        for name in DISEASES
    },
}
STUDY = {"kind": "survival", "cohort": "clinic", "arms": {"age": "age", "all": "clinical"}}


def people(release, count):
    rng = np.random.default_rng(int(release))
    columns = {"id": np.arange(400) + 1000 * int(release), "age": rng.normal(60, 8, 400).round()}
    columns["marker"] = rng.normal(size=400)
    for disease in DISEASES:
        onset = rng.exponential(20 * np.exp(-columns["marker"] / 2))
        columns |= {f"{disease}_years": onset.clip(max=10), disease: (onset < 10).astype(int)}
    return pl.DataFrame(columns).head(count).write_csv()


class User:
    """Each public method but `settle` is one thing that a user does."""

    def __init__(self, folder, seed):
        self.folder, self.random = folder, random.Random(seed)
        self.sizes, self.broken = dict.fromkeys(RELEASES, 200), set()
        self.studies = {"scan": STUDY}
        self.ui, self.kills, self.seen = None, 0, set()
        self._configure()
        for release in RELEASES:
            self._deliver(release)

    def edit(self):
        release = self.random.choice(RELEASES)
        self.sizes[release] += 1
        self._deliver(release)

    def break_a_header(self):
        self.broken.add(release := self.random.choice(RELEASES))
        self._deliver(release)

    def restore(self):
        while self.broken:
            self._deliver(self.broken.pop())

    def touch(self):
        self._deliver(self.random.choice(RELEASES))

    def reseed(self):
        self.studies["scan"] = STUDY | {"seed": self.random.randrange(1000)}
        self._configure()

    def add_or_remove_a_study(self):
        if not self.studies.pop("other", None):
            self.studies["other"] = STUDY | {"outcomes": ["gout"]}
        self._configure()

    def materialise(self):
        states, _ = eventually(self._picture, PATIENCE_SECONDS)
        steps = sorted(key for key in states if key[0].startswith(("cohorts/", "studies/scan")))
        self.ui.materialise(*self.random.choice(steps))

    def materialise_with_the_sensor_off(self):
        """This leaves assets out of date in meta.status."""
        self.ui.switch("local_changes", on=False)
        eventually(self.ui.is_idle, PATIENCE_SECONDS)
        self.reseed()
        self.edit()
        self.ui.materialise("cohorts/clinic/cohort", self.random.choice(RELEASES))
        self.settle("asset_states")
        self.ui.switch("local_changes", on=True)

    def kill_a_run(self):
        self.reseed()
        known = {run["id"] for run in self.ui.runs()}
        run = eventually(
            lambda: next((r["id"] for r in self.ui.runs() if r["id"] not in known), None),
            PATIENCE_SECONDS,
        )
        work = self.random.randrange(1, 8)

        def is_time():
            kinds = [event["__typename"] for event in self.ui.events_of(run)]
            return kinds.count("MaterializationEvent") >= work or self._has_ended(run)

        eventually(is_time, PATIENCE_SECONDS)
        pid = self.ui.process_of(run)
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if process.pid == pid:
                    process.kill()
                    self.kills += 1

    def settle(self, sensor="local_changes"):
        """Waits until a sensor has seen all that happened and let it be, then compares."""
        since = time.time()

        def has_settled():
            nonlocal since
            since = since if self.ui.is_idle() else time.time()
            tick = next(iter(self.ui.ticks(sensor)), {"timestamp": 0})
            assert tick["timestamp"] < since or tick["status"] != "FAILURE"
            reason = tick.get("skipReason") or "under way"
            return tick["timestamp"] > since and "under way" not in reason and self.ui.is_idle()

        eventually(has_settled, PATIENCE_SECONDS)
        # The definitions are reloaded by themselves, a moment after biobank.yaml is saved.
        with suppress(AssertionError):
            eventually(lambda: self._picture() == self._truth())
        assert self._picture() == self._truth()
        self.seen |= set(self._truth()[0].values())

    def _truth(self):
        project = ba.open_project(self.folder)
        status = project.sql("FROM meta.status").select("asset", "partition", "state").rows()
        states = {(asset, key): SHOWN_AS.get(state, "behind") for asset, key, state in status}
        tables = [t for (t,) in project.sql("SELECT name FROM meta.tables").rows()]
        assets = {asset for asset, _ in states}
        counts = [f"SELECT '{t}', count(*) FROM {t}" for t in tables if _asset(t) in assets]
        rows = {_asset(t): n for t, n in project.sql(" UNION ALL ".join(counts)).rows()}
        return states | {("warehouse", None): "current", ("report", None): "current"}, rows

    def _picture(self):
        states, rows = self.ui.picture()
        tables = {name: count for name, count in rows.items() if name.count("/") == 1}
        return (states, tables) if states else None

    def _has_ended(self, run_id):
        return any(r["id"] == run_id and r["status"] not in UNFINISHED for r in self.ui.runs())

    def _configure(self):
        config = {"cohorts": {"clinic": COHORT}, "studies": self.studies}
        write_config(self.folder / "next", config | {"ui": {"check_files_seconds": 1}})
        (self.folder / "next/biobank.yaml").replace(self.folder / "biobank.yaml")

    def _deliver(self, release):
        """By renaming, and dated so that it need not be watched for further writes."""
        text, new = people(release, self.sizes[release]), self.folder / "next/people.csv"
        new.write_text(text.replace("marker", "mraker") if release in self.broken else text)
        os.utime(new, (time.time() - 3600,) * 2)
        path = self.folder / EXPORT.format(release=release)
        path.parent.mkdir(parents=True, exist_ok=True)
        new.replace(path)


def _asset(table):
    return table.replace(".", "/")


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("daemon"), SEED)
    with serving("ui", "-p", user.folder) as url:
        user.ui = Ui(url)
        user.settle()
        yield user


def test_one_change_is_one_run_that_names_its_cause_and_can_be_repeated(user):
    earlier = len(user.ui.runs())
    user.edit()
    user.settle()
    [run] = user.ui.runs()[:-earlier]
    assert run["tags"]["dagster/sensor_name"] == "local_changes"
    assert run["tags"]["biobank/cause"].endswith("/people.csv changed")
    assert {"path": ["studies", "scan", "comparisons"]} in run["assetSelection"]
    again = user.ui.re_execute(run["id"])
    user.settle()
    assert [(r["id"], r["status"]) for r in user.ui.runs()[:1]] == [(again, "SUCCESS")]


def test_dagster_shows_meta_status_whenever_it_settles(user):
    quick = [user.edit, user.break_a_header, user.restore, user.touch, user.reseed]
    changes = [*quick, user.add_or_remove_a_study, user.materialise] * CHANGES_OF_EACH_KIND
    changes += [user.kill_a_run, user.kill_a_run, user.materialise_with_the_sensor_off]
    random.Random(SEED).shuffle(changes)
    changes.insert(CHANGES_AT_ONCE - 1, user.break_a_header)  # so that it settles on a failure
    changes += [user.materialise, user.edit, user.restore]
    for count, change in enumerate(changes, 1):
        print(change.__name__)
        change()
        if count % CHANGES_AT_ONCE == 0 or count == len(changes):
            user.settle()
    assert user.seen == {"current", "failed", "behind"}
    assert user.kills


def test_the_schedule_fetches_a_new_release(tmp_path):
    with StandIn() as cdc:

        def publish(release):
            _, paths = write_release(tmp_path / "cdc", release, {"BMX": {"BMXBMI": [22, 31]}})
            for path in paths.values():
                component = "Demographics" if "DEMO" in path.name else "Examination"
                cdc.add(path.name, path.read_bytes(), release, component)
            lines = [mortality_line(int(release[:4]) * 100 + person) for person in (0, 1)]
            deaths = write_mortality(tmp_path / "cdc", release, lines)
            cdc.add(deaths.name, deaths.read_bytes(), release, component=None)

        folder = tmp_path / "project"
        config = {"cohorts": {"nhanes": {"kind": "nhanes"}}, "sources": {"nhanes": cdc.url}}
        write_config(folder, config | {"ui": {"check_services_cron": "* * * * *"}})
        publish("2015-2016")
        biobank("run", "-p", folder)
        publish("2017-2018")
        with serving("ui", "-p", folder) as url:
            ui = Ui(url)

            def scheduled():
                runs = (r for r in ui.runs() if r["status"] not in UNFINISHED)
                return [r for r in runs if r["tags"].get("dagster/schedule_name") == "new_releases"]

            first = eventually(scheduled, PATIENCE_SECONDS)[-1]
            states, rows = ui.picture()
    assert first["status"] == "SUCCESS"
    assert "_J.xpt" in first["tags"]["biobank/cause"]
    assert states["nhanes/harmonised", "2017-2018"] == "current"
    assert rows["nhanes/harmonised"] == 4
    assert ba.open_project(folder).sql("SELECT count(*) FROM nhanes.harmonised").item() == 4
