"""A shrunken Gaussian of the inputs: to impute gaps, and to detect outlying samples."""

from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from biobank_assets.stats.networks import chunks
from biobank_assets.stats.pca import PrincipalAxes
from biobank_assets.stats.preprocess import Preprocessor
from biobank_assets.storable import Storable
from biobank_assets.studies.transfer.method import Matrix

_SHRINKAGE = 0.3  # added to each variance, so that near-collinear inputs do not decide alone
_FILLING_ROUNDS = 15
_ROWS_IN_CACHE = 256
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
        is_gap = np.isnan(features)
        people, columns = (np.flatnonzero(is_gap.any(axis=axis)) for axis in (1, 0))
        features[is_gap] = 0
        signal = self.variances / (self.variances + _SHRINKAGE)
        smoother = self.axes @ (self.axes[columns] * signal).T
        between_gaps = smoother[columns]
        for block in chunks(len(people), _ROWS_IN_CACHE):
            cells = np.ix_(people[block], columns)
            is_filled, from_known = is_gap[cells], features[people[block]] @ smoother
            fills = np.zeros_like(from_known)
            for _ in range(_FILLING_ROUNDS):
                fills = (from_known + fills @ between_gaps) * is_filled
            features[cells] += fills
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
