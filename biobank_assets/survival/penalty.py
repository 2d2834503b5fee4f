"""Ridge penalties, and their choice by marginal likelihood."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy.optimize import nnls

from biobank_assets.survival.design import cholesky, invert_triangle

_LIGHTEST = 0.25
"""A tuned penalty is the prior precision of a log hazard ratio per SD, and at least this."""

_MOST_SHRINKAGE = 200
"""A penalty is at most this many times a column's information. That costs no accuracy, and keeps
two arms that differ by useless columns from being one model, for which a test has no level."""

_ROUNDS = 20
_NEGLIGIBLE_GAIN = 0.002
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
    pass over the rows. Each group's prior variance is found by Fisher scoring, from `ridge`.
    """
    members = np.eye(groups.max() + 1)[groups]
    at = partial(_Evidence, information, pull, members)
    best = at(1 / (ridge @ members / members.sum(axis=0)))
    proposed = best.proposal()
    for _ in range(_ROUNDS):
        if best.slope @ (proposed - best.variances) < _NEGLIGIBLE_GAIN:
            break
        trial = at(proposed)
        if trial.value > best.value:
            best, proposed = trial, trial.proposal()
        else:
            proposed = (proposed + best.variances) / 2
    # On a grid, the choice does not follow rounding errors, which vary with the batch of diseases.
    steps = np.round(np.log2(proposed) * _GRID_STEPS_PER_DOUBLING)
    return 2 ** -(steps / _GRID_STEPS_PER_DOUBLING)[groups], best.parameters


class _Evidence:
    """The log marginal likelihood, at a prior variance for each group of columns."""

    def __init__(
        self, information: np.ndarray, pull: np.ndarray, members: np.ndarray, variances: np.ndarray
    ) -> None:
        sd = np.sqrt(members @ variances)
        factor = cholesky(information * np.outer(sd, sd) + np.eye(len(sd)))
        root = invert_triangle(factor)
        unlearnt = root @ root.T
        coef = unlearnt @ (pull * sd)
        learnt = np.eye(len(sd)) - unlearnt

        per_column = information.diagonal() @ members / members.sum(axis=0)
        self._least = 1 / np.maximum(_MOST_SHRINKAGE * per_column, _LIGHTEST)
        self.variances, self.parameters = variances, float(learnt.trace())
        self.value = coef @ (pull * sd) / 2 - np.log(factor.diagonal()).sum()
        self.slope = (coef**2 - learnt.diagonal()) @ members / (2 * variances)
        self._curvature = members.T @ learnt**2 @ members / (2 * np.outer(variances, variances))

    def proposal(self) -> np.ndarray:
        """The top of the local quadratic, among variances of zero or more."""
        unit = np.sqrt(self._curvature.diagonal()) + 1e-9
        factor = cholesky(self._curvature / np.outer(unit, unit) + 1e-6 * np.eye(len(unit)))
        target = factor @ (self.variances * unit) + (self.slope / unit) @ invert_triangle(factor)
        return np.clip(nnls(factor, target)[0] / unit, self._least, 1 / _LIGHTEST)
