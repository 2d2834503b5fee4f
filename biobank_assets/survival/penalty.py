"""Ridge penalties, and their choice by marginal likelihood."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self, TypeVar

import numpy as np
from scipy.linalg import lapack

from biobank_assets.compiling import compiled
from biobank_assets.survival.design import cholesky

_LIGHTEST = 0.25
"""A tuned penalty is the prior precision of a log hazard ratio per SD, and at least this."""

_MOST_SHRINKAGE = 200
"""A penalty is at most this many times a column's information. That costs no accuracy, and keeps
two arms that differ by useless columns from being one model, for which a test has no level."""

_ROUNDS, _SWEEPS = 20, 500
_NEGLIGIBLE_GAIN, _SMALL_GAIN = 0.002, 0.1
_GRID_STEPS_PER_DOUBLING = 4

E = TypeVar("E", bound="Evidence")


@dataclass(frozen=True)
class Penalty:
    """Half the sum of `ridge` times each squared coefficient."""

    ridge: np.ndarray
    groups: np.ndarray | None = None
    """If given, `ridge` is only a start: each group of columns, numbered from 0, gets its own."""
    shares: np.ndarray | None = None
    """If given, a few columns may escape their group's penalty: see `shrinkage`. This is each
    column's share of its group's chance to. Where the shares add up to less than one, the columns
    were screened from more, by the outcome, and the group's common penalty is not tuned on them."""

    @classmethod
    def to_tune(cls, labels: np.ndarray) -> Self:
        """Starts from the belief that each group adds a variance of 1 to the log hazard."""
        _, groups, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        return cls(sizes[groups].astype(np.float64), groups)

    @property
    def variances(self) -> np.ndarray:
        """The prior variance that `ridge` stands for in each group."""
        assert self.groups is not None
        return np.bincount(self.groups) / np.bincount(self.groups, self.ridge)

    @property
    def is_screened(self) -> np.ndarray:
        """For each group."""
        assert self.groups is not None
        return np.bincount(self.groups, self.shares) < 0.99

    def of_columns(self, kept: np.ndarray) -> Self:
        if self.groups is None:
            return type(self)(self.ridge[kept])
        tuned = self.to_tune(self.groups[kept])
        if self.shares is None:
            return tuned
        groups, shares = self.groups[kept], self.shares[kept]
        before, after = np.bincount(self.groups, self.shares), np.bincount(groups, shares)
        return replace(tuned, shares=shares * before[groups] / after[groups])


def tuned_ridge(
    information: np.ndarray, pull: np.ndarray, groups: np.ndarray, ridge: np.ndarray
) -> tuple[np.ndarray, float]:
    """The empirical Bayes penalties, and the effective number of parameters.

    The log likelihood is taken as `pull @ coef - coef @ information @ coef / 2`, so this costs no
    pass over the rows. Each group's prior variance is found by Fisher scoring, from `ridge`.
    """
    start = Penalty(ridge, groups).variances
    best, proposed = _climb(information, pull, groups, start, False, Evidence, _NEGLIGIBLE_GAIN)
    # On a grid, the choice does not follow rounding errors, which vary with the batch of diseases.
    steps = np.round(np.log2(proposed) * _GRID_STEPS_PER_DOUBLING)
    return 2 ** -(steps / _GRID_STEPS_PER_DOUBLING)[groups], best.parameters


def best_evidence(
    information: np.ndarray,
    pull: np.ndarray,
    groups: np.ndarray,
    start: np.ndarray,
    is_fixed: np.ndarray,
    kind: Callable[..., E],
) -> E:
    """Near its maximum, from a variance a group. One that `is_fixed` gets the heaviest penalty."""
    return _climb(information, pull, groups, start, is_fixed, kind, _SMALL_GAIN)[0]


