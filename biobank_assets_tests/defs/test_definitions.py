"""Runs that are launched in the UI or by the sensor, and a project in a team's code location."""

import shutil

import dagster as dg
import polars as pl
import pytest

import biobank_assets as ba
from biobank_assets.defs.definitions import project_definitions
from biobank_assets.defs.instance import open_instance
from biobank_assets.engine.store.partitions import Store
from biobank_assets.errors import BiobankError
from biobank_assets.project.loading import load_project
from biobank_assets_tests.clinic import STUDIES, clinic_config
from biobank_assets_tests.conftest import write_config
from biobank_assets_tests.defs.history import (
    asset_key,
    biobank,
    latest_metadata,
    partitions_of,
    statuses,
)
from biobank_assets_tests.toy import MODEL, ROWS, SUMS, UNLUCKY, write_release


@pytest.fixture
def instance(toy_project):
    with open_instance(load_project(toy_project)) as instance:
        yield instance


def materialise(project, instance, *steps, **options):
    job = project_definitions(project).resolve_implicit_global_asset_job_def()
    selection = list(map(asset_key, steps))
    return job.execute_in_process(
        instance=instance, asset_selection=selection, raise_on_error=False, **options
    )


def reason(result):
    return result.get_step_failure_events()[0].step_failure_data.user_failure_data.description


def stored_at(project, step):
    return {
        name: record.stored_at for name, record in Store(project / "data").records(step).items()
    }


def test_one_assets_ancestors_and_sql_agree_with_it(toy_project, instance):
    assert materialise(toy_project, instance, "warehouse").success
    write_release(
        toy_project,
        "a",
        [("p1", "gout", 1), ("p2", "gout", 2), ("p3", "asthma", 3), ("p0", "gout", 9)],
    )
    assert materialise(toy_project, instance, MODEL).success
    project = ba.open_project(toy_project)
    assert latest_metadata(instance, ROWS)["dagster/row_count"] == 6
    assert project.sql("FROM toy.rows").height == 6
    assert latest_metadata(instance, SUMS)["state"].startswith("waiting")
    assert (
        project.sql(f"SELECT DISTINCT state FROM meta.status WHERE asset = '{SUMS}'").item()
        == "waiting"
    )


def test_only_the_chosen_partitions_run_and_a_backfills_run_even_if_current(toy_project, instance):
    biobank(toy_project, "run")
    before = stored_at(toy_project, SUMS)
    assert materialise(toy_project, instance, SUMS, partition_key="gout").success
    assert stored_at(toy_project, SUMS) == before
    backfill = {"dagster/backfill": "abcdefgh"}
    assert materialise(toy_project, instance, SUMS, partition_key="gout", tags=backfill).success
    forced = stored_at(toy_project, SUMS)
    assert (forced["asthma"] == before["asthma"], forced["gout"] > before["gout"]) == (True, True)
    assert ba.open_project(toy_project).sql("SELECT max(publish) FROM meta.changes").item() == 1

    write_release(toy_project, "b", [("p4", "gout", 40), ("p5", "asthma", 50)])
    assert materialise(toy_project, instance, SUMS, partition_key="gout").success
    totals = ba.open_project(toy_project).sql("SELECT disease, total, is_stale FROM toy.sums")
    assert totals.rows() == [("asthma", 8, True), ("gout", 43, False)]


def test_a_backfill_is_not_credited_with_what_it_only_marked(toy_project, instance):
    biobank(toy_project, "run")
    write_release(toy_project, "a", [("p1", "gout", 7), ("p2", "gout", 2), ("p3", "asthma", 3)])
    result = materialise(toy_project, instance, ROWS, partition_key="a")
    reported = {event.asset_key for event in result.get_asset_materialization_events()}
    assert asset_key(ROWS) in reported and asset_key(MODEL) not in reported
    assert latest_metadata(instance, MODEL)["state"] == "stale: a.csv changed"


def test_a_removed_asset_leaves_the_catalogue_and_a_teams_stays(toy_project, instance):
    mart = toy_project / "dbt_like_sql/mine/totals.sql"
    mart.parent.mkdir(parents=True)
    mart.write_text("SELECT sum(total) AS total FROM toy.sums")
    instance.report_runless_asset_event(dg.AssetMaterialization("theirs"))
    biobank(toy_project, "run")
    before = set(instance.all_asset_keys())
    mart.unlink()
    biobank(toy_project, "run")
    assert before - set(instance.all_asset_keys()) == {asset_key("mine/totals")}


def test_a_whole_asset_is_computed_again_only_on_request(toy_project, instance):
    biobank(toy_project, "run")
    before = stored_at(toy_project, MODEL)
    assert materialise(toy_project, instance, MODEL).success
    assert stored_at(toy_project, MODEL) == before
    config = {"ops": {"update": {"config": {"recompute": True}}}}
    assert materialise(toy_project, instance, MODEL, run_config=config).success
    assert stored_at(toy_project, MODEL) != before


def test_a_partition_that_the_study_lacks_is_refused(toy_project, instance):
    biobank(toy_project, "run")
    instance.add_dynamic_partitions(partitions_of(toy_project, SUMS).name, ["lupus"])
    result = materialise(toy_project, instance, SUMS, partition_key="lupus")
    assert "has no partition 'lupus'" in reason(result)
    assert "`outcomes` in biobank.yaml" in reason(result)
    assert set(statuses(toy_project, instance, SUMS)) == {"asthma", "gout"}


