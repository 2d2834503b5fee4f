"""A transfer study from files to tables, without a scan."""

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score

from biobank_assets.studies.transfer.scale import PanelScale
from biobank_assets.studies.transfer.steps import imputing
from biobank_assets.studies.transfer.steps.stored import method_step
from biobank_assets.warehouse import Warehouse
from biobank_assets_tests.open_cohorts import load_open_cohort, open_cohort

TRANSFER = {"kind": "transfer", "explaining": {"genetics": False}}
STUDY = {**TRANSFER, "source": "c", "target": "c", "inputs": "routine", "panel": "panel"}


def write_release(folder, release, ids, *, assayed=True):
    rng = np.random.default_rng(list(release.encode()))
    age, x, y, noise = rng.standard_normal((4, len(ids)))
    sex = rng.choice(["male", "female"], len(ids))
    routine = pl.DataFrame({"id": ids, "age": 50 + 10 * age, "sex": sex, "x": x, "y": y})
    panel = {"fat (µg)": 40 * np.exp(x + 0.5 * noise), "lean": y + rng.normal(0, 1, len(ids))}
    (folder / release).mkdir(parents=True, exist_ok=True)
    routine.write_csv(folder / release / "routine.csv")
    measured = pl.DataFrame({"id": ids, **panel}).head(len(ids) if assayed else 3)
    measured.write_csv(folder / release / "panel.csv")
    return routine, measured


def config(**settings):
    modalities = {name: {"path": f"in/{{release}}/{name}.csv"} for name in ("routine", "panel")}
    return {
        "cohorts": {"c": {"id": "id", "modalities": modalities}},
        "studies": {"s": STUDY | settings},
    }


def test_a_new_release_is_imputed_and_scored_without_retraining(tmp_path, build):
    write_release(tmp_path / "in", "first", range(250))
    first = build(tmp_path, config(train_releases="first", test_releases="second"))
    assert any("no release second" in notice for notice in first.notices)
    before = first.sql("FROM imputed.s ORDER BY participant_id")

    _, measured = write_release(tmp_path / "in", "second", range(1000, 1400))
    second = build(tmp_path)

    assert {"imputed/s [second]", "studies/s/accuracy"} <= second.computed
    assert not {method_step("s", "lightgbm"), "imputed/s [first]"} & second.computed
    after = second.sql("FROM imputed.s WHERE release = 'first' ORDER BY participant_id")
    assert_frame_equal(before, after)
    imputed = second.sql("FROM imputed.s WHERE release = 'second' ORDER BY participant_id")
    score = second.sql(
        "FROM imputation.scores WHERE split = 'second' AND sex = 'all' AND analyte != 'lean'"
    ).row(0, named=True)
    expected = r2_score(np.log(measured["fat (µg)"]), np.log(imputed["fat (µg)"]))
    assert (score["scale"], score["n"], score["r2"]) == ("log", 400, pytest.approx(expected))
    assert score["r2"] > 0.7
    limits = second.sql("FROM intervals.s WHERE release = 'second' ORDER BY participant_id")
    is_inside = measured["fat (µg)"].is_between(limits["fat (µg)_low"], limits["fat (µg)_high"])
    assert is_inside.mean() == pytest.approx(score["coverage_90"])
    bands = second.sql("SELECT DISTINCT subgroup FROM imputation.subgroups ORDER BY 1")
    assert bands["subgroup"].to_list() == ["40 to 59", "60 and over", "under 40"]


def test_the_people_who_trained_get_out_of_fold_values_at_every_visit(tmp_path, build):
    routine, measured = write_release(tmp_path / "in", "first", range(200))
    write_release(tmp_path / "in", "later", range(200), assayed=False)
    newcomers = routine.with_columns(pl.col("id") + 1000)
    pl.concat([routine, newcomers]).write_csv(tmp_path / "in/later/routine.csv")

    built = build(tmp_path, config(train_releases="first"))

    first, again, new = (
        built.sql(f"FROM imputed.s WHERE {rows} ORDER BY participant_id::INT")
        for rows in (
            "release = 'first'",
            "release = 'later' AND is_out_of_fold",
            "NOT is_out_of_fold",
        )
    )
    np.testing.assert_allclose(first["lean"], again["lean"], atol=1e-5)
    assert (first["lean"] - new["lean"]).abs().mean() > 0.01
    validation = "split = 'validation' AND sex = 'all' AND analyte = 'lean'"
    r2 = built.sql(f"SELECT r2 FROM imputation.scores WHERE {validation}").item()
    assert r2 == pytest.approx(r2_score(measured["lean"], first["lean"]), abs=1e-5)


def test_people_who_are_in_both_cohorts_get_the_values_that_one_cohort_gives(tmp_path, build):
    routine, _ = write_release(tmp_path / "in", "first", range(200))
    write_release(tmp_path / "strangers", "other", range(200))
    pl.concat([routine, routine.with_columns(pl.col("id") + 1000)]).write_csv(tmp_path / "all.csv")
    settings = config()
    for name, path in {"whole": "all.csv", "strangers": "strangers/other/routine.csv"}.items():
        settings["cohorts"][name] = {"id": "id", "modalities": {"routine": {"path": path}}}
        settings["studies"][f"to_{name}"] = STUDY | {"target": name}

    built = build(tmp_path, settings)

    same = "SELECT participant_id, lean FROM imputed.{} WHERE is_out_of_fold ORDER BY 1"
    assert_frame_equal(built.sql(same.format("to_whole")), built.sql(same.format("s")))
    assert built.sql(same.format("to_strangers")).is_empty()


