"""The leading principal axes of a matrix."""

from typing import Self

import numpy as np

from biobank_assets.storable import Storable


class PrincipalAxes(Storable):
    centre: np.ndarray
    directions: np.ndarray
    """Of shape (columns, axes)."""
    variances: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray, count: int) -> Self:
        from sklearn.utils.extmath import randomized_svd

        centre = values.mean(axis=0)
        _, lengths, axes = randomized_svd(values - centre, count, n_oversamples=40, random_state=0)
        return cls(centre=centre, directions=axes.T, variances=lengths**2 / len(values))

    def project(self, values: np.ndarray) -> np.ndarray:
        return (values - self.centre) @ self.directions

    def whiten(self, values: np.ndarray, least_variance: float) -> np.ndarray:
        """In their own columns still, but with each axis in units of its SD."""
        sds = np.sqrt(self.variances.clip(min=least_variance))
        return self.project(values) / sds @ self.directions.T
