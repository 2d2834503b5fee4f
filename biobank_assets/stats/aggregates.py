"""Summaries that are no one person's value, for models that leave the project."""

import numpy as np

FEWEST = 5
"""No stored figure rests on fewer values."""


def middle(values: np.ndarray) -> float:
    """The median, as the mean of the middle few values."""
    skipped = max((len(values) - FEWEST) // 2, 0)
    return _mean(np.sort(values)[skipped : len(values) - skipped])


def extremes(values: np.ndarray) -> tuple[float, float]:
    """The means of the few least and the few greatest values (bottom and top coding)."""
    ordered = np.sort(values)
    return _mean(ordered[:FEWEST]), _mean(ordered[-FEWEST:])


def is_rare(values: np.ndarray) -> bool:
    """Whether all but a few values are the same, so that their mean would give those away."""
    first = np.sort(values[: 2 * FEWEST])  # if so, that value is most of these
    return bool(np.count_nonzero(values != first[len(first) // 2]) < FEWEST)


def quantiles(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Of positive values, from the means of groups of neighbours (microaggregation).

    The tails go on as a log-normal distribution's would.
    """
    from scipy.special import ndtri

    groups = np.array_split(np.arange(len(values)), max(len(values) // FEWEST, 2))
    starts, sizes = [group[0] for group in groups], [len(group) for group in groups]
    normal = ndtri((np.arange(len(values)) + 0.5) / len(values))
    logs = np.log(np.sort(values).clip(min=1e-12))
    x, y = (np.add.reduceat(each, starts) / sizes for each in (normal, logs))
    wanted = ndtri(shares.clip(0.5 / len(values), 1 - 0.5 / len(values)))
    end = np.where(wanted > 0, -1, 0)
    slope = (y[end] - np.interp(0, x, y)) / x[end]
    return np.exp(np.interp(wanted, x, y) + slope * (wanted - wanted.clip(x[0], x[-1])))


def _mean(ordered: np.ndarray) -> float:
    """Exact where they are all one value, such as a limit of detection."""
    return float(ordered[0] if ordered[0] == ordered[-1] else ordered.mean())
