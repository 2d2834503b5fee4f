import numpy as np
import polars as pl
import pytest

from biobank_assets.app.scoring import Scorer
from biobank_assets.errors import BiobankError
from biobank_assets.project.loading import load_project
from biobank_assets.studies.risk import demo as visits
from biobank_assets.studies.risk import tables
from biobank_assets.studies.risk.results import FAILED_CONTROL
from biobank_assets.studies.risk.risk_model import LACKS_INPUTS, RiskModel
from biobank_assets.studies.risk.selection import ValidationLoss
from biobank_assets_tests.real_nhanes import nhanes_cohort
from biobank_assets_tests.stored import stored_model
from biobank_assets_tests.studies.risk.clinics import cohort_of, evaluate, study_of


@pytest.fixture(scope="module")
def demo(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("visits")
    return build(folder, visits.write(folder), "kidney_risk")


def test_the_temporal_model_beats_its_control_and_the_latest_visit(demo):
    gains = demo.sql("from risk.comparisons where model = 'temporal' and metric = 'auroc'")
    assert set(gains["baseline"]) == {"temporal_reversed", "lightgbm"}
    assert gains["ci_low"].min() > 0
    assert demo.sql("select model from risk.selection where is_selected").item() == "temporal"


def test_held_out_risks_match_the_simulators(demo):
    persons, _ = visits.simulate()
    truth = persons.select(person_id="patient", truth=visits.true_risk(persons, 5))
    risks = demo.sql("from risk.predictions where horizon_years = 5").join(truth, "person_id")
    assert risks["risk"].mean() == pytest.approx(risks["truth"].mean(), rel=0.1)
    assert np.corrcoef(risks["risk"], risks["truth"])[0, 1] > 0.7
    assert risks.group_by("person_id").agg(pl.col("fold").n_unique())["fold"].max() == 1


def test_a_horizon_beyond_the_follow_up_abstains_everywhere(demo):
    late = demo.sql("from survival.horizons where horizon_years = 10")
    assert late["status"].str.starts_with("beyond the follow-up").all()
    assert late["auroc"].is_null().all() and late["is_simulated"].all()

    model = stored_model(demo, "kidney_risk", RiskModel)
    person = visits.simulate()[1].head(1)
    scores = model.score(pl.concat([person, person.clear(1)]))
    assert model.abstentions() == {"kidney_failure at 10 years": late["status"][0]}
    assert scores["kidney_failure_risk_10y"].is_null().all()
    assert scores["kidney_failure_status_10y"].to_list() == [late["status"][0]] * 2
    assert scores["kidney_failure_status_5y"].to_list() == ["ok", LACKS_INPUTS]
    assert scores["kidney_failure_risk_5y"].is_null().to_list() == [False, True]


def test_a_risk_that_cannot_be_given_is_refused_with_the_reason(demo):
    model = stored_model(demo, "kidney_risk", RiskModel)
    assert model.refusals(None, None) == model.refusals("kidney_failure", 5) == {}
    assert model.refusals(None, 10) == model.refusals("kidney_failure", 10) == model.abstentions()
    assert model.refusals(None, 2) == {
        "2 years": "not a horizon of the study, which has 1, 3, 5, 10"
    }
    assert "Did you mean 'kidney_failure'" in model.refusals("kidney failure", 5)["kidney failure"]


def test_the_stored_model_reads_a_history(demo):
    model = stored_model(demo, "kidney_risk", RiskModel)
    assert model.visit_columns() == ("person_id", "visit_years")
    people = pl.DataFrame(
        {
            "person_id": ["falling"] * 3 + ["steady"] * 3,
            "visit_years": [0, 1, 2] * 2,
            "filtration": [90, 85, 80, 80, 80, 80],
        }
    ).with_columns(age=60, sex=pl.lit("male"), inflammation=1, sodium=140)
    scores = model.score(people)
    assert scores["kidney_failure_risk_5y"][2] > 2 * scores["kidney_failure_risk_5y"][5]
    assert scores["visits_used"].to_list() == [1, 2, 3] * 2
    drivers = model.drivers(people).row(2, named=True)
    assert max(drivers, key=drivers.get) == "filtration"
    assert model.card.claim == "future risk"


def test_visits_that_name_no_person_are_not_taken_for_first_visits_unasked(demo):
    project = demo.run.project
    scorer = Scorer.load(project, "kidney_risk", promoted=False)
    own, path = project.folder / "clinic_visits.csv", project.folder / "nameless.csv"
    pl.read_csv(own).drop("patient").write_csv(path)
    with pytest.raises(BiobankError, match="'person_id' and 'visit_years'"):
        scorer.score_file(path)
    assert scorer.score_file(path, allow_missing=True).results["visits_used"].max() == 1

    named = project.folder / "named.csv"
    pl.read_csv(own).with_columns(person_id="patient", visit_years="years_in_study").write_csv(
        named
    )
    scores = scorer.score_file(own).results
    assert scores["visits_used"].max() == 4 and scores["why_no_score"].count() == 0
    assert scorer.score_file(named).results.equals(scores)


def test_without_trends_the_temporal_model_fails_its_control(build, tmp_path):
    config = visits.write(tmp_path, trend_effect=0)
    built = build(tmp_path, config, "kidney_risk")
    row = built.sql("from survival.horizons where model = 'temporal' and horizon_years = 5")
    assert row.select("status", "auroc").row(0) == (FAILED_CONTROL, None)
    assert not built.sql("select is_eligible from risk.selection where model = 'temporal'").item()

    config["studies"]["kidney_risk"]["outcomes"] = ["kidney_failure", "death"]
    refitted = {
        name for name in build(tmp_path, config, "kidney_risk").computed if "horizons [" in name
    }
    assert refitted == {"studies/kidney_risk/horizons [death]"}


def test_a_temporal_model_that_was_lucky_in_validation_is_not_stored():
    rng, people = np.random.default_rng(0), 600
    level = np.repeat(rng.standard_normal(people), 2)
    onset = np.repeat(rng.exponential(size=people), 2) * 8 * np.exp(-level)
    visit = np.tile([0, 1], people)
    cohort = cohort_of(
        pl.DataFrame({"level": level}),
        {"death": (onset.clip(max=6), onset < 6)},
        {"person_id": np.repeat(np.arange(people), 2), "visit": visit},
    )
    results = evaluate(cohort, study_of(horizons=[5]), "death")
    final = results.fits[results.plan.final]
    final.losses[tables.TEMPORAL] = ValidationLoss(is_barred=False, miscalibration=0, brier=0)

    assert final.selected == tables.TEMPORAL
    assert results.model.method in (tables.COX, tables.LIGHTGBM)
    selection = results.tables()[tables.SELECTION].filter(model=tables.TEMPORAL)
    assert selection.select("is_eligible", "is_selected").row(0) == (False, False)


def test_a_release_with_twice_the_hazard_shows_when_held_out():
    random, release = np.random.default_rng(0), np.repeat(["a", "b", "c"], [2500, 2500, 1500])
    x = random.normal(size=len(release))
    years = random.exponential(1 / (0.02 * np.exp(0.7 * x) * np.where(release == "c", 2, 1)))
    outcomes = {"death": (np.minimum(years, 6), years < 6)}
    cohort = cohort_of(pl.DataFrame({"x": x}), outcomes, {"release": release})
    found = evaluate(cohort, study_of(horizons=[0.1, 5]), "death").tables()
    ratios = found[tables.RELEASES].filter(horizon_years=5)["observed_to_expected"]
    assert ratios[2] == pytest.approx(1.85, abs=0.25)
    assert ratios[:2].max() < 0.9
    early = found[tables.RELEASES].filter(horizon_years=0.1)["status"]
    assert early.str.starts_with("in the other releases, too few events").all()


def test_inputs_that_mean_nothing_score_at_chance():
    random = np.random.default_rng(0)
    years = random.exponential(20, 1500)
    outcomes = {"death": (np.minimum(years, 6), years < 6)}
    cohort = cohort_of(pl.DataFrame(random.normal(size=(1500, 30))), outcomes)
    rows = evaluate(cohort, study_of(horizons=[5]), "death").tables()[tables.HORIZONS]
    assert (rows["auroc_ci_low"] < 0.5).all() and (rows["auroc_ci_high"] > 0.5).all()
    assert (rows["brier"] / rows["null_brier"]).to_numpy() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("is_prevalent", [False, True])
def test_an_outcome_that_is_too_rare_gets_reasons_and_no_model(is_prevalent):
    outcomes = {"rare": (np.full(100, 12), np.arange(100) < 3, [is_prevalent] * 100)}
    results = evaluate(cohort_of(pl.DataFrame({"x": range(100)}), outcomes), study_of(), "rare")
    statuses = results.tables()[tables.HORIZONS]["status"]
    assert len(statuses) == 12 and statuses.str.starts_with("too few events").all()
    assert results.model.equation is None


def test_five_year_mortality_in_nhanes_is_calibrated(shared_data, tmp_path):
    study = load_project(tmp_path).config.studies["mortality_risk"]
    found = evaluate(nhanes_cohort(shared_data), study, "all_cause").tables()
    rows = found[tables.HORIZONS].filter(horizon_years=5)
    assert rows["model"].to_list() == ["cox", "lightgbm", "selected"]
    assert rows["calibration_slope", "observed_to_expected"].to_numpy() == pytest.approx(1, abs=0.1)
    assert rows["auroc"].min() > 0.88
    by_release = found[tables.RELEASES].filter(horizon_years=5, status="ok")
    assert by_release.height == 9 and by_release["auroc"].min() > 0.86
