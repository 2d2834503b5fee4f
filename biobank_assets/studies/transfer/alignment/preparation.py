"""What both assays go through first: their gaps are filled, and the covariates regressed out."""

from typing import Self

import numpy as np

from biobank_assets.stats.autoencoder import Autoencoder
from biobank_assets.stats.training import Monitor
from biobank_assets.storable import Storable

_MOST_LATENT = 64
_EXTREME_SD = 6.0
_LEAST_RESIDUAL_SD = 1e-3


class Preparation(Storable):
    """From a standardised matrix with gaps to complete residuals with SD 1."""

    autoencoder: Autoencoder | None
    """None if no gaps were expected. A gap then takes the value that the covariates predict."""
    coefficients: np.ndarray
    """Of each column on an intercept and the covariates."""
    residual_sd: np.ndarray
    """0 for a column that the covariates determine."""

    @classmethod
    def fit(
        cls,
        training: np.ndarray,
        validation: np.ndarray,
        *,
        covariates: np.ndarray,
        has_gaps: bool,
        seed: int,
        monitor: Monitor,
    ) -> Self:
        autoencoder = None
        if has_gaps:
            # Assays are so collinear that a hidden layer fills their gaps worse, and more slowly.
            autoencoder = Autoencoder.fit(
                _tamed(training),
                _tamed(validation),
                latent=min(training.shape[1], _MOST_LATENT),
                hidden=(),
                seed=seed,
                monitor=monitor,
            )
        values, design = _filled(training, autoencoder), _design(covariates)
        coefficients = np.linalg.pinv(design.astype(np.float64), 1e-6).astype(np.float32) @ values
        sd = (values - design @ coefficients).std(axis=0)
        return cls(
            autoencoder=autoencoder,
            coefficients=coefficients,
            residual_sd=np.where(sd > _LEAST_RESIDUAL_SD, sd, 0),
        )

    def residuals(self, values: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        residuals = _filled(values, self.autoencoder) - _design(covariates) @ self.coefficients
        residuals /= np.where(self.residual_sd > 0, self.residual_sd, np.inf)
        residuals[np.isnan(residuals)] = 0
        return residuals

    def restored(self, residuals: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        """The values that have these residuals."""
        return residuals * self.residual_sd + _design(covariates) @ self.coefficients


def _tamed(values: np.ndarray) -> np.ndarray:
    """Clipped, so that one wild value cannot steer a network or a risk score."""
    return np.ascontiguousarray(values, np.float32).clip(-_EXTREME_SD, _EXTREME_SD)


def _filled(values: np.ndarray, autoencoder: Autoencoder | None) -> np.ndarray:
    return autoencoder.impute(_tamed(values)) if autoencoder else _tamed(values)


def _design(covariates: np.ndarray) -> np.ndarray:
    return np.hstack([np.ones((len(covariates), 1)), _tamed(covariates)], dtype=np.float32)
