"""Follow-up for one or more diseases, checked and in one shape."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from biobank_assets.errors import BiobankError


@dataclass(frozen=True)
class Outcomes:
    """Arrays of shape (people, diseases). Nobody has an event who is not at risk."""

    time: np.ndarray
    event: np.ndarray
    at_risk: np.ndarray

    @classmethod
    def checked(
        cls, people: int, time: ArrayLike, event: ArrayLike, at_risk: ArrayLike | None = None
    ) -> Self:
        """From arrays of shape (people,) or (people, diseases). The first serves every disease."""
        given = {
            "time": np.asarray(time, np.float64),
            "event": np.asarray(event),
            "at_risk": np.ones(people, bool) if at_risk is None else np.asarray(at_risk),
        }
        shapes = {array.shape for array in given.values()} - {(people,)}
        if len(shapes) > 1 or any(len(shape) != 2 or shape[0] != people for shape in shapes):
            listed = ", ".join(f"{name} {array.shape}" for name, array in given.items())
            raise BiobankError(
                f"Each array needs shape ({people},) or ({people}, diseases), but got {listed}."
            )
        times, events, included = np.broadcast_arrays(
            *(np.asfortranarray(a if a.ndim == 2 else a[:, None]) for a in given.values())
        )
        included = _as_flags(included, "at_risk", True)
        if not (np.isfinite(times) | ~included).all():
            raise BiobankError("`time` has a missing or infinite value. Leave it out of `at_risk`.")
        return cls(times, _as_flags(events, "event", included) & included, included)

    @property
    def diseases(self) -> int:
        return self.time.shape[1]

    def sizes(self, rows: np.ndarray) -> list[tuple[int, int]]:
        """For each disease, how many of the given rows are at risk, and how many have an event."""
        is_given = np.zeros(len(self.time), bool)
        is_given[rows] = True
        return [
            (int(np.count_nonzero(at_risk & is_given)), int(np.count_nonzero(event & is_given)))
            for at_risk, event in zip(self.at_risk.T, self.event.T, strict=True)
        ]

    def of_people(self, rows: np.ndarray) -> Self:
        """The rows at the given positions."""
        return type(self)(*(a.T.take(rows, 1).T for a in (self.time, self.event, self.at_risk)))

    def of_diseases(self, columns: np.ndarray | slice | list[int]) -> Self:
        return type(self)(self.time[:, columns], self.event[:, columns], self.at_risk[:, columns])

    def restricted(self, people: np.ndarray) -> Self:
        """The same rows, with only those in the mask at risk."""
        return type(self)(self.time, self.event & people[:, None], self.at_risk & people[:, None])


def has_diseases(*arrays: ArrayLike | None) -> bool:
    """Whether any of the arrays has a column for each disease."""
    return any(array is not None and np.ndim(array) == 2 for array in arrays)


def _as_flags(values: np.ndarray, name: str, matters: np.ndarray | bool) -> np.ndarray:
    if values.dtype == bool:
        return values
    if (matters & (values != 0) & (values != 1)).any():
        raise BiobankError(f"`{name}` must hold only 0 and 1, or False and True.")
    return values == 1
