"""A fitted Cox model, as it is stored and applied to new people."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from biobank_assets.stats.preprocess import Preprocessor
from biobank_assets.storable import Storable


class CoxModel(Storable):
    """Coefficients and a baseline hazard. It holds nothing about any one person."""

    coef: np.ndarray
    """Zero for a column that was constant or collinear."""
    centre: np.ndarray
    times: np.ndarray
    cumulative_hazard: np.ndarray
    """At each of `times`, for a person whose linear predictor is `reference`."""
    reference: float
    follow_up: float
    """The longest that anyone was followed."""

    def linear_predictor(self, X: ArrayLike) -> np.ndarray:
        """Each row's log hazard ratio against the centre."""
        return np.asarray(X) @ self.coef - self.centre @ self.coef

    def survival(self, X: ArrayLike, times: ArrayLike) -> np.ndarray:
        """The chance of no event by each time, a row a person. NaN beyond the follow-up."""
        times = np.atleast_1d(np.asarray(times, np.float64))
        steps = np.searchsorted(self.times, times, side="right")
        baseline = np.append(0.0, self.cumulative_hazard)[steps]
        baseline[times > self.follow_up] = np.nan
        return np.exp(-np.outer(np.exp(self.linear_predictor(X) - self.reference), baseline))


class DiseaseModels(Storable):
    """A scan's models of one disease, in the order of its plan's arms."""

    by_arm: tuple[CoxModel | None, ...]


class ArmModels(Storable):
    """A scan's models of one arm. Their coefficients are per SD of the preprocessed columns."""

    preprocessors: dict[str, Preprocessor]
    """By block, in the order of the columns."""
    diseases: dict[str, CoxModel]

    @property
    def columns(self) -> list[tuple[str, str]]:
        """The block and name of each coefficient."""
        return [(b, name) for b, fitted in self.preprocessors.items() for name in fitted.names]

    def matrix(self, blocks: Mapping[str, pl.DataFrame]) -> np.ndarray:
        """Some people's blocks, as the columns that the models take."""
        used = {block: fitted for block, fitted in self.preprocessors.items() if fitted.features}
        if not used:
            return np.empty((max(frame.height for frame in blocks.values()), 0))
        return np.hstack([fitted.transform(blocks[block]) for block, fitted in used.items()])
