"""The ensemble's kernel models: ridge regression of the classes on the angle between samples."""

from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import exprel

from biobank_assets.classify.features import Matrix
from biobank_assets.fitted import Fitted
from biobank_assets.learning.networks import in_chunks

KERNEL_ROWS = 5000
"""A kernel model learns from at most this many samples, since its cost is cubic in them."""

_RIDGE = 0.1


class Reach(Fitted):
    """How far a kernel model looks, and how far it is believed."""

    sharpness: float
    """The similarity of two samples is exp(sharpness * (cosine - 1))."""
    damped_components: int
    """So many leading principal components are shrunk before angles are measured."""
    log_odds_per_probability: float
    knee: float
    """Beyond these log odds a score grows only slowly, so that one twin cannot make it certain."""


_BROAD = Reach(sharpness=4, damped_components=0, log_odds_per_probability=4, knee=8)
_LOCAL = Reach(sharpness=10, damped_components=32, log_odds_per_probability=32, knee=0.5)


class Damping(Fitted):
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

    def normalise(self, centred: np.ndarray) -> np.ndarray:
        """The rows, scaled so that they have unit length once damped."""
        lengths = np.linalg.norm(self.apply(centred), axis=1, keepdims=True)
        return centred / np.maximum(lengths, 1e-6)


class Kernel(Fitted):
    reach: Reach
    centre: np.ndarray
    damping: Damping
    directions: np.ndarray
    """The training rows, damped and at unit length."""
    coefficients: np.ndarray

    @classmethod
    def broad(cls, matrix: Matrix, target: np.ndarray, classes: int, seed: int) -> Self:
        """Follows trends across many samples."""
        return cls._fit(_BROAD, matrix, np.eye(classes)[target], seed)

    @classmethod
    def local(cls, matrix: Matrix, target: np.ndarray, classes: int, seed: int) -> Self:
        """Follows the few samples that are alike beyond the cohort's main trends."""
        return cls._fit(_LOCAL, matrix, np.eye(classes)[target], seed)

    @classmethod
    def _fit(cls, reach: Reach, matrix: Matrix, indicators: np.ndarray, seed: int) -> Self:
        chosen = np.random.default_rng(seed).permutation(len(indicators))[:KERNEL_ROWS]
        levels, indicators = matrix.levels[chosen], indicators[chosen].astype(np.float32)
        centre = levels.mean(axis=0)
        damping = Damping.fit(levels - centre, reach.damped_components, seed)
        directions = damping.apply(damping.normalise(levels - centre))

        gram = _similarity(directions, directions, reach.sharpness)
        gram[np.diag_indices_from(gram)] += _RIDGE
        factor = cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
        log_odds = reach.log_odds_per_probability * (indicators - indicators.mean(axis=0))
        return cls(
            reach=reach,
            centre=centre,
            damping=damping,
            directions=directions,
            coefficients=cho_solve(factor, log_odds, check_finite=False),
        )

    def scores(self, matrix: Matrix) -> np.ndarray:
        def regress(levels: np.ndarray) -> np.ndarray:
            new = self.damping.apply(self.damping.normalise(levels - self.centre))
            return _similarity(new, self.directions, self.reach.sharpness) @ self.coefficients

        return self._soften(in_chunks(regress, matrix.levels))

    def contributions(self, matrix: Matrix) -> np.ndarray:
        """Gradients integrated from the centre (a closed form), then softened in proportion."""
        sharpness = self.reach.sharpness
        scaled = self.damping.normalise(matrix.levels - self.centre)
        cosines = self.damping.apply(scaled) @ self.directions.T
        slopes = sharpness * np.exp(-sharpness) * exprel(sharpness * cosines)
        gradients = [self.damping.apply(slopes * c @ self.directions) for c in self.coefficients.T]
        parts = scaled[:, :, None] * np.stack(gradients, axis=2)

        at_centre = np.exp(-sharpness) * self.coefficients.sum(axis=0, dtype=np.float64)
        run = parts.sum(axis=1, keepdims=True)
        rise = self._soften(at_centre + run) - self._soften(at_centre)
        return parts * np.divide(rise, run, out=np.ones_like(rise), where=run != 0)

    def _soften(self, log_odds: np.ndarray) -> np.ndarray:
        return self.reach.knee * np.arcsinh(log_odds / self.reach.knee)


def _similarity(first: np.ndarray, second: np.ndarray, sharpness: float) -> np.ndarray:
    exponent = (sharpness * first) @ second.T
    exponent -= sharpness
    return np.exp(exponent, out=exponent)
