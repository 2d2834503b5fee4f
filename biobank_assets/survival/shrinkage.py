"""Shrinkage that fits the signal: sparse, dense or between, by empirical Bayes.

Each coefficient is a small normal effect, as in ridge regression, plus a spike-and-slab effect that
is usually zero. That is the Bayesian sparse linear mixed model (Zhou et al. 2013, PLoS Genet
9:e1003264). The normal effects are integrated out, and the others are fitted by variational
coordinate ascent (Kim et al. 2024, JMLR 25:185). It all works on a quadratic approximation of the
likelihood, so it needs neither a pass over the rows nor inner cross-validation.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from biobank_assets.compiling import compiled
from biobank_assets.survival.penalty import Evidence, Penalty, best_evidence

_SLABS = 5.0 * 4.0 ** np.arange(5)
"""The variances that a large effect may have, in units of a lone column's sampling variance."""

_WIDEST_SLAB = 1.0
_PRIOR_EFFECTS = 0.1
"""How many of a group's columns are expected in each slab, before the data are seen."""

_ROUNDS, _SWEEPS = 4, 30
_NEGLIGIBLE_CHANGE = 1.0
"""In the large effects, as a squared distance in standard errors."""


class Shrinkage(NamedTuple):
    """A normal prior for each column, whose posterior mode is the mixture's posterior mean."""

    centre: np.ndarray
    slab: np.ndarray
    """What a large effect adds to the column's variance."""
    variances: np.ndarray
    """Of each group's normal effects."""
    effective_parameters: float


class Quadratic(NamedTuple):
    """The log likelihood of further effects, once the best normal ones are integrated out."""

    precision: np.ndarray
    score: np.ndarray
    variances: np.ndarray
    value: float
    parameters: float


class _LargeEffects(NamedTuple):
    mean: np.ndarray
    slab: np.ndarray
    """The variance of a column's slab, or zero if it is more likely in the spike."""
    parameters: float
    value: float
    """What they add to the lower bound of the log marginal likelihood."""


def tuned_shrinkage(
    information: np.ndarray, pull: np.ndarray, penalty: Penalty, variances: np.ndarray
) -> Shrinkage:
    """For the log likelihood `pull @ coef - coef @ information @ coef / 2`, from `variances` on."""
    groups, shares, is_screened = penalty.groups, penalty.shares, penalty.is_screened
    assert groups is not None and shares is not None
    best: Evidence | None = None

    def small(beside: np.ndarray, start: np.ndarray) -> Quadratic:
        nonlocal best
        left, kind = pull - information @ beside, partial(Evidence, earlier=best)
        best = best_evidence(information, left, groups, start, is_screened, kind)
        return Quadratic(best.precision, best.score, best.variances, best.value, best.parameters)

    return mixed_shrinkage(information, pull, groups, shares, small, variances)


def mixed_shrinkage(
    information: np.ndarray,
    pull: np.ndarray,
    groups: np.ndarray,
    shares: np.ndarray,
    small: Callable[[np.ndarray, np.ndarray], Quadratic],
    variances: np.ndarray,
) -> Shrinkage:
    """Fits the large and the normal effects in turn. The arrays are of the columns that may have
    large ones. `small` tunes the normal ones beside given large ones, from given variances."""
    sizes = np.bincount(groups)
    per_column = (np.bincount(groups, information.diagonal()) / sizes)[groups]
    slabs = np.minimum(_SLABS / np.maximum(per_column, 1e-9)[:, None], _WIDEST_SLAB)

    def large(precision: np.ndarray, score: np.ndarray, start: np.ndarray) -> _LargeEffects:
        return _ascend(precision, score, slabs, groups, shares, start)

    assumed = np.zeros(len(pull))
    dense = small(assumed, variances)
    found = large(dense.precision, dense.score, assumed)
    # Normal effects can hide many large ones, so the other extreme is tried as a start too.
    alone = large(information, pull, found.mean)
    if is_sparser := alone.value > dense.value + found.value:
        found = alone
    for _ in range(_ROUNDS):
        change = found.mean - assumed
        if not is_sparser and change @ dense.precision @ change < _NEGLIGIBLE_CHANGE:
            break
        assumed, is_sparser = found.mean, False
        dense = small(assumed, dense.variances)
        found = large(dense.precision, dense.score + dense.precision @ assumed, assumed)

    gradient = dense.score - dense.precision @ (found.mean - assumed)
    return Shrinkage(
        centre=found.mean - found.slab * gradient,
        slab=found.slab,
        variances=dense.variances,
        effective_parameters=dense.parameters + found.parameters,
    )


def _ascend(
    precision: np.ndarray,
    score: np.ndarray,
    slabs: np.ndarray,
    groups: np.ndarray,
    shares: np.ndarray,
    start: np.ndarray,
) -> _LargeEffects:
    """Coordinate ascent. A column's prior is learnt from the rest of its group."""
    precision, mean = np.ascontiguousarray(precision), start.copy()
    own, residual = precision.diagonal() + 1e-12, score - mean @ precision
    scale = 1 / np.sqrt(1 + slabs * own[:, None])
    chances, counts = np.zeros(slabs.shape), np.zeros((groups.max() + 1, slabs.shape[1]))
    # Strongest first, so that a weaker copy of a column does not take its place.
    order = np.argsort(-((residual + own * mean) ** 2) / own, kind="stable")
    model = precision, scale, slabs * scale**2, groups, shares
    parameters, value = _sweep(order, *model, mean, residual, chances, counts)
    slab = np.vecdot(chances, slabs) * (chances.sum(axis=1) > 0.5)
    return _LargeEffects(mean, slab, parameters, value + (score + residual) @ mean / 2)


@compiled(nogil=True, error_model="numpy")
def _sweep(
    order: np.ndarray,
    precision: np.ndarray,
    scale: np.ndarray,
    posterior: np.ndarray,
    groups: np.ndarray,
    shares: np.ndarray,
    mean: np.ndarray,
    residual: np.ndarray,
    chances: np.ndarray,
    counts: np.ndarray,
) -> tuple[float, float]:
    """Updates the last four until they settle. Returns the effective parameters, and the columns'
    own terms of the lower bound."""
    columns, kinds = chances.shape
    value = parameters = 0.0
    for _ in range(_SWEEPS):
        value = parameters = moved = 0.0
        for column in order:
            group, own = groups[column], precision[column, column] + 1e-12
            pull = residual[column] + own * mean[column]
            largest = pull * pull * posterior[column, kinds - 1] / 2
            total = prior_total = 0.0
            for kind in range(kinds):
                counts[group, kind] -= chances[column, kind]
                prior = shares[column] * (counts[group, kind] + _PRIOR_EFFECTS)
                exponent = pull * pull * posterior[column, kind] / 2 - largest
                chances[column, kind] = prior * scale[column, kind] * math.exp(exponent)
                total += chances[column, kind]
                prior_total += prior
            total += max(1 - prior_total, 0.1) * math.exp(-largest)
            updated = square = 0.0
            for kind in range(kinds):
                chances[column, kind] = chance = chances[column, kind] / total
                counts[group, kind] += chance
                effect = pull * posterior[column, kind]
                updated += chance * effect
                square += chance * (effect * effect + posterior[column, kind])
            step, mean[column] = updated - mean[column], updated
            for other in range(columns):
                residual[other] -= step * precision[column, other]
            moved += step * step * own
            parameters += min((square - updated * updated) * own, 1.0)
            value += math.log(total) + largest + (own * updated / 2 - pull) * updated
        if moved < 1e-3:
            break
    return parameters, value
