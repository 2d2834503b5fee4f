"""The anomaly score: reconstruction error, and Mahalanobis distance in the embedding."""

from typing import Self

import numpy as np

from biobank_assets.stats.autoencoder import Autoencoder
from biobank_assets.stats.networks import in_chunks
from biobank_assets.stats.pca import PrincipalAxes
from biobank_assets.storable import Storable
from biobank_assets.studies.profile.gaps import FULLEST, PART_WEIGHTS, GapEffect, is_fullest
from biobank_assets.studies.profile.scaling import Scaling

_LEAST_VARIANCE = 0.1  # or an input that others determine, as BMI is, would decide alone
_FLATTERED = 1.1
"""The network has overfitted if new complete samples have this times the training error."""


class Deviation(Storable):
    """Its `values` are inputs as `scaling.standardised` gives them.

    A squared deviation is a weighted mean of two parts, each 1 on average in training: the squared
    reconstruction error, and the embedding's squared Mahalanobis distance. Both are sums over the
    measurements, so each measurement's share is exact.
    """

    scaling: Scaling
    network: Autoencoder
    axes: PrincipalAxes
    """Of the restored measurements."""
    units: np.ndarray
    """What each part's squares are divided by, of shape (2, measurements)."""
    gap_effect: GapEffect | None = None
    """None only while it is being fitted."""
    unseen_gap_effect: GapEffect | None = None
    """For samples that did not train the network, if it has overfitted the complete ones."""

    @classmethod
    def fit(
        cls,
        scaling: Scaling,
        network: Autoencoder,
        latent: int,
        training: np.ndarray,
        validation: np.ndarray,
    ) -> Self:
        restored = _restored(scaling, network, training)
        residuals = np.ma.masked_invalid(scaling.measured(training) - restored)
        variances = (residuals**2).mean(axis=0).filled(1).clip(min=_LEAST_VARIANCE)
        units = np.stack([variances, np.ones_like(variances)]).astype(np.float32)
        rough = cls(
            scaling=scaling, network=network, axes=PrincipalAxes.fit(restored, latent), units=units
        )
        gap_effect = GapEffect.fit(rough.squared_parts, training)
        fitted = rough.model_copy(update={"gap_effect": gap_effect})

        seen, unseen = (
            fitted.squared_parts(v[is_fullest(v)])[:, 0] for v in (training, validation)
        )
        if len(unseen) < FULLEST or np.median(unseen) <= _FLATTERED * np.median(seen):
            return fitted
        unseen_effect = GapEffect.fit(rough.squared_parts, validation, like=gap_effect)
        return fitted.model_copy(update={"unseen_gap_effect": unseen_effect})

    def restore(self, values: np.ndarray) -> np.ndarray:
        """The measurements, as the embedding holds them."""
        return _restored(self.scaling, self.network, values)

    def place(self, values: np.ndarray) -> np.ndarray:
        """The embedding, on axes along which only the measurements count, and all equally."""
        return in_chunks(lambda rows: self.axes.project(self.restore(rows)), values).astype(float)

    def of(self, values: np.ndarray, *, is_trained: bool = False) -> np.ndarray:
        return np.sqrt(self.squared_parts(values, is_trained=is_trained) @ PART_WEIGHTS)

    def squared_parts(self, values: np.ndarray, *, is_trained: bool = False) -> np.ndarray:
        """Of shape (samples, 2)."""
        return in_chunks(
            lambda rows: self.terms(rows, self.restore(rows), is_trained).sum(2), values
        )

    def terms(
        self, values: np.ndarray, restored: np.ndarray, is_trained: np.ndarray | bool = False
    ) -> np.ndarray:
        """Of shape (samples, 2, measurements). A gap has none, and the rest make up for it."""
        measured = self.scaling.measured(values)
        parts = np.stack([measured - restored, self.axes.zca(restored, _LEAST_VARIANCE)], axis=1)
        is_seen = ~np.isnan(measured[:, None])
        terms = np.where(is_seen, parts**2 / self.units, 0) / is_seen.sum(2, keepdims=True).clip(1)
        if self.gap_effect is None:
            return terms
        sums = terms.sum(axis=2)
        factors = self.gap_effect.factors(sums, values)
        if self.unseen_gap_effect:
            unseen = self.unseen_gap_effect.factors(sums, values)
            factors = np.where(np.reshape(is_trained, (-1, 1)), factors, unseen)
        return terms / factors[..., None]

    def shares(self, terms: np.ndarray) -> np.ndarray:
        """With a column for each of `scaling.measured_inputs`."""
        firsts = list(self.scaling.measured_inputs.values())
        totals = np.add.reduceat(PART_WEIGHTS @ terms, firsts, axis=1)
        return totals / totals.sum(axis=1, keepdims=True).clip(min=1e-12)


def reconstruct(network: Autoencoder, weighted: np.ndarray) -> np.ndarray:
    """Gaps are filled first: with more of them than it was trained on, a network strays."""
    return network.reconstruct(network.impute(weighted))


def _restored(scaling: Scaling, network: Autoencoder, values: np.ndarray) -> np.ndarray:
    return scaling.measured(reconstruct(network, values * scaling.weights) / scaling.weights)
