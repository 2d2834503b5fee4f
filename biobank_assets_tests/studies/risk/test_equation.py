from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from biobank_assets.studies.risk.equation import (
    HazardFitter,
    cause_specific_baseline,
    cumulative_incidence,
    time_grid,
)
from biobank_assets.studies.risk.event_times import COMPETING, EVENT
from biobank_assets_tests.studies.risk.clinics import R_COURSE, R, unweighted


def test_the_baseline_equals_rs():
    ours = cause_specific_baseline(R_COURSE, EVENT, R["coef"] * R["x"], R["horizons"])
    assert ours == pytest.approx(R["baseline"])


def test_absolute_risks_equal_those_of_rs_multi_state_model():
    grid, times = time_grid(R["horizons"]), replace(R_COURSE, years=R["exact_years"])
    baselines = [
        np.diff(cause_specific_baseline(times, cause, coef * R["x"], grid), prepend=0)
        for cause, coef in zip((EVENT, COMPETING), R["coefs"], strict=True)
    ]
    risks = cumulative_incidence(np.exp(np.outer([-1, 0, 1], R["coefs"])), np.array(baselines))
    assert risks[:, grid.searchsorted(R["horizons"])] == pytest.approx(R["risks"], abs=1e-3)


@pytest.mark.parametrize("is_curved", [False, True])
def test_fitted_risks_approach_the_true_ones(is_curved):
    random, rows, horizons = np.random.default_rng(0), 12_000, np.array([2.0, 8.0])
    x = random.uniform(-2, 2, (rows, 3))
    rates = [
        np.full(rows, 0.08),
        0.03 * np.exp(np.abs(x[:, 0]) - 1 if is_curved else 0.6 * x[:, 0]),
        0.06 * np.exp(0.6 * x[:, 1]),
    ]
    latent, either = random.exponential(size=(3, rows)) / rates, rates[1] + rates[2]
    times = unweighted(latent.min(axis=0), latent.argmin(axis=0), np.arange(rows))
    truth = (rates[1] / either)[:, None] * (1 - np.exp(-np.outer(either, horizons)))

    inputs = pl.DataFrame(x)
    training = HazardFitter(inputs, times, horizons, np.split(np.arange(rows), [10_000]), 0)
    cox, boosted = (e.risks(inputs) for e in training.completed(training.candidates()))
    assert (np.diff(boosted) > 0).all()
    assert boosted.mean(axis=0) == pytest.approx(truth.mean(axis=0), rel=0.05)
    assert np.abs(boosted - truth).mean() < 0.015
    assert (
        (np.abs(cox - truth).mean() > 0.04) if is_curved else (np.abs(cox - truth).mean() < 0.008)
    )


def test_a_few_inputs_that_matter_are_not_shrunk_with_the_many_that_do_not():
    rng, people = np.random.default_rng(0), 3000
    values = rng.normal(size=(people, 100))
    onset = rng.exponential(100 * np.exp(-0.6 * values[:, 0]))
    times = unweighted(onset.clip(max=6), (onset < 6).astype(int), np.arange(people))
    fold = np.arange(2400), np.arange(2400, people)
    cox, _ = HazardFitter(pl.DataFrame(values), times, [5], fold, 0).candidates()
    coef = cox.hazards[0].coef
    assert coef[0] == pytest.approx(0.6, abs=0.15) and np.median(np.abs(coef[1:])) < 0.005
