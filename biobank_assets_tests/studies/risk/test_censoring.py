import numpy as np
import polars as pl
import pytest

from biobank_assets.studies.risk import metrics, tables
from biobank_assets.studies.risk.censoring import risk_strata
from biobank_assets.studies.risk.event_times import CENSORED, EVENT
from biobank_assets_tests.studies.risk.clinics import cohort_of, evaluate, study_of, unweighted


def dropping_out(seed, rows, dependence):
    """An input that raises the hazard and maybe that of leaving, the course, and 5-year risks."""
    random = np.random.default_rng(seed)
    x = random.normal(size=rows)
    rate = 0.08 * np.exp(x)
    rates = np.broadcast_arrays(0.15 * np.exp(dependence * x), rate, 0.05)
    latent = random.exponential(size=(3, rows)) / rates
    times = unweighted(latent.min(axis=0), latent.argmin(axis=0), np.arange(rows))
    return x, times, rate / (rate + 0.05) * (1 - np.exp(-5 * (rate + 0.05)))


@pytest.mark.parametrize("dependence", [-1, 0.5, 1])
def test_true_risks_look_calibrated_whoever_leaves_first(dependence):
    _, times, risk = dropping_out(0, 40_000, dependence)
    for figure in metrics.observed_to_expected, metrics.calibration_slope:
        assert abs(figure(times.at(5), risk).value - 1) > 0.08
        assert figure(times.at(5, risk), risk).value == pytest.approx(1, abs=0.04)


def test_observed_is_the_mean_incidence_of_the_strata():
    _, times, risk = dropping_out(0, 3000, 1)
    times = unweighted(np.ceil(12 * times.years) / 12, times.cause, times.person)
    strata = risk_strata(risk, times.years >= 5)
    each = [times[strata == s].incidence(np.array([5.0]))["incidence"].item() for s in set(strata)]
    outcome = times.at(5, risk)
    assert outcome.strata == len(each) > 10
    assert metrics.observed(outcome).value == pytest.approx(np.array(each)[strata].mean())


@pytest.mark.parametrize("visits", [1, 6])
def test_censoring_that_ignores_risk_seldom_gets_strata(visits):
    rows = np.repeat(np.arange(300), visits)
    draws = (dropping_out(seed, 300, 0) for seed in range(400))
    assert np.mean([times[rows].at(5, risk[rows]).strata > 1 for _, times, risk in draws]) < 0.025


@pytest.mark.parametrize("seed", range(20))
def test_a_stratum_has_people_followed_to_the_horizon_and_keeps_ties_together(seed):
    random = np.random.default_rng(seed)
    risk = random.random(random.integers(200, 3000)).round(random.integers(4))
    is_followed = random.random(len(risk)) < (1 - risk) ** 4
    strata = risk_strata(risk, is_followed)
    assert np.bincount(strata).min() >= 50
    assert np.bincount(strata, is_followed).min() >= 5
    assert len(set(zip(risk, strata, strict=True))) == len(set(risk))
    assert (np.diff(strata[np.argsort(risk)]) <= 0).all()


def test_too_few_for_two_strata_make_one():
    assert not risk_strata(np.linspace(0, 1, 500), np.arange(500) < 3).any()


def test_a_study_reports_the_true_risk_although_the_sick_leave_first():
    x, times, risk = dropping_out(0, 8000, 1)
    outcomes = {
        "stroke": (times.years, times.cause == EVENT),
        "death": (times.years, ~np.isin(times.cause, [CENSORED, EVENT])),
    }
    cohort = cohort_of(pl.DataFrame({"x": x}), outcomes, {"release": ["a", "b"] * 4000})
    found = evaluate(cohort, study_of(horizons=[5]), "stroke").tables()
    for rows in found[tables.HORIZONS], found[tables.RELEASES]:
        assert rows["observed"].to_numpy() == pytest.approx(risk.mean(), abs=0.025)
        assert rows["censoring_strata"].min() > 10
    assert found[tables.SELECTION]["miscalibration"].max() == 0
