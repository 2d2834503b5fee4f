"""A fitted Cox model, as it is stored and applied to new people."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from biobank_assets.errors import BiobankError
from biobank_assets.stats.preprocess import Preprocessor
from biobank_assets.storable import Storable
from biobank_assets.survival.outcomes import tie_tolerance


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
    first_time: np.ndarray | None = None
    """With strata, where each one's `times` start, and where the last ones end."""
    strata: tuple[Any, ...] = ()
    """Their labels, where they are known."""

    def linear_predictor(self, X: ArrayLike) -> np.ndarray:
        """Each row's log hazard ratio against the centre."""
        return np.asarray(X) @ self.coef - self.centre @ self.coef

    def survival(self, X: ArrayLike, times: ArrayLike, stratum: Any = None) -> np.ndarray:
        """The survival function at each time, a row a person. NaN beyond the follow-up.

        Under delayed entry, it is for someone who is at risk from the earliest entry on.
        """
        own = self._times_of(stratum)
        times = np.atleast_1d(np.asarray(times, np.float64))
        tolerance = tie_tolerance(self.times)
        steps = np.searchsorted(self.times[own], times + tolerance, side="right")
        baseline = np.append(0.0, self.cumulative_hazard[own])[steps]
        baseline[times > self.follow_up + tolerance] = np.nan
        log_ratios = self.linear_predictor(X) - self.reference
        with np.errstate(divide="ignore", over="ignore"):  # in logarithms, no hazard times any is 0
            return np.exp(-np.exp(np.add.outer(log_ratios, np.log(baseline))))

    def _times_of(self, stratum: Any) -> slice:
        if self.first_time is None and stratum is None:
            return slice(None)
        if self.first_time is None or stratum not in self.strata:
            raise BiobankError(
                "Each stratum has its own survival curve, so `stratum` must be one of the "
                f"{len(self.strata)} labels that the model was fitted with, and is {stratum!r}."
            )
        index = self.strata.index(stratum)
        return slice(*self.first_time[index : index + 2])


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
