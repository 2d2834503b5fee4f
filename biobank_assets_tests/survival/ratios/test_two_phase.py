"""The corrected hazard ratio, against R, the jackknife, and truths that it is not told."""

import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from biobank_assets.survival import fit_cox
from biobank_assets.survival.associations import Panel
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.ratios.residuals import People, score_residuals
from biobank_assets.survival.ratios.two_phase import UNLIKE, TwoPhase
from biobank_assets.survival.risk_sets import RiskSets
from biobank_assets_tests.conftest import SHARED_DATA
from biobank_assets_tests.survival.ratios import hidden_assays


@pytest.fixture(scope="module")
def nhanes(shared_data):
    return hidden_assays.Nhanes.read(shared_data)


def as_frame(measured, imputed, covariates, outcomes, stratum=0):
    columns = {"measured": measured, "imputed": imputed, "stratum": stratum}
    columns |= {"time": outcomes.time[:, 0], "event": 1 * outcomes.event[:, 0]}
    return pl.DataFrame(columns | {f"covariate_{j}": c for j, c in enumerate(covariates.T)})


def of_nhanes(nhanes):
    measured, imputed, *rest = nhanes.draw(0)
    return {
        name: as_frame(measured[:, j], imputed[:, j], *rest)
        for j, name in enumerate(hidden_assays.ANALYTES)
    }


def case_cohort():
    rng = np.random.default_rng(0)
    drawn = hidden_assays.simulated(rng, 8000)
    measured = np.where(drawn["died"] | (rng.random(8000) < 0.15), drawn["analyte"], np.nan)
    outcomes = Outcomes.checked(8000, drawn["years"], drawn["died"])
    return as_frame(measured, drawn["x"], drawn["age"][:, None], outcomes, 1 * drawn["died"])


def assert_agrees_with_r(name, frame):
    expected = json.loads(Path(__file__).with_name("two_phase.json").read_text())[name]
    share = frame.select(pl.col("measured").is_not_nan().mean().over("stratum")).to_numpy()[:, 0]
    columns = (frame.select(c).to_numpy() for c in ("measured", "imputed", "^covariate.*$"))
    outcomes = Outcomes.checked(frame.height, frame["time"], frame["event"])
    [found] = TwoPhase(*columns, None, 1 / share).associate(outcomes, 0).found
    assert found.log_hazard_ratio == pytest.approx(expected["log_ratio"], abs=expected["se"] / 4)
    return found.se / expected["se"]


def test_on_nhanes_it_agrees_with_r(nhanes):
    errors = {name: assert_agrees_with_r(name, frame) for name, frame in of_nhanes(nhanes).items()}
    assert errors["haemoglobin_g_dl"] == pytest.approx(1, abs=0.05)


def test_a_case_cohort_sample_agrees_with_r():
    assert assert_agrees_with_r("case_cohort", case_cohort()) == pytest.approx(1, abs=0.1)


def test_on_nhanes_intervals_cover_the_ratio_of_all_the_data(nhanes):
    """benchmarks/corrected.py has the same with 1,000 replicates."""
    found = nhanes.trial(100)
    assert found["covers"].min() >= 0.88
    assert 0.93 <= found["covers"].mean() <= 0.97
    assert found["width"].max() < 1.001
    assert found["width_99"].max() < 1.1
    assert found.filter(imputer="ridge", analyte="haemoglobin_g_dl")["worth"].item() > 4
    assert found.filter(imputer="shuffled")["worth"].max() < 1.05


@pytest.mark.whole
def test_it_is_unbiased_however_the_sample_was_drawn():
    found = hidden_assays.design_trial(20)
    assert_allclose(found["estimate"], found["truth"], atol=0.03)
    assert found["covers"].mean() >= 0.9
    assert found["withheld"].sum() == 0
    assert found.filter(design="case-cohort")["measured_covers"].item() < 0.2


@pytest.fixture
def small():
    rng = np.random.default_rng(3)
    drawn = hidden_assays.simulated(rng, 3000)
    outcomes = Outcomes.checked(3000, drawn["years"], drawn["died"])
    return drawn["analyte"][:, None], drawn["x"][:, None], drawn["age"][:, None], outcomes


def hidden(analyte, is_measured=np.arange(3000) < 900):  # noqa: B008
    return np.where(is_measured[:, None], analyte, np.nan)


