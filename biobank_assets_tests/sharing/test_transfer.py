"""A `transfer` study with `model`, in a project that never sees the source cohort."""

import shutil
from itertools import product

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import pearsonr
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score

import biobank_assets as ba
from biobank_assets.studies.transfer.scale import PanelScale
from biobank_assets_tests.app.conftest import command
from biobank_assets_tests.open_cohorts import load_open_cohort, open_cohort
from biobank_assets_tests.sharing.sites import PANEL, TRANSFER, cohort, people

AWAY = people(900, 4).with_columns(pl.when(pl.int_range(900) < 300).then(pl.col(PANEL)))
CARRIED = {"kind": "transfer", "model": "panel.model", "target": "away", "replicates": 100}


def carry(build, home, folder, rows, **changes):
    folder.mkdir(exist_ok=True)
    shutil.copy(home / "panel.model", folder)
    config = {"cohorts": {"away": cohort(folder, "away", rows)}}
    return build(folder, config | {"studies": {"panel": CARRIED | changes}}, may_fail=True)


def test_two_projects_that_share_only_a_file_get_the_verdicts_of_one(
    build, home, home_people, tmp_path
):
    both = {"home": home_people, "away": AWAY}
    cohorts = {name: cohort(tmp_path / "one", name, rows) for name, rows in both.items()}
    study = TRANSFER | {"source": "home", "target": "away"}
    one = build(tmp_path / "one", {"cohorts": cohorts, "studies": {"panel": study}})
    two = carry(build, home, tmp_path / "two", AWAY)
    assert not two.failures
    for query in (
        "FROM imputed.panel",
        "FROM intervals.panel",
        "FROM marts.verdicts",
        "FROM survival.metrics",
        "FROM survival.associations",
        "FROM imputation.scores WHERE split = 'target'",
        "SELECT method, analyte, r2, is_kept FROM imputation.scores WHERE sex = 'all'",
    ):
        ours, theirs = (built.sql(f"{query} ORDER BY ALL") for built in (two, one))
        assert ours.height
        assert_frame_equal(ours, theirs, check_exact=True)
    assert two.sql("SELECT method FROM marts.verdicts")["method"].to_list() == ["lightgbm", "ridge"]
    assert "inputs_shuffled" in two.sql("FROM survival.metrics")["arm"]

    two.run.write_report()
    assert "elsewhere, from 701 samples of <bdi>home" in two.run.project.report.read_text()
    scores = ba.open_project(tmp_path / "two").model("panel").apply(AWAY.head(5))
    assert scores["lipid"].equals(two.sql("FROM imputed.panel LIMIT 5")["lipid"])
    assert not build(tmp_path / "two").computed


@pytest.mark.parametrize(
    ("rows", "changes", "cause"),
    [
        (AWAY.with_columns(pl.col("urea") * 0.357), {}, "'urea' looks like another unit"),
        (AWAY.with_columns(pl.col("lipid") * 1000), {}, "'lipid' looks like another unit"),
        (AWAY.with_columns(site=pl.lit("N")), {}, "'site' looks like another coding"),
        (AWAY.drop("site", "crp", "urea", "marker"), {}, "lacks 4 of the model's 6 inputs"),
        (AWAY, {"methods": "clip"}, "holds the methods 'lightgbm', 'ridge'"),
        (AWAY, {"model": "away.csv"}, "is damaged, or is not a model"),
        (AWAY, {"model": "absent.model"}, "There is no file absent.model"),
    ],
)
def test_a_cohort_or_file_that_does_not_fit_is_refused(build, home, tmp_path, rows, changes, cause):
    [reason] = carry(build, home, tmp_path, rows, outcomes=[], **changes).failures.values()
    assert cause in reason


def test_an_absent_input_is_a_gap_and_a_real_shift_can_be_accepted(build, home, tmp_path):
    rows = AWAY.drop("site").with_columns(pl.col("urea") * 3)
    built = carry(build, home, tmp_path, rows, outcomes=[], accept_shift="urea")
    assert any("lacks 1 of the model's inputs" in notice for notice in built.notices)
    assert built.sql("SELECT count(lipid) FROM imputed.panel").item() == 900


def test_those_who_trained_the_model_are_not_imputed_by_it(build, home, home_people, tmp_path):
    rows = pl.concat([home_people.head(200), AWAY.tail(300)])
    built = carry(build, home, tmp_path, rows, outcomes=[])
    imputed = built.sql("FROM imputed.panel WHERE lipid IS NOT NULL")
    assert set(imputed["participant_id"]) == set(AWAY["id"].tail(300))
    [reason] = carry(build, home, tmp_path, rows.drop(PANEL), outcomes=[]).failures.values()
    assert "holds people who trained the model" in reason


def test_the_franzosa_model_goes_to_the_dutch_cohort_as_a_file(build, shared_data, tmp_path):
    """The American project never sees which species the Dutch table lists."""
    us, dutch = (open_cohort(f"franzosa_ibd/{name}", shared_data) for name in ("us", "dutch"))
    study = {"kind": "transfer", "source": "us", "target": "us", "inputs": "species"}
    study |= {"panel": "metabolome", "explaining": {"genetics": False}}
    build(tmp_path / "us", {"cohorts": {"us": us}, "studies": {"stool": study}})
    file = tmp_path / "stool.model"
    assert command("export", "stool", "-p", tmp_path / "us", "-o", file).exit_code == 0
    shutil.rmtree(tmp_path / "us")
    studies = {
        "stool": {"kind": "transfer", "model": str(file), "target": "dutch"},
        "check": {"kind": "validate", "model": str(file), "cohort": "dutch", "replicates": 50},
    }
    built = build(tmp_path / "dutch", {"cohorts": {"dutch": dutch}, "studies": studies})
    scores = built.sql("FROM imputation.scores WHERE split = 'target' ORDER BY analyte")
    kept = scores["is_kept"].to_numpy()
    validated = built.sql("FROM validation.metrics WHERE metric = 'r2' ORDER BY target")
    assert validated["value"].to_list() == pytest.approx(
        scores["r2"].filter(kept).to_list(), abs=1e-4
    )

    cohorts = [load_open_cohort(f"franzosa_ibd/{name}", shared_data) for name in ("us", "dutch")]
    shared = sorted(set(cohorts[0].columns["species"]) & set(cohorts[1].columns["species"]))
    scales = PanelScale.fit(cohorts[0].select(scores["analyte"]), "auto")
    known, unknown = (scales.standardise(each.select("metabolome")) for each in cohorts)
    shares = [each.select(shared).to_numpy() for each in cohorts]
    correlation = scores["correlation"].median()
    for pseudocount, is_per_analyte in product((1e-6, 1e-5, 1e-4), (False, True)):
        logs = [np.log(x / x.sum(axis=1, keepdims=True) + pseudocount) for x in shares]
        ratios = [x - x.mean(axis=1, keepdims=True) for x in logs]
        ridge = RidgeCV(np.logspace(0, 6, 13), alpha_per_target=is_per_analyte).fit(
            ratios[0], known
        )
        predicted = ridge.predict(ratios[1])
        plain = r2_score(unknown, predicted, multioutput="raw_values")
        assert scores["r2"].median() >= np.median(plain) and scores["r2"].mean() >= plain.mean()
        assert correlation >= np.median(pearsonr(unknown, predicted).statistic)
