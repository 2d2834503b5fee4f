"""Ridge regression of many targets on one design, solved along its principal axes.

A penalty is for each row, so it is in the units of the design's variances.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from biobank_assets.stats.pca import PrincipalAxes


def coefficients(axes: PrincipalAxes, covariance: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """From each axis's covariance with each target. The penalty may differ by target."""
    return axes.directions @ (covariance / (axes.variances[:, None] + penalty))


def dual_coefficients(gram: np.ndarray, targets: np.ndarray, penalty: float) -> np.ndarray:
    """Kernel ridge regression, whose penalty is for all rows together. It overwrites `gram`."""
    gram[np.diag_indices_from(gram)] += penalty
    factor = cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
    return cho_solve(factor, targets, check_finite=False)


def fit_by_evidence(
    axes: PrincipalAxes, scores: np.ndarray, centred: np.ndarray, penalties: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients and leave-one-out residuals, at each target's penalty of greatest marginal
    likelihood. `scores` are the design's rows along the axes."""
    rows = len(centred)
    covariance = scores.T @ centred / rows
    inverse = 1 / (axes.variances + penalties[:, None])
    unexplained = (centred**2).sum(axis=0) - rows * inverse @ covariance**2
    deviance = (rows - 1) * np.log(unexplained.clip(min=1e-12))
    best = (deviance - np.log(penalties[:, None] * inverse).sum(axis=1, keepdims=True)).argmin(0)
    leverage = (1 + scores**2 @ inverse[best].T) / rows
    residuals = (centred - scores @ (inverse[best].T * covariance)) / (1 - leverage)
    return coefficients(axes, covariance, penalties[best]), residuals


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
