"""Features centred within strata, where a stratified Cox model compares people."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from biobank_assets.survival.cox_model import CoxModel
from biobank_assets.survival.outcomes import numbered
from biobank_assets.survival.risk_sets import RiskSets


@dataclass(frozen=True)
class Strata:
    """Centring changes no coefficient, and shows up the columns that the strata determine."""

    labels: np.ndarray
    means: np.ndarray
    """A row a stratum."""

    @classmethod
    def centred(
        cls, X: np.ndarray, strata: ArrayLike, at_risk: np.ndarray
    ) -> tuple[np.ndarray, Self]:
        """A column that is constant among each stratum's people at risk becomes exactly zero."""
        labels, stratum = numbered(strata, len(X), "strata")
        is_counted = np.asarray(at_risk.any(axis=1))
        member = np.zeros(len(labels), int)
        member[stratum] = np.arange(len(X))
        member[stratum[is_counted]] = np.flatnonzero(is_counted)
        with np.errstate(invalid="ignore"):
            centred = X - X[member].astype(np.float64)[stratum]
            sizes = np.maximum(np.bincount(stratum, is_counted), 1)
            shift = totals(stratum, centred, is_counted) / sizes[:, None]
            centred -= shift[stratum]
        return centred, cls(labels, X[member] + shift)

    def restored(self, model: CoxModel, disease: RiskSets) -> CoxModel:
        """Converts a model of the centred features to one of the features as given."""
        assert disease.first_time is not None
        centre = self.means.mean(axis=0)
        factors = np.repeat(np.exp((centre - self.means) @ model.coef), np.diff(disease.first_time))
        return model.model_copy(
            update={
                "centre": model.centre + centre,
                "cumulative_hazard": model.cumulative_hazard * factors,
                "first_time": disease.first_time,
                "strata": tuple(self.labels.tolist()),
            }
        )


def totals(group: np.ndarray, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The sum of the rows of each group, where groups are numbered from 0."""
    rows = len(group)
    amounts = np.ones(rows) if weights is None else weights.astype(np.float64)
    return sparse.csc_array((amounts, group, np.arange(rows + 1))) @ values
