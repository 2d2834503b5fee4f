"""The ensemble's kernel models: weighted sums of a sample's similarity to each training sample."""

from collections.abc import Callable
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import exprel

from biobank_assets.stats.networks import in_chunks
from biobank_assets.storable import Storable
from biobank_assets.studies.classify.features import Matrix

KERNEL_ROWS = 5000
"""A kernel model learns from at most this many samples, since it compares every pair."""

_RIDGE = 0.1
_CROWD = 10


class KernelSettings(Storable):
    """How far a kernel model looks, and how far it is believed."""

    sharpness: float
    """The similarity of two samples is exp(sharpness * (cosine - 1))."""
    damped_components: int
    """So many leading principal components are shrunk before angles are measured."""
    log_odds_per_probability: float
    """Scales a fitted probability, or a share of a typical sample's votes."""
    knee: float
    """Beyond these log odds a score grows only as a logarithm."""
    ceiling: float | None = None
    """No score passes this, so that one twin cannot make it certain."""


_BROAD = KernelSettings(sharpness=4, damped_components=0, log_odds_per_probability=4, knee=8)
_LOCAL = KernelSettings(
    sharpness=20, damped_components=32, log_odds_per_probability=3, knee=1, ceiling=4.5
)


class Damping(Storable):
    """Shrinks the leading principal components to the next one, or to the average if larger."""

    components: np.ndarray
    shares: np.ndarray
    """How much of each is taken out."""

    @classmethod
    def fit(cls, centred: np.ndarray, count: int, seed: int) -> Self:
        from sklearn.utils.extmath import randomized_svd

        if count == 0:
            return cls(components=centred[:0], shares=centred[:0, 0])
        rank = min(centred.shape)
        _, sizes, components = randomized_svd(centred, min(count + 1, rank), random_state=seed)
        ceiling = max(sizes[-1], np.linalg.norm(centred) / rank**0.5)
        is_above = sizes > ceiling
        return cls(components=components[is_above], shares=1 - ceiling / sizes[is_above])

    def apply(self, values: np.ndarray) -> np.ndarray:
        return values - (values @ self.components.T * self.shares) @ self.components

    def directions(self, centred: np.ndarray) -> np.ndarray:
        """The rows, damped and at unit length."""
        damped = self.apply(centred)
        return damped / _lengths(damped)


class Kernel(Storable):
    reach: KernelSettings
    centre: np.ndarray
    damping: Damping
    directions: np.ndarray
    """Of the training rows."""
    coefficients: np.ndarray

    @classmethod
    def broad(cls, matrix: Matrix, target: np.ndarray, classes: int, seed: int) -> Self:
        """Follows trends across many samples."""
        return cls._fit(_BROAD, _ridge, matrix, np.eye(classes)[target], seed)

    @classmethod
    def local(cls, matrix: Matrix, target: np.ndarray, classes: int, seed: int) -> Self:
        """Follows the few samples that are alike beyond the cohort's main trends."""
        return cls._fit(_LOCAL, _votes, matrix, np.eye(classes)[target], seed)

    @classmethod
    def _fit(
        cls,
        reach: KernelSettings,
        weigh: Callable[[np.ndarray, np.ndarray], np.ndarray],
        matrix: Matrix,
        indicators: np.ndarray,
        seed: int,
    ) -> Self:
        chosen = np.random.default_rng(seed).permutation(len(indicators))[:KERNEL_ROWS]
        levels, indicators = matrix.levels[chosen], indicators[chosen].astype(np.float32)
        centre = levels.mean(axis=0)
        damping = Damping.fit(levels - centre, reach.damped_components, seed)
        directions = damping.directions(levels - centre)
        coefficients = weigh(_similarity(directions, directions, reach.sharpness), indicators)
        return cls(
            reach=reach,
            centre=centre,
            damping=damping,
            directions=directions,
            coefficients=reach.log_odds_per_probability * coefficients,
        )

    def scores(self, matrix: Matrix) -> np.ndarray:
        def regress(levels: np.ndarray) -> np.ndarray:
            new = self.damping.directions(levels - self.centre)
            return _similarity(new, self.directions, self.reach.sharpness) @ self.coefficients

        return self._soften(in_chunks(regress, matrix.levels))

    def contributions(self, matrix: Matrix) -> np.ndarray:
        """Gradients integrated from the centre (a closed form), then softened in proportion."""
        sharpness, centred = self.reach.sharpness, matrix.levels - self.centre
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
        knee = self.reach.knee
        return np.clip(knee * np.arcsinh(log_odds / knee), None, self.reach.ceiling)


def _ridge(gram: np.ndarray, indicators: np.ndarray) -> np.ndarray:
    """The coefficients of a ridge regression of the classes."""
    gram[np.diag_indices_from(gram)] += _RIDGE
    factor = cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
    return cho_solve(factor, indicators - indicators.mean(axis=0), check_finite=False)


def _votes(gram: np.ndarray, indicators: np.ndarray) -> np.ndarray:
    """Each sample's vote for its class, such that the median sample gets 1 from all the others.

    A sample in a crowd resembles many by chance, so its vote is divided by the root of its typical
    similarity to its nearest.
    """
    np.fill_diagonal(gram, 0)
    crowd = min(_CROWD, len(gram) - 1)
    nearest = np.partition(gram, -crowd, axis=1)[:, -crowd:]
    weights = np.exp(-np.log(nearest).mean(axis=1) / 2)
    return indicators * weights[:, None] / np.median(gram @ weights)


def _lengths(rows: np.ndarray) -> np.ndarray:
    return np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6)


def _similarity(first: np.ndarray, second: np.ndarray, sharpness: float) -> np.ndarray:
    exponent = (sharpness * first) @ second.T
    exponent -= sharpness
    return np.exp(exponent, out=exponent)
