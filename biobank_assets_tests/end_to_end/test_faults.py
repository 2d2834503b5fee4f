"""Whole runs of a small survival study, with the machine against them."""

import multiprocessing
import random
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from biobank_assets.cli.run import run
from biobank_assets_tests.commands import biobank
from biobank_assets_tests.conftest import write_config

EXPORT = "exports/{release}/people.csv"
CONFIG = {
    "cohorts": {
        "clinic": {
            "id": "id",
            "modalities": {"clinical": {"path": EXPORT, "columns": ["age", "marker"]}},
            "outcomes": {
                name: {"path": EXPORT, "time": f"{name}_years", "event": name, "unit": "years"}
                for name in ("gout", "stroke")
            },
        }
    },
    "studies": {
        "scan": {"kind": "survival", "cohort": "clinic", "arms": {"age": "age", "all": "clinical"}}
    },
}
KILLS = 20


def write_export(folder, release):
    rng = np.random.default_rng(release)
    people = {"id": np.arange(300) + 1000 * release, "age": rng.normal(60, 8, 300).round()}
    people["marker"] = rng.normal(size=300)
    for disease in ("gout", "stroke"):
        onset = rng.exponential(20 * np.exp(-people["marker"] / 2))
        people |= {f"{disease}_years": onset.clip(max=10), disease: (onset < 10).astype(int)}
    path = folder / EXPORT.format(release=release)
    path.parent.mkdir(parents=True)
    pl.DataFrame(people).write_csv(path)


def tables(folder):
    """Every table but the log of changes, and the analyst's own."""
    with duckdb.connect(folder / "data/warehouse.duckdb", read_only=True) as connection:
        names = connection.sql("SELECT name FROM meta.tables").pl()["name"]
        assert connection.sql("FROM mine").fetchall() == [(42,)]
        logs = ("meta.changes", "meta.tables")
        return {name: connection.sql(f"FROM {name}").pl() for name in names if name not in logs}


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for name, frame in expected.items():
        assert_frame_equal(found[name], frame, rel_tol=1e-6)


def new_project(folder, *releases):
    write_config(folder, CONFIG)
    for release in releases:
        write_export(folder, release)
    (folder / "data").mkdir()
    with duckdb.connect(folder / "data/warehouse.duckdb") as connection:
        connection.execute("CREATE TABLE mine AS SELECT 42")
    return folder


@pytest.fixture(scope="module")
def behind(tmp_path_factory):
    """A built project, to which a second release has just come."""
    folder = new_project(tmp_path_factory.mktemp("behind"), 1)
    biobank("run", "-p", folder)
    write_export(folder, 2)
    return folder


@pytest.fixture(scope="module")
def clean(tmp_path_factory, build):
    """The tables of both releases, built from nothing."""
    folder = new_project(tmp_path_factory.mktemp("clean"), 1, 2)
    build(folder)
    return tables(folder)


def copy(folder, to):
    return shutil.copytree(folder, to, symlinks=True)


def start_run(folder):
    """`biobank run` in a process that has its imports behind it, so that a kill meets work."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["biobank_assets.defs.launch", "biobank_assets.survival.cox", "duckdb"]
    )
    process = context.Process(target=run, kwargs={"folder": folder})
    process.start()
    return process


def test_a_run_survives_being_killed_at_any_moment(behind, clean, tmp_path):
    before = tables(behind)
    start_run(copy(behind, tmp_path / "warm-up")).join()
    whole, started = start_run(copy(behind, tmp_path / "timed")), time.monotonic()
    whole.join()
    length, moments = time.monotonic() - started, random.Random(0)

    killed = 0
    for trial in range(KILLS):
        folder = copy(behind, tmp_path / f"trial {trial}")
        process = start_run(folder)
        process.join(length * (trial + moments.random()) / KILLS)
        process.kill()
        process.join()
        killed += process.exitcode != 0

        found = tables(folder)
        assert_same(found, before if found["meta.files"].height == 1 else clean)
        resumed = start_run(folder)
        resumed.join()
        assert resumed.exitcode == 0
        assert_same(tables(folder), clean)
        assert len(list(folder.glob("data/warehouses/*"))) == 1
    assert killed >= KILLS / 4


def test_two_runs_at_once_publish_once(behind, clean, tmp_path):
    folder = copy(behind, tmp_path / "a path with spaces")
    with ThreadPoolExecutor() as pool:
        printed = list(pool.map(lambda _: biobank("run", "-p", folder), range(2)))
    assert sorted("Everything is up to date" in text for text in printed) == [False, True]
    assert_same(tables(folder), clean)
    publishes = "SELECT max(publish) AS n FROM meta.changes"
    assert biobank("sql", "-p", folder, publishes, "--format", "csv") == "n\n2\n"


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("Mounting a small disk needs root on Linux.")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.parametrize("kilobytes_left", [0, 100, 2500])
def test_a_full_disk_gives_one_line_and_loses_nothing(behind, clean, small_disk, kilobytes_left):
    folder = copy(behind, small_disk / "project")
    filler = small_disk / "filler"
    filler.write_bytes(bytes(shutil.disk_usage(small_disk).free - 1024 * kilobytes_left))

    last_line = biobank("run", "-p", folder, expect=1).splitlines()[-1]
    assert "is full. Free some space and run again" in last_line
    filler.unlink()
    assert_same(tables(folder), tables(behind))
    resumed = start_run(folder)
    resumed.join()
    assert_same(tables(folder), clean)
