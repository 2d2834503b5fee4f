"""The kind `validate`, against scikit-learn, scikit-survival and a planted miscalibration."""

import shutil

import lxml.html
import numpy as np
import polars as pl
import pytest
import yaml
from polars.testing import assert_frame_equal
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score, r2_score, roc_auc_score
from sksurv.metrics import concordance_index_censored, cumulative_dynamic_auc
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.util import Surv

import biobank_assets as ba
from biobank_assets_tests.sharing.sites import TRAINED, cohort, people

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
AWAY = people(1500, 5, hazard=2).with_columns(pl.col("amine") + 1)
TRUE_RISK = "1 - exp(-5 * 2 / 12 * exp((age - 60) / 25 + 0.8 * marker))"


def validate(model, **settings):
    return {"kind": "validate", "cohort": "away", "model": model, "replicates": 200} | settings


@pytest.fixture(scope="module")
def away(tmp_path_factory, build, home):
    folder = tmp_path_factory.mktemp("away")
    studies = {name: validate(str(home / f"{name}.model")) for name in TRAINED}
    studies["unusual"] |= {"label": "ill"}
    studies["published"] = validate(None, score="chance", terms={"chance": TRUE_RISK}, risk_years=5)
    studies["column"] = validate(None, score="marker", label="ill", outcomes="death", horizons=[5])
    return build(folder, {"cohorts": {"away": cohort(folder, "away", AWAY)}, "studies": studies})


def figures(built, study, where="true", table="metrics"):
    rows = built.sql(f"FROM validation.{table} WHERE study = '{study}' AND {where}")
    assert rows["metric"].is_unique().all()
    return {row["metric"]: row for row in rows.to_dicts()}


def test_analytes_are_judged_on_their_scale_and_recalibrated(away, home):
    imputed = ba.load_model(home / "panel.model").apply(AWAY)
    lipid, amine = (figures(away, "panel", f"target = '{name}'") for name in ("lipid", "amine"))
    expected = r2_score(AWAY["lipid"].log(), imputed["lipid"].log())
    assert lipid["r2"]["value"] == pytest.approx(expected, abs=1e-4)
    assert lipid["r2"]["ci_low"] < expected < lipid["r2"]["ci_high"] < expected + 0.03
    assert lipid["coverage_90"]["value"] == pytest.approx(0.9, abs=0.04)
    # This laboratory reads amine 1 higher, and 0.25 of its variance of 1.5 is noise.
    assert amine["r2"]["value"] == pytest.approx(
        r2_score(AWAY["amine"], imputed["amine"]), abs=1e-4
    )
    assert amine["r2"]["value"] < 0.3 and amine["r2"]["recalibrated"] == pytest.approx(
        0.83, abs=0.04
    )
    line = away.sql("SELECT slope, intercept FROM validation.recalibration WHERE target = 'amine'")
    assert line.row(0) == pytest.approx(np.polyfit(imputed["amine"], AWAY["amine"], 1), abs=1e-3)


def test_a_classifier_has_the_figures_of_its_scores(away, home):
    scores, found = ba.load_model(home / "ill.model").apply(AWAY), figures(away, "ill")
    chance, is_ill = scores.select(pl.selectors.ends_with("true")).to_series(), AWAY["ill"] == "yes"
    assert found["auroc"]["value"] == pytest.approx(roc_auc_score(is_ill, chance))
    kappa = cohen_kappa_score(is_ill, scores["predicted_class"] == "true")
    assert found["kappa"]["ci_low"] < found["kappa"]["value"] == pytest.approx(kappa)
    slope = LogisticRegression(C=1e6).fit(logit(chance.to_numpy())[:, None], is_ill).coef_.item()
    assert found["calibration_slope"]["value"] == pytest.approx(slope, abs=0.01)
    assert (found["auroc"]["n"], found["auroc"]["recalibrated"]) == (1500, None)
    men, is_male = figures(away, "ill", "subgroup = 'sex=male'", "subgroups"), AWAY["sex"] == "male"
    expected = roc_auc_score(is_ill.filter(is_male), chance.filter(is_male))
    assert (men["auroc"]["value"], men["auroc"]["n"]) == (pytest.approx(expected), is_male.sum())


