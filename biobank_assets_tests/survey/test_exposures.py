import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from biobank_assets.cohort import Cohort, CohortInfo
from biobank_assets.cohort.cohort import ROW, make_samples
from biobank_assets.errors import BiobankError
from biobank_assets.sources.nhanes.estimate_settings import CONDITIONS
from biobank_assets.studies.survival.exposures import study_exposures
from biobank_assets.studies.survival.settings import SurvivalStudy
from biobank_assets.tables.checks import validated
from biobank_assets_tests.manual.pages import blocks, example
from biobank_assets_tests.real_nhanes import nhanes_cohort

R = json.loads(Path(__file__).with_name("reference.json").read_bytes())
EARLY = ("1999-2000", "2001-2002", "2003-2004")
N = 4000


def tables(cohort, **settings):
    """The exclusions, the baseline table and the hazard ratios."""
    study = SurvivalStudy(kind="survival", cohort=cohort.name, **settings)
    made = study_exposures(cohort, study, lambda done, total: None)
    three = list(made.items())[:3]
    return [validated(table, rows.with_columns(study=pl.lit("s"))) for table, rows in three]


def assert_as_in_r(rows, name):
    assert rows["log_hazard_ratio"].to_list() == pytest.approx(R[name]["estimate"], rel=1e-6)
    assert rows["se"].to_list() == pytest.approx(R[name]["se"], rel=1e-6)
    assert rows.select("n", "events").row(0) == (R[name]["n"], R[name]["events"])


@pytest.mark.parametrize("scale", [1, 1e-7])
def test_four_year_weights_match_r_at_any_scale(shared_data, scale):
    cohort = nhanes_cohort(shared_data, *EARLY)
    design = cohort.modalities["design"].with_columns(pl.selectors.contains("weight") * scale)
    cohort = replace(cohort, modalities={**cohort.modalities, "design": design})
    _, baseline, ratios = tables(cohort, exposures=["hba1c_pct", "ethnicity"], outcomes="all_cause")
    ratios = ratios.filter(adjustment="adjusted")
    assert_as_in_r(ratios.filter(contrast="per unit"), "hba1c")
    assert_as_in_r(ratios.filter(reference="white"), "ethnicity")
    hba1c = baseline.filter(pl.col("exposure_level").is_null(), variable="hba1c_pct")
    expected = R["hba1c_mean"]["estimate"], R["hba1c_mean"]["se"], R["hba1c_sd"]
    assert hba1c.select("estimate", "se", "sd").row(0) == pytest.approx(expected)


def test_age_as_the_time_scale_matches_r_with_the_capped_ages_apart(shared_data):
    flow, _, ratios = tables(
        nhanes_cohort(shared_data, *EARLY),
        exposures="hba1c_pct",
        adjustments={"bmi": "bmi"},
        strata="sex",
        time_scale="age",
        outcomes="all_cause",
    )
    assert_as_in_r(ratios.filter(contrast="per unit"), "by_age")
    assert "no time at risk" in flow["reason"]


def test_thirds_are_of_the_people_analysed(shared_data):
    *_, ratios = tables(
        nhanes_cohort(shared_data, *EARLY),
        where="age_years >= 60",
        terms={"third": "'T' || ntile(3) OVER (ORDER BY hba1c_pct)"},
        exposures="third",
        adjustments={"basic": ["age", "sex"]},
        outcomes="all_cause",
    )
    assert ratios["level_n"].to_list() == pytest.approx([ratios["n"][0] / 3] * 2, abs=1)


def test_a_peptide_s_ratio_is_on_logs_and_where_narrows_the_weight(build, shared_data, tmp_path):
    for release in (*EARLY, "mortality"):
        shutil.copytree(shared_data / "nhanes" / release, tmp_path / "cdc" / release)
    study = {"kind": "survival", "cohort": "nhanes", "outcomes": "all_cause"}
    studies = {
        "peptide": {
            "where": "bmi > 0",
            "analytes": "nt_probnp_pg_ml",
            "exposures": "nt_probnp_pg_ml",
        },
        "fasted": {
            "where": "fasting_glucose_mg_dl < 126",
            "analytes": "hba1c_pct",
            "exposures": "hba1c_pct",
        },
    }
    config = {"sources": {"nhanes": "cdc"}, "cohorts": {"nhanes": {"kind": "nhanes"}}}
    built = build(tmp_path, config | {"studies": {name: study | s for name, s in studies.items()}})
    exposures = built.sql(
        "FROM survival.hazard_ratios WHERE adjustment = 'adjusted' AND contrast = 'per SD'"
    )
    assert_as_in_r(exposures.filter(study="peptide"), "peptide")
    for rows in (exposures, built.sql("FROM survival.associations")):
        [peptide] = rows.filter(study="peptide").to_dicts()
        assert peptide["hazard_ratio"] == pytest.approx(np.exp(R["peptide"]["estimate"][0]))
        assert peptide["scale"] == "log"
        assert rows.filter(study="fasted")["weight"].item() == "fasting_weight"


