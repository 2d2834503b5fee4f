"""Harrell's C and the detection rate of risk scores, on the sample and its bootstrap replicates."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from biobank_assets.stats.bootstrap import resampling_counts
from biobank_assets.survival import pairs
from biobank_assets.survival.cache_lines import CACHE_LINE, aligned_zeros
from biobank_assets.survival.design import blocks
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.risk_sets import RiskSets
from biobank_assets.threads import Once

METRICS = ("c_index", "detection_rate", "likelihood_ratio")


class Replicates:
    """People in folds, resampled once for all diseases and scores."""

    def __init__(self, folds: np.ndarray, replicates: int, seed: int) -> None:
        self.count, self._fold, self._seed, self._drawn = replicates, folds, seed, Once()
        self.folds = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]

    def counts(self, weights: np.ndarray | None, clusters: np.ndarray | None) -> np.ndarray:
        """How often each person is drawn, times their weight. Column 0 is the sample itself.

        People are drawn within their fold, or else whole clusters are (the cluster bootstrap).
        """
        key = tuple(given is not None and given.tobytes() for given in (weights, clusters))
        return self._drawn.get(key, lambda: self._draw(weights, clusters))

    def _draw(self, weights: np.ndarray | None, clusters: np.ndarray | None) -> np.ndarray:
        people, padding = len(self._fold), -(self.count + 1) % CACHE_LINE if self.count else 0
        kind = np.uint8 if weights is None else np.float32
        counts = aligned_zeros(people, 1 + self.count + padding, kind)
        counts[:, 0] = 1
        units = {"strata": self._fold} if clusters is None else {"people": clusters}
        counts[:, 1 : 1 + self.count] = resampling_counts(people, self.count, self._seed, **units)
        if weights is not None:
            counts *= weights[:, None]
        return counts


@dataclass(frozen=True)
class Assessment:
    """One risk score for one disease."""

    metrics: dict[str, np.ndarray]
    """Each of `METRICS`: the sample's value, then the replicates'. NaN where it is undefined."""
    influence: np.ndarray
    """Each person's influence function of C, whose squares add up to its variance. A cluster's
    total stands in the place of its first member."""
    events: int
    independent_events: int | None = None
    """With clusters, the number of those that have an event."""


class _Fold(NamedTuple):
    rows: np.ndarray
    """Those at risk."""
    allowed: np.ndarray
    """The false positives that each replicate may have."""


class RiskScorer:
    """Evaluates risk scores for one disease. Pairs and thresholds stay within folds.

    A case is paired with those of their stratum who are at risk then, and a pair counts for the
    product of its sampling weights.
    """

    def __init__(self, replicates: Replicates, outcomes: Outcomes, disease: int) -> None:
        self._used = replicates.count + 1
        self._counts = replicates.counts(outcomes.weights, outcomes.clusters)
        self._weights = np.ones(len(self._counts))
        if outcomes.weights is not None:
            self._weights[:] = outcomes.weights.astype(self._counts.dtype)
        risk_sets = RiskSets.of(outcomes, disease)
        self.events, self._event_times = risk_sets.events, len(risk_sets.times)
        self._is_case = np.array(outcomes.event[:, disease])
        at_risk = outcomes.at_risk[:, disease]
        unreached = np.maximum(self._event_times - risk_sets.slots.astype(np.int64), 0)
        self._lead = unreached + self._is_case
        self._late = None if risk_sets.is_plain else self._event_times - risk_sets.first_steps()

        self._first_of_cluster, self._independent_events = None, None
        if outcomes.clusters is not None:
            _, first, cluster = np.unique(outcomes.clusters, return_index=True, return_inverse=True)
            self._first_of_cluster = first[cluster]
            self._independent_events = len(np.unique(cluster[self._is_case]))

        self._comparable = np.zeros(len(at_risk))
        self._pairs, self._cases, self._controls = np.zeros((3, self._counts.shape[1]))
        self._folds = [self._count(rows, at_risk[rows]) for rows in replicates.folds]
        self._folds = [fold for fold in self._folds if len(fold.rows)]

    @property
    def has_pairs(self) -> bool:
        return bool(self._pairs[0] > 0)

    def assess(self, risk: np.ndarray) -> Assessment:
        """A higher risk should mean an earlier event."""
        counts, times = self._counts, self._event_times
        totals, margin = np.zeros((3, counts.shape[1])), np.zeros(len(risk))
        for rows, allowed in self._folds:
            scores = -risk[rows].astype(np.float64)
            order = np.argsort(scores)
            starts = np.flatnonzero(np.diff(scores[order])) + 1
            ranked, ends = rows[order], np.append(starts, len(rows))
            down = self._of(ranked)
            totals += pairs.sweep_replicates(counts, ranked, ends, *down[:3], times, allowed)
            up: list[Any] = [None if column is None else column[::-1].copy() for column in down]
            up = [len(rows) - np.append(starts[::-1], 0), *up, times]
            with_lower = pairs.count_by_person(*up)
            margin[ranked] = pairs.count_by_person(ends, *down, times) - with_lower[::-1]

        discordant, detected, false_positives = totals
        with np.errstate(divide="ignore", invalid="ignore"):
            c_index = np.where(self._pairs > 0, 1 - discordant / (2 * self._pairs), np.nan)
            detection_rate = np.where(self._controls > 0, detected / self._cases, np.nan)
            false_rate = np.where(false_positives > 0, false_positives / self._controls, np.nan)
            excess = margin / 2 - (c_index[0] - 0.5) * self._comparable
            influence = self._weights * excess / self._pairs[0]
        if self._first_of_cluster is not None:
            influence = np.bincount(self._first_of_cluster, influence, len(influence))
        values = c_index, detection_rate, detection_rate / false_rate
        metrics = {name: value[: self._used] for name, value in zip(METRICS, values, strict=True)}
        if self._independent_events is not None:
            metrics = {name: _widened(v, self._independent_events) for name, v in metrics.items()}
        return Assessment(metrics, influence, self.events, self._independent_events)

    def _of(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None, np.ndarray, np.ndarray]:
        late = None if self._late is None else self._late[rows]
        return self._lead[rows], late, self._is_case[rows], self._weights[rows]

    def _count(self, members: np.ndarray, at_risk: np.ndarray) -> _Fold:
        """Adds a fold's pairs, cases and controls, which are the same for every score."""
        counts, rows = self._counts, members[at_risk]
        is_whole = counts.dtype == np.uint8
        if is_whole and self._first_of_cluster is None:
            people = len(members) - counts[members[~at_risk]].sum(axis=0, dtype=np.int32)
            people = people.astype(np.int64)
        else:
            people = _total(counts, rows)
        lead, late, is_case, weights = self._of(rows)

        # Someone who enters late is a leaver of negative sign, and is not at risk at the start.
        moves, remaining = [rows, lead, is_case, np.ones(len(rows), np.int64)], people.copy()
        if late is not None:
            entries = rows, late, np.zeros(len(rows), bool), -moves[-1]
            moves = [np.append(*both) for both in zip(moves, entries, strict=True)]
            remaining -= people
        order = np.flatnonzero(moves[1])
        order = order[np.argsort(-moves[1][order])]
        leavers, leads, are_cases, signs = (column[order] for column in moves)
        comparable, cases = pairs.count_comparable(
            counts, leavers, leads, are_cases, signs, remaining
        )
        self._pairs += comparable
        self._cases += cases
        self._controls += people - cases

        size = self._event_times + 1
        by_lead = np.bincount(lead, weights, size)
        cases_to_lead = np.cumsum(np.bincount(lead[is_case], weights[is_case], size))
        met = cases_to_lead[-1]
        if late is not None:
            by_lead, met = by_lead - np.bincount(late, weights, size), cases_to_lead[late]
        self._comparable[rows] = met - cases_to_lead[lead]
        self._comparable[rows[is_case]] += (np.cumsum(by_lead) - by_lead)[lead[is_case]]

        allowed = (people - cases) / pairs.CONTROLS_PER_FALSE_POSITIVE
        allowed = allowed.astype(np.int32) if is_whole else allowed
        allowed[self._used :] = -1
        return _Fold(rows, allowed)


def _total(counts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    kind = np.int64 if counts.dtype == np.uint8 else np.float64
    total = np.zeros(counts.shape[1], kind)
    for part in blocks(len(rows)):
        total += counts[rows[part]].sum(axis=0, dtype=kind)
    return total


def _widened(values: np.ndarray, clusters: int) -> np.ndarray:
    """Spreads the replicates to match Student's t, since few clusters tell a variance poorly."""
    factor = np.nan
    if clusters > 1:
        factor = stdtrit(clusters - 1, 0.975) / ndtri(0.975) * np.sqrt(clusters / (clusters - 1))
    return np.append(values[0], values[0] + (values[1:] - values[0]) * factor)
