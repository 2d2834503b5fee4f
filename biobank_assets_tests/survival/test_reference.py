"""The engine against R's survival package."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from biobank_assets.survival import fit_cox
from biobank_assets.survival.evaluation import Replicates, RiskScorer
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets_tests.survival import cases

IN_R = json.loads(Path(__file__).with_name("reference.json").read_text())


@pytest.fixture(scope="module", params=[*cases.simulated(), "nhanes"])
def fitted(request):
    name = request.param
    is_real = name == "nhanes"
    case = (
        cases.nhanes(request.getfixturevalue("shared_data"))
        if is_real
        else cases.simulated()[name]()
    )
    fit = fit_cox(case.X, case.time, case.event, ridge=case.ridge, weights=case.weights)
    return case, fit, IN_R[name]


def test_coefficients_and_errors_equal_coxph(fitted):
    _, fit, expected = fitted
    assert (fit.status, fit.aliased) == ("ok", {})
    assert_allclose(fit.coef, expected["coef"], rtol=0, atol=1e-6)
    assert_allclose(fit.standard_errors, expected["se"], rtol=1e-5)


def test_what_follows_from_a_fit_equals_r(fitted):
    case, fit, expected = fitted
    if case.ridge:
        assert np.isfinite(fit.proportional_hazards().p_values).all()
        return
    assert_allclose(fit.log_likelihood, expected["log_likelihood"], rtol=1e-9)
    assert_allclose(np.linalg.norm(fit.influence(), axis=0), expected["robust_se"], rtol=1e-5)
    assert_allclose(fit.score_residuals()[0], expected["first_score_residuals"], 1e-5, 1e-8)
    survival = fit.model.survival(case.X[:1], expected["times"])
    assert_allclose(survival[0], expected["first_survival"], atol=1e-6)
    if case.weights is None:
        by_column, overall = fit.proportional_hazards()
        assert_allclose([*by_column, overall], expected["ph_p_values"], rtol=1e-3)
    outcomes = Outcomes.checked(len(case.X), case.time, case.event)
    assessed = RiskScorer(Replicates(np.zeros(len(case.X)), 0, 0), outcomes, 0).assess(case.X[:, 0])
    assert_allclose(np.square(assessed.influence).sum(), expected["c_variance"], rtol=1e-9)