def test_a_subpopulation_of_the_fasting_sample_matches_r(shared_data):
    flow, _, ratios = tables(
        nhanes_cohort(shared_data, "2005-2006", "2007-2008", "2017-2020"),
        exposures="log_triglycerides",
        terms={"log_triglycerides": "ln(fasting_triglycerides_mg_dl)"},
        adjustments={"age": "age"},
        where="sex = 'female'",
        outcomes="heart_disease",
    )
    assert_as_in_r(ratios.filter(contrast="per unit"), "triglycerides")
    assert set(ratios["weight"]) == {"fasting_weight"}
    assert flow["remaining"][0] == 10348 + 10149
    assert flow["remaining"][-1] == R["triglycerides"]["n"]


def test_people_with_a_value_but_no_weight_are_counted_out(shared_data):
    cohort = nhanes_cohort(shared_data, "2011-2012")
    flow, *_ = tables(cohort, exposures="arachidonic_acid_umol_l", outcomes="all_cause")
    assert flow["reason"][-1] == "outside the sample of fatty_acid_weight"


def test_subsamples_without_a_common_weight_are_refused(shared_data):
    with pytest.raises(BiobankError, match="No valid weight exists"):
        cohort = nhanes_cohort(shared_data, "2013-2014")
        tables(cohort, exposures="caffeine_umol_l", covariates="insulin_uu_ml")


def test_the_manual_s_examples_run(build, shared_data, tmp_path):
    walk_through = example("arm-circumference")
    [estimates] = (e for e in blocks("how-to/nhanes-paper.md", "yaml") if "estimates:" in e)
    assert len(walk_through.splitlines()) < 20
    for release in (*EARLY, "mortality"):
        shutil.copytree(shared_data / "nhanes" / release, tmp_path / "cdc" / release)
    config = yaml.safe_load(walk_through) | {"sources": {"nhanes": "cdc"}}
    asked = yaml.safe_load(estimates)["cohorts"]["nhanes"]["estimates"]
    asked["subgroups"]["race"], asked["periods"] = "ethnicity", {"1999-2004": list(EARLY)}
    config["cohorts"]["nhanes"]["estimates"] = asked
    built = build(tmp_path, config)

    query = "FROM survival.hazard_ratios WHERE adjustment = 'basic' AND contrast = 'per unit'"
    assert_as_in_r(built.sql(query), "arm")
    prevalence = built.sql("FROM nhanes.prevalence")
    assert set(prevalence["condition"]) == {*CONDITIONS, "smoking", "low_egfr"}
    assert set(prevalence["cycle"]) == {*EARLY, "1999-2004"}
    assert {"all", "poor", "race=black"} <= set(built.sql("FROM nhanes.means")["subgroup"])


@pytest.fixture(scope="module")
def clinic():
    """`harm` has a log hazard ratio of 0.5, `fading` acts only in the first year, `noise` never."""
    rng = np.random.default_rng(0)
    age, noise, fading = rng.normal(size=(3, N))
    harm = age + rng.normal(size=N)
    rate = 0.2 * np.exp(0.5 * harm + 0.7 * age)
    early, late = rng.exponential(1 / (rate * np.exp(fading))), 1 + rng.exponential(1 / rate)
    time = np.where(early < 1, early, late)
    values = pl.DataFrame({"age": age, "harm": harm, "noise": noise, "fading": fading})
    values = values.with_row_index(ROW).with_columns(
        group=pl.Series(rng.choice(["a", "b", "c"], N, p=[0.2, 0.5, 0.3])),
        gappy=pl.when(pl.col(ROW) >= 100).then("noise").otherwise(np.nan),
    )
    outcomes = values.select(
        ROW,
        disease=pl.lit("gout"),
        time_years=np.minimum(time, 5),
        is_event=time < 5,
        is_prevalent=pl.col(ROW) < 40,
    )
    info = CohortInfo(covariates=("age",))
    samples = make_samples(map(str, range(N)))
    return Cohort("clinic", samples, {"all": values.lazy()}, outcomes=outcomes.lazy(), info=info)


