"""How far a sample's measurements are from what a network restores, and that from the mean."""

from typing import Self

import numpy as np

from biobank_assets.fitted import Fitted
from biobank_assets.learning.autoencoder import Autoencoder
from biobank_assets.learning.networks import in_chunks
from biobank_assets.profile.scaling import Scaling

_LEAST_RESIDUAL_SD = 0.3  # or an input that others determine, as BMI is, would decide alone


class Deviation(Fitted):
    """Its `values` are inputs as `scaling.standardised` gives them.

    A squared deviation is the mean of two parts, each 1 on average in training: the reconstruction
    error, and the latent distance as the decoder sees it. Both are sums over the measurements, so
    each measurement's share is exact.
    """

    scaling: Scaling
    network: Autoencoder
    units: np.ndarray
    """What each part's squares are divided by, of shape (2, measurements)."""

    @classmethod
    def fit(cls, scaling: Scaling, network: Autoencoder, training: np.ndarray) -> Self:
        units = np.ones((2, scaling.is_measurement.sum()), np.float32)
        plain = cls(scaling=scaling, network=network, units=units)
        residuals = np.ma.masked_invalid(scaling.measured(training) - plain.restore(training))
        units[0] = (residuals**2).mean(axis=0).filled(1).clip(min=_LEAST_RESIDUAL_SD**2)
        means = plain.squared_parts(training).mean(axis=0)
        return cls(scaling=scaling, network=network, units=units * means[:, None])

    def restore(self, values: np.ndarray) -> np.ndarray:
        """The measurements, as the embedding holds them."""
        weights = self.scaling.weights
        return self.scaling.measured(self.network.reconstruct(values * weights) / weights)

    def of(self, values: np.ndarray) -> np.ndarray:
        return np.sqrt(self.squared_parts(values).mean(axis=1))

    def squared_parts(self, values: np.ndarray) -> np.ndarray:
        """Of shape (samples, 2)."""
        return in_chunks(lambda rows: self._terms(rows).sum(axis=2, dtype=np.float64), values)

    def shares(self, values: np.ndarray) -> np.ndarray:
        """Of shape (samples, measurements)."""
        totals = in_chunks(lambda rows: self._terms(rows).sum(axis=1), values)
        return totals / totals.sum(axis=1, keepdims=True).clip(min=1e-12)

    def _terms(self, values: np.ndarray) -> np.ndarray:
        """Of shape (samples, 2, measurements). A gap has none, and the rest make up for it."""
        measured, restored = self.scaling.measured(values), self.restore(values)
        is_seen = ~np.isnan(measured[:, None])
        squares = np.stack([measured - restored, restored], axis=1) ** 2 / self.units
        seen = is_seen.sum(axis=2, keepdims=True, dtype=np.float32)
        return np.where(is_seen, squares, 0) / seen.clip(min=1)
