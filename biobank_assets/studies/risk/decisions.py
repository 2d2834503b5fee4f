"""What acting on a risk would do: net benefit (decision curves) and reclassification.

Someone is treated at a threshold if their risk is at least that. Net benefit is the share of people
who are treated and have the event, less the share treated in vain times the threshold's odds.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from biobank_assets.stats.aggregates import FEWEST
from biobank_assets.stats.summaries import mean_with_influence
from biobank_assets.studies.risk import metrics
from biobank_assets.studies.risk.event_times import CENSORED, EVENT, HorizonOutcome
from biobank_assets.studies.risk.metrics import Estimate

CURVE = tuple(percent / 100 for percent in range(1, 51))
"""The thresholds of a decision curve."""


@dataclass(frozen=True)
class NetBenefit:
    """Each array has a value for each threshold, in ascending order."""

    outcome: HorizonOutcome
    risk: np.ndarray
    thresholds: np.ndarray
    treated: np.ndarray
    """Their share of the population."""
    values: np.ndarray
    """NaN if none of the treated is followed to the horizon."""

    def at(self, threshold: float, less: "NetBenefit | None" = None) -> Estimate:
        """With `less`, the paired difference. Its interval takes the censoring weights as fixed."""
        index = self.thresholds.tolist().index(threshold)
        value, is_treated = self.values[index], 1.0 * (self.risk >= threshold)
        if less is not None:
            value -= less.values[less.thresholds.tolist().index(threshold)]
            is_treated -= less.risk >= threshold
        gains = is_treated * (self.outcome.is_case - threshold) / (1 - threshold)
        around = metrics.mean(self.outcome, gains)
        return Estimate(*(np.array(around) - around.value + value))

    def points(self, first: Sequence[float] = ()) -> list[dict[str, float]]:
        """A row of `tables.DECISION` for each threshold. `first` is as for `_is_spaced`."""
        _, low, high = np.array([self.at(threshold) for threshold in self.thresholds]).T
        curve = {"threshold": self.thresholds, "treated": self.treated, "net_benefit": self.values}
        curve |= {"ci_low": low, "ci_high": high, "is_spaced": self._is_spaced(first)}
        return pl.DataFrame(curve | self._counts()).to_dicts()

    def _counts(self) -> dict[str, np.ndarray]:
        """The people who are treated at any of their samples, and those of them who are cases."""
        person, counts = self.outcome.times.person, {}
        for name, rows in (("treated_n", slice(None)), ("treated_events", self.outcome.is_case)):
            highest = np.zeros(person.max() + 1)
            np.maximum.at(highest, person[rows], self.risk[rows])
            counts[name] = len(highest) - np.sort(highest).searchsorted(self.thresholds)
        return counts

    def _is_spaced(self, first: Sequence[float]) -> np.ndarray:
        """The points that may be shared: no two differ by a small cell, of cases or of others.

        Treating all and treating none count as points, and the `first` thresholds have priority.
        """
        counts, person = self._counts(), self.outcome.times.person
        cases = counts["treated_events"]
        points = np.column_stack([cases, counts["treated_n"] - cases])
        every_case = len(np.unique(person[self.outcome.is_case]))
        kept = [(0, 0), (every_case, len(np.unique(person)) - every_case)]
        is_kept = np.zeros(len(points), bool)
        for index in np.argsort(~np.isin(self.thresholds, first), kind="stable"):
            steps = np.abs(points[index] - kept)
            if ((steps == 0) | (steps >= FEWEST)).all():
                is_kept[index] = True
                kept.append(tuple(points[index]))
        return is_kept


def net_benefit(
    outcome: HorizonOutcome, risk: np.ndarray, thresholds: Sequence[float]
) -> NetBenefit:
    """The risk of the treated is their own Aalen-Johansen estimate, as in Vickers et al. (2008).

    Where censoring follows risk, it is estimated within each of the outcome's strata.
    """
    limits, times = np.unique(thresholds), outcome.times
    is_followed = times.years >= outcome.years
    seen, shares = times.until(outcome.years), times.weight / times.weight.sum()
    reached = limits.searchsorted(risk, "right")  # how many thresholds each is treated at

    def among_treated(values: np.ndarray) -> np.ndarray:
        return np.bincount(reached, values, len(limits) + 1)[::-1].cumsum()[::-1][1:]

    stratum = np.zeros(len(risk), int) if outcome.stratum is None else outcome.stratum
    cases = np.zeros(len(limits))
    for rows in (stratum == each for each in np.unique(stratum)):
        cases += _treated_cases(
            seen.years[rows], seen.cause[rows], shares[rows], reached[rows], len(limits)
        )
    treated = np.minimum(among_treated(shares), 1)
    values = cases - (treated - cases) * limits / (1 - limits)
    is_open = among_treated(seen.cause == CENSORED) > 0
    values[is_open & (among_treated(is_followed) == 0)] = np.nan
    return NetBenefit(outcome, risk, limits, treated, values)


def _treated_cases(
    years: np.ndarray, cause: np.ndarray, shares: np.ndarray, reached: np.ndarray, thresholds: int
) -> np.ndarray:
    """At each threshold, the share of the treated times their cumulative incidence."""
    ends = np.unique(years[cause != CENSORED])
    cells = ends.searchsorted(years, "right") * (thresholds + 1) + reached

    def by_last_time(values: np.ndarray) -> np.ndarray:
        table = np.bincount(cells, values, (len(ends) + 1) * (thresholds + 1))
        return table.reshape(-1, thresholds + 1)[:, ::-1].cumsum(axis=1)[:, ::-1][:, 1:]

    at_risk = by_last_time(shares)[::-1].cumsum(axis=0)[::-1]
    size = np.where(at_risk[1:] > 0, at_risk[1:], np.inf)
    event, any_cause = (
        by_last_time(shares * has)[1:] / size for has in (cause == EVENT, cause != CENSORED)
    )
    is_free = np.vstack([np.ones(thresholds), np.cumprod(1 - any_cause, axis=0)])[:-1]
    return at_risk[0] * (is_free * event).sum(axis=0)


def reclassification(
    outcome: HorizonOutcome, risk: np.ndarray, baseline: np.ndarray, thresholds: Sequence[float]
) -> dict[str, Estimate]:
    """Net reclassification improvement across the categories that the thresholds part, with IPCW.

    `event_nri` is the net share of cases who move up, `non_event_nri` that of the others who move
    down, and `nri` their sum.
    """
    move = np.sign(_category(risk, thresholds) - _category(baseline, thresholds))
    up, on_up = mean_with_influence(move, outcome.weights * outcome.is_case)
    down, on_down = mean_with_influence(-move, outcome.weights * ~outcome.is_case)
    return {
        "event_nri": metrics.from_influence(outcome, up, on_up),
        "non_event_nri": metrics.from_influence(outcome, down, on_down),
        "nri": metrics.from_influence(outcome, up + down, on_up + on_down),
    }


def reclassification_table(
    outcome: HorizonOutcome, risk: np.ndarray, baseline: np.ndarray, thresholds: Sequence[float]
) -> Iterator[dict[str, float]]:
    """The cells of the reclassification table that hold anybody."""
    lows = [0.0, *sorted(thresholds)]
    cell = _category(baseline, thresholds) * len(lows) + _category(risk, thresholds)
    for index in np.unique(cell):
        alike = outcome[cell == index]
        counts = alike.times.counts(outcome.years)
        yield {
            "baseline_category": lows[index // len(lows)],
            "model_category": lows[index % len(lows)],
            "n": counts["n"],
            "events": counts["events"],
            "observed": metrics.observed(alike).value,
        }


def _category(risk: np.ndarray, thresholds: Sequence[float]) -> np.ndarray:
    return np.sort(thresholds).searchsorted(risk, "right")