def test_risks_that_are_too_low_still_rank_and_are_mended_by_recalibration(away, home):
    risk = ba.load_model(home / "future.model").apply(AWAY)["death_risk_5y"].to_numpy()
    found, died, years = figures(away, "future"), AWAY["died"].to_numpy(), AWAY["years"].to_numpy()
    c = concordance_index_censored(died & (years <= 5), years.clip(max=5), risk)[0]
    assert found["c_index"]["value"] == pytest.approx(c, abs=1e-6)
    assert 0.01 < found["c_index"]["ci_high"] - c < 0.025
    observed = Surv.from_arrays(died, years)
    auroc = cumulative_dynamic_auc(observed, observed, risk, [5])[0].item()
    assert found["auroc"]["value"] == pytest.approx(auroc, abs=1e-3)
    times, surviving = kaplan_meier_estimator(died, years)
    ratio = found["observed_to_expected"]
    assert ratio["value"] == pytest.approx((1 - surviving[times <= 5][-1]) / risk.mean(), rel=1e-3)
    assert ratio["ci_low"] > 1.3 and ratio["recalibrated"] == pytest.approx(1, abs=0.02)
    assert found["brier"]["recalibrated"] < found["brier"]["value"] - 0.02
    at_half = "FROM validation.net_benefit WHERE study = 'future' AND threshold = 0.5"
    benefit = dict(away.sql(f"SELECT model, net_benefit {at_half}").rows())
    assert benefit["treat_all"] == pytest.approx(1 - 2 * surviving[times <= 5][-1], abs=1e-6)
    assert benefit["recalibrated"] > benefit["frozen"] > benefit["treat_all"]


def test_the_true_risk_as_a_published_formula_is_calibrated(away):
    found = figures(away, "published")
    for metric in ("observed_to_expected", "calibration_slope"):
        assert found[metric]["ci_low"] < 1 < found[metric]["ci_high"]


def test_signatures_columns_and_profiles_rank(away, home):
    died, years = AWAY["died"].to_numpy(), AWAY["years"].to_numpy()
    signature = ba.load_model(home / "scan.model").apply(AWAY)["death_signature_2"]
    for study, where, score in (
        ("scan", "arm = 'signature_2'", signature),
        ("column", "target = 'death' AND horizon_years IS NULL", AWAY["marker"]),
    ):
        c = concordance_index_censored(died, years, score.to_numpy())[0]
        assert figures(away, study, where)["c_index"]["value"] == pytest.approx(c, abs=1e-6)
    auroc = figures(away, "column", "target = 'ill'")["auroc"]["value"]
    assert auroc == pytest.approx(roc_auc_score(AWAY["ill"] == "yes", AWAY["marker"]))
    assert set(figures(away, "column", "horizon_years = 5")) == {"c_index", "auroc"}
    assert set(figures(away, "unusual")) == {"auroc"}


def test_the_report_words_what_was_done(away):
    away.run.write_report()
    page = lxml.html.parse(away.run.project.report).getroot().text_content()
    for sentence in (
        "In away, the frozen model's median R² is",
        "the ratio of observed to expected cases is 1.",
        "trained on 701 samples of home, was applied unchanged to 1,500 people, without weights",
    ):
        assert sentence in page
    assert "covariates were" not in page


def run(build, folder, rows, study, **cohort_settings):
    cohorts = {"away": cohort(folder, "away", rows) | cohort_settings}
    return build(folder, {"cohorts": cohorts, "studies": {"check": study}}, may_fail=True)


def test_missing_inputs_and_shift_are_reported(build, home, tmp_path):
    rows = AWAY.drop("site").with_columns(pl.col("marker") + 1, pl.col("urea") * 0.357)
    study = validate(str(home / "ill.model"))
    [reason] = run(build, tmp_path, rows, study).failures.values()
    assert "'urea' looks like another unit" in reason
    built = run(build, tmp_path, rows, study | {"accept_shift": "urea"})
    inputs = {row["input"]: row for row in built.sql("FROM validation.inputs").to_dicts()}
    assert [inputs[name]["status"] for name in ("site", "urea", "marker")] == [
        "absent",
        "shifted",
        "ok",
    ]
    assert inputs["marker"]["shift_sd"] == pytest.approx(1, abs=0.2)
    assert abs(inputs["crp"]["shift_sd"]) < 0.15
    assert any("lacks 1 of the model's inputs" in notice for notice in built.notices)


def test_oversampled_cases_get_no_calibration(build, home, tmp_path):
    found = figures(
        run(build, tmp_path, AWAY, validate(str(home / "future.model")), enriched=True), "check"
    )
    assert "oversampled" in found["observed_to_expected"]["status"] and "brier" not in found


