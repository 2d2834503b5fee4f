import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest

from biobank_assets.errors import BiobankError
from biobank_assets.sources.nhanes.estimate_settings import CONDITIONS, Condition, Estimates, Mean
from biobank_assets.sources.nhanes.estimates import Period, check_names
from biobank_assets.stats.survey.means import Proportion, weighted_mean
from biobank_assets.stats.survey.variance import Clusters
from biobank_assets_tests.real_nhanes import nhanes_cohort
from biobank_assets_tests.small_nhanes import write_release

R = json.loads(Path(__file__).with_name("reference.json").read_bytes())
A, H, I, J, P = "1999-2000", "2013-2014", "2015-2016", "2017-2018", "2017-2020"  # noqa: E741

SUBGROUPS = {"race": "ethnicity_with_asian", "older": "age >= 60"}
DIABETES = CONDITIONS["diabetes"]
IS_DIAGNOSED = "(has_diagnosed_diabetes IS TRUE)"
PARTS_OF_DIABETES = {
    "diagnosed": Condition(when=f"({DIABETES.when}) AND {IS_DIAGNOSED}", where=DIABETES.where),
    "undiagnosed": Condition(
        when=f"({DIABETES.when}) AND NOT {IS_DIAGNOSED}", where=DIABETES.where
    ),
}


@cache
def prevalence(shared_data, *releases):
    period = Period("period", nhanes_cohort(shared_data, *releases), SUBGROUPS)
    return period.prevalence(PARTS_OF_DIABETES)


def one(rows, **keys):
    [row] = rows.filter(**{"sex": "all", "subgroup": "all", "adjustment": "age"} | keys).to_dicts()
    return row


@pytest.mark.parametrize(
    ("releases", "condition", "group", "published"),
    [
        ([J], "obesity", {}, "42.4"),
        ([J], "obesity", {"subgroup": "race=asian"}, "17.4"),
        ([J], "severe_obesity", {}, "9.2"),
        ([A], "obesity", {}, "30.5"),
        ([P], "obesity", {}, "41.9"),
        ([P], "severe_obesity", {}, "9.2"),
        ([J], "hypertension", {}, "45.4"),
        ([J], "hypertension", {"sex": "male"}, "51.0"),
        ([J], "hypertension", {"sex": "female"}, "39.7"),
        ([I, J], "high_cholesterol", {}, "11.4"),
        ([I, J], "low_hdl", {"sex": "male"}, "26.6"),
        ([I, J], "low_hdl", {"sex": "female"}, "8.5"),
        ([H, I], "diabetes", {}, "14.0"),
        ([H, I], "diagnosed", {}, "9.7"),
        ([H, I], "undiagnosed", {}, "4.3"),
    ],
)
def test_nchs_s_figures_are_reproduced(shared_data, releases, condition, group, published):
    row = one(prevalence(shared_data, *releases), condition=condition, **group)
    assert f"{row['percent']:.1f}" == published
    assert row["reliability"] == "reliable"


def test_the_interval_and_the_counts_of_obesity(shared_data):
    row = one(prevalence(shared_data, J), condition="obesity")
    assert (round(row["ci_low"], 2), round(row["ci_high"], 2)) == (38.59, 46.36)
    assert (row["n"], row["degrees_of_freedom"], row["weight"]) == (5120, 15, "exam_weight")


@pytest.mark.parametrize("adjustment", ["crude", "age"])
def test_estimates_match_r(shared_data, adjustment):
    rows = prevalence(shared_data, I, J).with_columns(
        mean=pl.col("percent") / 100, se=pl.col("se") / 100
    )
    few = {"subgroup": "race=other_hispanic", "sex": "male"}
    means = Period("", nhanes_cohort(shared_data, I, J), {}).means(
        {"": Mean(of="total_cholesterol_mg_dl")}
    )
    ours = {
        "obesity": one(rows, condition="obesity", adjustment=adjustment),
        "obesity_few": one(rows, condition="obesity", adjustment=adjustment, **few),
        "cholesterol_women": one(means, sex="female", adjustment=adjustment),
    }
    for name, row in ours.items():
        expected = R[name][adjustment]
        assert (row["mean"], row["se"]) == pytest.approx(
            (expected["estimate"], expected["se"]), 1e-9
        )
    crude = one(rows, condition="obesity", adjustment="crude", **few)
    assert [crude["ci_low"] / 100, crude["ci_high"] / 100] == pytest.approx(
        R["obesity_few"]["interval"]
    )


def test_rescaling_the_weights_changes_nothing(shared_data):
    cohort = nhanes_cohort(shared_data, J)
    design = cohort.modalities["design"].with_columns(pl.selectors.contains("weight") / 7919)
    rescaled = replace(cohort, modalities={**cohort.modalities, "design": design})
    before, after = (
        Period(J, c, {}).prevalence({}).select(pl.selectors.numeric()) for c in (cohort, rescaled)
    )
    np.testing.assert_allclose(after, before, rtol=1e-10)


