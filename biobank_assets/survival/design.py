"""A feature matrix, centred and whitened once for all the diseases that are fitted on it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack

from biobank_assets.errors import BiobankError
from biobank_assets.threads import Once

BLOCK_ROWS = 1024
"""Rows are taken in blocks that stay in the processor's cache."""

PRODUCT_ROWS = 4096
"""With fewer rows a product, OpenBLAS's AVX-512 kernels run well below their peak."""

COLLINEAR_BELOW = 1e-11
"""The share of a column's variance that the columns before it leave unexplained."""

_JITTER = {np.float64: 1e-6, np.float32: 1e-3}
"""Added to the variance of a penalised column, whose coefficient exists even if it is collinear. It
must far exceed the rounding errors. It grows with a penalty that outweighs the data, which
whitening would otherwise magnify until it swamped the other columns."""

_PANEL = 48
"""Columns are whitened this many at a time, which skips most of the zeros of a triangle."""


class Design:
    """A Cholesky-whitened design matrix, so that every fit starts well conditioned.

    Z = (X - centre) @ to_coef has unit covariance.
    A solver's point is in terms of Z, and `to_coef @ point` gives the kept columns' coefficients.
    Single `precision` will do for standardised columns that are all penalised.
    """

    def __init__(
        self,
        X: np.ndarray,
        names: Sequence[str],
        ridge: np.ndarray,
        precision: type[np.floating] = np.float64,
    ) -> None:
        self.X, self.names, self.rows, self._precision = X, list(names), len(X), precision
        self._shared = Once()
        self.centre = column_means(X, names)
        covariance = np.zeros((X.shape[1],) * 2)
        for rows in blocks(self.rows):
            block = self.centred(rows, precision)
            covariance += block.T @ block
        covariance /= self.rows

        is_varying = covariance.diagonal() > (1e-8 * self.centre) ** 2
        is_varying[~is_varying] = np.ptp(X[:, ~is_varying], axis=0) > 0
        varying = np.flatnonzero(is_varying)
        sd = np.sqrt(covariance.diagonal()[varying])
        stiffness = np.maximum(ridge[varying] / (self.rows * sd**2), ridge[varying] > 0)
        jitter = _JITTER[precision] * stiffness
        correlation = covariance[np.ix_(varying, varying)] / np.outer(sd, sd) + np.diag(jitter)
        independent, factor = _factor_independent(correlation)

        self.kept, self.sd = varying[independent], sd[independent]
        self.aliased = {
            self.names[column]: "collinear" if column in varying else "constant"
            for column in np.setdiff1d(np.arange(X.shape[1]), self.kept)
        }
        whitening = invert_triangle(factor)
        self.to_coef, self.from_coef = whitening / self.sd[:, None], factor * self.sd
        self.covariance = np.eye(self.width) - (whitening.T * jitter[independent]) @ whitening

    @property
    def width(self) -> int:
        return len(self.kept)

    @cached_property
    def double(self) -> np.ndarray:
        """Z."""
        return self._whitened(np.float64)

    @property
    def single(self) -> np.ndarray:
        """Z in single precision, whose products take half the time. Threads share one copy."""
        return self._shared.get("single", lambda: self._whitened(np.float32))

    @cached_property
    def leverage(self) -> np.ndarray:
        """Each row's squared length in Z."""
        return np.einsum("ij,ij->i", self.single, self.single)

    @cached_property
    def uniforms(self) -> np.ndarray:
        """A fixed uniform number for each row, by which rows are sampled."""
        return np.random.default_rng(0).random(self.rows, np.float32)

    def centred(self, rows: slice | np.ndarray, dtype: type = np.float64) -> np.ndarray:
        return self.X[rows] - self.centre.astype(dtype, copy=False)

    def widened(self, values: np.ndarray, fill: float = np.nan) -> np.ndarray:
        """Values whose last axis is the kept columns, with `fill` for the others."""
        full = np.full((*values.shape[:-1], len(self.names)), fill)
        full[..., self.kept] = values
        return full

    def _whitened(self, dtype: type[np.floating]) -> np.ndarray:
        whitened = np.empty((self.rows, self.width), dtype)
        to_coef = self.widened(self.to_coef.T, 0.0).T.astype(
            np.promote_types(dtype, self._precision)
        )
        panels = [(slice(self.kept[p.stop - 1] + 1), p) for p in blocks(self.width, _PANEL)]
        for rows in blocks(self.rows):
            block = self.centred(rows, to_coef.dtype.type)
            for before, panel in panels:
                whitened[rows, panel] = block[:, before] @ to_coef[before, panel]
        return whitened


def column_means(X: np.ndarray, names: Sequence[str]) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        means = X.mean(axis=0, dtype=np.float64)
    for column in np.flatnonzero(~np.isfinite(means)).tolist():
        raise BiobankError(
            f"Column {names[column]!r} has a missing or infinite value. "
            "Fill it in, or leave out its row."
        )
    return means


def blocks(rows: int, size: int = BLOCK_ROWS) -> list[slice]:
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


def checked_matrix(X: ArrayLike) -> np.ndarray:
    matrix = np.asarray(X)
    if matrix.ndim not in (1, 2) or not len(matrix):
        raise BiobankError(f"X needs a row for each person, but has shape {matrix.shape}.")
    try:
        matrix = matrix if matrix.dtype == np.float32 else matrix.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise BiobankError(f"X must hold numbers only: {error}.") from error
    return matrix if matrix.ndim == 2 else matrix[:, None]


def cholesky(matrix: np.ndarray) -> np.ndarray:
    """The upper factor, with less overhead than SciPy's. Raises LinAlgError if there is none."""
    factor, has_failed = lapack.dpotrf(matrix)
    if has_failed or not np.isfinite(factor.diagonal()).all():
        raise np.linalg.LinAlgError
    return factor


def invert_triangle(upper: np.ndarray) -> np.ndarray:
    return lapack.dtrtri(upper)[0] if upper.size else upper


def _factor_independent(correlation: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns that those before them do not explain, and their Cholesky factor."""
    kept = np.arange(len(correlation))
    while True:
        factor, failed_at = lapack.dpotrf(correlation[np.ix_(kept, kept)])
        unexplained = factor.diagonal() ** 2
        if failed_at:
            unexplained[failed_at - 1 :] = 0
        collinear = np.flatnonzero(unexplained < COLLINEAR_BELOW)
        if not collinear.size:
            return kept, factor
        kept = np.delete(kept, collinear[0])
