import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge, RidgeCV

from biobank_assets.stats import ridge
from biobank_assets.stats.pca import PrincipalAxes

RNG = np.random.default_rng(3)
X = RNG.standard_normal((60, 7)) + 2
Y = X[:, :2] + RNG.standard_normal((60, 2))


@pytest.mark.parametrize(("shape", "most"), [((30, 8), 8), ((8, 30), 7), ((300, 200), 5)])
def test_principal_axes_equal_scikit_learns(shape, most):
    matrix = np.random.default_rng(3).standard_normal(shape) * np.geomspace(1, 1e-3, shape[1]) + 1
    ours, theirs = PrincipalAxes.fit(matrix, most), PCA(most, svd_solver="full").fit(matrix)
    assert ours.variances == pytest.approx(theirs.singular_values_**2 / shape[0])
    assert abs(ours.project(matrix)) == pytest.approx(abs(theirs.transform(matrix)), abs=1e-4)


def test_an_axis_without_variance_is_left_out():
    assert PrincipalAxes.fit(np.c_[X, X[:, 0]].astype(np.float32)).directions.shape == (8, 7)


def test_ridge_and_its_leave_one_out_residuals_equal_scikit_learns():
    axes = PrincipalAxes.fit(X)
    scores, centred, penalty = axes.project(X), Y - Y.mean(0), np.full(Y.shape[1], 0.1)
    covariance = scores.T @ centred / len(X)
    weights = ridge.coefficients(axes, covariance, penalty)
    residuals = ridge.leave_one_out(axes, covariance, penalty, len(X))(scores, centred)
    theirs = RidgeCV([0.1 * len(X)], store_cv_results=True).fit(X, Y)
    assert weights == pytest.approx(theirs.coef_.T)
    assert residuals**2 == pytest.approx(theirs.cv_results_[:, :, 0])


def test_validation_errors_differ_as_the_squared_errors_do():
    axes, penalties, centred = PrincipalAxes.fit(X[:40]), np.array([0.01, 1]), Y - Y[:40].mean(0)
    covariance = axes.project(X[:40]).T @ centred[:40] / 40
    ours = ridge.validation_errors(axes, covariance, (X[40:], centred[40:]), penalties)
    fits = (Ridge(40 * penalty).fit(X[:40], Y[:40]) for penalty in penalties)
    theirs = [((fit.predict(X[40:]) - Y[40:]) ** 2).sum() for fit in fits]
    assert np.diff(ours) == pytest.approx(np.diff(theirs))


def test_kernel_ridge_equals_scikit_learns():
    expected = KernelRidge(0.5).fit(X, Y).dual_coef_
    assert ridge.dual_coefficients(np.inner, X, Y, 0.5) == pytest.approx(expected)