def _climb(
    information: np.ndarray,
    pull: np.ndarray,
    groups: np.ndarray,
    start: np.ndarray,
    is_fixed: np.ndarray | bool,
    kind: Callable[..., E],
    tolerance: float,
) -> tuple[E, np.ndarray]:
    """The best point reached, and the variances that it would try next."""
    members = np.eye(groups.max() + 1)[groups]
    means = members / members.sum(axis=0)
    least = 1 / np.maximum(_MOST_SHRINKAGE * information.diagonal() @ means, _LIGHTEST)
    bounds = least, np.where(is_fixed, least, 1 / _LIGHTEST)
    at = partial(kind, information, pull, members)
    best = at(np.minimum(start, bounds[1]))
    proposed = best.proposal(*bounds)
    for _ in range(_ROUNDS):
        if best.slope @ (proposed - best.variances) < tolerance:
            break
        trial = at(proposed)
        if trial.value > best.value:
            best, proposed = trial, trial.proposal(*bounds)
        else:
            proposed = (proposed + best.variances) / 2
    return best, proposed


class _Posterior:
    """The part of the evidence that takes matrix algebra. It does not depend on the pull."""

    def __init__(self, information: np.ndarray, members: np.ndarray, variances: np.ndarray) -> None:
        self.ridge = members @ (1 / variances)
        penalised = information.copy()
        np.fill_diagonal(penalised, information.diagonal() + self.ridge)
        self.factor = cholesky(penalised.T)
        self.log_determinant = np.log(self.factor.diagonal() ** 2 / self.ridge).sum()
        self._upper = lapack.dpotri(self.factor)[0]
        self.learnt = 1 - self._upper.diagonal() * self.ridge
        """The share of each column's prior variance that the data remove."""
        np.fill_diagonal(self._upper, 0)
        between = members.T @ np.square(self._upper) @ members / np.outer(variances, variances)
        squares = between + between.T + np.diag(self.learnt**2 @ members)
        self.curvature = squares / (2 * np.outer(variances, variances))

    @cached_property
    def precision(self) -> np.ndarray:
        upper = self._upper * -self.ridge
        upper *= self.ridge[:, None]
        precision = np.add(upper, upper.T, order="C")
        np.fill_diagonal(precision, self.learnt * self.ridge)
        return precision


class Evidence:
    """The log marginal likelihood, at a prior variance for each group of columns.

    An `earlier` one, of the same information, saves most of the work if its variances are these.
    """

    def __init__(
        self,
        information: np.ndarray,
        pull: np.ndarray,
        members: np.ndarray,
        variances: np.ndarray,
        earlier: "Evidence | None" = None,
    ) -> None:
        self._posterior: _Posterior
        if earlier and np.array_equal(earlier.variances, variances):
            self._posterior = posterior = earlier._posterior
        else:
            self._posterior = posterior = _Posterior(information, members, variances)
        coef = lapack.dpotrs(posterior.factor, pull)[0]

        self.score = coef * posterior.ridge
        """The gradient for any further effects, once the normal ones are integrated out."""
        self.variances: np.ndarray = variances
        self.parameters = float(posterior.learnt.sum())
        self.value = (coef @ pull - posterior.log_determinant) / 2
        self.slope = (coef * self.score - posterior.learnt) @ members / (2 * variances)
        self._curvature = posterior.curvature.copy()

    @property
    def precision(self) -> np.ndarray:
        """The information that goes with `score`."""
        return self._posterior.precision

    def proposal(self, least: np.ndarray, most: np.ndarray) -> np.ndarray:
        """A Newton step, to variances within the bounds."""
        proposed = self.variances.copy()
        _maximise_in_box(self._curvature, self.slope.copy(), least, most, proposed)
        return proposed


@compiled(nogil=True, error_model="numpy")
def _maximise_in_box(
    curvature: np.ndarray, slope: np.ndarray, least: np.ndarray, most: np.ndarray, point: np.ndarray
) -> None:
    """Coordinate ascent of a concave quadratic. It moves `point`, and updates its `slope`."""
    for _ in range(_SWEEPS):
        gain = 0.0
        for group in range(len(point)):
            best = point[group] + slope[group] / (curvature[group, group] + 1e-18)
            best = min(max(best, least[group]), most[group])
            step, point[group] = best - point[group], best
            gain += step * step * curvature[group, group]
            for other in range(len(point)):
                slope[other] -= step * curvature[group, other]
        if gain < 1e-10:
            break
