"""The NHANES steps, on small releases in a folder."""

import pytest
from pytest import approx

from biobank_assets_tests.small_nhanes import mortality_line, write_mortality, write_release

FILES = {"BMX": {"BMXBMI": [22, 31]}, "SLQ": {"SLD012": [8, 99]}}
LIPIDS = {"TCHOL": {"LBXTC": [185, 250]}, "HDL": {"LBDHDD": [35, 60]}}


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "cdc"
    for release in ("2015-2016", "2017-2018", "2017-2020"):
        write_release(folder, release, FILES)
    write_deaths(folder, "2015-2016", dead=0)
    write_deaths(folder, "2017-2018", dead=0)
    return folder


@pytest.fixture
def run(build, tmp_path, source):
    def run(variables=None, **options):
        cohorts = {"nhanes": {"kind": "nhanes", "variables": variables or {}}}
        config = {"cohorts": cohorts, "sources": {"nhanes": str(source)}}
        return build(tmp_path / "project", config, **options)

    return run


def write_deaths(folder, release, dead, vintage=2019):
    first = int(release[:4]) * 100
    lines = [mortality_line(first + 1, eligible=3), mortality_line(first, dead=dead)]
    write_mortality(folder, release, lines, vintage)


def cycles(built, table):
    return built.sql(f"SELECT DISTINCT cycle FROM nhanes.{table} ORDER BY 1")["cycle"].to_list()


def test_each_table_holds_its_releases_and_a_new_vintage_harmonises_nothing(run, source):
    write_release(source, "2021-2023", FILES)
    built = run(
        {"sleep_hours": {"file": "SLQ", "variable": "SLD012", "missing": [99], "unit": "h"}}
    )
    assert cycles(built, "harmonised") == ["2015-2016", "2017-2018", "2017-2020", "2021-2023"]
    assert cycles(built, "mortality_cohort") == ["2015-2016", "2017-2018"]
    pooled = built.sql("SELECT * FROM nhanes.pooled WHERE sleep_hours = 8 ORDER BY cycle")
    assert pooled["cycle"].to_list() == ["2015-2016", "2017-2020"]
    assert pooled["pooled_exam_weight"].to_list() == approx([200 / 5.2, 320 / 5.2])
    assert pooled["pooled_sleep_hours_weight"].equals(pooled["pooled_exam_weight"])
    assert built.sql(
        "SELECT source_file, unit, missing_codes, coverage FROM nhanes.dictionary "
        "WHERE column_name = 'sleep_hours' AND cycle = '2017-2020'"
    ).rows() == [("P_SLQ", "h", "SLD012: 99", 0.5)]

    write_deaths(source, "2015-2016", dead=1, vintage=2022)
    built = run(
        {"sleep_hours": {"file": "SLQ", "variable": "SLD012", "missing": [99], "unit": "h"}}
    )
    dead = built.sql("SELECT participant_id FROM nhanes.mortality_cohort WHERE is_dead")
    assert dead.rows() == [(201500,)]
    assert "cohorts/nhanes/cohort [2015-2016]" in built.computed
    assert not [task for task in built.computed if "harmonised" in task or "pooled" in task]


def test_a_file_that_vanishes_or_breaks_is_never_read_as_missing_data(run, source):
    run()
    (source / "2015-2016/BMX_I.xpt").unlink()
    broken = source / "2017-2020/P_BMX.xpt"
    broken.write_bytes(broken.read_bytes()[:-13])
    built = run(may_fail=True)
    assert "BMX_I shrank from 2 to 0 rows" in built.failures["nhanes/harmonised [2015-2016]"]
    assert "P_BMX.xpt is cut off" in built.failures["nhanes/harmonised [2017-2020]"]
    assert built.sql("SELECT count(bmi_kg_m2) FROM nhanes.harmonised").item() == 6


def test_an_unmapped_release_is_stored_only_if_it_passes_its_checks(run, source):
    write_release(source, "2025-2026", {"TCHOL": {"LBXTC": [4.8, 5.6]}})
    built = run(may_fail=True)
    assert list(built.failures) == ["nhanes/harmonised [2025-2026]"]
    assert cycles(built, "harmonised") == ["2015-2016", "2017-2018", "2017-2020"]
    assert cycles(built, "mortality_cohort") == ["2015-2016", "2017-2018"]

    write_release(
        source, "2025-2026", {"TCHOL": {"LBXTC": [185, 216]}, "HSCRP": {"LBXNEW": [5, 6]}}
    )
    built = run()
    assert cycles(built, "harmonised")[-1] == "2025-2026"
    assert cycles(built, "pooled") == ["2015-2016", "2017-2020"]
    assert any("was read with the newest mapping" in notice for notice in built.notices)
    assert any("2025-2026 lack" in notice and "crp_mg_l" in notice for notice in built.notices)


def test_a_mistyped_variable_is_named(run):
    built = run({"sleep_hours": {"file": "SLQ", "variable": "SLD021"}}, may_fail=True)
    assert "SLQ_I has no SLD021" in built.failures["cohorts/nhanes/variables"]


def test_an_unreadable_mortality_file_stops_only_what_reads_outcomes(build, tmp_path, source):
    write_release(source, "2015-2016", FILES | LIPIDS)
    write_mortality(source, "2015-2016", [mortality_line(201500)[:20]])
    study = {"kind": "survival", "cohort": "nhanes", "exposures": "bmi", "covariates": []}
    config = {"cohorts": {"nhanes": {"kind": "nhanes"}}, "studies": {"bmi": study}}
    built = build(tmp_path / "p", config | {"sources": {"nhanes": str(source)}}, may_fail=True)
    reasons = {task.name: task.reason for task in built.run.tasks}
    assert "2015-2016" in cycles(built, "prevalence")
    for name in ("studies/bmi/exposures", "nhanes/mortality_cohort"):
        assert reasons[name] == "cohorts/nhanes/mortality [2015-2016] failed"

    write_deaths(source, "2015-2016", dead=1)
    built = build(tmp_path / "p")
    assert (
        built.sql(
            "SELECT max(events) FROM survival.hazard_ratios WHERE disease = 'all_cause'"
        ).item()
        == 1
    )
    assert "cohorts/nhanes/estimates" not in built.computed


def test_a_prevalence_has_one_row_for_a_condition_release_sex_and_adjustment(run, source):
    for release in ("2017-2018", "2017-2020"):
        write_release(source, release, FILES | LIPIDS)
    keys = run().sql("SELECT condition, cycle, sex, adjustment FROM nhanes.prevalence")
    assert keys.height and keys.is_unique().all()
