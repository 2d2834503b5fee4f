"""Strata, delayed entry, weights and clusters, alone and together, against R's survival package."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from biobank_assets.errors import BiobankError
from biobank_assets.stats.bootstrap import resampling_counts, with_original
from biobank_assets.survival import compare_risk, concordance, fit_cox
from biobank_assets.survival.associations import Panel
from biobank_assets.survival.design import Design
from biobank_assets.survival.evaluation import Replicates, RiskScorer
from biobank_assets.survival.information import EfronTerms, sampled_information
from biobank_assets.survival.likelihood import Likelihood
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.risk_sets import RiskSets
from biobank_assets_tests.survival.designs import COHORTS, DESIGNS, FEATURES, PARTS, people

IN_R = json.loads(Path(__file__).with_name("designs.json").read_text())

every_design = pytest.mark.parametrize("design", DESIGNS)
every_cohort = pytest.mark.parametrize("cohort", COHORTS)


def arrays(cohort, design):
    frame = people(cohort)
    parts = {part: frame[part].to_numpy() for part in PARTS if part in design}
    return frame[FEATURES].to_numpy(), frame["time"].to_numpy(), frame["event"].to_numpy(), parts


@every_cohort
@every_design
def test_a_fit_equals_coxph(cohort, design):
    X, time, event, parts = arrays(cohort, design)
    fit, expected = fit_cox(X, time, event, **parts), IN_R[f"{cohort} {design}"]
    assert_allclose(fit.coef, expected["coef"], rtol=0, atol=1e-6)
    assert_allclose(fit.standard_errors, expected["se"], rtol=1e-6)
    assert_allclose(fit.log_likelihood, expected["log_likelihood"], rtol=1e-9)
    if "clusters" not in design:
        assert_allclose(np.linalg.norm(fit.influence(), axis=0), expected["robust_se"], rtol=1e-6)
    if "survival" in expected:
        by_column, overall = fit.proportional_hazards()
        assert_allclose([*by_column, overall], expected["ph_p_values"], rtol=1e-3)
        stratum = parts["strata"][0] if "strata" in parts else None
        assert_allclose(fit.model.survival(X[:1], 60.3, stratum), expected["survival"], atol=1e-6)


@every_cohort
@every_design
def test_c_and_its_variance_equal_concordance(cohort, design):
    X, time, event, parts = arrays(cohort, design)
    outcomes, expected = Outcomes.checked(len(X), time, event, **parts), IN_R[f"{cohort} {design}"]
    found = RiskScorer(Replicates(np.zeros(len(X)), 0, 0), outcomes, 0).assess(X[:, 3].round(1))
    assert_allclose(found.metrics["c_index"], expected["c_index"], atol=1e-7)
    assert_allclose(np.square(found.influence).sum(), expected["c_variance"], rtol=1e-6)


@every_cohort
@pytest.mark.parametrize("design", ["strata", "entry", "strata+entry"])
def test_an_association_equals_coxph(cohort, design):
    X, time, event, parts = arrays(cohort, design)
    outcomes, expected = Outcomes.checked(len(X), time, event, **parts), IN_R[f"{cohort} {design}"]
    [found], sd = Panel(X[:, 3:], X[:, :3]).associate(outcomes, 0), X[:, 3].std(ddof=1)
    assert found.log_hazard_ratio / sd == pytest.approx(expected["coef"][3], abs=1e-6)
    assert found.se / sd == pytest.approx(expected["se"][3], abs=1e-6)
    assert found.ph_p_value == pytest.approx(expected["ph_p_values"][3], abs=1e-3)


def test_c_equals_a_count_of_pairs_in_tiny_cohorts_full_of_ties():
    random = np.random.default_rng(0)
    for n in random.integers(2, 40, 200):
        entry, strata, weights, risk = random.integers([[6], [3], [4], [3]], size=(4, n))
        time, event = entry + random.integers(1, 4, n), random.random(n) < random.random()
        outlasts = (time > time[:, None]) | ((time == time[:, None]) & ~event)
        is_pair = outlasts & (entry < time[:, None]) & (strata == strata[:, None])
        pairs = is_pair * np.outer(weights * event, weights)
        concordant = (pairs * (1 + np.sign(risk[:, None] - risk)) / 2).sum()
        found = concordance(risk, time, event, entry=entry, strata=strata, weights=weights)
        assert_allclose(found, concordant / pairs.sum() if pairs.any() else np.nan)


def test_each_replicate_is_the_c_of_literally_resampled_clusters():
    X, time, event, parts = arrays("centres", "+".join(PARTS))
    folds, at_risk = np.arange(len(X)) % 2, X[:, 0] < 3
    outcomes = Outcomes.checked(len(X), time, event, at_risk, **parts)
    replicates = Replicates(folds, 5, 0)
    found = RiskScorer(replicates, outcomes, 0).assess(X[:, 3]).metrics["c_index"]
    literal = []
    for drawn in with_original(resampling_counts(len(X), 5, 0, people=outcomes.clusters)).T:
        assert len(set(zip(parts["clusters"], drawn, strict=True))) == len(set(parts["clusters"]))
        rows = np.repeat(np.arange(len(X)), drawn)
        own = {part: parts[part][rows] for part in ("strata", "entry", "weights")}
        followed = X[rows, 3], time[rows], event[rows]
        literal.append(concordance(*followed, at_risk=at_risk[rows], folds=folds[rows], **own))
    widening = (found[1:] - found[0]) / (np.array(literal[1:]) - literal[0])
    assert found[0] == pytest.approx(literal[0])
    assert_allclose(widening, widening[0], rtol=1e-4)
    assert 1 < widening[0] < 1.05


def test_copies_of_a_person_in_one_cluster_add_no_certainty():
    X, time, event, _ = arrays("centres", "")
    rows = np.tile(np.arange(len(X)), 4)
    once = compare_risk(X[:, 2], X[:, 3], time, event)
    copied = compare_risk(X[rows, 2], X[rows, 3], time[rows], event[rows], clusters=rows)
    assert copied.p_value == pytest.approx(once.p_value, rel=1e-6)
    assert np.ptp(copied.ci) == pytest.approx(np.ptp(once.ci), rel=0.1)


def test_weights_give_a_case_cohort_sample_the_cohorts_c_and_detection_rate():
    X, time, event, _ = arrays("large", "")
    risk, kept = X[:, 2] + X[:, 3], (event == 1) | (np.arange(len(X)) % 8 == 0)
    time = time - people("large")["entry"].to_numpy()
    whole = compare_risk(risk, risk, time, event, 0)
    sample, weights = (risk[kept], risk[kept], time[kept], event[kept], 0), 8 - 7 * event[kept]
    weighted = compare_risk(*sample, weights=weights)
    assert weighted.c_index[0] == pytest.approx(whole.c_index[0], abs=0.01)
    assert compare_risk(*sample).c_index[0] < whole.c_index[0] - 0.03
    repeated = compare_risk(*(np.repeat(column, weights) for column in sample[:4]), 0)
    assert_allclose(weighted.detection_rate.values, repeated.detection_rate.values)


@pytest.mark.parametrize("design", ["strata", "entry", "strata+entry"])
def test_the_sampled_information_is_taken_within_risk_sets(design):
    X, time, event, parts = arrays("large", design)
    disease = RiskSets.of(Outcomes.checked(len(X), time, event, **parts), 0)
    matrix, weights, point = (
        Design(X, FEATURES, np.zeros(4)),
        np.ones(len(X)),
        np.full(4, 0.2),
    )
    [at] = Likelihood(matrix, [disease], weights)([0], point[None], True)
    sampled = sampled_information(matrix, at.expected, disease, at.cumulative_hazard)
    exact = EfronTerms(matrix.double, disease, weights, matrix.double @ point).information()
    assert_allclose(np.linalg.eigvals(np.linalg.solve(exact, sampled)), 1, atol=0.2)


def test_the_sampled_information_is_closer_than_its_sample_alone_allows():
    """Its errors would have an SD of (columns / sampled rows) ** 0.5, or 0.12."""
    random = np.random.default_rng(0)
    X = random.normal(size=(40_000, 60))
    X[:, 0] = X[:, 0] > 0
    time, event = random.random(len(X)), random.random(len(X)) < 0.01
    disease = RiskSets.of(Outcomes.checked(len(X), np.where(event, time, 1), event), 0)
    matrix, weights = Design(X, list(map(str, range(60))), np.zeros(60)), np.ones(len(X))
    point = np.append(0.7, np.full(59, 0.03))
    [at] = Likelihood(matrix, [disease], weights)([0], point[None], False)
    exact = EfronTerms(matrix.double, disease, weights, matrix.double @ point).information()
    ratios = np.linalg.eigvals(np.linalg.solve(exact, sampled_information(matrix, at.expected)))
    assert ratios.real.std() < 0.06


@pytest.mark.parametrize("cohort", ["centres", "large"])
def test_several_diseases_and_columns_that_the_strata_determine(cohort):
    X, time, event, parts = arrays(cohort, "strata+entry")
    at_risk = np.column_stack([np.ones(len(X), bool), X[:, 2] > 0])
    wider = np.column_stack([X, parts["strata"] / 3, X[:, 0] + parts["strata"]])
    labels = np.char.add("centre ", parts["strata"].astype(str))
    fit = fit_cox(wider, time, event, at_risk, entry=parts["entry"], strata=labels)
    assert fit.aliased == ({"x4": "constant", "x5": "collinear"},) * 2
    for disease, rows in enumerate(at_risk.T):
        own = {part: values[rows] for part, values in parts.items()}
        alone = fit_cox(X[rows], time[rows], event[rows], **own)
        assert_allclose(fit.coef[:4, disease], alone.coef, atol=1e-6)
    with pytest.raises(BiobankError, match="own survival curve"):
        fit[0].model.survival(wider, 60)


def test_the_check_of_proportional_hazards_keeps_its_level_in_clusters():
    """Each of 100 people comes five times. There are 200 diseases, all with constant ratios."""
    random, rows = np.random.default_rng(0), np.tile(np.arange(100), 5)
    X = random.normal(size=(100, 2))
    wait = random.exponential(size=(100, 200)) / np.exp(X[:, :1] / 2)
    given = X[rows], np.minimum(wait, 1)[rows], wait[rows] < 1
    naive, robust = (
        np.mean([np.hstack(fit[d].proportional_hazards()) < 0.05 for d in range(200)], axis=0)
        for fit in (fit_cox(*given), fit_cox(*given, clusters=rows))
    )
    assert (naive > 0.25).all()
    assert_allclose(robust, 0.06, atol=0.04)


def test_follow_up_split_into_episodes_gives_the_same_fit():
    X, time, event, parts = arrays("centres", "entry")
    rows, middle = np.tile(np.arange(len(X)), 2), (parts["entry"] + time) / 2
    episodes = np.append(middle, time), np.append(0 * event, event)
    split = fit_cox(X[rows], *episodes, entry=np.append(parts["entry"], middle), clusters=rows)
    expected = IN_R["centres entry"]
    assert_allclose(split.coef, expected["coef"], atol=1e-6)
    assert_allclose(split.standard_errors, expected["robust_se"], rtol=1e-6)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"entry": [0, 2, 0]}, "no earlier for 1 people"),
        ({"entry": [0, np.nan, 0]}, "`entry` must come before"),
        ({"entry": [0, 0]}, "`entry` needs shape"),
        ({"strata": ["a", None, "b"]}, "`strata` needs"),
        ({"strata": [1, np.nan, 2]}, "`strata` needs"),
        ({"clusters": [1, 2]}, "`clusters` needs"),
        ({"clusters": [1, 1, 1]}, "needs several"),
    ],
)
def test_an_unusable_design_is_refused(given, message):
    with pytest.raises(BiobankError, match=message):
        fit_cox([0, 1, 0], [1, 2, 3], [1, 1, 0], **given)
