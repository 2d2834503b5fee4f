"""The Hellinger transform of counts: square roots of shares, on one scale for all taxa."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import polars as pl

from biobank_assets.stats.aggregates import FEWEST
from biobank_assets.storable import Storable
from biobank_assets.studies.transfer.method import Matrix


class Hellinger(Storable):
    """Standardised logs weigh a trace of a rare taxon like a dominant one. These terms do not."""

    taxa: tuple[str, ...]
    centre: np.ndarray
    scale: float

    @classmethod
    def fit(cls, inputs: pl.DataFrame, taxa: Sequence[str]) -> Self | None:
        common = tuple(name for name in taxa if (inputs[name] > 0).sum() >= FEWEST)
        if len(common) < 2:
            return None
        roots = _roots(inputs, common)
        scale = float(np.sqrt(np.nanvar(roots, axis=0).mean())) or 1.0
        return cls(taxa=common, centre=np.nanmean(roots, axis=0), scale=scale)

    def transform(self, inputs: pl.DataFrame) -> Matrix:
        """A gap is the mean."""
        return np.nan_to_num((_roots(inputs, self.taxa) - self.centre) / self.scale)


def _roots(inputs: pl.DataFrame, taxa: Sequence[str]) -> Matrix:
    return np.sqrt(pl.DataFrame([inputs[name].cast(pl.Float64) for name in taxa]).to_numpy())
