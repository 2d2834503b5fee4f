"""Ridge regression of many targets on one design, solved along its principal axes.

A penalty is for each row, so it is in the units of the design's variances.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cho_solve, solve_triangular

from biobank_assets.stats.networks import chunks
from biobank_assets.stats.pca import PrincipalAxes

_PANEL_COLUMNS = 192


def coefficients(axes: PrincipalAxes, covariance: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """From each axis's covariance with each target. The penalty may differ by target."""
    return axes.directions @ (covariance / (axes.variances[:, None] + penalty))


def dual_coefficients(
    kernel: Callable[[np.ndarray, np.ndarray], np.ndarray],
    rows: np.ndarray,
    targets: np.ndarray,
    penalty: float,
) -> np.ndarray:
    """Kernel ridge regression, whose penalty is for all rows together.

    A blocked Cholesky factorisation needs half of the Gram matrix, and unlike SciPy's it lets
    other threads run.
    """
    factor = np.zeros((len(rows), len(rows)), rows.dtype)
    for own in chunks(len(rows), _PANEL_COLUMNS):
        done = factor[own.start :, : own.start]
        panel = kernel(rows[own.start :], rows[own]) - done @ done[:_PANEL_COLUMNS].T
        identity = np.eye(panel.shape[1], dtype=rows.dtype)
        panel[:_PANEL_COLUMNS] += penalty * identity
        corner = np.linalg.cholesky(panel[:_PANEL_COLUMNS])
        factor[own.start :, own] = panel @ solve_triangular(corner, identity, lower=True).T
    return cho_solve((factor.T, False), targets, check_finite=False)


def penalties_by_evidence(
    axes: PrincipalAxes,
    covariance: np.ndarray,
    variances: np.ndarray,
    rows: int,
    penalties: np.ndarray,
) -> np.ndarray:
    """Each target's penalty of greatest marginal likelihood. `variances` are the targets'."""
    inverse = 1 / (axes.variances + penalties[:, None])
    unexplained = rows * (variances - inverse @ covariance**2)
    deviance = (rows - 1) * np.log(unexplained.clip(min=1e-12))
    deviance -= np.log(penalties[:, None] * inverse).sum(axis=1, keepdims=True)
    return penalties[deviance.argmin(axis=0)]


def leave_one_out(
    axes: PrincipalAxes, covariance: np.ndarray, penalty: np.ndarray, rows: int
) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """From some of the design's rows along the axes, and their centred targets, to the residuals.

    They have the precision of the targets.
    """
    penalties, places = np.unique(penalty, return_inverse=True)
    inverse = 1 / (axes.variances[:, None] + penalties)
    slopes = inverse[:, places] * covariance

    def residuals(scores: np.ndarray, centred: np.ndarray) -> np.ndarray:
        kind, leverage = centred.dtype, (1 + scores**2 @ inverse) / rows
        left = centred - scores.astype(kind, copy=False) @ slopes.astype(kind, copy=False)
        return left / (1 - leverage).astype(kind).take(places, axis=1)

    return residuals


def validation_errors(
    axes: PrincipalAxes,
    covariance: np.ndarray,
    held_out: tuple[np.ndarray, np.ndarray],
    penalties: np.ndarray,
) -> np.ndarray:
    """The squared error on a held-out design and its targets at each penalty, less a constant."""
    scores = axes.project(held_out[0])
    quadratic = (scores.T @ scores) * (covariance @ covariance.T)
    linear = (scores.T @ held_out[1] * covariance).sum(axis=1)
    inverse = 1 / (axes.variances + penalties[:, None])
    return ((inverse @ quadratic - 2 * linear) * inverse).sum(axis=1)
