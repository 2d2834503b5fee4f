"""Net benefit and reclassification, and a model against what is already in use."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from biobank_assets.errors import BiobankError
from biobank_assets.studies.risk import decisions, tables
from biobank_assets.studies.risk.event_times import COMPETING, EVENT
from biobank_assets.studies.risk.people import extract
from biobank_assets_tests.studies.risk import dcurves_reference as reference
from biobank_assets_tests.studies.risk.clinics import (
    R_COURSE,
    cohort_of,
    evaluate,
    study_of,
    unweighted,
)


@pytest.mark.parametrize("model", ["good", "poor", "all"])
def test_net_benefit_equals_that_of_dcurves(model):
    expected = json.loads(Path(reference.__file__).with_suffix(".json").read_text())[model]
    people = reference.cohort()
    outcome = unweighted(people["years"], people["event"], np.arange(2000)).at(reference.HORIZON)
    found = decisions.net_benefit(outcome, people.get(model, np.ones(2000)), reference.THRESHOLDS)
    known = [value is not None for value in expected]
    assert sum(known) >= 8
    assert_allclose(found.values[known], np.array(expected, float)[known], atol=1e-10)


def test_a_competing_event_makes_a_non_case_and_a_weight_counts_as_copies():
    times, rng = R_COURSE, np.random.default_rng(0)
    risk, copies = rng.random(len(times)), rng.integers(1, 4, len(times))
    horizon = float(np.median(times.years))
    weighted = replace(times, weight=1.0 * copies).at(horizon)
    treated = times[np.repeat(np.arange(len(times)), copies * (risk >= 0.3))]
    incidence = treated.incidence(np.array([horizon])).row(0, named=True)
    assert incidence["competing_incidence"] > 0
    expected = len(treated) / copies.sum() * (incidence["incidence"] - 0.3) / 0.7
    assert decisions.net_benefit(weighted, risk, [0.3]).values[0] == pytest.approx(expected)


def test_there_is_none_if_nobody_treated_is_followed_long_enough():
    outcome = unweighted(np.array([1.0, 2, 6, 6]), np.array([1, 0, 0, 0]), np.arange(4)).at(5)
    found = decisions.net_benefit(outcome, np.array([0.6, 0.4, 0.2, 0.2]), [0.1, 0.3, 0.5, 0.7])
    assert_allclose(found.values, [0.15 / 0.9, np.nan, 0.25, 0])


def drawn(rng, n, leaving=0.0):
    """True and noisy five-year risks, what would happen uncensored, and what is seen."""
    x = rng.standard_normal(n)
    onset, death = rng.exponential(30 * np.exp(-x)), rng.exponential(25, n)
    years, cause = np.minimum(onset, death), np.where(onset < death, EVENT, COMPETING)
    end = rng.exponential(9 * np.exp(-leaving * x))
    risks = (1 - np.exp(-np.exp(score) / 6.5) for score in (x, 0.5 * x + rng.normal(0, 0.5, n)))
    seen = unweighted(np.minimum(years, end), cause * (years <= end), np.arange(n))
    return *risks, (years <= 5) & (cause == EVENT), seen


def uncensored(risk, baseline, is_case):
    move = np.sign(np.digitize(risk, [0.1, 0.2]) - np.digitize(baseline, [0.1, 0.2]))
    gain = np.mean((1.0 * (risk >= 0.1) - (baseline >= 0.1)) * (is_case - 0.1)) / 0.9
    return np.array([gain, move[is_case].mean(), -move[~is_case].mean()])


def estimated(risk, baseline, seen):
    outcome = seen.at(5, risk)
    first, second = (decisions.net_benefit(outcome, each, [0.1]) for each in (risk, baseline))
    moved = decisions.reclassification(outcome, risk, baseline, [0.1, 0.2])
    return np.array([first.at(0.1, second), moved["event_nri"], moved["non_event_nri"]])


@pytest.mark.whole
def test_intervals_cover_what_would_be_seen_without_censoring():
    rng = np.random.default_rng(0)
    truth = uncensored(*drawn(rng, 1_000_000)[:3])
    samples = (drawn(rng, 1500) for _ in range(300))
    found = np.array([estimated(risk, baseline, seen) for risk, baseline, _, seen in samples])
    coverage = ((found[..., 1] < truth) & (truth < found[..., 2])).mean(axis=0)
    assert_allclose(coverage, 0.955, atol=0.035)


def test_it_stays_right_when_those_at_risk_leave_sooner():
    risk, _, is_case, seen = drawn(np.random.default_rng(1), 60_000, leaving=0.7)
    truth = np.mean((risk >= 0.05) * (is_case - 0.05)) / 0.95
    plain, stratified = (decisions.net_benefit(seen.at(5, r), risk, [0.05]) for r in (None, risk))
    assert abs(stratified.values[0] - truth) < 0.004 < 0.015 < abs(plain.values[0] - truth)


@pytest.fixture(scope="module")
def clinic():
    """The score knows `a`. `b` matters as much, and the first hundred people lack `a`."""
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((2, 2500))
    onset = rng.exponential(40 * np.exp(-0.8 * (a + b)))
    inputs = pl.DataFrame({"a": np.where(np.arange(2500) < 100, np.nan, a), "b": b}).fill_nan(None)
    return cohort_of(inputs, {"death": (onset.clip(max=6), onset < 6)})


TERMS = {"score": "0.8 * a", "doubled": "1 - exp(-exp(score) / 3)"}


@pytest.mark.whole
def test_a_model_is_compared_with_a_score_refitted_and_as_published(clinic):
    settings = {"baseline": "score", "published": {"death": {5: "doubled"}}, "thresholds": 0.075}
    found = evaluate(clinic, study_of(terms=TERMS, horizons=[3, 5], **settings), "death").tables()

    rows = {r["model"]: r for r in found[tables.HORIZONS].filter(horizon_years=5).to_dicts()}
    assert {row["n"] for row in rows.values()} == {2400}
    assert (rows["baseline"]["score"], rows["published"]["score"]) == ("score", "doubled")
    assert rows["baseline"]["auroc"] == pytest.approx(rows["published"]["auroc"])
    assert rows["baseline"]["observed_to_expected"] == pytest.approx(1, abs=0.05)
    assert rows["published"]["observed_to_expected"] < 0.7

    key = {"model": "selected", "baseline": "baseline", "horizon_years": 5}
    gains = {row["metric"]: row for row in found[tables.COMPARISONS].filter(**key).to_dicts()}
    assert all(gains[metric]["ci_low"] > 0 for metric in ("auroc", "net_benefit", "nri"))
    curve = found[tables.NET_BENEFIT].filter(horizon_years=5, threshold=0.075)
    benefit = dict(curve["model", "net_benefit"].rows())
    assert benefit["selected"] > benefit["baseline"] > benefit["treat_all"]
    assert gains["net_benefit"]["delta"] == pytest.approx(benefit["selected"] - benefit["baseline"])

    shared = found[tables.NET_BENEFIT].filter("is_spaced", model="selected", horizon_years=5)
    steps = shared["treated_events"].diff().abs()
    assert 0.075 in shared["threshold"] and shared.height > 20
    assert not steps.is_between(1, 4).any()

    cells = found[tables.RECLASSIFICATION].filter(**key)
    move = (cells["model_category"] - cells["baseline_category"]).sign()
    assert cells["n"].sum() == 2400
    assert gains["event_nri"]["delta"] == pytest.approx(
        (move * cells["events"]).sum() / cells["events"].sum()
    )
    assert (
        cells.filter(model_category=0.075)["n"].sum()
        == curve.filter(model="selected")["treated_n"].item()
    )


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"published": {"death": {5: "score"}}}, "numbers from 0 to 1"),
        ({"published": {"deaths": {5: "doubled"}}}, "no outcome 'deaths'"),
        ({"baseline": "x", "terms": {"x": "ln(b)"}}, "undefined for"),
        ({"baseline": "x", "terms": {"x": "nullif(b, b)"}}, "Nobody studied"),
    ],
)
def test_a_score_that_cannot_be_compared_is_refused(clinic, settings, cause):
    with pytest.raises(BiobankError, match=cause):
        extract(clinic, study_of(**{"terms": TERMS} | settings))
