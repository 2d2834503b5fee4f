"""The scale that each analyte is modelled and scored on, and the way back to its own units."""

import math
from typing import Self

import numpy as np
import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.stats.aggregates import extremes
from biobank_assets.stats.scale import LogZScore, log_floor
from biobank_assets.storable import Storable
from biobank_assets.studies.transfer.method import Matrix
from biobank_assets.studies.transfer.settings import Scale

_MOST_IN_DOUBLE = 2**22
"""A panel of more values is held in single precision."""


class AnalyteScale(LogZScore):
    name: str
    low: float
    high: float
    """The means of the few least and greatest training values. No imputed value leaves them."""

    @classmethod
    def fit(cls, measured: pl.Series, scale: Scale) -> Self:
        present = measured.cast(pl.Float64).drop_nans().drop_nulls()
        values = present.to_numpy()
        if present.n_unique() < 2:
            raise BiobankError(f"{measured.name!r} is constant, so it cannot be predicted.")
        if np.isinf(values).any():
            raise BiobankError(f"Analyte {measured.name!r} has an infinite value. Blank it.")
        if scale == "log" and values.min() < 0:
            raise BiobankError(
                f"Analyte {measured.name!r} has negative values, so it cannot be logged. "
                "Set the study's `scale` to auto or linear."
            )
        floor = (
            None if scale == "linear" else log_floor(present, always=scale == "log", coarse=True)
        )
        values = LogZScore(log_floor=floor).unscaled(present)
        mean, sd = float(values.mean()), float(values.std())
        low, high = ((end - mean) / sd for end in extremes(values))
        return cls(name=measured.name, log_floor=floor, mean=mean, sd=sd, low=low, high=high)

    def shift(self, sds: float) -> tuple[float, float]:
        """The factor and the constant that move a value by some SDs on its modelling scale."""
        return (1.0, sds * self.sd) if self.log_floor is None else (math.exp(sds * self.sd), 0.0)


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
        shape = measured.height, len(self.scales)
        scores = np.full(shape, np.nan, "f4" if math.prod(shape) > _MOST_IN_DOUBLE else "f8", "F")
        present = set(measured.columns)
        for index, scale in enumerate(self.scales):
            if scale.name in present:
                scores[:, index] = scale.standardise(measured[scale.name])
        return scores

    def frame(self, measured: pl.DataFrame) -> pl.DataFrame:
        """The z-scores of the analytes that have any value here, under their names."""
        present = {column.name for column in measured if column.count()}
        return pl.DataFrame(
            [
                pl.Series(
                    scale.name,
                    scale.standardise(measured[scale.name]),
                    pl.Float32,
                    nan_to_null=True,
                )
                for scale in self.scales
                if scale.name in present
            ]
        )

    def clip(self, scores: Matrix) -> Matrix:
        """Predicted z-scores, held within the range that was measured."""
        return np.clip(scores, [s.low for s in self.scales], [s.high for s in self.scales])

    def restore(self, scores: Matrix) -> Matrix:
        """The inverse of `standardise`."""
        values = scores * [s.sd for s in self.scales] + [s.mean for s in self.scales]
        is_logged = np.array([s.log_floor is not None for s in self.scales], bool)
        return np.exp(values, out=values, where=is_logged)
