"""Tests that groups differ, for a paper's first table. Without `clusters`, the classical ones."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc

from biobank_assets.stats.glm import fit_glm
from biobank_assets.stats.survey.variance import Clusters


class GroupTest(NamedTuple):
    test: str
    p_value: float


def compare_means(
    values: np.ndarray, group: np.ndarray, weights: np.ndarray, clusters: Clusters | None
) -> GroupTest:
    """A Wald test of equal means, with a sandwich variance, so variances may differ."""
    members = group[:, None] == np.unique(group)[1:]
    design = clusters or Clusters.independent(len(values))
    fit = fit_glm(members.astype(float), values, weights, design, is_logistic=False)
    name = "design-based Wald" if clusters else "robust Wald"
    return GroupTest(name, fit.estimates.test(range(members.shape[1])).p_value)


def compare_ranks(
    values: np.ndarray, group: np.ndarray, weights: np.ndarray, clusters: Clusters | None
) -> GroupTest:
    """In a survey, Lumley and Scott's comparison of the mean weighted mid-ranks."""
    slot = np.unique(values, return_inverse=True)[1]
    tied = np.bincount(slot, weights)
    ranks = (tied.cumsum() - tied / 2)[slot] / weights.sum()
    if clusters:
        p_value = compare_means(ranks, group, weights, clusters).p_value
        return GroupTest("design-based Kruskal-Wallis", p_value)
    group = np.unique(group, return_inverse=True)[1]
    between = np.sum(np.bincount(group, ranks - 0.5) ** 2 / np.bincount(group))
    return GroupTest("Kruskal-Wallis", float(chdtrc(group.max(), between / ranks.var(ddof=1))))


def compare_shares(
    category: np.ndarray, group: np.ndarray, weights: np.ndarray, clusters: Clusters | None
) -> GroupTest:
    """Pearson's statistic. In a survey it has Rao and Scott's second-order correction."""
    row, column = (np.unique(codes, return_inverse=True)[1] for codes in (category, group))
    rows, columns, n = row.max() + 1, column.max() + 1, len(weights)
    cell, weights = row * columns + column, weights / weights.sum()
    shares = np.bincount(cell, weights, rows * columns)
    expected = np.outer(np.bincount(row, weights), np.bincount(column, weights)).ravel()
    pearson = n * np.sum((shares - expected) ** 2 / expected)
    if clusters is None:
        return GroupTest("chi-squared", float(chdtrc((rows - 1) * (columns - 1), pearson)))
    interactions = np.kron(*((np.eye(k) - 1 / k)[:, 1:] for k in (rows, columns)))
    scaled = interactions / np.where(shares > 0, shares, np.inf)[:, None]
    covariance = clusters.covariance((scaled[cell] - shares @ scaled) * weights[:, None])
    design_effects = np.linalg.pinv(interactions.T @ scaled / n, hermitian=True) @ covariance
    total, freedom = np.trace(design_effects), clusters.degrees_of_freedom
    if not (total > 0 and freedom):
        return GroupTest("Rao-Scott", np.nan)
    effective = total**2 / np.trace(design_effects @ design_effects)
    return GroupTest("Rao-Scott", float(fdtrc(effective, effective * freedom, pearson / total)))
