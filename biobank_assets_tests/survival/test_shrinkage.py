import numpy as np
import pytest
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.util import Surv

from biobank_assets.survival import fit_cox
from biobank_assets.survival.features import ArmDesign, Block
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.risk_sets import RiskSets

PEOPLE, COLUMNS, DISEASES = 2000, 60, 6


def simulated(mattering, shared=0.0):
    random = np.random.default_rng(11)
    X = random.normal(size=(PEOPLE, COLUMNS))
    X += shared * random.normal(size=(PEOPLE, 5)) @ random.normal(size=(5, COLUMNS))
    X = ((X - X.mean(axis=0)) / X.std(axis=0)).astype(np.float32)
    truth = X[:, :mattering] @ random.normal(size=(mattering, DISEASES))
    truth *= 0.7 / truth.std(axis=0)
    time = random.exponential(np.exp(-truth))
    end = np.quantile(time, 0.12, axis=0)
    return X, truth, np.minimum(time, end), time < end


def risks(X, time, event, shares=None):
    outcomes = Outcomes.checked(len(X), time, event)
    design = ArmDesign([Block(X, X, np.zeros(X.shape[1], bool), shares=shares)])
    return design.fit([RiskSets.of(outcomes, d) for d in range(outcomes.diseases)])[1].T


def error(risk, truth):
    return (risk - truth).var(axis=0).mean()


@pytest.mark.parametrize("shared", [0, 0.5], ids=["independent", "correlated"])
@pytest.mark.parametrize("mattering", [1, 8, COLUMNS])
def test_it_is_about_as_good_as_the_better_of_ridge_and_a_lasso_tuned_on_the_truth(
    mattering, shared
):
    X, truth, time, event = simulated(mattering, shared)
    ridge = error(X @ fit_cox(X, time, event, ridge="tuned").coef, truth)
    lasso = []
    for d in range(DISEASES):
        path = CoxnetSurvivalAnalysis(l1_ratio=1.0, n_alphas=20, alpha_min_ratio=0.03)
        coef = path.fit(X, Surv.from_arrays(event[:, d], time[:, d])).coef_
        lasso.append((X @ coef - truth[:, [d]]).var(axis=0).min())
    assert error(risks(X, time, event), truth) < 1.2 * min(ridge, np.mean(lasso))


def test_noise_that_was_screened_by_the_outcome_is_not_believed():
    random = np.random.default_rng(0)
    X = random.normal(size=(PEOPLE, 1000)).astype(np.float32)
    time = random.exponential(size=PEOPLE)
    event = time < 0.12
    best = X[:, np.argsort(-np.abs(X[event].sum(axis=0)))[:20]]
    assert risks(best, time, event).std() > 0.4
    assert risks(best, time, event, shares=np.full(20, 1 / 1000)).std() < 0.05


def test_a_disease_gets_the_same_model_in_any_batch():
    X, _, time, event = simulated(8, 0.5)
    alone = risks(X, time[:, 2], event[:, 2])
    np.testing.assert_allclose(risks(X, time, event)[:, [2]], alone, atol=1e-3)
