"""Restricted (natural) cubic splines."""

import numpy as np


def restricted_cubic(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """The values, then terms that are cubic between the knots and straight beyond them."""
    cubes = ((values[:, None] - knots) / np.ptp(knots)).clip(min=0) ** 3
    slopes = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1]) * np.ptp(knots)
    return np.column_stack([values, slopes[:, :-1] - slopes[:, -1:]])
