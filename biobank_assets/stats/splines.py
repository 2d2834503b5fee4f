"""Restricted (natural) cubic splines."""

import numpy as np


def restricted_cubic(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """The values, then terms that are cubic between the knots and straight beyond them."""
    beyond = ((values - knots[:, None]) / np.ptp(knots)).clip(min=0)
    cubes = beyond * beyond * beyond
    slopes = (cubes[:-1] - cubes[-1]) * (np.ptp(knots) / (knots[-1] - knots[:-1, None]))
    return np.vstack([values, slopes[:-1] - slopes[-1]]).T