def test_sampling_weights_restore_the_population(build, away, home, tmp_path):
    sampled = AWAY.filter((pl.col("ill") == "yes") | (pl.int_range(1500) % 3 == 0))
    sampled = sampled.with_columns(w=pl.when(pl.col("ill") == "yes").then(1.0).otherwise(3.0))
    found = figures(
        run(build, tmp_path, sampled, validate(str(home / "ill.model")), weight="w"), "check"
    )
    whole = figures(away, "ill")["observed_to_expected"]["value"]
    assert found["observed_to_expected"]["value"] == pytest.approx(whole, abs=0.04)


def test_labels_of_another_vocabulary_are_mapped_or_refused(build, away, home, tmp_path):
    rows = AWAY.with_columns(pl.col("ill").replace({"yes": "case", "no": "control"}))
    study = validate(str(home / "ill.model"))
    [reason] = run(build, tmp_path, rows, study).failures.values()
    assert "has 'case', 'control' here" in reason
    built = run(build, tmp_path, rows, study | {"classes": {"true": "case", "false": "control"}})
    assert figures(built, "check")["auroc"]["value"] == figures(away, "ill")["auroc"]["value"]


@pytest.mark.parametrize("name", TRAINED)
def test_a_file_knows_its_training_cohort(build, home, home_people, tmp_path, name):
    rows = pl.concat([AWAY.head(100), home_people.slice(200, 100)]).reverse()
    [reason] = run(build, tmp_path, rows, validate(str(home / f"{name}.model"))).failures.values()
    assert "trained the model, so they cannot validate it" in reason


def test_a_studys_own_people_are_left_out_and_their_namesakes_are_not(
    build, away, home, home_people, tmp_path
):
    folder = shutil.copytree(home, tmp_path / "copy", symlinks=True)
    config = yaml.safe_load((folder / "biobank.yaml").read_text())
    mixed = pl.concat([AWAY, home_people.gather_every(9)])
    namesakes = AWAY.head(700).with_columns(id=home_people["id"].head(700))
    for name, rows in {"away": mixed, "namesakes": namesakes}.items():
        config["cohorts"][name] = cohort(folder, name, rows)
    checks = {f"in_{c}": validate("future", cohort=c) for c in ("away", "namesakes", "home")}
    config["studies"] |= checks
    built = build(folder, config, *checks, may_fail=True)
    [reason] = built.failures.values()
    assert "701 of the people studied in cohort 'home' trained the model" in reason
    assert "in_away: 78 people who trained the model are left out." in built.notices
    query = "SELECT metric, value, n FROM validation.metrics WHERE study = '{}' ORDER BY 1"
    assert_frame_equal(built.sql(query.format("in_away")), away.sql(query.format("future")))
    assert figures(built, "in_namesakes")["c_index"]["n"] == 700


def test_a_file_means_what_its_card_says_and_knows_a_chosen_training_set(build, tmp_path):
    rows = people(900, 6).with_columns(site=pl.Series(["Lord", *"12" * 449, "1"]))
    settings = cohort(tmp_path, "home", rows)
    own = {"convert": {"urea": 1.6}, "recode": {"site": {"Lord": "1"}}, "categories": "site"}
    settings["modalities"]["clinical"] |= own | {"units": {"urea": "mg/dL"}}
    study = TRAINED["future"] | {"horizons": [5], "where": "crp > 0.8"}
    build(tmp_path, {"cohorts": {"home": settings}, "studies": {"future": study}})
    model, file = ba.open_project(tmp_path).model("future"), tmp_path / "future.model"
    model.export(file)
    with np.load(file) as archive:
        assert b"Lord" not in archive["tree"].tobytes()
    converted = rows.with_columns(pl.col("urea") * 1.6, pl.col("site").replace("Lord", "1"))
    risks = ba.load_model(file).apply(converted), model.apply(rows)
    assert risks[0]["death_risk_5y"].to_list() == pytest.approx(risks[1]["death_risk_5y"].to_list())

    def refusal(rows, unit="mg/dl", **settings):
        found = cohort(tmp_path / "other", "away", rows)
        found["modalities"]["clinical"]["units"] = {"urea": unit}
        config = {"cohorts": {"away": found}, "studies": {"check": validate(str(file), **settings)}}
        return "".join(build(tmp_path / "other", config, may_fail=True).failures.values())

    strangers = converted.with_columns(id="other " + pl.col("id"))
    assert refusal(strangers) == ""
    assert "is in mmol/L, and the model takes mg/dL" in refusal(strangers, "mmol/L")
    assert "no risk at 3 years, only at 5" in refusal(strangers, horizons=[3])
    assert "trained the model" in refusal(converted)
    assert "trained the model" in refusal(converted, where="marker > 0")