@pytest.mark.parametrize("has_own_sd", [False, True])
def test_a_perfect_imputer_gives_the_ratio_of_all_the_data(small, has_own_sd):
    analyte, x, age, outcomes = small
    outcomes = outcomes.restricted(x[:, 0] > -0.5)
    [whole] = Panel(analyte, age).associate(outcomes, 0, has_own_sd=has_own_sd, is_robust=True)
    result = TwoPhase(hidden(analyte), analyte, age).associate(outcomes, 0, has_own_sd=has_own_sd)
    assert result.found.log_hazard_ratio[0] == pytest.approx(
        whole.log_hazard_ratio, abs=whole.se / 5
    )
    assert result.found.se[0] == pytest.approx(whole.se, rel=0.02)
    assert result.effective_n[0] == pytest.approx(whole.n, rel=0.2)


@pytest.mark.parametrize("case", ["everyone measured", "constant", "a covariate"])
def test_with_nothing_to_borrow_it_is_the_measured_ratio(small, case):
    analyte, x, age, outcomes = small
    measured = analyte if case == "everyone measured" else hidden(analyte)
    imputed = {"constant": 0 * x, "a covariate": age}.get(case, x)
    result = TwoPhase(measured, imputed, age).associate(outcomes, 0)
    alone = Panel(measured, age).associate(outcomes, 0, is_robust=True)
    assert_allclose(result.found.ci, alone.ci, rtol=1e-6)
    assert_allclose(result.effective_n, alone.n)


def test_a_sample_that_is_unlike_the_rest_gets_no_ratio(small):
    analyte, x, age, outcomes = small
    is_measured = outcomes.event[:, 0] == (x[:, 0] > 0)
    result = TwoPhase(hidden(analyte, is_measured), x, age).associate(outcomes, 0)
    assert result.found.status.tolist() == [UNLIKE]
    assert np.isnan([result.found.hazard_ratio, result.found.p_value, result.effective_n]).all()


def test_the_events_that_it_needs_are_among_the_measured(small):
    analyte, x, age, outcomes = small
    [found] = TwoPhase(hidden(analyte), x, age).associate(outcomes, 0, min_events=300).found
    assert found.events > 300
    assert found.status.startswith("too few events among the measured")


def test_residuals_equal_the_engines_under_ties_entry_strata_weights_and_gaps():
    rng, n = np.random.default_rng(0), 400
    X, weights, entry = rng.normal(size=(n, 3)), rng.uniform(1, 4, n), rng.integers(4, size=n)
    time, event = entry + rng.integers(1, 8, n), rng.random(n) < 0.4
    design, is_present = {"entry": entry, "strata": rng.integers(3, size=n)}, rng.random(n) < 0.8
    fit = fit_cox(X, time, event, is_present, weights=weights, **design)
    people = People(X[:, :2].copy(), np.where(is_present, X[:, 2], np.nan)[:, None], weights)
    disease = RiskSets.of(Outcomes.checked(n, time, event, **design), 0)
    found = score_residuals(people, disease, np.array([0]), fit.coef[None], fit.covariance[-1:])
    assert_allclose(found[:, 0], fit.influence()[:, -1], atol=1e-9)


def test_influence_is_close_to_leaving_each_person_out():
    rng, n = np.random.default_rng(0), 300
    analyte, age = rng.standard_t(3, (n, 1)), rng.normal(size=(n, 1))
    onset = rng.exponential(np.exp(-0.8 * np.tanh(analyte[:, 0])))
    outcomes = Outcomes.checked(n, onset.clip(max=1), onset < 1)
    panel = Panel(analyte, age)
    fits = panel.fit(outcomes, 0)
    without = [
        Panel(analyte, age, 1.0 * (np.arange(n) != i)).associate(outcomes, 0).log_hazard_ratio[0]
        for i in range(n)
    ]
    changes, influence = fits.found.log_hazard_ratio - without, panel.influence(fits, np.array([0]))
    assert np.corrcoef(changes, influence[:, 0])[0, 1] > 0.98
    assert np.linalg.norm(influence) == pytest.approx(np.linalg.norm(changes), rel=0.1)


if __name__ == "__main__":
    cases = of_nhanes(hidden_assays.Nhanes.read(SHARED_DATA)) | {"case_cohort": case_cohort()}
    for name, frame in cases.items():
        frame.fill_nan(None).write_csv(Path(sys.argv[1], f"{name}.csv"))
