"""The methods with a closed form: `ridge`, and regularised canonical correlation, `cca`."""

from collections.abc import Callable
from itertools import product

import numpy as np

from biobank_assets.stats.networks import Layer
from biobank_assets.stats.ridge import coefficients, validation_errors
from biobank_assets.studies.transfer.alignment.retrieval import POOL_ROWS
from biobank_assets.studies.transfer.alignment.space import Encoder, Residuals, Space, Tuned

_PENALTIES = np.logspace(-4, 2, 13)
_INPUT_SHRINKAGES = (0.01, 0.1, 0.3, 1.0, 3.0)
_PANEL_SHRINKAGES = (0.1, 0.3, 1.0, 3.0)
_CANONICAL_PAIRS = 64


def tune_ridge(training: Residuals, validation: Residuals) -> Tuned:
    """The space is the panel's own. Validation chooses the penalty, by squared error."""
    penalty = best_penalty(training, validation)

    def fit(pairs: Residuals) -> Space:
        return Space(inputs=Encoder(projection=ridge(pairs, penalty)), panel=Encoder())

    return Tuned(fit(training), fit)


def ridge(pairs: Residuals, penalty: float) -> np.ndarray:
    """The coefficients of the panel on the inputs. The penalty is relative to the mean variance."""
    axes = pairs.input_axes
    return coefficients(axes, pairs.cross_covariance, penalty * axes.variances.mean())


def regression(points: np.ndarray, targets: np.ndarray, penalty: float) -> Layer:
    """`ridge`, with an intercept."""
    centre = points.mean(axis=0)
    weight = ridge(Residuals(points - centre, targets), penalty)
    return {"weight": weight, "bias": targets.mean(axis=0) - centre @ weight}


def best_penalty(training: Residuals, validation: Residuals) -> float:
    axes, held_out = training.input_axes, (validation.inputs, validation.panel)
    penalties = _PENALTIES * axes.variances.mean()
    errors = validation_errors(axes, training.cross_covariance, held_out, penalties)
    return float(_PENALTIES[errors.argmin()])


def tune_cca(training: Residuals, validation: Residuals) -> Tuned:
    """Validation chooses how far each assay's covariance is shrunk, by retrieval."""
    checked = Residuals(validation.inputs[:POOL_ROWS], validation.panel[:POOL_ROWS])
    fit = cca(training)
    best = min(
        product(_INPUT_SHRINKAGES, _PANEL_SHRINKAGES),
        key=lambda shrinkages: fit(*shrinkages).typical_rank(checked),
    )
    return Tuned(fit(*best), lambda pairs: cca(pairs)(*best))


def cca(pairs: Residuals) -> Callable[[float, float], Space]:
    """The fit for any two shrinkages. Each canonical pair is weighted by its correlation."""
    inputs, panel = pairs.input_axes, pairs.panel_axes
    cross = pairs.cross_covariance @ panel.directions

    def fit(input_shrinkage: float, panel_shrinkage: float) -> Space:
        whitened = cross / np.sqrt(
            np.outer(inputs.variances + input_shrinkage, panel.variances + panel_shrinkage)
        )
        left, correlations, right = np.linalg.svd(whitened, full_matrices=False)
        weights = correlations[:_CANONICAL_PAIRS]
        left, right = left[:, : len(weights)] * weights, right[: len(weights)].T * weights
        return Space(
            inputs=Encoder(projection=inputs.whitening(input_shrinkage) @ left),
            panel=Encoder(projection=panel.whitening(panel_shrinkage) @ right),
        )

    return fit
