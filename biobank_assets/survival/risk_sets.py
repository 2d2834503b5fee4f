"""Who is at risk at each event time, without sorting anyone."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from biobank_assets.survival.cache_lines import inner_part, kernel_part
from biobank_assets.survival.outcomes import Outcomes, tie_tolerance

LANES = 8
"""Most people outlast every event. They share this many slots, so that sums do not queue."""


@dataclass(frozen=True)
class RiskSets:
    """One disease. A person is at risk at their stratum's event times whose index is below their
    slot, and not below their entry.

    So slot 0 holds those who are excluded, or are in no risk set.
    """

    times: np.ndarray
    """The distinct event times, in order of stratum and then of time."""
    slots: np.ndarray
    event_rows: np.ndarray
    """In the order of `times`."""
    first_event: np.ndarray
    """Where each time's events start in `event_rows`, and where the last ones end."""
    follow_up: float
    first_time: np.ndarray | None = None
    """With strata, where each one's times start in `times`, and where the last ones end."""
    entries: np.ndarray | None = None
    """With delayed entry, the slot of each person's entry: 0 if they miss no event time."""
    weights: np.ndarray | None = None
    """Sampling weights, scaled so that the information is about the variance of the score."""

    @classmethod
    def of(cls, outcomes: Outcomes, disease: int) -> Self:
        """Event times that differ by rounding alone are merged into the earliest."""
        time = np.array(outcomes.time[:, disease])
        at_risk = np.array(outcomes.at_risk[:, disease])
        strata, rows = outcomes.strata, np.flatnonzero(outcomes.event[:, disease])
        rows = rows[np.argsort(time[rows], kind="stable")]
        tolerance = tie_tolerance(time[rows])
        is_new = np.arange(len(rows)) == 0
        if strata is not None:
            rows = rows[np.argsort(strata[rows], kind="stable")]
            is_new[1:] = np.diff(strata[rows]) > 0
        is_new[1:] |= time[rows[1:]] - tolerance > time[rows[:-1]]
        starts = np.flatnonzero(is_new)
        times, first_event = time[rows[starts]], np.append(starts, len(rows))
        slots = np.zeros(len(time), np.uint32)
        if not len(rows):
            return cls(times, slots, rows, first_event, 0.0, weights=outcomes.weights)

        first_time, entries = None, None
        assign: Callable[..., None] = partial(_assign_slots, times - tolerance)
        if strata is not None:
            first_time = strata[rows[starts]].searchsorted(np.arange(strata.max() + 2))
            assign = partial(_assign_slots_in_strata, times - tolerance, strata, first_time)
        assign(time, at_risk, slots)
        if outcomes.entry is not None:
            entries = np.zeros_like(slots)
            assign(outcomes.entry, slots > 0, entries)
            _settle_entries(entries, slots, rows, first_time, len(times))
        weights = outcomes.weights
        if weights is not None:
            weights = weights / weight_of_an_event(weights[rows])
        follow_up = float(time.max(where=at_risk, initial=-np.inf))
        return cls(times, slots, rows, first_event, follow_up, first_time, entries, weights)

    def of_people(self, rows: np.ndarray) -> Self:
        """The rows at the given ascending positions, which must include every case."""
        return replace(
            self,
            slots=self.slots[rows],
            event_rows=rows.searchsorted(self.event_rows),
            entries=None if self.entries is None else self.entries[rows],
            weights=None if self.weights is None else self.weights[rows],
        )

    @property
    def is_plain(self) -> bool:
        """Whether each risk set holds all the later ones: no strata, and no delayed entry."""
        return self.first_time is None and self.entries is None

    @property
    def events(self) -> int:
        return len(self.event_rows)

    @property
    def slot_count(self) -> int:
        return len(self.times) + LANES

    @cached_property
    def ties(self) -> np.ndarray:
        """The number of events at each time."""
        return np.diff(self.first_event)

    @cached_property
    def event_steps(self) -> np.ndarray:
        """The index in `times` of each of `event_rows`."""
        return np.repeat(np.arange(len(self.times)), self.ties)

    @cached_property
    def opens_stratum(self) -> np.ndarray:
        """For each slot, whether the event time at that index is the first of a stratum."""
        opens = np.zeros(self.slot_count, bool)
        opens[0] = True
        if self.first_time is not None:
            opens[self.first_time[self.first_time < len(self.times)]] = True
        return opens

    def first_steps(self) -> np.ndarray:
        """For each person with a slot, the index of the first event time that they meet."""
        opening = np.maximum.accumulate(np.arange(self.slot_count) * self.opens_stratum)
        first = np.append(0, opening[:-1])[self.slots]
        return first if self.entries is None else np.maximum(first, self.entries)

    def by_slot(self, values: np.ndarray) -> np.ndarray:
        """People's values as totals by slot. At their entry, they count against the total."""
        totals = np.bincount(self.slots, values, self.slot_count)
        if self.entries is not None:
            totals -= np.bincount(self.entries, values, self.slot_count)
        return totals

    def at_risk(self, by_slot: np.ndarray) -> np.ndarray:
        """Totals by slot, as totals over each time's risk set."""
        totals = by_slot.astype(np.float64)
        _accumulate(totals.reshape(len(totals), -1), self.opens_stratum, True)
        return totals[1 : len(self.times) + 1]

    def accumulated(self, by_time: np.ndarray) -> np.ndarray:
        """Values by time, summed for each slot over its stratum's times up to there."""
        total = np.zeros((self.slot_count, *by_time.shape[1:]))
        total[1 : len(by_time) + 1] = by_time
        _accumulate(total.reshape(len(total), -1), self.opens_stratum, False)
        return total

    def met(self, by_time: np.ndarray) -> np.ndarray:
        """Values by time, summed for each person over the times at which they are at risk."""
        by_slot = self.accumulated(by_time)
        total = by_slot.take(self.slots, axis=0)
        if self.entries is not None:
            total -= by_slot.take(self.entries, axis=0)
        return total


