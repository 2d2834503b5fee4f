"""Weighted means, the bins of a calibration curve, and the IQR as a measure of spread."""

from collections.abc import Iterator

import numpy as np

_TENTHS = np.arange(1, 10) / 10

NORMAL_IQR = 1.349
"""The interquartile range of a normal distribution, in SDs."""


def mean_with_influence(values: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """The Hájek weighted mean, and its influence function at each row."""
    with np.errstate(invalid="ignore"):
        shares = weights / weights.sum()
        mean = float((weights * values).sum() / weights.sum())
    return mean, shares * (values - mean)


def calibration_bins(
    predicted: np.ndarray, *, by_decile: bool
) -> Iterator[tuple[np.ndarray, dict[str, float]]]:
    """For each decile, or else each tenth of probability: its rows, `bin` and mean `predicted`."""
    tenth = (np.quantile(predicted, _TENTHS) if by_decile else _TENTHS).searchsorted(predicted)
    for index in np.unique(tenth):
        yield tenth == index, {"bin": index + 1, "predicted": predicted[tenth == index].mean()}
