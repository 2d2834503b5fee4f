"""A matrix of few dimensions, whose products go through its basis."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from biobank_assets.survival.design import PRODUCT_ROWS, blocks


@dataclass(frozen=True)
class Product:
    """`basis @ loadings` in single precision, with some rows of its own in their place.

    In those the basis is zero. Its first column is otherwise 1.
    """

    basis: np.ndarray
    loadings: np.ndarray
    own_rows: np.ndarray
    """Ascending."""
    own: np.ndarray

    __array_ufunc__ = None  # so that an array on the left of `@` leaves the product to this class

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.basis), self.loadings.shape[1]

    def __len__(self) -> int:
        return len(self.basis)

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        basis = self.basis[rows]
        own_rows = np.flatnonzero(basis[:, 0] == 0)
        if isinstance(rows, slice):
            first = self.own_rows.searchsorted(rows.start or 0)
            own = self.own[first : first + len(own_rows)]
        else:
            own = self.own[self.own_rows.searchsorted(rows[own_rows])]
        return type(self)(basis, self.loadings, own_rows, own)

    def __matmul__(self, right: np.ndarray) -> np.ndarray:
        product = self.basis @ (self.loadings @ right)
        product[self.own_rows] = self.own @ right
        return product

    def __rmatmul__(self, left: np.ndarray) -> np.ndarray:
        return left @ self.basis @ self.loadings + left[:, self.own_rows] @ self.own

    def times(self, coef: np.ndarray) -> np.ndarray:
        """`coef @ self.T`."""
        product = coef @ self.loadings.T @ self.basis.T
        product[:, self.own_rows] = coef @ self.own.T
        return product

    def of_columns(self, columns: np.ndarray | slice) -> Self:
        return replace(self, loadings=self.loadings[:, columns], own=self.own[:, columns])

    def scaled(self, centre: np.ndarray, unit: np.ndarray) -> Self:
        """Each column less its centre, over its unit."""
        loadings = np.vstack([self.loadings[0] - centre, self.loadings[1:]])
        single = {"loadings": loadings / unit, "own": (self.own - centre) / unit}
        return replace(self, **{name: each.astype(np.float32) for name, each in single.items()})

    def values(self) -> np.ndarray:
        values = self.basis @ self.loadings
        values[self.own_rows] = self.own
        return values

    def moments(self, is_counted: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Each column's mean and SD, in all rows or in some."""
        is_counted = np.ones(len(self), bool) if is_counted is None else is_counted
        gram, own = self._gram(is_counted), self.own[is_counted[self.own_rows]]
        rows = max(np.count_nonzero(is_counted), 1)
        mean = (gram[0] @ self.loadings + own.sum(axis=0, dtype=np.float64)) / rows
        squares = (gram @ self.loadings * self.loadings).sum(axis=0)
        squares += np.square(own).sum(axis=0, dtype=np.float64)
        return mean, np.sqrt((squares / rows - mean**2).clip(min=0))

    def root(self) -> np.ndarray:
        """Few rows that have the same mean squares and products as all of them."""
        squares, vectors = np.linalg.eigh(self._gram(np.ones(len(self), bool)))
        rows = np.vstack([(vectors * np.sqrt(squares.clip(min=0))).T @ self.loadings, self.own])
        return (rows * np.sqrt(len(rows) / len(self))).astype(np.float32)

    def lengths(self) -> np.ndarray:
        """Each row's sum of squares."""
        inner, lengths = self.loadings @ self.loadings.T, np.empty(len(self), np.float32)
        for rows in blocks(len(self), PRODUCT_ROWS):
            lengths[rows] = np.vecdot(self.basis[rows] @ inner, self.basis[rows])
        lengths[self.own_rows] = np.vecdot(self.own, self.own)
        return lengths

    def _gram(self, is_counted: np.ndarray) -> np.ndarray:
        gram = np.zeros((len(self.loadings),) * 2)
        for rows in blocks(len(self), PRODUCT_ROWS):
            counted = self.basis[rows][is_counted[rows]]
            gram += counted.T @ counted
        return gram
