"""What command-line runs leave in Dagster's history, and runs that are launched in the UI."""

import dagster as dg
import pytest
from typer.testing import CliRunner

from biobank_assets.cli import app
from biobank_assets.defs.definitions import build_definitions
from biobank_assets.defs.instance import open_instance
from biobank_assets.defs.naming import asset_key, partition_key, partition_name
from biobank_assets.project.loading import load_project
from biobank_assets.warehouse import Warehouse
from biobank_assets_tests.conftest import write_config
from biobank_assets_tests.toy import MODEL, ROWS, SUMS, UNLUCKY, write_release

ODD_NAME = "heart, [acute] | 50%...\n"


def biobank(project, *arguments):
    return CliRunner().invoke(app, [*arguments, "-p", str(project)], catch_exceptions=False)


def latest_metadata(instance, step):
    event = instance.get_latest_materialization_event(asset_key(step))
    return {name: entry.value for name, entry in event.asset_materialization.metadata.items()}


def statuses(project, instance, step):
    asset = build_definitions(load_project(project)).resolve_assets_def(asset_key(step))
    keys = instance.get_dynamic_partitions(asset.partitions_def.name)
    found = instance.get_status_by_partition(asset.key, keys, asset.partitions_def)
    return {partition_name(key): status.value for key, status in found.items()}


def check_passed(instance, step, name):
    key = dg.AssetCheckKey(asset_key(step), name)
    return instance.get_latest_asset_check_evaluation_record(key).evaluation.passed


def test_a_run_leaves_history_metadata_and_checks(toy_project):
    write_release(toy_project, "c", [("p6", ODD_NAME, 1)])
    assert biobank(toy_project, "run").exit_code == 0
    with open_instance(load_project(toy_project)) as instance:
        assert not instance.telemetry_enabled
        assert {run.status for run in instance.get_runs()} == {dg.DagsterRunStatus.SUCCESS}
        assert statuses(toy_project, instance, SUMS) == dict.fromkeys(
            ["asthma", "gout", ODD_NAME], "MATERIALIZED"
        )
        metadata = latest_metadata(instance, "toy/sums")
        assert metadata["dagster/row_count"] == 3
        assert metadata["preview"].records[0].data["total"] == "8"
        assert check_passed(instance, ROWS, "toy_rows_schema")

        runs = instance.get_runs_count()
        assert "Everything is up to date" in biobank(toy_project, "run").output
        assert instance.get_runs_count() == runs


def test_only_the_failed_partitions_show_as_failed(toy_project):
    write_release(toy_project, "b", [("p4", "gout", UNLUCKY), ("p5", "stroke", 5)])
    result = biobank(toy_project, "run")
    assert result.exit_code == 1
    assert f"Failed: {SUMS} [gout]: gout has an unlucky value." in result.output
    assert f"{SUMS} [gout] failed: gout has" in biobank(toy_project, "status").output
    with open_instance(load_project(toy_project)) as instance:
        expected = {"asthma": "MATERIALIZED", "gout": "FAILED", "stroke": "MATERIALIZED"}
        assert statuses(toy_project, instance, SUMS) == expected

        write_release(toy_project, "b", [("p4", "gout", -4), ("p5", "gout", 5)])
        assert "toy.rows failed its checks" in biobank(toy_project, "run").output
        assert not check_passed(instance, ROWS, "toy_rows_schema")

        write_release(toy_project, "b", [("p4", "gout", 4), ("p5", "gout", 5)])
        assert "[b] would run: b.csv changed" in biobank(toy_project, "run", "--dry-run").output
        assert biobank(toy_project, "run").exit_code == 0
        assert set(statuses(toy_project, instance, SUMS)) == {"asthma", "gout"}
        assert "The warehouse is current." in biobank(toy_project, "status").output


@pytest.mark.parametrize("is_asked", [False, True])
def test_previews_show_a_users_participants_only_on_request(toy_project, is_asked):
    cohort = {"id": "id", "modalities": {"all": {"path": "exports/a.csv"}}}
    write_config(toy_project, {"cohorts": {"toy": cohort}, "ui": {"preview_people": is_asked}})
    biobank(toy_project, "run")
    with open_instance(load_project(toy_project)) as instance:
        assert ("preview" in latest_metadata(instance, ROWS)) == is_asked


def test_an_asset_can_be_materialised_from_the_ui(toy_project):
    definitions = build_definitions(load_project(toy_project))
    dg.Definitions.validate_loadable(definitions)
    job = definitions.resolve_implicit_global_asset_job_def()
    assert job.execute_in_process(asset_selection=[asset_key(MODEL)]).success
    assert job.execute_in_process(asset_selection=[asset_key("warehouse")]).success
    with Warehouse(toy_project / "data").connect() as connection:
        assert connection.sql("SELECT sum(total) FROM toy.sums").fetchall() == [(15,)]


def test_the_sensor_asks_once_for_each_change(toy_project):
    definitions = build_definitions(load_project(toy_project))
    sensor = definitions.resolve_sensor_def("local_changes")
    with open_instance(load_project(toy_project)) as instance:
        context = dg.build_sensor_context(instance)

        def is_asked():
            return isinstance(sensor(context), dg.RunRequest)

        def refresh():
            job = definitions.resolve_job_def("refresh")
            return job.execute_in_process(instance=instance, raise_on_error=False).success

        assert [is_asked(), is_asked(), refresh(), is_asked()] == [True, False, True, False]
        write_release(toy_project, "c", [("p6", "gout", UNLUCKY)])
        assert [is_asked(), refresh(), is_asked()] == [True, False, False]
        assert context.cursor == ""


def test_partition_keys_give_back_their_names():
    for name in (ODD_NAME, "%2E", "a....b", "痛风"):
        assert partition_name(partition_key(name)) == name
        assert "..." not in partition_key(name)
