"""A few analytes that stand for a whole panel, by projection predictive selection.

The model of the whole panel is the reference. Forward selection finds the analytes that best
reproduce its linear predictor, and least squares gives their coefficients (Piironen et al. 2020,
Electron J Stat 14:2155). They inherit its shrinkage, and so are not inflated by having been chosen.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from biobank_assets.survival.block_matrix import BlockMatrix
from biobank_assets.survival.risk_sets import RiskSets
from biobank_assets.survival.strata import totals

_ROWS = 8192
"""The reference has no noise to average out, so a sample of the rows is enough."""

_REDUNDANT = 1e-4
"""An analyte is not chosen if the model's other columns leave less of its variance than this."""


class Signatures(NamedTuple):
    """Those of one size, for a batch of diseases."""

    chosen: list[np.ndarray]
    """Each disease's columns, in the order of their choice. Fewer if the rest are redundant."""
    coef: np.ndarray
    """A row a disease, for all of the arm's columns."""


def project(
    X: BlockMatrix,
    reference: np.ndarray,
    diseases: Sequence[RiskSets],
    sizes: Sequence[int],
    *,
    in_panel: np.ndarray,
    is_eligible: np.ndarray,
    strata: np.ndarray | None,
) -> list[Signatures]:
    """The signatures of each size. `reference` has a row of coefficients for each disease.

    The columns that are not `in_panel` stay in every model.
    """
    rows = np.sort(np.random.default_rng(0).permutation(X.rows)[:_ROWS])
    kept, panel = (X.take(rows, np.flatnonzero(mask)) for mask in (~in_panel, in_panel))
    if strata is not None:
        for matrix in (kept, panel):
            _centre_within(strata[rows], matrix)
    slopes = _regress_out(kept, panel)
    weights = np.array([_weights(disease, rows) for disease in diseases], np.float32)
    targets = reference[:, in_panel].astype(np.float32) @ panel.T
    paths = _forward(panel, targets, weights, is_eligible[in_panel], max(sizes))

    found, columns = [], np.flatnonzero(in_panel)
    for size in sizes:
        own = np.zeros((len(diseases), len(columns)))
        for row, (chosen, factor, along) in zip(own, paths, strict=True):
            row[chosen[:size]] = solve_triangular(factor[:size, :size], along[:size])
        coef = reference.copy()
        coef[:, ~in_panel] += (reference[:, in_panel] - own) @ slopes.T
        coef[:, in_panel] = own
        found.append(Signatures([columns[chosen[:size]] for chosen, _, _ in paths], coef))
    return found


def _weights(disease: RiskSets, rows: np.ndarray) -> np.ndarray:
    return (disease.slots[rows] > 0) * (1 if disease.weights is None else disease.weights[rows])


def _centre_within(strata: np.ndarray, matrix: np.ndarray) -> None:
    _, stratum, sizes = np.unique(strata, return_inverse=True, return_counts=True)
    matrix -= (totals(stratum, matrix) / sizes[:, None]).astype(np.float32)[stratum]


def _regress_out(kept: np.ndarray, panel: np.ndarray) -> np.ndarray:
    """Leaves the panel's residuals in it, and gives the slopes. A light ridge allows any width."""
    ridge = 1e-3 + kept.shape[1] ** 2 / max(len(kept), 1)
    gram = (kept.T @ kept).astype(np.float64) + ridge * np.eye(kept.shape[1])
    slopes = np.linalg.solve(gram, kept.T @ panel).astype(np.float32)
    panel -= (slopes.T @ kept.T).T
    return slopes


def _forward(
    X: np.ndarray, targets: np.ndarray, weights: np.ndarray, is_eligible: np.ndarray, steps: int
) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Weighted forward selection by Gram-Schmidt, for a row of `targets` and `weights` a disease.

    Each gets its columns, their triangular factor, and the target along its orthogonal basis.
    """
    count, roots = len(targets), np.sqrt(weights)
    targets, new = targets * roots, roots  # the intercept comes first
    pull, left = (targets * roots) @ X, weights @ np.square(X)
    least = np.where(is_eligible, _REDUNDANT * weights.sum(axis=1, keepdims=True), np.inf)
    basis = np.zeros((count, steps + 1, len(X)), np.float32)
    loadings = np.zeros((count, steps + 1, X.shape[1]), np.float32)
    along, chosen = np.zeros((count, steps + 1)), np.full((count, steps + 1), -1)
    for step in range(steps + 1):
        before = basis[:, :step]
        new = new - np.vecmat(np.matvec(before, new), before)
        basis[:, step] = new = new / np.linalg.norm(new, axis=1, keepdims=True).clip(1e-20)
        loadings[:, step], along[:, step] = (new * roots) @ X, np.vecdot(new, targets)
        pull -= loadings[:, step] * along[:, step, None]
        left -= np.square(loadings[:, step])
        gains = np.where(left > least, np.square(pull) / left.clip(1e-20), -1)
        if (going := np.flatnonzero(gains.max(axis=1, initial=-1) >= 0)).size == 0:
            break
        chosen[going, step] = best = gains[going].argmax(axis=1)
        least[going, best], new = np.inf, np.zeros_like(new)
        new[going] = X.T[best] * roots[going]
    paths = []
    for own, factor, target in zip(chosen[:, :steps], loadings[:, 1:], along[:, 1:], strict=True):
        own = own[own >= 0]
        paths.append((own, factor[: len(own), own].astype(np.float64), target[: len(own)]))
    return paths
