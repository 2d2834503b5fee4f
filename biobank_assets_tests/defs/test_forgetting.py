"""What leaves Dagster's history."""

import time

import dagster as dg
import pytest
from dagster._core.definitions.run_request import InstigatorType
from dagster._core.remote_origin import (
    RegisteredCodeLocationOrigin,
    RemoteInstigatorOrigin,
    RemoteRepositoryOrigin,
)
from dagster._core.scheduler import instigation

from biobank_assets.defs import forgetting
from biobank_assets.defs.instance import open_instance
from biobank_assets.project.loading import load_project
from biobank_assets_tests.conftest import write_config
from biobank_assets_tests.defs.history import biobank, statuses
from biobank_assets_tests.toy import SUMS, write_release

pytestmark = pytest.mark.whole


def test_old_runs_are_pruned_and_the_assets_still_show_as_built(toy_project, monkeypatch):
    monkeypatch.setattr(forgetting, "KEPT_RUNS", 1)
    monkeypatch.setattr(forgetting, "MOST_RUNS", 2)
    counts = []
    with open_instance(load_project(toy_project)) as instance:
        for number in range(3):
            write_release(toy_project, f"r{number}", [(f"q{number}", "gout", 1)])
            assert biobank(toy_project, "run").exit_code == 0
            counts.append(instance.get_runs_count())
        assert counts == [1, 2, 2]
        assert set(statuses(toy_project, instance, SUMS).values()) == {"MATERIALIZED"}
        assert len(statuses(toy_project, instance, SUMS)) == 2
        kept = instance.get_tick_retention_settings(InstigatorType.SENSOR)
        assert kept[instigation.TickStatus.SKIPPED] == 1


def add_tick(instance, says):
    repository = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin("here"), "repository")
    kind, status = InstigatorType.SENSOR, instigation.InstigatorStatus.STOPPED
    state = instigation.InstigatorState(
        RemoteInstigatorOrigin(repository, "sensor"),
        kind,
        status,
        instigation.SensorInstigatorData(cursor=says),
    )
    instance.add_instigator_state(state)
    tick = state.instigator_origin_id, "sensor", kind, instigation.TickStatus.SKIPPED, time.time()
    instance.create_tick(
        instigation.TickData(*tick, skip_reason=says, selector_id=state.selector_id)
    )


def test_an_id_that_only_an_error_held_is_forgotten_but_an_unknown_one_costs_no_run(tmp_path):
    people, listed = tmp_path / "people.csv", tmp_path / "withdrawn.txt"
    cohort = {"id": "id", "withdrawn": listed.name, "modalities": {"m": people.name}}
    write_config(tmp_path, {"cohorts": {"c": cohort}})
    people.write_text("id,x\nP1,1")
    listed.write_text("")
    assert biobank(tmp_path, "run").exit_code == 0
    people.write_text("id,x\nP1,1\nP7007,2\nP7007,3")
    assert "'P7007' repeats" in biobank(tmp_path, "run").output
    people.write_text("id,x\nP1,1")
    listed.write_text("P9")
    assert biobank(tmp_path, "run").exit_code == 0
    with open_instance(load_project(tmp_path)) as instance:
        assert instance.get_runs_count() == 3
        add_tick(instance, "'P7007' repeats an id")
        listed.write_text("P9\nP7007")
        assert biobank(tmp_path, "run").exit_code == 0
        assert [run.status for run in instance.get_runs()] == [dg.DagsterRunStatus.SUCCESS]
        assert not any(state.is_running for state in instance.all_instigator_state())
    files = (path for path in tmp_path.glob("data/**/*") if path.is_file())
    assert not [path for path in files if b"P7007" in path.read_bytes()]
