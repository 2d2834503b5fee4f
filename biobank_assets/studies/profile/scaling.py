"""The matrix that the autoencoder and its comparators share, and how much each column counts."""

from itertools import compress
from typing import Self

import numpy as np
import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.stats.preprocess import Preprocessor, is_gap
from biobank_assets.stats.summaries import NORMAL_IQR
from biobank_assets.storable import Storable
from biobank_assets.studies.profile.samples import InputRoles

MAX_WEIGHT = 3.0
ENOUGH_VALUES = 200

_LINEAR_SDS = 5


class Scaling(Storable):
    """Standardised inputs, with a weight for each that decides what a small embedding keeps.

    A long tail, as of HbA1c, weighs more, since that is where people are unusual. So does age,
    which almost every use of the embedding needs. A rare category weighs less, or each would take
    a dimension to itself.
    """

    layout: InputRoles
    preprocessor: Preprocessor
    weights: np.ndarray
    is_measurement: np.ndarray
    """The columns on which a person can be unusual: all but age and categories, if any remain."""

    @classmethod
    def fit(cls, training: pl.DataFrame, layout: InputRoles) -> Self:
        preprocessor = _for_gaps(
            Preprocessor.fit(training, indicators=False, shareable=True), training
        )
        if len(preprocessor.features) < 2:
            raise BiobankError(
                "A profile needs two inputs or more that vary and are not scarce. Add to `inputs`."
            )
        values = preprocessor.transform(training, np.float32, keep_gaps=True)
        weights, is_binary = np.array([_weight(column) for column in values.T]).T
        is_age = np.array([source == layout.age for source in preprocessor.sources])
        is_age &= is_binary == 0
        is_measurement = (is_binary == 0) & ~is_age
        return cls(
            layout=layout,
            preprocessor=preprocessor,
            weights=np.where(is_age, MAX_WEIGHT, weights).astype(np.float32),
            is_measurement=is_measurement | (not is_measurement.any()),
        )

    def standardised(self, inputs: pl.DataFrame) -> np.ndarray:
        """With NaN for gaps, and before the weights. Far from the mean, values grow only as a
        logarithm, since an input that barely varied in training can be a thousand SDs out."""
        shares = self.layout.as_shares(inputs)
        values = self.preprocessor.transform(shares, np.float32, keep_gaps=True)
        is_far = np.abs(values) > _LINEAR_SDS
        far = values[is_far]
        values[is_far] = np.copysign(_LINEAR_SDS + np.log1p(np.abs(far) - _LINEAR_SDS), far)
        return values

    def measured(self, values: np.ndarray) -> np.ndarray:
        """The columns that are measurements."""
        return values[:, self.is_measurement]

    @property
    def measured_inputs(self) -> dict[str, int]:
        """The inputs behind those columns, each with its first. A category has several in a row."""
        first: dict[str, int] = {}
        for index, name in enumerate(compress(self.preprocessor.sources, self.is_measurement)):
            first.setdefault(name, index)
        return first


def scarce_inputs(training: pl.DataFrame) -> list[str]:
    """Those that a network cannot learn to restore, so that whoever had them would be unusual."""
    enough = min(ENOUGH_VALUES, training.height / 2)
    return [column.name for column in training if (~is_gap(column)).sum() < enough]


def _for_gaps(preprocessor: Preprocessor, training: pl.DataFrame) -> Preprocessor:
    """Without scarce inputs, and scaled by the values alone: here no median stands in for a gap."""
    features, scarce = [], set(scarce_inputs(training))
    for feature in (f for f in preprocessor.features if f.source not in scarce):
        values = feature.unscaled(training[feature.source])
        scale = {"mean": float(np.nanmean(values)), "sd": float(np.nanstd(values)) or feature.sd}
        features.append(feature.model_copy(update=scale))
    return preprocessor.model_copy(update={"features": tuple(features)})


def _weight(column: np.ndarray) -> tuple[float, bool]:
    """A standardised column's weight, and whether it has only two values."""
    values = column[~np.isnan(column)]
    least, low, high, greatest = np.percentile(values, [0, 25, 75, 100])
    if np.isin(values, (least, greatest)).all():
        return 2 / (greatest - least), True
    if low == least:  # often undetected, so it has no middle to compare a tail with
        return 1.0, False
    variance_of_middle = max(((high - low) / NORMAL_IQR) ** 2, 1e-9)
    return float(np.clip(values.var() / variance_of_middle, 1, MAX_WEIGHT)), False
