import json
from pathlib import Path

import numpy as np
import pytest

from biobank_assets.errors import BiobankError
from biobank_assets.survival import fit_cox, lasso_path
from biobank_assets.survival.thin_products import combinations, inner_products, padded_zeros
from biobank_assets_tests.survival.lasso_cases import CASES, people

GLMNET = json.loads(Path(__file__).with_name("lasso.json").read_text())


def efron_gradient(X, time, event, coef):
    """Of the log partial likelihood over n, straight from its definition."""
    log_risk, total = X @ coef, X[event].sum(axis=0)
    for moment in np.unique(time[event]):
        present, tied = time >= moment, event & (time == moment)
        risk = np.exp(np.where(present, log_risk - log_risk[present].max(), -np.inf))
        for gone in range(tied.sum()):
            share = risk * (1 - tied * gone / tied.sum())
            total = total - share @ X / share.sum()
    return total / len(X)


def assert_optimal(X, time, event, penalties, coefs):
    for penalty, coef in zip(penalties, coefs, strict=True):
        gradient = efron_gradient(X, time, event, coef) / penalty
        assert np.abs(gradient).max() < 1 + 5e-4
        assert gradient[coef != 0] == pytest.approx(np.sign(coef[coef != 0]), abs=5e-4)


@pytest.mark.parametrize("case", CASES)
def test_coefficients_equal_glmnets(case):
    expected = GLMNET[case]
    path = lasso_path(*people(case), penalties=expected["penalties"])
    assert path.coef == pytest.approx(np.array(expected["coef"]), abs=1e-3)


@pytest.mark.parametrize("case", CASES)
def test_the_default_path_starts_where_glmnets_does_and_is_optimal(case):
    path = lasso_path(*people(case))
    assert path.penalties[0] == pytest.approx(GLMNET[case]["largest"], rel=1e-5)
    assert path.penalties[-1] == pytest.approx(path.penalties[0] / 10)
    assert not path.coef[0].any() and path.coef[1].any()
    assert_optimal(*people(case), path.penalties[::7], path.coef[::7])


@pytest.mark.parametrize("seed", range(12))
def test_awkward_data_meet_the_optimality_conditions(seed):
    """Ties, rare flags, a copy, a constant, skew, and exclusions that change the covariance."""
    random = np.random.default_rng(seed)
    n, p = random.choice([60, 400]), random.choice([8, 90])
    X = random.normal(size=(n, p)) + random.normal(size=(n, 1)) * random.uniform(0, 2)
    X[:, 1], X[:, 2], X[:, 3], X[:, 4] = X[:, 1] > 2, X[:, 0], 0.1, np.exp(X[:, 4])
    log_risk = X[:, [0, 1, 5]] @ random.normal(0, 1.5, (3, 3))
    time = np.ceil(5 * random.exponential(size=(n, 3)) / np.exp(log_risk))
    event, at_risk = time < 6, X[:, [0, 5, 6]] < [0.5, 9, 0.5]
    time = time.clip(max=6)
    path = lasso_path(X, time, event, at_risk=at_risk)
    assert path.penalties.shape == (50, 3) and path.coef.shape == (50, p, 3)
    assert not path.coef[:, 3].any()
    for disease, rows in enumerate(at_risk.T):
        outcome = time[rows, disease], event[rows, disease]
        assert_optimal(X[rows], *outcome, path.penalties[::7, disease], path.coef[::7, :, disease])


def test_a_flag_and_outliers_that_the_sample_of_the_covariance_misses_are_fitted():
    random = np.random.default_rng(3)
    X = random.normal(size=(20_000, 12)) + random.normal(size=(20_000, 1))
    is_missed = np.arange(len(X)) % 2 == 1
    X[:, 0] = is_missed & (X[:, 0] > 2)
    X[:, 1] *= np.where(is_missed, random.standard_t(2, len(X)), 0.01)
    wait = random.exponential(size=len(X)) / np.exp(X[:, :3].clip(-5, 5) @ [2, 0.3, 0.5])
    time, event = np.ceil(1000 * wait.clip(max=0.01)), wait < 0.01
    path = lasso_path(X, time, event, [3e-3, 1e-3, 2e-4])
    assert path.coef[-1, :3].all()
    assert_optimal(X, time, event, path.penalties, path.coef)


def test_a_path_to_hundreds_of_columns_is_optimal():
    random = np.random.default_rng(4)
    X = random.standard_t(5, (2000, 700)) + random.normal(size=(2000, 1))
    wait = random.exponential(size=len(X)) / np.exp(X[:, :10] @ random.normal(0, 0.2, 10))
    time, event = np.ceil(100 * wait.clip(max=0.2)), wait < 0.2
    path = lasso_path(X, time, event, np.geomspace(0.05, 0.004, 20))
    assert np.count_nonzero(path.coef[-1]) > 300
    assert_optimal(X, time, event, path.penalties[1::6], path.coef[1::6])


def test_a_vanishing_penalty_gives_the_cox_model():
    data = people("mild")
    assert lasso_path(*data, 1e-8).coef[0] == pytest.approx(fit_cox(*data).coef, abs=1e-4)


def test_penalties_keep_their_order_and_a_disease_without_events_is_zero():
    X, time, event = people("mild")
    events = np.column_stack([event, np.zeros_like(event)])
    path = lasso_path(X, time, events, [0.01, 9, 0.05])
    assert path.coef[[1, 2, 0], :, 0] == pytest.approx(
        lasso_path(X, time, event, [9, 0.05, 0.01]).coef
    )
    assert path.coef[0, :, 0].any() and not path.coef[1].any() and not path.coef[..., 1].any()


@pytest.mark.parametrize("penalties", [[0.1, 0], [np.nan], [[0.1, 0.1]]])
def test_impossible_penalties_are_refused(penalties):
    with pytest.raises(BiobankError, match="`penalties` needs positive numbers"):
        lasso_path(*people("mild"), penalties)


def test_a_missing_value_is_named():
    with pytest.raises(BiobankError, match="'x1' has a missing"):
        lasso_path([[1, np.nan], [0, 1]], [1, 2], [1, 1])


@pytest.mark.parametrize(("count", "vectors"), [(0, 3), (1, 1), (4, 4), (7, 5), (14, 13)])
def test_thin_products_are_those_of_blas(count, vectors):
    random = np.random.default_rng(0)
    matrix = padded_zeros(15, 8001)
    matrix[:, :8001] = random.normal(size=(15, 8001))
    rows, coef = random.permutation(15)[:count], random.normal(size=(vectors, count))
    np.testing.assert_allclose(combinations(matrix, rows, coef), coef @ matrix[rows], atol=1e-5)
    found = inner_products(matrix, rows, matrix[:vectors])
    np.testing.assert_allclose(found, matrix[:vectors] @ matrix[rows].T, atol=0.01)
