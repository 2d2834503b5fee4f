import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sksurv.metrics import concordance_index_censored

from biobank_assets.errors import BiobankError
from biobank_assets.stats.bootstrap import resampling_counts
from biobank_assets.survival import compare_risk, concordance
from biobank_assets.survival.evaluation import METRICS, Replicates, RiskScorer
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets_tests.survival.cases import followed

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)


@st.composite
def samples(draw):
    """Risks, times and events, with anything from no ties to nothing but ties."""
    n, risks, times = (
        draw(st.integers(2, 120)),
        *(draw(st.sampled_from([1, 3, 20, 10**6])) for _ in "rt"),
    )
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    event = random.random(n) < draw(st.sampled_from([0.1, 0.5, 1]))
    return random.integers(risks, size=n) / 7, random.integers(times, size=n) / 3, event


def pair_signs(risk, time, event):
    """For each ordered pair, whether it is comparable, and 1, 0.5 or 0 for its concordance."""
    is_before = (time[:, None] < time) | ((time[:, None] == time) & ~event)
    return event[:, None] & is_before, (np.sign(risk[:, None] - risk) + 1) / 2


def literally(risk, time, event, folds):
    totals = np.zeros(4)
    for fold in np.unique(folds):
        r, t, e = (values[folds == fold] for values in (risk, time, event))
        comparable, concordant = pair_signs(r, t, e)
        is_flagged = 10 * (r[~e] >= r[:, None]).sum(axis=1) <= (~e).sum()
        totals += (
            comparable.sum(),
            concordant[comparable].sum(),
            is_flagged[e].sum(),
            is_flagged[~e].sum(),
        )
    comparable, concordant, detected, false = totals
    with np.errstate(divide="ignore", invalid="ignore"):
        rate = detected / event.sum() if (~event).any() else np.nan
        return concordant / comparable, rate, rate / (false / (~event).sum()) if false else np.nan


@seeded
@given(samples())
def test_c_equals_scikit_survivals(sample):
    risk, time, event = sample
    assume(pair_signs(*sample)[0].any())
    expected = concordance_index_censored(event, time, risk)[0]
    assert concordance(risk, time, event) == pytest.approx(expected, abs=1e-14)


@seeded
@given(samples(), st.sampled_from([1, 3]), st.sampled_from([0.7, 1]))
def test_replicates_equal_literal_resampling(sample, fold_count, share_at_risk):
    risk, time, event = sample
    random = np.random.default_rng(len(risk))
    folds, at_risk = (
        random.integers(fold_count, size=len(risk)),
        random.random(len(risk)) < share_at_risk,
    )
    outcomes = Outcomes.checked(len(risk), time, event, at_risk)
    found = RiskScorer(Replicates(folds, 9, seed=4), outcomes, 0).assess(risk).metrics
    draws = [np.ones(len(risk), int), *resampling_counts(len(risk), 9, 4, strata=folds).T]
    for replicate, counts in enumerate(draws):
        rows = np.repeat(np.arange(len(risk)), counts * at_risk)
        expected = literally(risk[rows], time[rows], event[rows], folds[rows])
        assert_allclose([found[name][replicate] for name in METRICS], expected, atol=1e-13)


@pytest.mark.parametrize("digits", [0, 9])
def test_replicates_of_a_large_cohort_equal_literal_resampling(digits):
    """More people than a short integer counts, and replicates in both halves of a byte."""
    random = np.random.default_rng(digits)
    risk = random.normal(size=50_000).round(digits)
    time, event = random.uniform(0, 20, len(risk)).clip(max=1), np.arange(len(risk)) < 30
    time[event] = random.random(30)
    scorer = RiskScorer(Replicates(0 * risk, 130, 1), Outcomes.checked(len(risk), time, event), 0)
    found, counts = scorer.assess(risk).metrics, resampling_counts(len(risk), 130, 1)
    for replicate in (0, 64, 127, 129):
        r, t, e = (np.repeat(values, counts[:, replicate]) for values in (risk, time, event))
        c_index = (np.sign(r[e, None] - r)[t[e, None] < t].mean() + 1) / 2
        controls = np.sort(r[~e])
        is_flagged = 10 * (len(controls) - controls.searchsorted(r)) <= len(controls)
        rate = is_flagged[e].mean()
        expected = c_index, rate, rate / is_flagged[~e].mean()
        assert_allclose([found[name][1 + replicate] for name in METRICS], expected, atol=1e-13)


@pytest.fixture(scope="module")
def scored():
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 2))
    _, time, event, *_ = followed(X, X.sum(axis=1), random, 400, steps=100)
    return X[:, 0], X.sum(axis=1), time, event


def test_a_clear_gain_has_no_floor_on_its_p_value(scored):
    result = compare_risk(*scored)
    assert result.c_index == (concordance(scored[0], *scored[2:]), concordance(*scored[1:]))
    assert result.delta == result.c_index[1] - result.c_index[0]
    assert 0 < result.ci[0] < result.delta < result.ci[1]
    assert 0 < result.p_value < 1e-10
    assert result.detection_rate.ci[0] > 0
    assert result.likelihood_ratio.delta == pytest.approx(
        10 * result.detection_rate.delta, rel=0.01
    )
    assert result == compare_risk(*scored) != compare_risk(*scored, seed=1)


def test_equal_scores_do_not_differ(scored):
    result = compare_risk(scored[0], 2 * scored[0], *scored[2:])
    assert (result.delta, result.ci, result.p_value) == (0, (0, 0), 1)


def test_several_diseases_equal_each_alone(scored):
    a, b, time, event = scored
    events = np.column_stack([event, event & (a > 0), np.zeros_like(event)])
    together = compare_risk(a, b, time, events)
    alone = compare_risk(a, b, time, events[:, 1])
    assert (together.p_value[1], together.ci[0][1]) == (alone.p_value, alone.ci[0])
    assert np.isnan([together.delta[2], together.p_value[2]]).all()


def test_scores_of_different_folds_are_never_compared(scored):
    a, _, time, event = scored
    folds = np.arange(len(a)) % 3
    assert concordance(a + 9 * folds, time, event, folds=folds) == concordance(
        a, time, event, folds=folds
    )


def test_a_missing_risk_is_refused_unless_its_person_is_excluded(scored):
    a, b, time, event = scored
    gappy = np.append(np.nan, a[1:])
    with pytest.raises(BiobankError, match="risk is missing"):
        compare_risk(gappy, b, time, event)
    assert concordance(gappy, time, event, at_risk=~np.isnan(gappy)) == concordance(
        a[1:], time[1:], event[1:]
    )
