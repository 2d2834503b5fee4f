"""A shrunken Gaussian of the inputs: to impute gaps, and to detect outlying samples."""

from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from biobank_assets.stats.pca import PrincipalAxes
from biobank_assets.stats.preprocess import Preprocessor
from biobank_assets.storable import Storable
from biobank_assets.studies.transfer.method import Matrix

_SHRINKAGE = 0.3  # added to each variance, so that near-collinear inputs do not decide alone
_FILLING_ROUNDS = 15
_UNLIKE_SHARE = 0.01


class InputDistribution(Storable):
    """A normal distribution of the standardised inputs."""

    preprocessor: Preprocessor
    axes: np.ndarray
    variances: np.ndarray

    @classmethod
    def fit(cls, inputs: pl.DataFrame, *, indicators: bool) -> Self:
        preprocessor = Preprocessor.fit(inputs, indicators=indicators, shareable=True)
        pca = PrincipalAxes.fit(preprocessor.transform(inputs), is_centred=True)
        return cls(preprocessor=preprocessor, axes=pca.directions, variances=pca.variances)

    def filled(self, inputs: pl.DataFrame) -> Matrix:
        """The features, with each gap near its expected value given the person's other inputs."""
        features = self.preprocessor.transform(inputs, keep_gaps=True)
        has_gap = np.isnan(features).any(axis=1)
        is_gap, rows = np.isnan(features[has_gap]), np.nan_to_num(features[has_gap])
        signal = self.variances / (self.variances + _SHRINKAGE)
        for _ in range(_FILLING_ROUNDS):
            rows = np.where(is_gap, (rows @ self.axes * signal) @ self.axes.T, rows)
        features[has_gap] = rows
        return features

    def distance(self, inputs: pl.DataFrame) -> Matrix:
        """Mahalanobis's, squared."""
        features = self.filled(inputs)
        along = (features @ self.axes) ** 2
        beside = (features**2).sum(axis=1) - along.sum(axis=1)
        return along @ (1 / (self.variances + _SHRINKAGE)) + beside / _SHRINKAGE


class Typicality(Storable):
    """The 99th percentile of the held-out Mahalanobis distances of the training people."""

    spread: InputDistribution
    limit: float

    @classmethod
    def fit(cls, inputs: pl.DataFrame, fold: NDArray[np.int64]) -> Self:
        held_out = [
            InputDistribution.fit(inputs.filter(~rows), indicators=False).distance(
                inputs.filter(rows)
            )
            for rows in (fold == k for k in np.unique(fold))
        ]
        limit = float(np.quantile(np.concatenate(held_out), 1 - _UNLIKE_SHARE))
        return cls(spread=InputDistribution.fit(inputs, indicators=False), limit=limit)

    def is_unlike(self, inputs: pl.DataFrame) -> NDArray[np.bool_]:
        return self.spread.distance(inputs) > self.limit
