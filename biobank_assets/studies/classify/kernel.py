"""The ensemble's kernel models: kernel ridge regression, and a kernel-weighted vote."""

from collections.abc import Callable
from functools import partial
from typing import Self

import numpy as np
from pydantic import AliasChoices, Field
from scipy.special import exprel

from biobank_assets.stats import ridge
from biobank_assets.stats.networks import chunks
from biobank_assets.stats.pca import PrincipalAxes
from biobank_assets.storable import Storable
from biobank_assets.studies.classify.features import Matrix

KERNEL_ROWS = 5000
"""A kernel model learns from at most this many samples, since it compares every pair."""

_RIDGE = 0.1
_NEIGHBOURS = 10
_ROWS_IN_CACHE = 64


class KernelSettings(Storable):
    """The bandwidth of a von Mises-Fisher kernel, and the scaling of its output to log odds."""

    sharpness: float
    """The inverse bandwidth: the kernel is exp(sharpness * (cosine - 1))."""
    damped_components: int
    """So many leading principal components are shrunk before angles are measured."""
    log_odds_per_probability: float
    """Scales a fitted probability, or a share of a typical sample's votes."""
    knee: float
    """The scale of the arcsinh transform that compresses large log odds."""
    ceiling: float | None = None
    """A cap on the log odds, so that one near-duplicate cannot make a class certain."""


_BROAD = KernelSettings(sharpness=4, damped_components=0, log_odds_per_probability=4, knee=8)
_LOCAL = KernelSettings(
    sharpness=20, damped_components=32, log_odds_per_probability=3, knee=1, ceiling=4.5
)


class Damping(Storable):
    """Partial whitening: caps the SD of the leading principal components."""

    components: np.ndarray
    shares: np.ndarray
    """How much of each is taken out."""

    @classmethod
    def fit(cls, centred: np.ndarray, count: int) -> Self:
        if count == 0:
            return cls(components=centred[:0], shares=centred[:0, 0])
        pca = PrincipalAxes.fit(centred, count + 1, is_centred=True)
        sds, average = np.sqrt(pca.variances), (centred**2).mean(axis=0).sum() / min(centred.shape)
        ceiling = max([average**0.5, *sds[count:]])
        is_above = sds > ceiling
        return cls(components=pca.directions.T[is_above], shares=1 - ceiling / sds[is_above])

    def apply(self, values: np.ndarray) -> np.ndarray:
        return values - (values @ self.components.T * self.shares) @ self.components

    def directions(self, centred: np.ndarray) -> np.ndarray:
        """The rows, damped and at unit length."""
        damped = self.apply(centred)
        return damped / _lengths(damped)


class Kernel(Storable):
    settings: KernelSettings = Field(validation_alias=AliasChoices("settings", "reach"))
    """Store format 1 calls it `reach`."""
    centre: np.ndarray
    damping: Damping
    directions: np.ndarray
    """Of the training rows."""
    coefficients: np.ndarray

    @classmethod
    def broad(cls, matrix: Matrix, target: np.ndarray, classes: int, seed: int) -> Self:
        """Kernel ridge regression with a wide bandwidth."""
        return cls._fit(_BROAD, _ridge, matrix, np.eye(classes)[target], seed)

    @classmethod
    def local(cls, matrix: Matrix, target: np.ndarray, classes: int, seed: int) -> Self:
        """A vote with a narrow bandwidth, after partial whitening."""
        return cls._fit(_LOCAL, _votes, matrix, np.eye(classes)[target], seed)

    @classmethod
    def _fit(
        cls,
        settings: KernelSettings,
        weigh: Callable[[np.ndarray, np.ndarray, float], np.ndarray],
        matrix: Matrix,
        indicators: np.ndarray,
        seed: int,
    ) -> Self:
        chosen = np.random.default_rng(seed).permutation(len(indicators))[:KERNEL_ROWS]
        levels, indicators = matrix.levels[chosen], indicators[chosen].astype(np.float32)
        centre = levels.mean(axis=0)
        damping = Damping.fit(levels - centre, settings.damped_components)
        directions = damping.directions(levels - centre)
        coefficients = weigh(directions, indicators, settings.sharpness)
        return cls(
            settings=settings,
            centre=centre,
            damping=damping,
            directions=directions,
            coefficients=settings.log_odds_per_probability * coefficients,
        )

    def scores(self, matrix: Matrix) -> np.ndarray:
        new = self.damping.directions(matrix.levels - self.centre)
        sums = _weighted_sums(new, self.directions, self.coefficients, self.settings.sharpness)
        return self._soften(sums)

    def contributions(self, matrix: Matrix) -> np.ndarray:
        """Integrated gradients from the centre, in closed form, rescaled to the score."""
        sharpness, centred = self.settings.sharpness, matrix.levels - self.centre
        damped = self.damping.apply(centred)
        lengths = _lengths(damped)
        cosines = damped / lengths @ self.directions.T
        slopes = sharpness * np.exp(-sharpness) * exprel(sharpness * cosines)
        gradients = [self.damping.apply(slopes * c @ self.directions) for c in self.coefficients.T]
        parts = (centred / lengths)[:, :, None] * np.stack(gradients, axis=2)

        at_centre = np.exp(-sharpness) * self.coefficients.sum(axis=0, dtype=np.float64)
        run = parts.sum(axis=1, keepdims=True)
        rise = self._soften(at_centre + run) - self._soften(at_centre)
        return parts * np.divide(rise, run, out=np.ones_like(rise), where=run != 0)

    def _soften(self, log_odds: np.ndarray) -> np.ndarray:
        knee = self.settings.knee
        return np.clip(knee * np.arcsinh(log_odds / knee), None, self.settings.ceiling)


def _ridge(directions: np.ndarray, indicators: np.ndarray, sharpness: float) -> np.ndarray:
    kernel = partial(_similarity, sharpness=sharpness)
    return ridge.dual_coefficients(kernel, directions, indicators - indicators.mean(axis=0), _RIDGE)


def _votes(directions: np.ndarray, indicators: np.ndarray, sharpness: float) -> np.ndarray:
    """Each sample's vote for its class, scaled so that the median sample receives 1.

    Local scaling corrects for hubness: a vote is divided by the root of the sample's geometric
    mean similarity to its nearest neighbours.
    """
    neighbours = min(_NEIGHBOURS, len(directions) - 1)
    weights, received = np.zeros((2, len(directions)), directions.dtype)
    for rows in chunks(len(directions), _ROWS_IN_CACHE):
        gram = _similarity(directions[rows], directions, sharpness)
        np.fill_diagonal(gram[:, rows], 0)
        nearest = np.partition(gram, -neighbours, axis=1)[:, -neighbours:]
        weights[rows] = np.exp(-np.log(nearest).mean(axis=1) / 2)
        received += weights[rows] @ gram
    return indicators * weights[:, None] / np.median(received)


def _weighted_sums(
    new: np.ndarray, known: np.ndarray, coefficients: np.ndarray, sharpness: float
) -> np.ndarray:
    blocks = (new[rows] for rows in chunks(len(new), _ROWS_IN_CACHE))
    return np.vstack([_similarity(block, known, sharpness) @ coefficients for block in blocks])


def _lengths(rows: np.ndarray) -> np.ndarray:
    return np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6)


def _similarity(first: np.ndarray, second: np.ndarray, sharpness: float) -> np.ndarray:
    exponent = (sharpness * first) @ second.T
    exponent -= sharpness
    return np.exp(exponent, out=exponent)
