"""The SD that a ratio is per: weighted, and among those who have the analyte."""

from typing import NamedTuple

import numpy as np

from biobank_assets.survival.design import blocks


class Moments(NamedTuple):
    mean: np.ndarray
    sd: np.ndarray
    total: np.ndarray
    """Of the weights."""


def standardise(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, Moments]:
    """In place, among those who have each analyte. A constant becomes zero.

    Gives the new ranges and moments.
    """
    values -= np.fmin.reduce(values, axis=0, initial=np.inf)
    mean, sd, total = moments_of(values, weights, np.ones(len(values), bool))
    ranges, unit = np.fmax.reduce(values, axis=0, initial=0), np.where(sd > 0, sd, 1)
    values -= mean
    values /= unit
    return ranges / unit, Moments(np.zeros_like(mean), np.ones_like(sd), total)


def moments_of(values: np.ndarray, weights: np.ndarray, is_counted: np.ndarray) -> Moments:
    """Each column's weighted mean and SD, among the counted rows that have it."""
    people, total, first, second = sums = np.zeros((4, values.shape[1]))
    for rows in blocks(len(values)):
        is_present = ~np.isnan(values[rows])
        is_present[~is_counted[rows]] = False
        filled, weight = np.where(is_present, values[rows], 0), weights[rows]
        sums += is_present.sum(axis=0), weight @ is_present, weight @ filled, weight @ filled**2
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = first / total
        return Moments(mean, np.sqrt((second / total - mean**2) * people / (people - 1)), total)
