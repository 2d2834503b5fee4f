"""The hazard ratio of a measured analyte, sharpened by everyone's imputed values.

With b the analyte's log ratio among the measured, g that of its imputed values in the same people
and G theirs in everyone, it is b - w (g - G). Since g - G is sampling error alone, any w leaves it
unbiased, however poor the imputer; the one with the least variance comes from the three influence
functions. This is prediction-powered inference, and a form of two-phase calibration.
"""

from dataclasses import dataclass

import numpy as np

from biobank_assets.stats.gate import gate
from biobank_assets.survival.associations import Fits, Panel, Survey, robust_variance
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.ratios.association import NO_FREEDOM, Association

UNLIKE = "not a random sample: the imputed ratio among the measured is not that of everyone"

_UNLIKE_Z = 3.891  # p < 0.0001
_STEADY_FREEDOM = 100
"""With fewer, the clusters' totals are too noisy to choose w by, and people's own values do."""
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Corrected:
    """Arrays with a value for each analyte."""

    found: Association
    """Its `n` and `events` count everyone who contributes."""
    measured_n: np.ndarray
    measured_events: np.ndarray
    effective_n: np.ndarray


class TwoPhase:
    """A cohort with imputed analytes, of which a subsample was measured too.

    The imputer must treat the measured as it does the others, and so not have seen their values.
    Under `assay_weights`, the measured must stand for the same population as everyone does under
    `weights`.
    """

    def __init__(
        self,
        measured: np.ndarray,
        imputed: np.ndarray,
        covariates: np.ndarray,
        weights: np.ndarray | None = None,
        assay_weights: np.ndarray | None = None,
        survey: Survey | None = None,
    ) -> None:
        weights = np.ones(len(measured)) if weights is None else weights
        assay_weights = weights if assay_weights is None else assay_weights * (weights > 0)
        imputed = np.nan_to_num(imputed)
        self._measured = Panel(measured, covariates, assay_weights)
        rows = self._measured.rows
        stand_ins = np.where(np.isnan(measured[rows]), np.nan, imputed[rows])
        self._stand_in = Panel(stand_ins, covariates[rows], assay_weights[rows])
        self._everyone = Panel(imputed, covariates, weights)
        self._places = self._everyone.rows.searchsorted(rows)
        self._survey = survey and survey.take(self._everyone.rows)

    def associate(
        self, outcomes: Outcomes, disease: int, min_events: int = 1, *, has_own_sd: bool = False
    ) -> Corrected:
        """As `Panel.associate`. The events that it needs are among the measured."""
        outcomes = outcomes.of_diseases(slice(disease, disease + 1))
        b = self._measured.fit(outcomes, 0, min_events, has_own_sd=has_own_sd)
        fitted, of_measured = b.found.fitted, outcomes.of_people(self._measured.rows)
        g = self._stand_in.fit(of_measured, 0, has_own_sd=has_own_sd, only=fitted)
        G = self._everyone.fit(outcomes, 0, has_own_sd=has_own_sd, only=fitted)

        found = Association.without_ratios(b.found.status, G.found.n, G.found.events)
        for column in np.flatnonzero(b.found.events < min_events):
            counts = {"events among the measured": int(b.found.events[column])}
            found.status[column] = gate(counts, min_events)
        if self._survey:
            survey = self._survey.take(self._places)
            found.degrees_of_freedom[fitted] = self._measured.degrees_of_freedom(b, survey)
            found.withhold(found.degrees_of_freedom == 0, NO_FREEDOM)
        result = Corrected(found, b.found.n, b.found.events, np.full(len(found), np.nan))
        for columns in self._everyone.batches(found.fitted):
            self._correct(result, columns, b, g, G)
        return result

    def _correct(self, result: Corrected, columns: np.ndarray, b: Fits, g: Fits, G: Fits) -> None:
        found, places = result.found, self._places
        gap = G.found.log_hazard_ratio[columns] - g.found.log_hazard_ratio[columns]
        on_own, on_gap = self._measured.influence(b, columns), self._everyone.influence(G, columns)
        on_gap[places] -= self._stand_in.influence(g, columns)
        of_own, _ = robust_variance(on_own, self._survey and self._survey.take(places))
        of_gap, shared = _dot(on_gap, on_gap), _dot(on_own, on_gap[places])
        is_steady = found.degrees_of_freedom[columns] >= _STEADY_FREEDOM
        if self._survey and is_steady.any():
            by_design = self._by_design(self._survey, on_own, on_gap, of_own)
            of_gap, shared = np.where(is_steady, by_design, (of_gap, shared))

        # There is nothing to correct by if everyone is measured, or the imputed have no ratio.
        is_usable = np.isfinite(gap) & (of_gap > _ROUNDING * of_own)
        gap, of_gap = np.where(is_usable, gap, 0), np.where(is_usable, of_gap, np.inf)
        slope = shared / of_gap
        influence = np.multiply(on_gap, -slope, out=on_gap)
        influence[places] += on_own
        variance, freedom = robust_variance(influence, self._survey)
        found.log_hazard_ratio[columns] = b.found.log_hazard_ratio[columns] - slope * gap
        found.se[columns] = np.sqrt(variance)
        found.degrees_of_freedom[columns] = np.minimum(found.degrees_of_freedom[columns], freedom)
        worth = b.found.n[columns] * of_own / variance
        result.effective_n[columns] = np.minimum(worth, found.n[columns])
        unlike = columns[gap**2 > _UNLIKE_Z**2 * of_gap]
        found.withhold(unlike, UNLIKE)
        result.effective_n[unlike] = np.nan

    def _by_design(
        self, survey: Survey, on_own: np.ndarray, on_gap: np.ndarray, of_own: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The variance of G - g, and its covariance with b."""
        of_gap, on_sum = survey.variance(on_gap), on_gap.copy()
        on_sum[self._places] += on_own
        return of_gap, (survey.variance(on_sum) - of_own - of_gap) / 2


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", first, second)
