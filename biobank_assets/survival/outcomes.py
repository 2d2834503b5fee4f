"""Follow-up for one or more diseases, checked and in one shape."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from biobank_assets.errors import BiobankError

_TIE_TOLERANCE = float(np.finfo(np.float64).eps) ** 0.5
_OF_PEOPLE = ("entry", "strata", "weights", "clusters")


@dataclass(frozen=True)
class Outcomes:
    """Arrays of shape (people, diseases). Nobody has an event who is not at risk.

    The optional ones have shape (people,), and serve every disease.
    """

    time: np.ndarray
    event: np.ndarray
    at_risk: np.ndarray
    entry: np.ndarray | None = None
    """Delayed entry (left truncation): a person is at risk after this, and up to `time`."""
    strata: np.ndarray | None = None
    """Numbered from 0. Each stratum has a baseline hazard of its own."""
    weights: np.ndarray | None = None
    """Sampling weights, with which a scan fits and judges its models."""
    clusters: np.ndarray | None = None
    """Numbered from 0. People of one cluster are not independent."""

    @classmethod
    def checked(
        cls,
        people: int,
        time: ArrayLike,
        event: ArrayLike,
        at_risk: ArrayLike | None = None,
        *,
        entry: ArrayLike | None = None,
        strata: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        clusters: ArrayLike | None = None,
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
        if weights is not None:
            weights = checked_amounts(weights, people, "weights", "row")
            included = included if weights.all() else included & (weights > 0)[:, None]
        if any((~np.isfinite(t) & i).any() for t, i in zip(times.T, included.T, strict=True)):
            raise BiobankError("`time` has a missing or infinite value. Leave it out of `at_risk`.")
        return cls(
            times,
            _as_flags(events, "event", included) & included,
            included,
            None if entry is None else _checked_entry(entry, times, included),
            None if strata is None else numbered(strata, people, "strata")[1],
            weights,
            None if clusters is None else numbered(clusters, people, "clusters")[1],
        )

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
        by_disease = (a.T.take(rows, 1).T for a in (self.time, self.event, self.at_risk))
        given = (name for name in _OF_PEOPLE if getattr(self, name) is not None)
        return type(self)(*by_disease, **{name: getattr(self, name)[rows] for name in given})

    def of_diseases(self, columns: np.ndarray | slice | list[int]) -> Self:
        time, event, at_risk = (a[:, columns] for a in (self.time, self.event, self.at_risk))
        return replace(self, time=time, event=event, at_risk=at_risk)

    def restricted(self, people: np.ndarray) -> Self:
        """The same rows, with only those at risk whom a mask of people, or of cells, marks."""
        stays = people if people.ndim == 2 else people[:, None]
        return replace(self, event=self.event & stays, at_risk=self.at_risk & stays)


def tie_tolerance(times: np.ndarray) -> float:
    """Times this close differ by rounding alone, and are tied: the `timefix` of R's coxph."""
    return _TIE_TOLERANCE * max(1.0, float(np.abs(times).mean()) if times.size else 0.0)


def has_diseases(*arrays: ArrayLike | None) -> bool:
    """Whether any of the arrays has a column for each disease."""
    return any(array is not None and np.ndim(array) == 2 for array in arrays)


def numbered(labels: ArrayLike, people: int, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels, in order, and each person's place among them."""
    values = np.asarray(labels)
    problem = f"`{name}` needs a number or text for each of the {people} people, and no gaps."
    if values.shape != (people,):
        raise BiobankError(problem)
    try:
        levels, places = np.unique(values, return_inverse=True)
    except TypeError as error:
        raise BiobankError(problem) from error
    if (levels != levels).any():
        raise BiobankError(problem)
    return levels, places


def checked_amounts(given: ArrayLike, count: int, name: str, unit: str) -> np.ndarray:
    values = np.asarray(given, np.float64)
    if values.shape not in ((), (count,)) or not (np.isfinite(values) & (values >= 0)).all():
        raise BiobankError(f"`{name}` needs a number of 0 or more for each of the {count} {unit}s.")
    return np.full(count, values)


def _checked_entry(entry: ArrayLike, times: np.ndarray, included: np.ndarray) -> np.ndarray:
    values = np.array(entry, np.float64)
    if values.shape != (len(times),):
        raise BiobankError(f"`entry` needs shape ({len(times)},), but got {values.shape}.")
    if count := np.count_nonzero((included & ~(values[:, None] < times)).any(axis=1)):
        raise BiobankError(
            f"`entry` must come before `time`, on the same scale, but is missing or no earlier for "
            f"{count:,} people. Leave those who were never at risk out of `at_risk`."
        )
    return values


def _as_flags(values: np.ndarray, name: str, matters: np.ndarray | bool) -> np.ndarray:
    if values.dtype == bool:
        return values
    if (matters & (values != 0) & (values != 1)).any():
        raise BiobankError(f"`{name}` must hold only 0 and 1, or False and True.")
    return values == 1