def test_a_failure_elsewhere_stays_failed_and_spoils_no_run(toy_project, instance):
    write_release(toy_project, "c", [("p6", "gout", UNLUCKY)])
    biobank(toy_project, "run")
    write_release(toy_project, "d", [("p7", "asthma", 1)])
    assert materialise(toy_project, instance, SUMS, partition_key="asthma").success
    failed = "SELECT partition FROM meta.status WHERE state = 'failed'"
    assert ba.open_project(toy_project).sql(failed).item() == "gout"
    assert statuses(toy_project, instance, SUMS) == {"asthma": "MATERIALIZED", "gout": "FAILED"}


class Sensor:
    def __init__(self, project, instance):
        self._project, self._instance = project, instance
        self._context = dg.build_sensor_context(instance)

    def tick(self):
        sensor = project_definitions(self._project).resolve_sensor_def("local_changes")
        answer = sensor(self._context)
        return answer if isinstance(answer, dg.RunRequest) else answer.skip_message

    def launch(self):
        steps = (key.to_user_string() for key in self.tick().asset_selection)
        return materialise(self._project, self._instance, *steps)


def test_the_sensor_marks_then_asks_and_then_names_what_has_failed(toy_project, instance):
    sensor = Sensor(toy_project, instance)
    assert sensor.launch().success
    assert sensor.tick() == "Everything is up to date."
    write_release(toy_project, "c", [("p6", "gout", UNLUCKY)])
    assert sensor.tick().tags["biobank/cause"] == "c.csv changed"
    assert latest_metadata(instance, SUMS)["state"].startswith("waiting")
    assert not sensor.launch().success
    assert sensor.tick() == f"{SUMS} [gout] has failed: gout has an unlucky value."


def test_the_sensor_pauses_after_two_runs_that_left_the_work_undone(toy_project, instance):
    sensor = Sensor(toy_project, instance)
    assert [isinstance(sensor.tick(), dg.RunRequest) for _ in range(3)] == [True, True, False]


def test_the_sensor_restores_a_wiped_history(toy_project, instance):
    write_release(toy_project, "c", [("p6", "gout", UNLUCKY)])
    biobank(toy_project, "run")
    instance.wipe_assets(instance.all_asset_keys())
    assert not Sensor(toy_project, instance).launch().success
    assert statuses(toy_project, instance, SUMS) == {"asthma": "MATERIALIZED", "gout": "FAILED"}


def test_a_mistake_keeps_the_last_graph_and_is_shown(toy_project, instance):
    good = {spec.key for spec in project_definitions(toy_project).resolve_all_asset_specs()}
    study = {"kind": "survival", "cohort": "tyo", "exposures": "bmi"}
    write_config(toy_project, {"cohorts": {"toy": {"kind": "nhanes"}}, "studies": {"s": study}})
    specs = project_definitions(toy_project).resolve_all_asset_specs()
    [notice] = [spec for spec in specs if spec.key not in good]
    assert len(specs) == len(good) + 1
    failed = materialise(toy_project, instance, "mistake")
    for text in (notice.description, reason(failed), Sensor(toy_project, instance).tick()):
        assert "there is no cohort 'tyo'" in text

    shutil.rmtree(toy_project / "data")
    with pytest.raises(BiobankError, match="tyo"):
        project_definitions(toy_project)


def test_groups_follow_the_flow_and_a_source_names_its_files(tmp_path):
    write_config(tmp_path, clinic_config(tmp_path, {"profile": STUDIES["profile"]}))
    found = project_definitions(tmp_path).resolve_all_asset_specs()
    specs = {spec.key.to_user_string(): spec for spec in found}
    expected = {
        "cohorts/clinic/files": "sources/clinic",
        "cohorts/clinic/cohort": "cohorts/clinic",
        "profiles/profile": "studies/profile",
        "profile/clusters": "warehouse/profile",
    }
    assert {name: specs[name].group_name for name in expected} == expected
    assert specs["cohorts/clinic/files"].description.startswith("`people.csv`")
    assert specs["cohorts/clinic/files"].kinds == {"csv"}
    assert specs["profiles/profile"].tags["study"] == "profile"


def test_a_team_merges_two_projects_and_reads_their_tables(toy_project, tmp_path):
    other = shutil.copytree(toy_project, tmp_path / "other")
    write_release(other, "c", [("p6", "gout", 100)])

    @dg.asset(ins={name: dg.AssetIn(key=[name, "toy", "sums"]) for name in ("north", "south")})
    def totals(north: pl.DataFrame, south: pl.DataFrame) -> list[int]:
        return [north["total"].sum(), south["total"].sum()]

    @dg.asset(ins={"rows": dg.AssetIn(key=["south", "toy", "rows"])})
    def people(rows: pl.DataFrame) -> int:
        return rows.height

    team = dg.Definitions(
        assets=[totals, people],
        resources={"pipeline": object(), "io_manager": dg.InMemoryIOManager()},
        executor=dg.multiprocess_executor,
    )
    north = project_definitions(toy_project, prefix="north")
    merged = dg.Definitions.merge(team, north, project_definitions(other, prefix="south"))
    dg.Definitions.validate_loadable(merged)
    job, instance = merged.resolve_implicit_global_asset_job_def(), dg.DagsterInstance.ephemeral()
    keys = [dg.AssetKey([name, "toy", "sums"]) for name in ("north", "south")]
    result = job.execute_in_process(instance=instance, asset_selection=[*keys, totals.key])
    assert result.output_for_node("totals") == [15, 115]
    result = job.execute_in_process(instance=instance, asset_selection=[people.key])
    assert result.output_for_node("people") == 6
