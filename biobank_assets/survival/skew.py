"""The scale of a hazard ratio per SD."""

import polars as pl

from biobank_assets.stats.preprocess import is_gap
from biobank_assets.stats.scale import LogZScore, log_floor


def log_if_skewed(column: pl.Series) -> pl.Series | None:
    """The logarithm of a right-skewed column, as every model takes it, or else None."""
    present = column.filter(~is_gap(column))
    if present.is_empty() or (floor := log_floor(present)) is None:
        return None
    return pl.Series(column.name, LogZScore(log_floor=floor).unscaled(column))
