"""Linear and logistic regression with an intercept, with model-based or design-based errors."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from biobank_assets.stats.gate import OK
from biobank_assets.stats.survey.variance import Clusters
from biobank_assets.stats.wald import Estimates

SEPARATION = "separation"

_ITERATIONS = 60
_COLLINEAR_BELOW = 1e-10
"""An eigenvalue of the columns' correlations."""


class Whitened(NamedTuple):
    design: np.ndarray
    """Ones, then uncorrelated columns of mean 0 and variance 1 that span the given ones."""
    to_coef: np.ndarray
    """From the design's coefficients to the given columns'. NaN for those that others determine."""


def whitened(X: np.ndarray, weights: np.ndarray) -> Whitened:
    shares, varies = weights / weights.sum(), X.max(axis=0) > X.min(axis=0)
    centred = X - shares @ X
    centred[:, ~varies] = 0
    covariance = centred.T @ (centred * shares[:, None])
    sd = np.where(varies, covariance.diagonal(), 1) ** 0.5
    variances, axes = np.linalg.eigh(covariance / np.outer(sd, sd))
    kept = variances > _COLLINEAR_BELOW
    basis = np.zeros((X.shape[1], 1 + kept.sum()))
    basis[:, 1:] = axes[:, kept] / variances[kept] ** 0.5 / sd[:, None]
    design = (basis.T @ centred.T).T
    design[:, 0] = 1
    basis[(axes[:, ~kept] ** 2).sum(axis=1) > 1e-8] = np.nan
    return Whitened(design, basis)


@dataclass(frozen=True)
class GlmFit:
    status: str
    """`SEPARATION` if some rows are predicted perfectly. A coefficient is then its limit, which
    the other rows give, or NaN if it has none."""
    is_used: np.ndarray
    """Marks those other rows. What follows is of them alone."""
    predictor: np.ndarray
    estimates: Estimates


def fit_glm(
    X: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    clusters: Clusters | None = None,
    *,
    is_logistic: bool,
) -> GlmFit:
    """With `clusters`, errors are linearised as in R's svyglm. Without, weights must be equal."""
    weights, is_used, status = weights / weights.mean(), np.ones(len(y), bool), OK
    while True:
        rows = slice(None) if status == OK else is_used
        own, w = y[rows], weights[rows]
        if not own.size or own.min() == own.max():
            return _failure(SEPARATION if is_logistic else "the response is constant", X)
        design, to_coef = whitened(X[rows], w)
        try:
            coef, is_perfect = _maximise(design, own, w) if is_logistic else (None, None)
        except np.linalg.LinAlgError:
            return _failure("did not converge", X)
        if is_perfect is None:
            break
        is_used[np.flatnonzero(is_used)[is_perfect]], status = False, SEPARATION

    if coef is None:
        bread = np.linalg.inv(_information(design, w))
        predictor = design @ (coef := bread @ (design.T @ (w * own)))
        residuals = own - predictor
    else:
        mean = expit(predictor := design @ coef)
        bread, residuals = np.linalg.inv(_information(design, w * mean * (1 - mean))), own - mean
    freedom: float = np.inf
    if clusters is not None:
        scores = clusters.take(is_used).covariance(design * (w * residuals)[:, None])
        bread, freedom = bread @ scores @ bread, clusters.degrees_of_freedom
    elif not is_logistic:
        freedom = len(own) - design.shape[1]
        bread = bread * (residuals @ residuals) / max(freedom, 1)
    estimates = Estimates(to_coef @ coef, to_coef @ bread @ to_coef.T, freedom)
    return GlmFit(status, is_used, predictor, estimates)


def _maximise(
    design: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None]:
    """The logistic likelihood, by Newton's method. Also any rows whose odds go to 0 or infinity."""
    coef, share = np.zeros(design.shape[1]), np.average(y, weights=weights)
    coef[0] = np.log(share / (1 - share))

    def loss(predictor: np.ndarray) -> float:
        return weights @ (np.logaddexp(0, predictor) - y * predictor)

    for _ in range(_ITERATIONS):
        mean = expit(predictor := design @ coef)
        score = design.T @ (weights * (y - mean))
        step = np.linalg.solve(_information(design, weights * mean * (1 - mean)), score)
        moved = design @ step
        furthest = np.abs(moved).max()
        if furthest < 1e-5:
            return coef + step, None
        if furthest > 0.5 and score @ step < 1e-6:  # the odds move on, and the likelihood does not
            is_perfect = (np.abs(moved) > 1e-2) & (np.abs(y - mean) < 1e-4)
            if is_perfect.any():
                return coef, is_perfect
        size = 1.0
        while size * furthest > 1 and loss(predictor + size * moved) > loss(predictor):
            size /= 2
        coef = coef + size * step
    raise np.linalg.LinAlgError


def _information(design: np.ndarray, weights: np.ndarray) -> np.ndarray:
    rooted = design * np.sqrt(weights)[:, None]
    return rooted.T @ rooted


def _failure(status: str, X: np.ndarray) -> GlmFit:
    unknown = np.full(X.shape[1], np.nan)
    estimates = Estimates(unknown, np.outer(unknown, unknown), np.inf)
    return GlmFit(status, np.zeros(len(X), bool), np.empty(0), estimates)
