"""The demo's two pipelines find what was planted, and nothing else."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import false_discovery_control

from biobank_assets.studies.transfer import demo as transfer

STUDIES = ("shared_to_metabolome", "nmr_to_metabolome")


@pytest.fixture(scope="module")
def demo(tmp_path_factory, build):
    folder = tmp_path_factory.mktemp("demo")
    return build(folder, transfer.write(folder))


@pytest.mark.parametrize("study", STUDIES)
def test_only_the_noise_is_dropped(demo, study):
    scores = demo.sql(f"FROM imputation.scores WHERE study = '{study}' AND NOT is_kept")
    assert set(scores["analyte"]) == {"noise_01", "noise_02", "noise_03"}
    columns = demo.sql(f"FROM imputed.{study}").columns
    assert transfer.PLANTED_ANALYTE in columns
    assert "noise_01" not in columns


@pytest.mark.parametrize("study", STUDIES)
def test_the_verdicts_are_the_planted_ones(demo, study):
    rows = demo.sql(f"FROM marts.verdicts WHERE study = '{study}'")
    verdicts = dict(rows.select("disease", "verdict").rows())
    assert verdicts.pop("planted_gain") == "improves"
    assert verdicts.pop("planted_curvature") == "explained by non-linearity"
    assert verdicts.pop("rare") == "too few events"
    assert len(verdicts) == 3
    assert set(verdicts.values()) <= {"no gain", "inconclusive"}
    assert rows["is_simulated"].all()
    shares = dict(rows.drop_nulls("share_recovered").select("disease", "share_recovered").rows())
    assert set(shares) == {"planted_gain", "planted_curvature"}
    assert 0.3 < shares["planted_gain"] < 1


def test_the_joint_q_value_adjusts_the_weakest_of_four_wins(demo):
    weakest = demo.sql(
        """SELECT disease, if(min(delta) > 0 AND count(*) = 4, max(p_value), 1) AS p
        FROM survival.comparisons
        WHERE study = 'nmr_to_metabolome' AND arm = 'inputs_imputed' AND population = 'all'
            AND metric = 'c_index' GROUP BY 1 ORDER BY 1"""
    )
    verdicts = demo.sql("FROM marts.verdicts WHERE study = 'nmr_to_metabolome' AND status = 'ok'")
    expected = false_discovery_control(weakest["p"])
    np.testing.assert_allclose(verdicts.sort("disease")["q_value_controls"], expected)


def test_interactions_are_fitted_only_where_the_panel_won_but_count_every_disease(demo):
    rows = demo.sql(
        """FROM survival.comparisons WHERE study = 'nmr_to_metabolome' AND metric = 'c_index'
        AND baseline = 'inputs_interactions' ORDER BY disease"""
    )
    assert rows["disease"].to_list() == ["planted_curvature", "planted_gain"]
    expected = false_discovery_control([*rows["p_value"], 1, 1, 1])[:2]
    np.testing.assert_allclose(rows["q_value"], expected)


def test_every_arm_is_fitted_on_the_same_people(demo):
    metrics = demo.sql("FROM survival.metrics WHERE disease = 'planted_gain'")
    metrics = metrics.filter(pl.col("study").is_in(STUDIES))
    arms = metrics.group_by("population").agg(pl.col("arm").unique().sort(), pl.col("n").n_unique())
    everyone = ["covariates", "imputed", "inputs", "inputs_imputed", "inputs_interactions"]
    assert arms.sort("population").rows() == [
        ("all", [*everyone, "inputs_shuffled", "inputs_splines"], 1),
        ("measured", ["inputs", "inputs_imputed", "inputs_measured"], 1),
    ]
    curve = demo.sql("FROM survival.learning_curves WHERE disease = 'planted_gain'")
    assert curve["training_share"].sort().to_list() == [0.1, 0.25, 0.5]


def test_accuracy_in_the_target_matches_validation(demo):
    scores = demo.sql("FROM imputation.scores WHERE sex = 'all' AND is_kept")
    by_split = scores.pivot("split", index=["study", "analyte"], values="r2")
    assert (by_split["target"] - by_split["validation"]).abs().median() < 0.04
    assert scores.filter(split="target")["coverage_90"].median() == pytest.approx(0.9, abs=0.02)


def test_the_indirect_checks_reach_the_planted_accuracy(demo):
    """Waist has noise of SD 4 in an SD of 11; fat has 3 in 7.4. Age explains nothing more."""
    waist = demo.sql("FROM imputation.left_out WHERE input = 'waist' AND sex = 'all'")
    assert waist["split"].sort().to_list() == ["target", "validation"]
    np.testing.assert_allclose(waist["r2"], 0.82, atol=0.04)
    fat = demo.sql("FROM imputation.unseen WHERE measurement = 'fat_percent' AND sex = 'all'")
    r2 = dict(fat.select("predictors", "r2").rows())
    assert r2["inputs"] == pytest.approx(0.8, abs=0.04)
    assert 0.3 < r2["imputed"] < r2["inputs"] + 0.01


def test_imputed_hazard_ratios_stand_beside_the_others(demo):
    ratios = demo.sql("FROM marts.hazard_ratios WHERE disease = 'planted_gain'")
    planted = ratios.filter(analyte=transfer.PLANTED_ANALYTE)
    assert (planted["imputed_ci_low"] > 1).all()
    assert (planted["measured_ci_low"] > 1).all()
    assert planted["shuffled_ratio"].null_count() == 0
    assert ratios["is_shuffled_significant"].any()


def test_the_survival_study_finds_smoking_where_it_was_planted(demo):
    ratios = demo.sql("FROM survival.hazard_ratios WHERE contrast = 'current'")
    assert (ratios.filter(disease="planted_gain")["ci_low"] > 1).unique().to_list() == [True]
    assert (ratios.filter(disease="null_2")["ci_low"] > 1).unique().to_list() == [False]
    gains = demo.sql("FROM survival.comparisons WHERE study = 'nmr_survival'")
    assert set(gains.select("arm", "baseline").rows()) == {("with_nmr", "routine")}
