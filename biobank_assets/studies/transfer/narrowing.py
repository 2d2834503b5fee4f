"""Narrows a wide measured panel, since a Cox model's cost grows with the square of its width."""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.linalg import hadamard

from biobank_assets.stats.pca import PrincipalAxes

WIDEST = 256


def narrowed(panel: pl.DataFrame, is_training: NDArray[np.bool_]) -> pl.DataFrame:
    """Standardised analytes along the training rows' leading principal axes. A gap is the mean.

    The axes are mixed into columns of equal variance. A model that standardises its columns then
    still shrinks the faint axes most, as ridge regression on the analytes would.
    """
    if min(panel.width, is_training.sum()) <= WIDEST:
        return panel
    directions = PrincipalAxes.fit(_filled(panel.filter(is_training)), WIDEST).directions
    weights = (
        directions @ hadamard(WIDEST, np.float32)[: directions.shape[1]] / np.float32(WIDEST**0.5)
    )
    names = [f"mixture_{number + 1}" for number in range(WIDEST)]
    blocks = (_filled(rows) @ weights for rows in panel.iter_slices())
    return pl.concat(pl.DataFrame(block, names, orient="row") for block in blocks)


def _filled(panel: pl.DataFrame) -> np.ndarray:
    return np.nan_to_num(panel.to_numpy().astype(np.float32))
