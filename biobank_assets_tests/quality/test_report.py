from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.cohort import ROW, make_samples
from biobank_assets.engine.task import State
from biobank_assets.quality import columns
from biobank_assets.quality.drift import drift
from biobank_assets.quality.violations import violations
from biobank_assets_tests.real_nhanes import nhanes_cohort

N = 1000


def people(release, seed):
    rng = np.random.default_rng(seed)
    code = rng.choice([29, 39, 14], N)
    return pl.DataFrame(
        {
            "id": [f"{release}{index}" for index in range(N)],
            "age": rng.uniform(20, 80, N),
            "sex": rng.choice(["male", "female"], N),
            "smoking": rng.choice(["never", "former", "current"], N),
            "site_code": code,
            "pancreas": code == 29,
            "years": rng.exponential(5, N),
            "died": rng.random(N) < 0.3,
        }
        | {f"m{index}": rng.lognormal(1, 0.3, N) for index in range(16)}
    )


def project(folder, **releases):
    for name, frame in releases.items():
        frame.write_parquet(folder / f"{name}.parquet")
    path = "{release}.parquet"
    rule = {"path": path, "column": "pancreas", "agrees_with": "site_code = 29"}
    cohort = {
        "id": "id",
        "modalities": {"all": {"path": path}},
        "labels": {"pancreatic": rule},
        "outcomes": {"death": {"path": path, "time": "years", "event": "died", "unit": "years"}},
        "plausible": {"m0": [0.1, 20], "m1": [0, 1000]},
    }
    study = {"kind": "survival", "cohort": "clinic", "exposures": "m1"}
    return {"cohorts": {"clinic": cohort}, "studies": {"paper": study}}


def failed_checks(built):
    return dict(
        built.sql("SELECT name, detail FROM reliability.checks WHERE NOT has_passed").rows()
    )


def test_a_sound_cohort_raises_no_alarm(build, tmp_path):
    first = people("a", 0)
    built = build(tmp_path, project(tmp_path, a=first, b=people("b", 1)), "clinic")
    assert failed_checks(built) == {}
    assert built.sql("SELECT DISTINCT grade FROM reliability.inputs")["grade"].to_list() == [
        "usable"
    ]
    row = built.sql("FROM reliability.columns WHERE release = 'a' AND column_name = 'm3'")
    expected = *np.quantile(first["m3"], [0.25, 0.5]), first["m3"].mean(), first["m3"].std()
    assert row.select("lower_quartile", "median", "mean", "sd").row(0) == pytest.approx(expected)
    counts = dict(
        built.sql("SELECT value, samples FROM reliability.labels WHERE release = 'a'").rows()
    )
    assert counts["true"] == first["pancreas"].sum()
    assert (counts["event"], counts["censored"]) == (first["died"].sum(), (~first["died"]).sum())


