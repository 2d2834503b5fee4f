"""The loops of `glm_scan`. A row is an exposure, and a column a person."""

import numpy as np

from biobank_assets.compiling import compiled

kernel = compiled(nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
_SUMMED_AT_ONCE = 2048
"""Partial sums keep the precision of the values, and so stay short."""


@kernel
def standardise(given: np.ndarray, values: np.ndarray, is_present: np.ndarray) -> float:
    """Fills one exposure's rows, with 0 for a gap and for a constant. Returns its SD, or 1."""
    first, n, total, second = 0.0, 0, 0.0, 0.0
    for value in given:
        if not np.isnan(value):
            first = value
            break
    for i in range(len(given)):
        is_present[i] = has = not np.isnan(given[i])
        shifted = given[i] - first if has else 0.0
        n, total, second = n + has, total + shifted, second + shifted * shifted
    shift = total / max(n, 1)
    sd = np.sqrt(second / n - shift * shift) if second > 0 else 1.0
    scale = 1 / sd
    for i in range(len(given)):
        score = (given[i] - first - shift) * scale
        values[i] = 0.0 if np.isnan(score) else score
    return sd


@kernel
def moments(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted totals of each exposure, and of its square."""
    sums = np.zeros((2, len(values)))
    for row in range(len(values)):
        for start in range(0, len(weights), _SUMMED_AT_ONCE):
            people = slice(start, start + _SUMMED_AT_ONCE)
            x, weight = values[row, people], weights[people]
            first = second = values.dtype.type(0)
            for i in range(len(x)):
                first += x[i] * weight[i]
                second += x[i] * weight[i] * x[i]
            sums[0, row] += first
            sums[1, row] += second
    return sums


@kernel
def add_exposures(
    predictors: np.ndarray, values: np.ndarray, active: np.ndarray, start: int, slopes: np.ndarray
) -> None:
    """To a tile, which has the `active` exposures and the people from `start`."""
    for row in range(len(active)):
        own, x = predictors[row], values[active[row], start : start + predictors.shape[1]]
        slope = slopes[row]
        for i in range(len(own)):
            own[i] += slope * x[i]


@kernel
def residuals(
    is_logistic: bool,
    tile: np.ndarray,
    values: np.ndarray,
    is_present: np.ndarray,
    active: np.ndarray,
    start: int,
    y: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
    sums: np.ndarray,
) -> None:
    """`tile` has the odds against, or a linear model's negated mean, and is left with variances.

    `out` gets the residuals, and then the variances times the exposure. `sums` gains the weighted
    totals of each of those times the exposure, and of the squared residuals.
    """
    count, width = tile.shape
    number, people = tile.dtype.type, slice(start, start + width)
    one, y, weights = number(1), y[people], weights[people]
    for row in range(count):
        own, x, has = tile[row], values[active[row], people], is_present[active[row], people]
        errors, pulls = out[row], out[count + row]
        score = information = squared = number(0)
        for i in range(width):
            mean = one / (one + own[i]) if is_logistic else -own[i]
            variance = number(has[i]) * (mean * (one - mean) if is_logistic else one)
            error, weighted = number(has[i]) * (y[i] - mean), weights[i] * x[i]
            pull = variance * x[i]
            own[i], errors[i], pulls[i] = variance, error, pull
            score += error * weighted
            information += pull * weighted
            squared += error * error * weights[i]
        for column, each in enumerate((score, information, squared)):
            sums[row, column] += each
