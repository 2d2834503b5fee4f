"""Who is at risk at each event time, without sorting anyone."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numba import njit

from biobank_assets.survival.outcomes import Outcomes

LANES = 8
"""Most people outlast every event. They share this many slots, so that sums do not queue."""


@dataclass(frozen=True)
class RiskSets:
    """One disease. A person is at risk at the event times whose index is below their slot.

    So slot 0 holds those who are excluded or leave before the first event.
    """

    times: np.ndarray
    """The distinct event times, in order."""
    slots: np.ndarray
    event_rows: np.ndarray
    """In order of time."""
    first_event: np.ndarray
    """Where each time's events start in `event_rows`, and where the last ones end."""
    follow_up: float

    @classmethod
    def of(cls, outcomes: Outcomes, disease: int) -> Self:
        time = np.array(outcomes.time[:, disease])
        at_risk = np.array(outcomes.at_risk[:, disease])
        rows = np.flatnonzero(outcomes.event[:, disease])
        rows = rows[np.argsort(time[rows], kind="stable")]
        times, starts = np.unique(time[rows], return_index=True)
        slots = np.zeros(len(time), np.uint32)
        follow_up = _assign_slots(time, at_risk, times, slots) if len(rows) else 0.0
        return cls(times, slots, rows, np.append(starts, len(rows)), follow_up)

    def of_people(self, rows: np.ndarray) -> Self:
        """The rows at the given ascending positions, which must include every case."""
        return replace(self, slots=self.slots[rows], event_rows=rows.searchsorted(self.event_rows))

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

    def at_risk(self, by_slot: np.ndarray) -> np.ndarray:
        """Totals by slot, as totals over each time's risk set."""
        return np.cumsum(by_slot[::-1], axis=0)[::-1][1 : len(self.times) + 1]

    def accumulated(self, by_time: np.ndarray) -> np.ndarray:
        """Values by time, summed for each slot over the times at which it is at risk."""
        total = np.zeros((self.slot_count, *by_time.shape[1:]))
        total[1 : len(by_time) + 1] = by_time
        return np.cumsum(total, axis=0, out=total)

    def kaplan_meier_scale(self) -> np.ndarray:
        """One minus the Kaplan-Meier curve just before each time."""
        at_risk = self.at_risk(np.bincount(self.slots, minlength=self.slot_count))
        return 1 - np.cumprod(np.append(1.0, 1 - self.ties / at_risk))[:-1]


@njit(cache=True, nogil=True)
def _assign_slots(
    time: np.ndarray, at_risk: np.ndarray, times: np.ndarray, slots: np.ndarray
) -> float:
    """Counts the event times that each person reaches, and returns the longest follow-up."""
    count = len(times)
    first, last = times[0], times[count - 1]
    # A grid of cells narrows each binary search to a time or two.
    cells_per_unit = 4 * count / (last - first) if count > 1 else 0.0
    before_cell = np.zeros(4 * count + 2, np.int64)
    for value in times:
        before_cell[int((value - first) * cells_per_unit) + 1] += 1
    for cell in range(1, len(before_cell)):
        before_cell[cell] += before_cell[cell - 1]

    follow_up = last
    for row in range(len(time)):
        value = time[row]
        if not at_risk[row] or value < first:
            continue
        if value >= last:
            slots[row] = count + row % LANES
            follow_up = value if value > follow_up else follow_up
            continue
        cell = int((value - first) * cells_per_unit)
        low, high = before_cell[cell], before_cell[cell + 1]
        while low < high:
            middle = (low + high) // 2
            if times[middle] <= value:
                low = middle + 1
            else:
                high = middle
        slots[row] = low
    return follow_up