def test_what_a_release_cannot_answer_has_no_rows(shared_data):
    rows = prevalence(shared_data, A)
    assert set(rows["subgroup"]) == {"all", "older"}
    assert set(rows.filter(subgroup="older")["adjustment"]) == {"crude"}


def test_the_weight_follows_the_columns(shared_data):
    period = Period(J, nhanes_cohort(shared_data, J), {"high": "fasting_glucose_mg_dl > 100"})
    rows = period.prevalence({"smoking": Condition(when="smoking_status = 'current'")})
    weights = rows.filter(condition="smoking").select("subgroup", "weight").unique().rows()
    assert dict(weights) == {"all": "interview_weight", "high": "fasting_weight"}


def test_bad_requests_are_refused(shared_data):
    cohort = nhanes_cohort(shared_data, H)
    twice = Period("", nhanes_cohort(shared_data, J, P), {})
    assert twice.prevalence({}).is_empty()
    assert "same people" in twice.refusals[0]["reason"]
    with pytest.raises(BiobankError, match="Did you mean 'bmi_kg_m2'"):
        check_names(cohort, Estimates(conditions={"x": Condition(when="bmi_kgm2 > 1")}))
    period = Period(H, cohort, {"coffee": "caffeine_umol_l > 1"})
    for of, message in [
        ("sex", "is not a number"),
        ("ln(0 * bmi)", "is undefined"),
    ]:
        with pytest.raises(BiobankError, match=message):
            period.means({"x": Mean(of=of)})
    assert "coffee" not in period.prevalence({}).filter(condition="diabetes")["subgroup"]
    assert "No valid weight" in period.refusals[0]["reason"]


def test_one_refused_estimate_leaves_the_others(shared_data):
    period = Period(H, nhanes_cohort(shared_data, H), {})
    means = {
        "crossed": Mean(of="caffeine_umol_l * fasting_glucose_mg_dl"),
        "zeros": Mean(of="drinks_per_day", statistic="geometric_mean"),
        "bmi": Mean(of="bmi"),
    }
    assert set(period.means(means)["measure"]) == {"bmi"}
    reasons = {row["estimate"]: row["reason"] for row in period.refusals}
    assert "No valid weight" in reasons["crossed"]
    assert "no geometric mean" in reasons["zeros"]


@pytest.mark.parametrize("cases", [0, 7, 50])
def test_in_a_simple_sample_the_interval_is_nearly_clopper_pearson(cases):
    mean = weighted_mean(1.0 * (np.arange(50) < cases), np.ones(50), Clusters.independent(50))
    exact = binomtest(cases, 50).proportion_ci()
    assert Proportion(**vars(mean)).interval == pytest.approx(exact, abs=0.005)


@pytest.mark.parametrize(
    ("share", "verdict"),
    [
        (Proportion(0.4, 0.02, 2000, 15), "reliable"),
        (Proportion(0.002, 0.001, 2000, 15), "reliable"),  # relatively wide, but under 5 points
        (Proportion(0.4, 0.02, 2000, 7), "review"),
        (Proportion(0.0, 0.0, 2000, 15), "review"),
        (Proportion(0.97, 0.01, 29, 15), "suppress"),
        (Proportion(0.5, 0.075, 2000, 15), "suppress"),
        (Proportion(0.04, 0.015, 2000, 15), "suppress"),
        (Proportion(0.4, 0.02, 2000, 0), "suppress"),
    ],
)
def test_nchs_s_standards(share, verdict):
    assert share.reliability == verdict


def test_a_lonely_psu_is_refused():
    clusters = Clusters(psu=np.array([0, 1, 2]), stratum=np.array([0, 0, 1]))
    assert clusters.take([0]).variance(np.array([3.0])) == pytest.approx(9)
    with pytest.raises(BiobankError, match="only one PSU"):
        clusters.variance(np.ones(3))


def test_2021_2023_has_estimates_from_what_it_has_published(build, tmp_path):
    mmhg = {"SY": [110, 110, 140, 110], "DI": [70] * 4}
    files = {
        "BMX": {"BMXBMI": [31, 22, 24, 29]},
        "TCHOL": {"LBXTC": [250, 180, 190, 260], "WTPH2YR": [300, 100, 100, 0]},
        "BPXO": {f"BPXO{kind}{reading}": mmhg[kind] for kind in mmhg for reading in "123"},
        "BPQ": {"BPQ020": [1, 2, 2, 1], "BPQ150": [1, None, None, 1]},
        "DEMO": {"RIDEXPRG": [2] * 4},
    }
    write_release(tmp_path / "cdc", "2021-2023", files)
    config = {"cohorts": {"nhanes": {"kind": "nhanes"}}, "sources": {"nhanes": "cdc"}}
    rows = build(tmp_path, config).sql("FROM nhanes.prevalence WHERE sex = 'all'")
    assert {name: rest for name, *rest in rows["condition", "percent", "weight"].rows()} == {
        "obesity": [25, "exam_weight"],
        "severe_obesity": [0, "exam_weight"],
        "hypertension": [75, "exam_weight"],
        "high_cholesterol": [60, "phlebotomy_weight"],
    }
    assert set(rows["reliability"]) == {"suppress"}
