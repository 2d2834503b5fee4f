"""Ridge penalties, and their choice by marginal likelihood."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from biobank_assets.survival.design import cholesky, invert_triangle

LIGHTEST, HEAVIEST = 0.25, 2.0**24
"""A tuned penalty is the prior precision of a log hazard ratio per SD, between these limits."""

_ROUNDS = 12
_GRID_STEPS_PER_DOUBLING = 4


@dataclass(frozen=True)
class Penalty:
    """Half the sum of `ridge` times each squared coefficient."""

    ridge: np.ndarray
    groups: np.ndarray | None = None
    """If given, `ridge` is only a start: each group of columns, numbered from 0, gets its own."""

    @classmethod
    def to_tune(cls, labels: np.ndarray) -> Self:
        """Starts from the belief that each group adds a variance of 1 to the log hazard."""
        _, groups, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        return cls(sizes[groups].astype(np.float64), groups)

    def of_columns(self, kept: np.ndarray) -> Self:
        if self.groups is None:
            return type(self)(self.ridge[kept])
        return self.to_tune(self.groups[kept])


def tuned_ridge(
    information: np.ndarray, pull: np.ndarray, groups: np.ndarray, ridge: np.ndarray
) -> tuple[np.ndarray, float]:
    """The penalties under which the data are likeliest, and the effective number of parameters.

    The log likelihood is taken as `pull @ coef - coef @ information @ coef / 2`, so this costs no
    pass over the rows. MacKay's fixed point sets each group's penalty to its effective number of
    parameters over its sum of squared coefficients.
    """
    sizes = np.bincount(groups)
    penalties = np.bincount(groups, ridge) / sizes
    for _ in range(_ROUNDS):
        root = invert_triangle(cholesky(information + np.diag(penalties[groups])))
        coef, variances = root @ (pull @ root), np.einsum("ij,ij->i", root, root)
        parameters = sizes - penalties * np.bincount(groups, variances)
        squares = np.bincount(groups, coef**2) + np.finfo(float).tiny ** 0.5
        previous, penalties = penalties, np.clip(parameters / squares, LIGHTEST, HEAVIEST)
        change = np.log(penalties / previous)
        is_fading = (change > 0) & (parameters < 0.1)
        if (is_fading | (np.abs(change) < 0.1)).all():
            break
    # On a grid, the choice does not follow rounding errors, which vary with the batch of diseases.
    steps = np.round(np.log2(penalties) * _GRID_STEPS_PER_DOUBLING)
    return 2 ** (steps / _GRID_STEPS_PER_DOUBLING)[groups], float(parameters.sum())
