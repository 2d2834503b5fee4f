"""Design-based variance: Taylor linearisation, with PSUs drawn with replacement within strata."""

import numpy as np
import polars as pl
from scipy import sparse

from biobank_assets.cohort import Cohort
from biobank_assets.errors import BiobankError
from biobank_assets.storable import Storable

_KEYS = ["stratum", "psu"]


class Clusters(Storable):
    """Where some rows lie in a survey. It knows every PSU, also those with none of the rows."""

    psu: np.ndarray
    """For each row, the index of its PSU."""
    stratum: np.ndarray
    """For each PSU, the index of its stratum."""

    @classmethod
    def of(cls, cohort: Cohort) -> "Clusters":
        """For a cohort's samples. Filtering a cohort leaves its design whole, so no PSU is lost."""
        units = cohort.modalities["design"].select(_KEYS).unique().sort(_KEYS).collect()
        if units.null_count().sum_horizontal().item():
            raise BiobankError(f"Some samples of cohort {cohort.name!r} have no stratum or PSU.")
        rows = cohort.select([f"design.{key}" for key in _KEYS])
        located = rows.join(units.with_row_index(), _KEYS, "left", maintain_order="left")
        stratum = units["stratum"].rank("dense").cast(pl.Int64) - 1
        return cls(psu=located["index"].cast(pl.Int64).to_numpy(), stratum=stratum.to_numpy())

    @classmethod
    def independent(cls, rows: int) -> "Clusters":
        """A simple random sample."""
        return cls(psu=np.arange(rows), stratum=np.zeros(max(rows, 2), int))

    def take(self, rows: np.ndarray) -> "Clusters":
        """The same design, for the rows that a mask or indices pick."""
        return Clusters(psu=self.psu[rows], stratum=self.stratum)

    @property
    def degrees_of_freedom(self) -> int:
        """PSUs less strata, counting those that hold any of the rows."""
        held = np.flatnonzero(np.bincount(self.psu))
        return len(held) - int(np.count_nonzero(np.bincount(self.stratum[held])))

    def degrees_of_freedom_of(self, masks: np.ndarray) -> np.ndarray:
        """The degrees of freedom of each subpopulation, given as a row of `masks`."""
        order = np.argsort(self.psu, kind="stable")
        units, starts = np.unique(self.psu[order], return_index=True)
        is_held = np.logical_or.reduceat(np.take(masks, order, axis=1), starts, axis=1)
        strata = (np.count_nonzero(np.bincount(self.stratum[units[own]])) for own in is_held)
        return is_held.sum(axis=1) - np.fromiter(strata, float)

    def variance(self, influence: np.ndarray) -> np.ndarray:
        """The variance of the total of each column of an (n,) or (n, k) array."""
        return (self._deviations(influence) ** 2).sum(axis=0)

    def covariance(self, influence: np.ndarray) -> np.ndarray:
        """The covariance of the column totals of an (n, k) array."""
        deviations = self._deviations(influence)
        return deviations.T @ deviations

    def _deviations(self, influence: np.ndarray) -> np.ndarray:
        """Each PSU's total less its stratum's mean, scaled so that squares sum to a variance."""
        sizes = np.bincount(self.stratum)[self.stratum]
        if (sizes[self.psu] == 1).any():
            raise BiobankError(
                "A stratum has only one PSU, so its variance is unknown. Give the survey's rows "
                "unfiltered, and choose the subpopulation with `where`."
            )
        totals = _totals(self.psu, influence, len(self.stratum))
        of_strata = _totals(self.stratum, totals, len(self.stratum))[self.stratum]
        return ((totals.T - of_strata.T / sizes) * np.sqrt(sizes / np.maximum(sizes - 1, 1))).T


def _totals(group: np.ndarray, values: np.ndarray, groups: int) -> np.ndarray:
    n = len(group)
    return sparse.csc_array((np.ones(n), group, np.arange(n + 1)), shape=(groups, n)) @ values