def test_a_covariate_can_be_predicted_from_the_other_inputs(tmp_path, build):
    write_release(tmp_path / "in", "first", range(200))
    built = build(tmp_path, config(panel="age", inputs=["x", "y"]))
    assert built.sql("SELECT max(r2) FROM imputation.scores").item() < 0.05


def test_a_release_in_other_units_is_flagged(tmp_path, build):
    write_release(tmp_path / "in", "first", range(150))
    routine, _ = write_release(tmp_path / "in", "second", range(200, 240))
    routine.with_columns(pl.col("age") * 12).write_csv(tmp_path / "in/second/routine.csv")
    built = build(tmp_path, config(train_releases="first"))
    unlike = [notice for notice in built.notices if "unlike the training people" in notice]
    assert ["40 of 40 samples in release second" in notice for notice in unlike] == [True]


def test_a_release_that_where_empties_has_no_rows(tmp_path, build):
    write_release(tmp_path / "in", "first", range(100))
    write_release(tmp_path / "in", "second", range(200, 220))
    built = build(tmp_path, config(where="release = 'first' AND age > 30"))
    assert built.sql("SELECT DISTINCT release FROM imputed.s").item() == "first"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"inputs": ["routine", "lean"]}, "'lean' of cohort 'c' cannot be an input"),
        ({"panel": ["panel", "age"]}, "'age' of cohort 'c' cannot be an input"),
        ({"panel": "panle"}, "Did you mean 'panel'"),
        ({"train_releases": "frist"}, "none of the releases"),
        ({"where": "age > 68"}, "too few people"),
        ({"checks": {"leave_out": "z"}}, "'z', which is no input"),
        ({"checks": {"unseen": "x"}}, "'x', which is an input"),
    ],
)
def test_a_bad_study_fails_with_its_cause(tmp_path, build, settings, cause):
    write_release(tmp_path / "in", "first", range(100))
    built = build(tmp_path, config(**settings), may_fail=True)
    assert [cause in reason for reason in built.failures.values()] == [True], built.failures


def test_a_small_wide_cohort_transfers_to_another(tmp_path, build, shared_data):
    """155 Americans' stool species predict some of 346 metabolites in 65 Dutch people."""
    cohorts = {name: open_cohort(f"franzosa_ibd/{name}", shared_data) for name in ("us", "dutch")}
    study = {"source": "us", "target": "dutch", "inputs": "species", "panel": "metabolome"}
    study |= {**TRANSFER, "accept_shift": "species"}
    built = build(tmp_path, {"cohorts": cohorts, "studies": {"stool": study}})
    scores = built.sql("FROM imputation.scores WHERE split = 'target' AND is_kept")
    assert built.sql("FROM imputed.stool").height == 65
    assert scores.height > 150

    people = [load_open_cohort(f"franzosa_ibd/{name}", shared_data) for name in cohorts]
    shared = sorted(set(people[0].columns["species"]) & set(people[1].columns["species"]))
    scales = PanelScale.fit(people[0].select(scores["analyte"]), "auto")
    species = [np.log(cohort.select(shared).to_numpy() + 1e-6) for cohort in people]
    known, unknown = (scales.standardise(cohort.select("metabolome")) for cohort in people)
    ridge = RidgeCV(np.logspace(0, 6, 13), alpha_per_target=True).fit(species[0], known)
    plain = r2_score(unknown, ridge.predict(species[1]), multioutput="raw_values")
    assert scores["r2"].median() > np.median(plain) > 0


def test_a_table_written_in_parts_is_the_same_table(tmp_path, build, monkeypatch):
    tables = []
    for name, cells in (("whole", 10**6), ("parts", 100)):
        monkeypatch.setattr(imputing, "_CELLS_A_PART", cells)
        write_release(tmp_path / name / "in", "first", range(130))
        built = build(tmp_path / name, config(methods="ridge"))
        tables.append(built.sql("FROM imputed.s"))
    assert_frame_equal(*tables)
    rows = built.sql("SELECT rows FROM meta.tables WHERE name = 'imputed.s'").item()
    assert rows == tables[0].height == 130


def test_intervals_are_a_view_that_every_reader_can_use(tmp_path, build):
    write_release(tmp_path / "in", "first", range(130))
    (tmp_path / "dbt_like_sql/marts").mkdir(parents=True)
    widths = "SELECT sum(lean_high - lean_low) AS total FROM intervals.s"
    (tmp_path / "dbt_like_sql/marts/widths.sql").write_text(widths)
    before = build(tmp_path, config(methods="ridge")).sql("FROM marts.widths").item()
    with duckdb.connect(tmp_path / "data/warehouse.duckdb") as analyst:
        analyst.execute("CREATE VIEW main.mine AS FROM intervals.s")
        with Warehouse(tmp_path / "data").connect() as meanwhile:
            assert meanwhile.sql(widths).fetchall() == [(pytest.approx(before),)]

    write_release(tmp_path / "in", "second", range(1000, 1130), assayed=False)
    built = build(tmp_path)
    limits = built.sql("FROM mine ORDER BY ALL")
    assert limits.height == 260
    assert built.sql("FROM marts.widths").item() == pytest.approx(built.sql(widths).item())
    assert_frame_equal(built.run.publication.frames()["intervals.s"].sort(pl.all()), limits)
    views = built.sql("SELECT view_name, comment FROM duckdb_views() WHERE NOT internal ORDER BY 1")
    assert views["view_name"].to_list() == ["mine", "s"] and "90%" in views["comment"][1]
    assert not list((tmp_path / "data/store").glob("**/intervals.s/**/*.parquet"))
