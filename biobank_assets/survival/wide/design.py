"""An arm's columns, with each wide group of them turned to its principal axes."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from biobank_assets.compiling import compiled
from biobank_assets.survival.block_matrix import BlockMatrix, spans, within
from biobank_assets.survival.design import Design
from biobank_assets.survival.penalty import Penalty
from biobank_assets.survival.product import Product

_ROUNDING = 1e-5
"""An axis with a smaller share of the first one's variance is lost in single precision."""

_LEADING, _MOST_MIRRORED = 32, 192
"""A wide group's leading axes join the core: this many, and one more for each narrow column, since
an imputed panel mirrors its inputs."""


class Axes(NamedTuple):
    """The principal axes of standardised columns, largest first."""

    directions: np.ndarray
    """Of shape (columns, axes)."""
    variances: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        """From the smaller of the two Gram matrices, in single precision."""
        values = values.astype(np.float32, copy=False)
        is_tall = len(values) >= values.shape[1]
        squares, vectors = _eigh(values.T @ values if is_tall else values @ values.T)
        kept = np.flatnonzero(squares >= _ROUNDING * squares[-1])[::-1]
        squares, vectors = squares[kept].clip(min=1e-20), vectors[:, kept]
        directions = vectors if is_tall else values.T @ (vectors / np.sqrt(squares))
        return cls(np.ascontiguousarray(directions), squares.astype(np.float64) / len(values))


class Group(NamedTuple):
    """Columns that share a penalty. A narrow group has no axes."""

    values: np.ndarray | Product
    axes: Axes | None
    is_of_gaps: bool


class WideDesign:
    """A point has a coordinate for each narrow column and for each axis of a wide group.

    The narrow columns and the leading axes are the core, whose information is measured for each
    disease. The other axes are the tail, whose information is taken to be diagonal.
    """

    def __init__(self, groups: Sequence[Group], penalty: Penalty) -> None:
        self.groups, self.penalty = groups, penalty
        self.X = BlockMatrix([group.values for group in groups])
        sizes = [len(g.axes.variances) if g.axes else g.values.shape[1] for g in groups]
        self._spans, self.width = spans(sizes), sum(sizes)
        self.group_of = np.repeat(np.arange(len(groups)), sizes)

        narrow = min(sum(g.values.shape[1] for g in groups if not g.axes), _MOST_MIRRORED)
        self.tail_shares = np.zeros(self.width)
        """Each axis's share of the variance of its group's tail. Zero in the core."""
        self.tail_lengths = np.zeros((len(groups), self.X.rows), np.float32)
        """Each row's squared length in each group's tail."""
        core: list[Any] = []
        for index, (values, axes, is_of_gaps) in enumerate(groups):
            leading = _LEADING + narrow * (not is_of_gaps)
            core.append(values @ axes.directions[:, :leading] if axes else values)
            if axes and (tail := axes.variances[leading:]).size:
                self.tail_shares[self._spans[index]][leading:] = tail / tail.sum()
                self.tail_lengths[index] = (_lengths(values) - _lengths(core[-1])).clip(min=0)
        self.in_core = np.flatnonzero(self.tail_shares == 0)
        matrix = np.empty((self.X.rows, len(self.in_core)), np.float32)
        np.concatenate(core, axis=1, out=matrix)
        names = [f"x{column}" for column in self.in_core]
        self.core = Design(matrix, names, np.ones(len(names)), np.float32)

    def to_columns(self, points: np.ndarray) -> np.ndarray:
        """Each row of coordinates, as coefficients."""
        parts = zip(self.groups, self._spans, strict=True)
        points = points.astype(np.float32)
        return np.hstack(
            [points[:, s] @ g.axes.directions.T if g.axes else points[:, s] for g, s in parts]
        )

    def to_axes(self, by_column: np.ndarray) -> np.ndarray:
        """Each row of coefficients or of gradients, as coordinates."""
        parts = zip(self.groups, self.X.columns, strict=True)
        values = by_column.astype(np.float32, copy=False)
        turned = [values[:, s] @ g.axes.directions if g.axes else values[:, s] for g, s in parts]
        return np.hstack(turned, dtype=np.float64)

    def coordinates(self, columns: np.ndarray) -> np.ndarray:
        """A row for each of some ascending columns: the point at which its coefficient is 1."""
        rows, done = np.zeros((len(columns), self.width), np.float32), 0
        for group, span, of_group in zip(self.groups, self._spans, self.X.columns, strict=True):
            own = within(of_group, columns)
            if group.axes:
                rows[done : done + len(own), span] = group.axes.directions[own]
            else:
                rows[done + np.arange(len(own)), span.start + own] = 1
            done += len(own)
        return rows


def _lengths(rows: np.ndarray | Product) -> np.ndarray:
    return rows.lengths() if isinstance(rows, Product) else np.einsum("ij,ij->i", rows, rows)


@compiled(nogil=True)
def _eigh(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """NumPy's works in double precision, and SciPy's holds up the other threads."""
    return np.linalg.eigh(matrix)