def test_without_a_design_planted_effects_are_found(clinic):
    *_, ratios = tables(clinic, exposures=["harm", "noise"], adjustments={"a": ["age", "fading"]})
    harm, noise = ratios.filter(contrast="per unit").to_dicts()
    assert harm["hazard_ratio"] == pytest.approx(np.exp(0.5), rel=0.08)
    assert noise["ci_low"] < 1 < noise["ci_high"]
    assert harm["weight"] is harm["degrees_of_freedom"] is None

    X, outcome = clinic.select(["harm", "age", "fading"])[40:], clinic.events()[40:]
    y = Surv.from_arrays(outcome["is_event"], outcome["time_years"])
    peer = CoxPHSurvivalAnalysis(ties="efron").fit(X.to_numpy(), y)
    assert harm["log_hazard_ratio"] == pytest.approx(peer.coef_[0], rel=1e-5)
    per_sd = ratios.filter(exposure="harm", contrast="per SD")["log_hazard_ratio"].item()
    assert per_sd == pytest.approx(peer.coef_[0] * X["harm"].std(), rel=1e-5)
    quartiles = ratios.filter(pl.col("reference").str.starts_with("Q1"), exposure="harm")
    assert quartiles["hazard_ratio"].is_sorted()
    assert quartiles["level_n"].to_list() == [(N - 40) / 4] * 3


def test_a_fading_effect_fails_the_check_of_proportional_hazards(clinic):
    *_, ratios = tables(clinic, exposures=["fading", "noise"])
    fading, noise = ratios.filter(contrast="per unit", adjustment="adjusted")["ph_p_value"]
    assert fading < 1e-9 < 0.01 < noise


def test_the_flow_accounts_for_everyone(clinic):
    person = pl.col("sample_id").replace("3999", "3998")
    twice = replace(clinic, samples=clinic.samples.with_columns(person_id=person))
    flow, baseline, ratios = tables(twice, exposures="gappy", endpoints={"exclude_days": 1e-9})
    assert flow.select("reason", "excluded").rows()[1:] == [
        ("had the disease at baseline", 40),
        ("no value of gappy", 60),
        ("a later sample of the same person", 1),
    ]
    assert set(ratios["n"]) == {flow["remaining"][-1]} == {N - 101}
    assert baseline.filter(variable="age").drop_nulls("exposure_level")["n"].sum() == N - 101


def test_categories_and_what_cannot_be_estimated(clinic):
    terms = {"old": "age > 0", "months": "12 * age", "one": "1", "tied": "GREATEST(noise, 0.3)"}
    settings = {"exposures": ["group", *terms], "terms": terms}
    *_, default = tables(clinic, **settings)
    assert set(default.filter(exposure="group")["reference"]) == {"b"}
    assert default.filter(exposure="old")["adjusted_for"].to_list() == ["", ""]
    assert default.filter(exposure="tied")["reference"][-1] == "Q1-Q2 (up to 0.3)"
    *_, ratios = tables(
        clinic, **settings, adjustments={"a": "age"}, reference_levels={"group": "c"}
    )
    assert ratios.filter(exposure="group")["contrast"].to_list() == ["a", "b"]
    statuses = dict(ratios.unique("exposure", keep="first").select("exposure", "status").rows())
    assert statuses["months"] == "the adjustments determine the exposure"
    assert statuses["one"] == "the exposure is constant"
    *_, few = tables(clinic, exposures="harm", where="noise > 3")
    assert few["status"].str.starts_with("too few events").all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"exposures": "harn"}, "Did you mean 'harm'"),
        ({"exposures": "group", "reference_levels": {"group": "z"}}, "Nobody analysed has"),
        ({"exposures": "harm", "reference_levels": {"harm": "1"}}, "no categorical exposure"),
        ({"exposures": "x", "terms": {"x": "ln(0 * age)"}}, "undefined for 3,960 people"),
        ({"exposures": "x", "terms": {"x": "ln(age)"}}, "undefined for"),
        ({"exposures": "x", "terms": {"x": "age +"}}, "cannot be evaluated"),
        ({"exposures": "age", "terms": {"age": "2 * age"}}, "already a column"),
    ],
)
def test_bad_settings_are_refused(clinic, settings, message):
    with pytest.raises(BiobankError, match=message):
        tables(clinic, **settings)
