"""How far a sample's measurements are from what a network restores, and that from the mean."""

from typing import Self

import numpy as np

from biobank_assets.fitted import Fitted
from biobank_assets.learning.autoencoder import Autoencoder
from biobank_assets.learning.networks import in_chunks
from biobank_assets.profile.axes import Axes
from biobank_assets.profile.gaps import GapEffect
from biobank_assets.profile.scaling import Scaling

PART_WEIGHTS = np.array([0.7, 0.3])
"""The reconstruction error spans more dimensions than the latent distance, and counts for more."""

_LEAST_VARIANCE = 0.1  # or an input that others determine, as BMI is, would decide alone


class Deviation(Fitted):
    """Its `values` are inputs as `scaling.standardised` gives them.

    A squared deviation is a weighted mean of two parts, each 1 on average in training: the squared
    reconstruction error, and the embedding's squared Mahalanobis distance. Both are sums over the
    measurements, so each measurement's share is exact.
    """

    scaling: Scaling
    network: Autoencoder
    axes: Axes
    """Of the restored measurements."""
    units: np.ndarray
    """What each part's squares are divided by, of shape (2, measurements)."""
    gap_effect: GapEffect | None = None
    """None only while it is being fitted."""

    @classmethod
    def fit(cls, scaling: Scaling, network: Autoencoder, latent: int, training: np.ndarray) -> Self:
        restored = _restored(scaling, network, training)
        residuals = np.ma.masked_invalid(scaling.measured(training) - restored)
        variances = (residuals**2).mean(axis=0).filled(1).clip(min=_LEAST_VARIANCE)
        units = np.stack([variances, np.ones_like(variances)])
        rough = cls(scaling=scaling, network=network, axes=Axes.fit(restored, latent), units=units)
        gap_effect = GapEffect.fit(rough.squared_parts, training)
        rough = rough.model_copy(update={"gap_effect": gap_effect})
        means = rough.squared_parts(training).mean(axis=0).clip(min=1e-12)
        return rough.model_copy(update={"units": (units * means[:, None]).astype(np.float32)})

    def restore(self, values: np.ndarray) -> np.ndarray:
        """The measurements, as the embedding holds them."""
        return _restored(self.scaling, self.network, values)

    def place(self, values: np.ndarray) -> np.ndarray:
        """The embedding, on axes along which only the measurements count, and all equally."""
        return in_chunks(lambda rows: self.axes.project(self.restore(rows)), values).astype(float)

    def of(self, values: np.ndarray) -> np.ndarray:
        return np.sqrt(self.squared_parts(values) @ PART_WEIGHTS)

    def squared_parts(self, values: np.ndarray) -> np.ndarray:
        """Of shape (samples, 2)."""
        return in_chunks(lambda rows: self._terms(rows).sum(axis=2, dtype=np.float64), values)

    def shares(self, values: np.ndarray) -> np.ndarray:
        """With a column for each of `scaling.measured_inputs`."""
        totals = in_chunks(lambda rows: PART_WEIGHTS @ self._terms(rows), values)
        totals = np.add.reduceat(totals, list(self.scaling.measured_inputs.values()), axis=1)
        return totals / totals.sum(axis=1, keepdims=True).clip(min=1e-12)

    def _terms(self, values: np.ndarray) -> np.ndarray:
        """Of shape (samples, 2, measurements). A gap has none, and the rest make up for it."""
        measured, restored = self.scaling.measured(values), self.restore(values)
        parts = np.stack([measured - restored, self.axes.whiten(restored, _LEAST_VARIANCE)], axis=1)
        is_seen = ~np.isnan(measured[:, None])
        seen = is_seen.sum(axis=2, keepdims=True, dtype=np.float32)
        terms = np.where(is_seen, parts**2 / self.units, 0) / seen.clip(min=1)
        return terms / self.gap_effect.factors(values)[..., None] if self.gap_effect else terms


def reconstruct(network: Autoencoder, weighted: np.ndarray) -> np.ndarray:
    """Gaps are filled first: with more of them than it was trained on, a network strays."""
    return network.reconstruct(network.impute(weighted))


def _restored(scaling: Scaling, network: Autoencoder, values: np.ndarray) -> np.ndarray:
    return scaling.measured(reconstruct(network, values * scaling.weights) / scaling.weights)
