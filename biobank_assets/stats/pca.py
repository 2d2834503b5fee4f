"""Principal component analysis."""

from typing import Self

import numpy as np

from biobank_assets.storable import Storable

_CELLS_AT_ONCE = 2**24
_EXACT_UP_TO = 4
"""A full decomposition is as quick as a randomised one while it finds this many times the axes."""


class PrincipalAxes(Storable):
    """The leading principal axes of a matrix, largest first, less those that have no variance."""

    centre: np.ndarray
    directions: np.ndarray
    """Of shape (columns, axes)."""
    variances: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray, most: int | None = None, *, is_centred: bool = False) -> Self:
        """The axes have the precision of the values."""
        centre = np.zeros(values.shape[1], values.dtype) if is_centred else values.mean(axis=0)
        if most is None or min(values.shape) <= _EXACT_UP_TO * most:
            squares, directions = _exact(values, centre)
        else:
            from sklearn.utils.extmath import randomized_svd

            centred = values if is_centred else values - centre
            _, lengths, rows = randomized_svd(
                centred, most, n_oversamples=40, n_iter=3, random_state=0
            )
            squares, directions = lengths**2, rows.T
        rounding = 1e-6 if values.dtype == np.float32 else 1e-10
        kept = np.flatnonzero(squares > rounding * squares.max(initial=0))[:most]
        variances = (squares[kept] / len(values)).astype(values.dtype)
        return cls(
            centre=centre, directions=directions[:, kept].astype(values.dtype), variances=variances
        )

    def project(self, values: np.ndarray) -> np.ndarray:
        return (values - self.centre) @ self.directions

    def whitening(self, shrinkage: float = 0) -> np.ndarray:
        """The PCA whitening matrix, with `shrinkage` added to each variance."""
        return self.directions / np.sqrt(self.variances + float(shrinkage))

    def zca(self, values: np.ndarray, least_variance: float) -> np.ndarray:
        """ZCA whitening: in their own columns still, but with each axis in units of its SD."""
        sds = np.sqrt(self.variances.clip(min=least_variance))
        return self.project(values) / sds @ self.directions.T


def _exact(values: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sums of squares and the axes, from the smaller of the two Gram matrices."""
    is_tall = values.shape[0] >= values.shape[1]
    gram = np.zeros((min(values.shape),) * 2)
    for part in np.array_split(values, 1 + is_tall * values.size // _CELLS_AT_ONCE):
        centred = np.subtract(part, centre, dtype=np.float64)
        gram += centred.T @ centred if is_tall else centred @ centred.T
    squares, vectors = np.linalg.eigh(gram)
    keep = np.flatnonzero(squares > 1e-10 * squares.max(initial=1e-10))[::-1]
    squares, vectors = squares[keep], vectors[:, keep]
    return squares, vectors if is_tall else centred.T @ vectors / np.sqrt(squares)
