import numpy as np
import pytest
from scipy.special import expit, logit
from sksurv.metrics import brier_score, cumulative_dynamic_auc
from sksurv.util import Surv

from biobank_assets.studies.risk import metrics
from biobank_assets.studies.risk.event_times import CENSORED, COMPETING, EVENT
from biobank_assets.studies.risk.selection import ValidationLoss, miscalibration
from biobank_assets_tests.studies.risk.clinics import R_COURSE, R, unweighted


def simulated(seed, rows=1500, death_rate=0.1, censoring_rate=0.15):
    """The course as seen, the same without censoring, and the true risks at 5 years."""
    random = np.random.default_rng(seed)
    rate = 0.06 * np.exp(random.normal(size=rows))
    latent = random.exponential(size=(3, rows)) / np.broadcast_arrays(
        censoring_rate, rate, death_rate
    )
    seen = unweighted(latent.min(axis=0), latent.argmin(axis=0), np.arange(rows))
    whole = unweighted(latent[1:].min(axis=0), latent[1:].argmin(axis=0) + 1, seen.person)
    return seen, whole, rate / (rate + death_rate) * (1 - np.exp(-5 * (rate + death_rate)))


def auroc(outcome, risk, fold=0):
    once = np.ones((len(risk), 1), np.uint8)
    return metrics.areas_within_folds(outcome, risk, fold + 0 * risk, once)["auroc"][0]


def brier(outcome, risk):
    return metrics.mean(outcome, metrics.squared_errors(outcome, risk)).value


def test_without_competing_events_figures_equal_scikit_survivals():
    times, _, risk = simulated(0, death_rate=1e-12)
    assert set(times.cause) == {CENSORED, EVENT}
    known = Surv.from_arrays(times.cause == EVENT, times.years)
    early = Surv.from_arrays((times.cause == EVENT) & (times.years < 6), np.minimum(times.years, 6))
    assert brier(times.at(5), risk) == pytest.approx(brier_score(known, early, 1 - risk, 5)[1][0])
    assert auroc(times.at(5), risk) == pytest.approx(
        cumulative_dynamic_auc(known, early, risk, 5)[1]
    )


def test_with_competing_events_figures_are_those_of_uncensored_data():
    seen, whole, risk = simulated(0, 40_000)
    assert COMPETING in seen.cause and seen.at(5).weights.max() > 2
    assert auroc(seen.at(5), risk) == pytest.approx(auroc(whole.at(5), risk), abs=0.005)
    assert brier(seen.at(5), risk) == pytest.approx(brier(whole.at(5), risk), abs=0.002)
    for point in metrics.calibration_curve(seen.at(5), risk):
        assert point["observed"] == pytest.approx(point["predicted"], abs=0.025)


def test_the_calibration_slope_equals_rs():
    assert metrics.calibration_slope(R_COURSE.at(5), expit(R["x"] - 1)).value == pytest.approx(
        R["slope"]
    )


@pytest.mark.parametrize("figure", [metrics.calibration_slope, metrics.observed_to_expected])
def test_intervals_cover_one_for_true_risks(figure):
    draws = (simulated(seed) for seed in range(200))
    estimates = [figure(times.at(5), risk) for times, _, risk in draws]
    assert np.mean([e.value for e in estimates]) == pytest.approx(1, abs=0.02)
    assert 0.92 <= np.mean([e.low < 1 < e.high for e in estimates]) <= 0.99


def test_repeating_a_sample_does_not_narrow_an_interval():
    times, _, risk = simulated(0)
    thrice = np.tile(times.person, 3)
    repeated = metrics.calibration_slope(times[thrice].at(5), risk[thrice])
    assert repeated == pytest.approx(metrics.calibration_slope(times.at(5), risk))


def test_risks_of_different_folds_are_never_compared():
    times, _, risk = simulated(0)
    fold = times.person % 2
    assert auroc(times.at(5), risk + fold, fold) == auroc(times.at(5), risk, fold)


def test_a_constant_risk_has_no_slope():
    assert np.isnan(metrics.calibration_slope(R_COURSE.at(5), np.full(400, 0.3))).all()


def test_a_calibrated_model_is_chosen_over_one_with_a_better_brier_score():
    times, _, risk = simulated(0, 20_000)
    outcome = times.at(5)
    rough = np.where(
        risk > np.median(risk),
        *(risk[side].mean() for side in (risk > np.median(risk), risk <= np.median(risk))),
    )
    extreme = expit(1.4 * logit(risk) + 0.4)
    blunt, sharp = (
        ValidationLoss(False, miscalibration(outcome, r), brier(outcome, r))
        for r in (rough, extreme)
    )
    assert sharp.brier < blunt.brier
    assert min(blunt, sharp) == blunt
