"""Matrices that stand side by side, without being copied into one."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from biobank_assets.compiling import compiled
from biobank_assets.survival.product import Product


class BlockMatrix:
    """Its products take and give a row for each disease, in single precision."""

    def __init__(self, matrices: Sequence[np.ndarray | Product]) -> None:
        self._matrices = [
            each if isinstance(each, Product) else each.astype(np.float32, copy=False)
            for each in matrices
        ]
        self.columns = spans([matrix.shape[1] for matrix in matrices])
        self.rows, self.width = len(matrices[0]), self.columns[-1].stop

    def times(self, coef: np.ndarray) -> np.ndarray:
        """The rows' linear predictors."""
        total = np.zeros((len(coef), self.rows), np.float32)
        for matrix, columns in zip(self._matrices, self.columns, strict=True):
            if (own := coef[:, columns].astype(np.float32)).any():
                total += matrix.times(own) if isinstance(matrix, Product) else own @ matrix.T
        return total

    def sums(self, by_row: np.ndarray) -> np.ndarray:
        """The columns' sums, weighted by a value for each row."""
        return np.hstack([by_row @ matrix for matrix in self._matrices])

    def take(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The cells of some rows and of some ascending columns, in column-major order."""
        cells, done = np.empty((len(columns), len(rows)), np.float32), 0
        for matrix, span in zip(self._matrices, self.columns, strict=True):
            own = within(span, columns)
            if isinstance(matrix, Product):
                cells[done : done + len(own)] = matrix[rows].of_columns(own).values().T
            else:
                _gather(matrix, rows, own, cells[done:])
            done += len(own)
        return cells.T


def spans(widths: Sequence[int]) -> list[slice]:
    """Where each of several runs lies, when they follow each other."""
    return [slice(*ends) for ends in pairwise(np.cumsum([0, *widths]).tolist())]


def within(span: slice, positions: np.ndarray) -> np.ndarray:
    """The positions that fall in a span, counted from its start."""
    return positions[(positions >= span.start) & (positions < span.stop)] - span.start


@compiled(nogil=True)
def _gather(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray, cells: np.ndarray) -> None:
    for j, column in enumerate(columns):
        for i, row in enumerate(rows):
            cells[j, i] = matrix[row, column]
