"""Harrell's C and the detection rate of risk scores, on the sample and its bootstrap replicates."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from biobank_assets.survival import pairs
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.packed_counts import packed_counts
from biobank_assets.survival.risk_sets import RiskSets
from biobank_assets.threads import Once

METRICS = ("c_index", "detection_rate", "likelihood_ratio")


class Replicates:
    """People in folds, resampled once for all diseases and scores."""

    def __init__(self, folds: np.ndarray, replicates: int, seed: int) -> None:
        self.count, self._fold, self._seed, self._drawn = replicates, folds, seed, Once()
        self.folds = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]

    def counts(self, clusters: np.ndarray | None) -> np.ndarray:
        """People are drawn within their fold, or else whole clusters are."""

        def draw() -> np.ndarray:
            if clusters is None:
                return packed_counts(self._fold, self.count, self._seed)
            labels, cluster = np.unique(clusters, return_inverse=True)
            return packed_counts(np.zeros(len(labels)), self.count, self._seed)[cluster]

        return self._drawn.get(clusters is not None and clusters.tobytes(), draw)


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


class RiskScorer:
    """Evaluates risk scores for one disease. Pairs and thresholds stay within folds.

    A case is paired with those of their stratum who are at risk then, and a pair counts for the
    product of its sampling weights.
    """

    def __init__(self, replicates: Replicates, outcomes: Outcomes, disease: int) -> None:
        self._sample, self._counts = replicates.count, replicates.counts(outcomes.clusters)
        """The sample itself follows the replicates."""
        self._weights = np.ones(len(self._counts), np.intp)
        if outcomes.weights is not None:  # rounded, so that their sums are exact
            self._weights = outcomes.weights.astype(np.float32).astype(np.float64)
        risk_sets = RiskSets.of(outcomes, disease)
        self.events, times = risk_sets.events, len(risk_sets.times)
        is_case, at_risk = np.array(outcomes.event[:, disease]), outcomes.at_risk[:, disease]
        lead = np.maximum(times - risk_sets.slots.astype(np.intp), 0) + is_case
        late = lead[:0] if risk_sets.is_plain else times - risk_sets.first_steps()

        self._first_of_cluster, self._independent_events = None, None
        if outcomes.clusters is not None:
            _, first, cluster = np.unique(outcomes.clusters, return_index=True, return_inverse=True)
            self._first_of_cluster = first[cluster]
            self._independent_events = len(np.unique(cluster[is_case]))

        self._comparable, self._outlasting = np.zeros((2, len(at_risk)))
        """Each person's pairs, and those in which they are the case."""
        self._pairs, self._cases, self._controls = np.zeros((3, 2 * self._counts.shape[1]))
        self._folds = []
        for members in replicates.folds:
            is_at_risk = at_risk[members]
            if is_at_risk.any():
                fold = pairs.Fold.of(members[is_at_risk], lead, late, is_case, self._weights)
                self._folds.append((fold, self._count(fold, members[~is_at_risk])))

    @property
    def has_pairs(self) -> bool:
        return bool(self._pairs[self._sample] > 0)

    def assess(self, risk: np.ndarray) -> Assessment:
        """A higher risk should mean an earlier event."""
        totals, concordant = np.zeros((3, len(self._pairs))), self._outlasting.copy()
        for fold, allowed in self._folds:
            ranked, bounds = fold.ranked(risk)
            totals += pairs.sweep_replicates(self._counts, ranked, bounds, allowed)
            np.add.at(concordant, ranked.rows, pairs.count_by_person(ranked, bounds))

        discordant, false_positives, detected = totals
        with np.errstate(divide="ignore", invalid="ignore"):
            c_index = np.where(self._pairs > 0, 1 - discordant / (2 * self._pairs), np.nan)
            detection_rate = np.where(self._controls > 0, detected / self._cases, np.nan)
            false_rate = np.where(false_positives > 0, false_positives / self._controls, np.nan)
            excess = concordant - c_index[self._sample] * self._comparable
            influence = self._weights * excess / self._pairs[self._sample]
        if self._first_of_cluster is not None:
            influence = np.bincount(self._first_of_cluster, influence, len(influence))
        values = c_index, detection_rate, detection_rate / false_rate
        order = np.arange(-1, self._sample) % (self._sample + 1)
        metrics = {name: value[order] for name, value in zip(METRICS, values, strict=True)}
        if self._independent_events is not None:
            metrics = {name: _widened(v, self._independent_events) for name, v in metrics.items()}
        return Assessment(metrics, influence, self.events, self._independent_events)

    def _count(self, fold: pairs.Fold, excluded: np.ndarray) -> np.ndarray:
        """Adds a fold's pairs, cases and controls, which are the same for every score.

        Gives the false positives that each replicate may have.
        """
        counts, (rows, lead, late, is_case, weights, nodes) = self._counts, fold
        if weights.dtype == np.intp and self._first_of_cluster is None:
            left_out = pairs.total(counts, excluded, self._weights[excluded])
            people = len(rows) + len(excluded) - left_out
        else:
            people = pairs.total(counts, rows, weights)
        comparable, cases = pairs.count_comparable(counts, fold, people)
        self._pairs += comparable
        self._cases += cases
        self._controls += people - cases

        by_lead = np.bincount(lead, weights, nodes)
        cases_to_lead = np.cumsum(np.bincount(lead[is_case], weights[is_case], nodes))
        met = cases_to_lead[-1]
        if late.size:
            by_lead, met = by_lead - np.bincount(late, weights, nodes), cases_to_lead[late]
        outlasting = (np.cumsum(by_lead) - by_lead)[lead[is_case]]
        self._comparable[rows] = met - cases_to_lead.take(lead)
        self._comparable[rows[is_case]] += outlasting
        self._outlasting[rows[is_case]] = outlasting

        allowed = ((people - cases) / pairs.CONTROLS_PER_FALSE_POSITIVE).astype(people.dtype)
        allowed[self._sample + 1 :] = -1
        return allowed


def _widened(values: np.ndarray, clusters: int) -> np.ndarray:
    """Spreads the replicates to match Student's t, since few clusters tell a variance poorly."""
    factor = np.nan
    if clusters > 1:
        factor = stdtrit(clusters - 1, 0.975) / ndtri(0.975) * np.sqrt(clusters / (clusters - 1))
    return np.append(values[0], values[0] + (values[1:] - values[0]) * factor)
