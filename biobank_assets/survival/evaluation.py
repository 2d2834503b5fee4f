"""Harrell's C and the detection rate of risk scores, on the sample and its bootstrap replicates."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from biobank_assets.stats.bootstrap import resampling_counts
from biobank_assets.survival import pairs
from biobank_assets.survival.compiling import CACHE_LINE, aligned_zeros
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.risk_sets import RiskSets

METRICS = ("c_index", "detection_rate", "likelihood_ratio")


class Replicates:
    """People in folds, resampled within their fold once for all diseases and scores.

    Column 0 of `counts` is the sample itself.
    """

    def __init__(self, folds: np.ndarray, replicates: int, seed: int) -> None:
        self.count = replicates
        self.folds = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        padding = -(replicates + 1) % CACHE_LINE if replicates else 0
        self.counts = aligned_zeros(len(folds), 1 + replicates + padding, np.uint8)
        self.counts[:, 0] = 1
        self.counts[:, 1 : 1 + replicates] = resampling_counts(
            len(folds), replicates, seed, strata=folds
        )


@dataclass(frozen=True)
class Assessment:
    """One risk score for one disease."""

    metrics: dict[str, np.ndarray]
    """Each of `METRICS`: the sample's value, then the replicates'. NaN where it is undefined."""
    influence: np.ndarray
    """Each person's influence function of C, whose squares add up to its variance."""
    events: int


class _Fold(NamedTuple):
    rows: np.ndarray
    """Those at risk."""
    allowed: np.ndarray
    """The false positives that each replicate may have."""


class RiskScorer:
    """Evaluates risk scores for one disease. Pairs and thresholds stay within folds."""

    def __init__(self, replicates: Replicates, outcomes: Outcomes, disease: int) -> None:
        self._replicates = replicates
        risk_sets = RiskSets.of(outcomes, disease)
        self.events, self._event_times = risk_sets.events, len(risk_sets.times)
        self._is_case = np.array(outcomes.event[:, disease])
        at_risk = outcomes.at_risk[:, disease]
        unreached = np.maximum(self._event_times - risk_sets.slots.astype(np.int64), 0)
        self._lead = unreached + self._is_case

        self._comparable = np.zeros(len(at_risk))
        self._pairs, self._cases, self._controls = np.zeros((3, replicates.counts.shape[1]))
        self._folds = [self._count(rows, at_risk[rows]) for rows in replicates.folds]
        self._folds = [fold for fold in self._folds if len(fold.rows)]

    @property
    def has_pairs(self) -> bool:
        return bool(self._pairs[0] > 0)

    def assess(self, risk: np.ndarray) -> Assessment:
        """A higher risk should mean an earlier event."""
        counts, times = self._replicates.counts, self._event_times
        totals, margin = np.zeros((3, counts.shape[1])), np.zeros(len(risk))
        for rows, allowed in self._folds:
            scores = -risk[rows].astype(np.float64)
            order = np.argsort(scores)
            starts = np.flatnonzero(np.diff(scores[order])) + 1
            ranked, ends = rows[order], np.append(starts, len(rows))
            lead, is_case = self._lead[ranked], self._is_case[ranked]
            totals += pairs.sweep_replicates(counts, ranked, ends, lead, is_case, times, allowed)
            upward = len(rows) - np.append(starts[::-1], 0), lead[::-1].copy(), is_case[::-1].copy()
            with_lower = pairs.count_by_person(*upward, times)[::-1]
            margin[ranked] = pairs.count_by_person(ends, lead, is_case, times) - with_lower

        discordant, detected, false_positives = totals
        with np.errstate(divide="ignore", invalid="ignore"):
            c_index = 1 - discordant / (2 * self._pairs)
            detection_rate = np.where(self._controls > 0, detected / self._cases, np.nan)
            false_rate = np.where(false_positives > 0, false_positives / self._controls, np.nan)
            excess = margin / 2 - (c_index[0] - 0.5) * self._comparable
            influence = excess / self._pairs[0]
        values = c_index, detection_rate, detection_rate / false_rate
        used = self._replicates.count + 1
        metrics = {name: value[:used] for name, value in zip(METRICS, values, strict=True)}
        return Assessment(metrics, influence, self.events)

    def _count(self, members: np.ndarray, at_risk: np.ndarray) -> _Fold:
        """Adds a fold's pairs, cases and controls, which are the same for every score."""
        counts, rows = self._replicates.counts, members[at_risk]
        people = len(members) - counts[members[~at_risk]].sum(axis=0, dtype=np.int32)
        people = people.astype(np.int64)
        lead, is_case = self._lead[rows], self._is_case[rows]
        leavers = rows[lead > 0]
        leavers = leavers[np.argsort(-self._lead[leavers])]
        comparable, cases = pairs.count_comparable(
            counts, leavers, self._lead, self._is_case, people.copy()
        )
        self._pairs += comparable
        self._cases += cases
        self._controls += people - cases

        by_lead = np.bincount(lead, minlength=self._event_times + 1)
        cases_by_lead = np.bincount(lead[is_case], minlength=self._event_times + 1)
        self._comparable[rows] = (cases[0] - np.cumsum(cases_by_lead))[lead]
        self._comparable[rows[is_case]] += (np.cumsum(by_lead) - by_lead)[lead[is_case]]

        allowed = ((people - cases) // pairs.CONTROLS_PER_FALSE_POSITIVE).astype(np.int32)
        allowed[self._replicates.count + 1 :] = -1
        return _Fold(rows, allowed)
