"""What command-line runs leave in Dagster's history."""

import dagster as dg
import pytest

from biobank_assets import open_project
from biobank_assets.defs.history import History
from biobank_assets.defs.instance import dagster_home, open_instance
from biobank_assets.defs.naming import partition_key, partition_name
from biobank_assets.errors import BiobankError
from biobank_assets.project.loading import load_project
from biobank_assets_tests.conftest import write_config
from biobank_assets_tests.defs.history import biobank, check_passed, latest_metadata, statuses
from biobank_assets_tests.toy import EVENTS, ROWS, SUMS, UNLUCKY, write_release

ODD_NAME = "heart, [acute] | 50%...\n"


def test_a_run_leaves_history_metadata_and_checks(toy_project):
    write_release(toy_project, "c", [("p6", ODD_NAME, 1)])
    assert biobank(toy_project, "run").exit_code == 0
    with open_instance(load_project(toy_project)) as instance:
        assert not instance.telemetry_enabled
        assert [run.status for run in instance.get_runs()] == [dg.DagsterRunStatus.SUCCESS]
        assert statuses(toy_project, instance, SUMS) == dict.fromkeys(
            ["asthma", "gout", ODD_NAME], "MATERIALIZED"
        )
        metadata = latest_metadata(instance, "toy/sums")
        assert metadata["dagster/row_count"] == 3
        assert metadata["preview"].records[0].data["total"] == "8"
        assert check_passed(instance, ROWS, "toy_rows_schema")
        metadata = latest_metadata(instance, ROWS)
        assert (metadata["dagster/row_count"], metadata["dagster/partition_row_count"]) == (6, 1)
        assert "holds no table" in latest_metadata(instance, EVENTS)["preview"]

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
        preview = latest_metadata(instance, ROWS)["preview"]
    assert preview.records if is_asked else "`ui.preview_people: true`" in preview


def test_a_restored_file_turns_its_asset_green_without_computing_it(toy_project):
    biobank(toy_project, "run")
    path = toy_project / "exports/b.csv"
    good = path.read_text()
    with open_instance(load_project(toy_project)) as instance:
        path.write_text(good.replace("disease", "desease"))
        biobank(toy_project, "run")
        assert statuses(toy_project, instance, ROWS) == {"a": "MATERIALIZED", "b": "FAILED"}
        path.write_text(good)
        biobank(toy_project, "run")
        assert statuses(toy_project, instance, ROWS) == dict.fromkeys("ab", "MATERIALIZED")
        assert instance.get_runs()[0].tags["biobank/cause"] == "b.csv changed"


def test_a_removed_release_leaves_the_row_count(toy_project):
    write_release(toy_project, "0", [("p0", "gout", 1)])
    biobank(toy_project, "run")
    (toy_project / "exports/0.csv").unlink()
    biobank(toy_project, "run")
    with open_instance(load_project(toy_project)) as instance:
        assert latest_metadata(instance, ROWS)["dagster/row_count"] == 5


def test_an_earlier_instance_gains_new_settings_and_keeps_the_users(toy_project):
    settings = dagster_home(load_project(toy_project)) / "dagster.yaml"
    settings.write_text("telemetry: {enabled: false}\nrun_queue: {dequeue_interval_seconds: 9}\n")
    dagster_home(load_project(toy_project))
    assert "python_log_level" in settings.read_text()
    assert "dequeue_interval_seconds: 9" in settings.read_text()


def test_partition_keys_give_back_their_names():
    for name in (ODD_NAME, "%2E", "a....b", "痛风"):
        assert partition_name(partition_key(name)) == name
        assert "..." not in partition_key(name)


def test_a_fault_in_the_history_does_not_cost_the_warehouse(toy_project, monkeypatch):
    def fail(*_, **__):
        raise BiobankError("The history is broken.")

    with monkeypatch.context() as patch:
        patch.setattr(History, "materialised", fail)
        with pytest.raises(BiobankError, match="The history is broken"):
            open_project(toy_project).run()
    assert "The warehouse is current." in biobank(toy_project, "status").output
    assert (toy_project / "data/report.html").exists()
