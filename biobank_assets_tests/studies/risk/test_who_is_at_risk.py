"""Sampling weights, histories and diseases of one sex."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from biobank_assets.cohort.cohort import ROW
from biobank_assets.cohort.design import SurveyDesign, Weight
from biobank_assets.cohort.info import OutcomeFacts
from biobank_assets.studies.risk import tables
from biobank_assets.studies.risk.people import extract
from biobank_assets.studies.risk.risk_model import NOT_AT_RISK, RiskModel
from biobank_assets.studies.samples import NO_POPULATION
from biobank_assets_tests.studies.risk.clinics import cohort_of, evaluate, study_of, unweighted


def with_weights(cohort, weights):
    design = pl.DataFrame({"stratum": "all", "psu": cohort.samples["person_id"], "w": weights})
    facts = {"design": SurveyDesign(weights={"w": Weight()}, default_weight="w")}
    modalities = {**cohort.modalities, "design": design.with_row_index(ROW).lazy()}
    return replace(cohort, modalities=modalities, info=cohort.info.model_copy(update=facts))


def model_of(cohort, study, *diseases):
    results = [evaluate(cohort, study, disease) for disease in diseases]
    models = [each.model for each in results]
    return RiskModel.of(models, results[0].layout, study, tables.HORIZONS.empty(), 0, "")


@pytest.fixture(scope="module")
def case_cohort():
    """Every case and a twentieth of the others, with each one's true five-year risk."""
    rng, people = np.random.default_rng(0), 30_000
    x = rng.normal(size=people)
    hazard, dying = 0.006 * np.exp(0.7 * x), 0.02
    latent = rng.exponential(size=(3, people)) / np.stack(np.broadcast_arrays(0.1, hazard, dying))
    years, cause = latent.min(axis=0), latent.argmin(axis=0)
    truth = hazard / (hazard + dying) * -np.expm1(-5 * (hazard + dying))
    is_case = (cause == 1) & (years < 6)
    kept = is_case | (rng.random(people) < 0.05)
    outcomes = {"ill": (years[kept], cause[kept] == 1), "death": (years[kept], cause[kept] == 2)}
    cohort = cohort_of(pl.DataFrame({"x": x[kept]}), outcomes, is_enriched=True)
    return cohort, np.where(is_case, 1.0, 20.0)[kept], truth[kept], truth.mean()


def test_oversampled_cases_without_weights_give_no_risk(case_cohort):
    results = evaluate(case_cohort[0], study_of(horizons=[5]), "ill")
    found = results.tables()
    assert set(found[tables.HORIZONS]["status"]) == {NO_POPULATION}
    assert found[tables.INCIDENCE].is_empty() and results.model.equation is None


def test_with_their_weights_the_risks_are_the_populations(case_cohort):
    cohort, weights, truth, mean = case_cohort
    results = evaluate(with_weights(cohort, weights), study_of(horizons=[5]), "ill")
    found = results.tables()
    for row in found[tables.HORIZONS].iter_rows(named=True):
        assert (row["weight"], row["is_enriched"]) == ("w", False)
        assert (row["observed"], row["expected"]) == pytest.approx((mean, mean), rel=0.1)
        assert row["calibration_slope"] == pytest.approx(1, abs=0.15)
        assert row["brier"] == pytest.approx(np.average(truth * (1 - truth), weights=weights), 0.1)
    assert found[tables.INCIDENCE]["incidence"][-1] == pytest.approx(mean, rel=0.1)
    risks = results.model.equation.risks(cohort.select("x"))[:, 0]
    assert np.median(np.abs(np.log(risks / truth))) < 0.1


def test_a_whole_weight_is_that_many_copies():
    rng = np.random.default_rng(0)
    plain = unweighted(rng.integers(1, 9, 60) * 1.0, rng.integers(3, size=60), np.arange(60))
    weights = rng.integers(1, 5, 60)
    weighted, copied = replace(plain, weight=weights * 1.0), plain[np.repeat(plain.person, weights)]
    totals = np.bincount(copied.person, copied.at(6).weights)
    assert weighted.at(6).weights == pytest.approx(totals)
    curves = (
        times.incidence(np.arange(8.0))["incidence"].to_numpy() for times in (weighted, copied)
    )
    assert next(curves) == pytest.approx(next(curves))


@pytest.fixture(scope="module")
def clinic():
    rng, people = np.random.default_rng(0), 900
    is_male, had = rng.random((2, people)) < [[0.5], [0.2]]
    inputs = {"x": rng.normal(size=people), "sex": np.where(is_male, "male", "female"), "had": had}
    years = rng.exponential(8, people)
    outcomes = {
        "death": (years.clip(max=6), years < 6),
        "prostate": (pl.Series(years.clip(max=6) / 1.1).set(pl.Series(~is_male), None), years < 4),
    }
    cohort = cohort_of(pl.DataFrame(inputs), outcomes, roles={"sex": "sex"})
    facts = {
        "death": OutcomeFacts(label="Death from diabetes", is_death=True, history=("had",)),
        "prostate": OutcomeFacts(label="prostate", at_risk="men"),
    }
    return replace(cohort, info=cohort.info.model_copy(update={"outcomes": facts}))


@pytest.mark.parametrize("rule", [True, {"death": "had"}])
def test_a_history_excludes_from_its_own_outcome_alone(clinic, rule):
    def at_risk(**settings):
        return dict(
            extract(clinic, study_of(**settings)).event_times["disease"].value_counts().rows()
        )

    before, after = at_risk(), at_risk(endpoints={"exclude_history": rule})
    assert before["death"] - after["death"] == clinic.select("had").to_series().sum()
    assert before["prostate"] == after["prostate"]


def test_the_card_says_whom_each_risk_is_for_and_others_get_none(clinic):
    model = model_of(clinic, study_of(horizons=[3]), "death", "prostate")
    assert "death from diabetes, whether or not the person has the disease" in model.card.summary
    assert "prostate, for someone in whom it has not yet occurred, among men" in model.card.summary
    scores = model.score(pl.DataFrame({"x": 0.0, "sex": ["male", "female"], "had": False}))
    assert scores["prostate_status_3y"].to_list() == ["ok", NOT_AT_RISK]
    assert scores["prostate_risk_3y"].is_null().to_list() == [False, True]
    assert not scores["death_risk_3y"].has_nulls()
