"""The scale that a measurement is modelled on: its logarithm if it is skewed, as a z-score."""

import numpy as np
import polars as pl

from biobank_assets.storable import Storable

LOG_ABOVE_SKEWNESS = 1.0


class LogZScore(Storable):
    log_floor: float | None = None
    """If set, values are raised to at least this and then logged, so zero is below detection."""
    mean: float = 0.0
    sd: float = 1.0

    @property
    def transformation(self) -> str:
        return "linear" if self.log_floor is None else "log"

    def unscaled(self, column: pl.Series) -> np.ndarray:
        """The values before standardising, with NaN for a gap."""
        values = column.cast(pl.Float64).to_numpy()
        return values if self.log_floor is None else np.log(np.maximum(values, self.log_floor))

    def standardise(self, column: pl.Series) -> np.ndarray:
        return (self.unscaled(column) - self.mean) / self.sd


def log_floor(present: pl.Series, *, always: bool = False, coarse: bool = False) -> float | None:
    """Half the least positive value, for values that are never negative and skewed to the right.

    If `coarse`, it is the nearest halving of their mean, which does not give that value away.
    """
    numbers = present.cast(pl.Float64).to_numpy()
    least, greatest = numbers.min(), numbers.max()
    if least < 0:
        return None
    is_binary = ((numbers == least) | (numbers == greatest)).all()
    is_skewed = not is_binary and (present.cast(pl.Float64).skew() or 0) > LOG_ABOVE_SKEWNESS
    if not (always or is_skewed):
        return None
    floor, mean = numbers[numbers > 0].min() / 2, numbers.mean()
    is_coarsened = coarse and np.isfinite(mean)
    return float(mean * 2 ** np.round(np.log2(floor / mean)) if is_coarsened else floor)
