"""Flags people whose inputs are unlike those of the people who trained a model."""

from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from biobank_assets.fitted import Fitted
from biobank_assets.learning.preprocess import Preprocessor
from biobank_assets.transfer.linear import principal_axes
from biobank_assets.transfer.method import Matrix

_UNLIKE_SHARE = 0.01
_SHRINKAGE = 0.1  # added to each variance, so that near-collinear inputs do not decide alone


class Typicality(Fitted):
    """A Mahalanobis distance, and the limit that 1% of held-out training people pass."""

    preprocessor: Preprocessor
    axes: np.ndarray
    variances: np.ndarray
    limit: float = np.inf

    @classmethod
    def fit(cls, inputs: pl.DataFrame, fold: NDArray[np.int64]) -> Self:
        held_out = [
            cls._measure(inputs.filter(fold != k))._distance(inputs.filter(fold == k))
            for k in np.unique(fold)
        ]
        limit = float(np.quantile(np.concatenate(held_out), 1 - _UNLIKE_SHARE))
        return cls._measure(inputs).model_copy(update={"limit": limit})

    def is_unlike(self, inputs: pl.DataFrame) -> NDArray[np.bool_]:
        return self._distance(inputs) > self.limit

    @classmethod
    def _measure(cls, inputs: pl.DataFrame) -> Self:
        preprocessor = Preprocessor.fit(inputs, indicators=False)
        squares, axes = principal_axes(preprocessor.transform(inputs))
        return cls(preprocessor=preprocessor, axes=axes, variances=squares / inputs.height)

    def _distance(self, inputs: pl.DataFrame) -> Matrix:
        features = self.preprocessor.transform(inputs)
        along = (features @ self.axes) ** 2
        beside = (features**2).sum(axis=1) - along.sum(axis=1)
        return along @ (1 / (self.variances + _SHRINKAGE)) + beside / _SHRINKAGE
