"""A classifier's held-out figures, for the samples as they are and in each bootstrap replicate."""

import numpy as np
from scipy.sparse import csr_array

from biobank_assets.stats.discrimination import areas
from biobank_assets.studies.classify.ensemble import Answers

Figures = dict[str, np.ndarray]
"""The last axis has an entry for each column of the counts."""


def figures(
    target: np.ndarray, answers: Answers, counts: np.ndarray, weights: np.ndarray | None = None
) -> tuple[Figures, Figures]:
    """The overall figures, and those of each class. `counts` has a column for each replicate."""
    rows, classes = answers.probabilities.shape
    weights = np.ones(rows) if weights is None else weights
    cell = target * classes + answers.predicted
    cells = csr_array((weights, (cell, np.arange(rows))), (classes**2, rows)) @ counts
    confusion = cells.reshape(classes, classes, -1)
    actual, predicted, right = confusion.sum(1), confusion.sum(0), np.einsum("kkr->kr", confusion)
    total = actual.sum(axis=0)
    against_rest = [
        areas(target == k, answers.probabilities[:, k], weights, counts) for k in range(classes)
    ]
    surprise = -np.log(np.maximum(answers.probabilities[np.arange(rows), target], 1e-15))

    with np.errstate(invalid="ignore", divide="ignore"):
        f1 = 2 * right / (actual + predicted)
        accuracy, chance = right.sum(axis=0) / total, (actual * predicted).sum(axis=0) / total**2
        has_two_classes = (actual > 0).sum(axis=0) > 1
        by_class = {"precision": right / predicted, "recall": right / actual}
        by_class |= {name: np.stack([a[name] for a in against_rest]) for name in against_rest[0]}
        overall = {
            "kappa": np.where(has_two_classes, (accuracy - chance) / (1 - chance), np.nan),
            "f1_weighted": np.nansum(f1 * actual, axis=0) / total,
            "f1_macro": mean_of_known(f1),
            "accuracy": accuracy,
            "log_loss": (csr_array((weights * surprise)[None]) @ counts)[0] / total,
        }
    first = 1 if classes == 2 else 0
    overall |= {name: mean_of_known(by_class[name][first:]) for name in against_rest[0]}
    return overall, by_class


def mean_of_known(values: np.ndarray) -> np.ndarray:
    """The mean along the first axis of the values that are not NaN, or NaN if there are none."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0)