def test_each_planted_fault_is_found_and_graded(build, tmp_path):
    row = pl.int_range(pl.len())
    first = people("a", 0).with_columns(
        m0=pl.when(row < 3).then(50).otherwise("m0"),
        m1=pl.when(row < 9).then(999).otherwise("m1"),
        m3=pl.when(sex="male").then("m3"),
        m4=1.0,
        m6="m5",
        only_first="age",
    )
    second = people("b", 1).with_columns(
        pl.col("smoking").replace("never", "Never"),
        m2=pl.col("m2") * 18,
        m3=pl.when(sex="male").then("m3"),
        m4=1.0,
    )
    second = pl.concat([second, second.head(1).with_columns(id=pl.lit("copy"))])
    built = build(tmp_path, project(tmp_path, a=first, b=second), "clinic")

    women = (pl.concat([first["sex"], second["sex"]]) == "female").mean()
    inputs = built.sql("SELECT column_name, grade, reasons FROM reliability.inputs")
    assert {name: rest for name, *rest in inputs.filter(pl.col("grade") != "usable").rows()} == {
        "m0": ["qualified", "3 implausible values"],
        "m1": ["qualified", "999 may be a code for a gap"],
        "m2": ["qualified", "drifts in b"],
        "smoking": ["qualified", "drifts in b"],
        "m3": ["qualified", f"missing for {women:.0%}; missing unevenly by sex"],
        "m4": ["unavailable", "every studied sample has the same value"],
        "only_first": ["qualified", "measured in 1 of 2 releases"],
    }
    copies = built.sql("SELECT detail FROM reliability.checks WHERE name = 'no_duplicates'")
    assert "m5 = m6" in copies["detail"][0]
    assert "2 people have exactly the values of another" in copies["detail"][1]
    by_sex = "SELECT subgroup, coverage FROM reliability.missingness WHERE column_name = 'm3'"
    assert dict(built.sql(f"{by_sex} AND grouping = 'sex'").rows()) == {"female": 0, "male": 1}
    [task] = [task for task in built.run.tasks if task.name == "cohorts/clinic/grades"]
    assert [c.name for c in task.record.checks if not c.passed] == ["stable_between_releases"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"pancreas": pl.col("site_code") == 39}, "Label 'pancreatic' disagrees with its source"),
        ({"m0": pl.col("m0") * 18}, "values of 'm0' are outside its plausible window"),
    ],
)
def test_a_hard_violation_stops_what_is_downstream(build, tmp_path, fault, message):
    config = project(tmp_path, a=people("a", 0), b=people("b", 1).with_columns(**fault))
    built = build(tmp_path, config, may_fail=True)
    [(name, reason)] = built.failures.items()
    assert name == "cohorts/clinic/reliability [b]"
    assert message in reason
    states = {task.name: task.state for task in built.run.tasks}
    assert states["studies/paper/exposures"] is State.BLOCKED


def test_nhanes_is_sound_until_a_label_or_the_design_is_broken(shared_data):
    release = nhanes_cohort(shared_data, "2017-2018")
    described = columns.describe(release).columns
    assert violations(release, described) == []

    is_other_site = (release.select("cancer_code_1").to_series() == 39).fill_null(False)
    miscoded = release.labels.with_columns(pancreatic_cancer=is_other_site)
    [found] = violations(replace(release, labels=miscoded), described)
    assert "'pancreatic_cancer' disagrees" in found
    [found] = violations(release.filter(release.select("psu").to_series() == 1), described)
    assert "only one PSU" in found


def test_blocks_and_odd_columns_change_nothing(monkeypatch):
    frame = people("a", 0).with_row_index(ROW)
    frame = frame.with_columns(empty=None, infinite=np.inf, **{"^m.*$": "m1", "*": 2.0})
    cohort = Cohort("odd", make_samples(frame["id"]), {"all": frame.lazy()})
    whole = columns.describe(cohort)
    monkeypatch.setattr(columns, "BLOCK_CELLS", 3 * N)
    in_blocks = columns.describe(cohort)
    assert in_blocks.columns.equals(whole.columns)
    assert in_blocks.duplicates == whole.duplicates == ["all: m1 = ^m.*$"]
    counts = whole.columns.select("column_name", "measured", "implausible").rows()
    assert {("empty", 0, 0), ("infinite", N, N), ("*", N, 0)} <= set(counts)
    assert "id" not in whole.shares["column_name"]
    assert columns.describe(cohort.filter(pl.lit(False))).columns.is_empty()


def test_the_tenth_release_is_compared_with_the_ninth():
    def described(release):
        samples = make_samples(range(N), release=[release] * N)
        values = people(release, 0).select("age").with_row_index(ROW)
        found = columns.describe(Cohort("c", samples, {"all": values.lazy()}))
        return (f.with_columns(release=pl.lit(release)) for f in (found.columns, found.shares))

    moves = drift(*map(pl.concat, zip(*map(described, ["v8", "v9", "v10"]), strict=True)))
    assert dict(moves["release", "previous_release"].rows()) == {"v9": "v8", "v10": "v9"}
