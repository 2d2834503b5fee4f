"""The scale that each analyte is modelled and scored on, and the way back to its own units."""

from typing import Self

import numpy as np
import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.stats.preprocess import LOG_ABOVE_SKEWNESS
from biobank_assets.storable import Storable
from biobank_assets.studies.transfer.method import Matrix
from biobank_assets.studies.transfer.settings import Scale


class AnalyteScale(Storable):
    """An optional logarithm, then mean 0 and SD 1, as in the training rows."""

    name: str
    log_floor: float | None
    """If set, values are raised to at least this and then logged, so zero is below detection."""
    mean: float
    sd: float
    low: float
    high: float
    """The standardised range of the training values, which no imputed value leaves."""

    @classmethod
    def fit(cls, measured: pl.Series, scale: Scale) -> Self:
        present = measured.cast(pl.Float64).drop_nans().drop_nulls()
        values, floor = present.to_numpy(), None
        if present.n_unique() < 2:
            raise BiobankError(f"{measured.name!r} is constant, so it cannot be predicted.")
        if np.isinf(values).any():
            raise BiobankError(f"Analyte {measured.name!r} has an infinite value. Blank it.")
        if scale == "log" and values.min() < 0:
            raise BiobankError(
                f"Analyte {measured.name!r} has negative values, so it cannot be logged. "
                "Set the study's `scale` to auto or linear."
            )
        is_skewed = values.min() >= 0 and (present.skew() or 0) > LOG_ABOVE_SKEWNESS
        if scale == "log" or (scale == "auto" and is_skewed):
            floor = float(values[values > 0].min() / 2)
            values = np.log(np.maximum(values, floor))
        mean, sd = float(values.mean()), float(values.std())
        low, high = (values.min() - mean) / sd, (values.max() - mean) / sd
        return cls(name=measured.name, log_floor=floor, mean=mean, sd=sd, low=low, high=high)

    @property
    def kind(self) -> str:
        return "linear" if self.log_floor is None else "log"

    def standardise(self, measured: pl.Series) -> Matrix:
        """Values in the analyte's units as z-scores, with NaN for a gap."""
        values = measured.cast(pl.Float64).to_numpy()
        if self.log_floor is not None:
            values = np.log(np.maximum(values, self.log_floor))
        return (values - self.mean) / self.sd

    def restore(self, scores: Matrix) -> Matrix:
        """The inverse of `standardise`."""
        values = scores * self.sd + self.mean
        return values if self.log_floor is None else np.exp(values)

    def shift(self, values: pl.Series, sds: float) -> Matrix:
        """Values in the analyte's units, moved by some SDs on its modelling scale."""
        return self.restore(self.standardise(values) + sds)


class PanelScale(Storable):
    """The scale of each analyte of a panel."""

    scales: tuple[AnalyteScale, ...]

    @classmethod
    def fit(cls, training: pl.DataFrame, scale: Scale) -> Self:
        return cls(scales=tuple(AnalyteScale.fit(column, scale) for column in training))

    @property
    def analytes(self) -> list[str]:
        return [scale.name for scale in self.scales]

    def standardise(self, measured: pl.DataFrame) -> Matrix:
        """A column of z-scores for each analyte. One that the frame lacks is all NaN."""
        scores = np.full((measured.height, len(self.scales)), np.nan, order="F")
        present = set(measured.columns)
        for index, scale in enumerate(self.scales):
            if scale.name in present:
                scores[:, index] = scale.standardise(measured[scale.name])
        return scores

    def frame(self, measured: pl.DataFrame) -> pl.DataFrame:
        """The z-scores of the analytes that have any value here, under their names."""
        present = {column.name for column in measured if column.count()}
        return pl.DataFrame(
            pl.Series(
                scale.name, scale.standardise(measured[scale.name]), pl.Float32, nan_to_null=True
            )
            for scale in self.scales
            if scale.name in present
        )

    def clip(self, scores: Matrix) -> Matrix:
        """Predicted z-scores, held within the range that was measured."""
        return np.clip(scores, [s.low for s in self.scales], [s.high for s in self.scales])
