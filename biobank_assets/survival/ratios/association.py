"""The hazard ratios of some analytes for one disease."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from biobank_assets.stats.gate import OK

NO_FREEDOM = "no degrees of freedom"


@dataclass(frozen=True)
class Association:
    """Some analytes and one disease, as arrays. Indexing gives one analyte's values.

    The numbers are NaN unless the status is OK.
    """

    status: np.ndarray
    n: np.ndarray
    events: np.ndarray
    log_hazard_ratio: np.ndarray
    """Per SD of the analyte."""
    se: np.ndarray
    degrees_of_freedom: np.ndarray
    ph_p_value: np.ndarray

    @classmethod
    def without_ratios(cls, status: ArrayLike, n: np.ndarray, events: np.ndarray) -> Self:
        ratio, se, freedom, trend = (np.full(len(n), v) for v in (np.nan, np.nan, np.inf, np.nan))
        return cls(np.full(len(n), status, object), n, events, ratio, se, freedom, trend)

    def __len__(self) -> int:
        return len(self.status)

    def __getitem__(self, at: int | slice | np.ndarray) -> Self:
        return type(self)(**{name: values[at] for name, values in vars(self).items()})

    def __iter__(self) -> Iterator[Self]:
        return map(self.__getitem__, range(len(self)))

    def __setitem__(self, at: np.ndarray, other: Self) -> None:
        for name, values in vars(self).items():
            values[at] = getattr(other, name)

    @property
    def fitted(self) -> np.ndarray:
        """The positions of the analytes that have a ratio."""
        return np.flatnonzero(self.status == OK)

    def withhold(self, columns: np.ndarray, status: str) -> None:
        self.status[columns] = status
        self.log_hazard_ratio[columns] = self.se[columns] = self.ph_p_value[columns] = np.nan

    @property
    def hazard_ratio(self) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.exp(self.log_hazard_ratio)

    @property
    def ci(self) -> tuple[np.ndarray, np.ndarray]:
        """Of the hazard ratio."""
        margin = stdtrit(self.degrees_of_freedom, 0.975) * self.se
        with np.errstate(over="ignore"):
            return np.exp(self.log_hazard_ratio - margin), np.exp(self.log_hazard_ratio + margin)

    @property
    def p_value(self) -> np.ndarray:
        return 2 * stdtr(self.degrees_of_freedom, -abs(self.log_hazard_ratio) / self.se)