@dataclass(frozen=True)
class TimeScale:
    """One minus the Kaplan-Meier curve of all strata together, just before each event time."""

    times: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, outcomes: Outcomes, disease: RiskSets) -> Self:
        """`outcomes` has the one disease."""
        if disease.first_time is not None:
            disease = RiskSets.of(replace(outcomes, strata=None), 0)
        at_risk = disease.at_risk(disease.by_slot(np.ones(len(disease.slots))))
        return cls(disease.times, 1 - np.cumprod(np.append(1.0, 1 - disease.ties / at_risk))[:-1])

    def __call__(self, event_times: np.ndarray) -> np.ndarray:
        return self.values[self.times.searchsorted(event_times, "right") - 1]


def weight_of_an_event(weights: np.ndarray) -> float:
    """Kish's factor: by how much a score's variance exceeds the information, under weights."""
    return float(weights @ weights / weights.sum())


def _settle_entries(
    entries: np.ndarray,
    slots: np.ndarray,
    cases: np.ndarray,
    first_time: np.ndarray | None,
    count: int,
) -> None:
    """Empties the slots of those who enter and leave between two event times.

    A case whose entry is tied with their own event, by rounding, enters just before it.
    """
    np.minimum(entries, count, out=entries)
    tied = cases[entries[cases] >= np.minimum(slots[cases], count)]
    before = np.minimum(slots[tied], count) - 1
    entries[tied] = before if first_time is None else before * ~np.isin(before, first_time)
    is_between = entries >= np.minimum(slots, count)
    slots[is_between] = entries[is_between] = 0


def _assign_slots(
    times: np.ndarray, time: np.ndarray, at_risk: np.ndarray, slots: np.ndarray
) -> None:
    """Counts the event times that each person reaches.

    A grid of cells narrows each binary search to a time or two.
    """
    cells = 4 * len(times)
    per_unit = cells / (times[-1] - times[0]) if len(times) > 1 else 0.0
    before_cell = ((times - times[0]) * per_unit).astype(np.intp).searchsorted(np.arange(cells + 2))
    _assign_slots_on_grid(times, per_unit, before_cell, time, at_risk, slots)


@kernel_part
def _accumulate(table: np.ndarray, opens_stratum: np.ndarray, is_back: bool) -> None:
    """Adds each slot's row to those after it in its stratum, or to those before it."""
    for step in range(1, len(table) - 1):
        slot = len(table) - 1 - step if is_back else step
        source, target = (slot + 1, slot) if is_back else (slot, slot + 1)
        if not opens_stratum[slot]:
            for column in range(table.shape[1]):
                table[target, column] += table[source, column]


@kernel_part
def _assign_slots_on_grid(
    times: np.ndarray,
    cells_per_unit: float,
    before_cell: np.ndarray,
    time: np.ndarray,
    at_risk: np.ndarray,
    slots: np.ndarray,
) -> None:
    first, last = times[0], times[-1]
    for row in range(len(time)):
        value = time[row]
        if not at_risk[row] or value < first:
            continue
        if value >= last:
            slots[row] = len(times) + (row & (LANES - 1))
            continue
        cell = np.int64((value - first) * cells_per_unit)
        slots[row] = _first_after(times, value, before_cell[cell], before_cell[cell + 1])


@kernel_part
def _assign_slots_in_strata(
    times: np.ndarray,
    strata: np.ndarray,
    first_time: np.ndarray,
    time: np.ndarray,
    at_risk: np.ndarray,
    slots: np.ndarray,
) -> None:
    for row in range(len(time)):
        low, high = first_time[strata[row]], first_time[strata[row] + 1]
        if at_risk[row] and low < high and time[row] >= times[low]:
            is_last = time[row] >= times[high - 1]
            slots[row] = high if is_last else _first_after(times, time[row], low, high)


@inner_part
def _first_after(times: np.ndarray, value: float, low: int, high: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        if times[middle] <= value:
            low = middle + 1
        else:
            high = middle
    return low
