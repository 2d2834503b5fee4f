"""An adjusted hazard ratio for each of many analytes."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, Self

import numpy as np

from biobank_assets.stats.gate import OK, gate
from biobank_assets.survival.cox import fit_cox
from biobank_assets.survival.design import blocks
from biobank_assets.survival.inference import trend_p_values
from biobank_assets.survival.moments import Derivatives, Sweep
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.ratios.association import NO_FREEDOM, Association
from biobank_assets.survival.ratios.newton import NUISANCE_RIDGE, is_identified, newton, penalised
from biobank_assets.survival.ratios.residuals import People, even_powers, per_sd, score_residuals
from biobank_assets.survival.ratios.scaling import Moments, moments_of, standardise
from biobank_assets.survival.risk_sets import RiskSets, TimeScale, weight_of_an_event

_ANALYTES_AT_ONCE = 192
_CELLS_AT_ONCE, _RESIDUALS_AT_ONCE = 2**22, (16, 64)
_TOLERANCE = 1e-4
"""The last step, in standard errors. Newton's method leaves about its square."""

_THINNED_ROWS, _LEAST_STRIDE = 12_000, 4
"""A large cohort is first fitted on its cases and about this many others."""
_MOST_THINNED_STRATA = 100
_THINNED_TOLERANCE, _LARGE_TOLERANCE = 3.0, 1e-2
"""There a pass is dear. Coefficients stay within 1e-6, and standard errors within about 0.1%."""


class Survey(Protocol):
    """The clusters and strata that the rows lie in."""

    def take(self, rows: np.ndarray) -> Self: ...

    def variance(self, influence: np.ndarray) -> np.ndarray: ...

    @property
    def degrees_of_freedom(self) -> int: ...


@dataclass(frozen=True)
class Fits:
    """A panel's models of one disease. Each array of numbers has a row for each analyte."""

    found: Association
    """With model-based errors."""
    outcome: Outcomes
    disease: RiskSets
    time_scale: np.ndarray
    """At each event time, for the test of proportional hazards."""
    is_counted: np.ndarray
    """The people whose `moments` a ratio per SD rests on."""
    moments: Moments
    coef: np.ndarray
    """The covariates', and lastly the analyte's."""
    covariance: np.ndarray
    """Of each coefficient with the analyte's."""
    trend: np.ndarray
    """The score for a change of the analyte's coefficient with time."""
    trend_on_scores: np.ndarray
    """Its regression on the model's own scores."""


class Panel:
    """Analytes, with NaN for a gap, and standardised covariates. A person counts for the analytes
    that they have. With a survey, errors are design-based."""

    def __init__(
        self,
        analytes: np.ndarray,
        covariates: np.ndarray,
        weights: np.ndarray | None = None,
        survey: Survey | None = None,
    ) -> None:
        weights = np.ones(len(analytes)) if weights is None else weights
        self.rows = np.flatnonzero((weights > 0) & ~np.isnan(analytes).all(axis=1))
        """The people who count for any analyte."""
        self._weights = weights[self.rows] / (weights[self.rows].mean() if self.rows.size else 1)
        self._covariates = np.ascontiguousarray(covariates[self.rows], np.float64)
        self._survey = survey and survey.take(self.rows)
        self._analytes = np.ascontiguousarray(analytes[self.rows], np.float64)
        self._is_present = ~np.isnan(self._analytes)
        self._ranges, self._standard = standardise(self._analytes, self._weights)
        self._present = self._is_present.sum(axis=0)

    def associate(
        self,
        outcomes: Outcomes,
        disease: int,
        min_events: int = 1,
        *,
        has_own_sd: bool = False,
        is_robust: bool = False,
        only: np.ndarray | None = None,
    ) -> Association:
        """Each analyte's unpenalised Cox model, with the covariates.

        The SD is everyone's, or with `has_own_sd` that of the people at risk, such as one sex.
        With `is_robust`, errors come from `influence`, as those of a corrected ratio do.
        `only` has the positions of the analytes to fit.
        """
        fits = self.fit(outcomes, disease, min_events, has_own_sd=has_own_sd, only=only)
        if self._survey:
            self._by_design(fits, self._survey)
        found = fits.found
        for columns in self.batches(found.fitted) if is_robust else ():
            variance, freedom = robust_variance(self.influence(fits, columns), self._survey)
            found.se[columns] = np.sqrt(variance)
            found.degrees_of_freedom[columns] = np.fmin(found.degrees_of_freedom[columns], freedom)
        return found

    def fit(
        self,
        outcomes: Outcomes,
        disease: int,
        min_events: int = 1,
        *,
        has_own_sd: bool = False,
        only: np.ndarray | None = None,
    ) -> Fits:
        """As `associate`, without the survey."""
        outcome = outcomes.of_diseases(slice(disease, disease + 1)).of_people(self.rows)
        at_risk = outcome.at_risk[:, 0]
        people = self._present - self._is_present[~at_risk].sum(axis=0)
        events = self._is_present[outcome.event[:, 0]].sum(axis=0)
        status = [gate({"events": count}, min_events) for count in events.tolist()]
        chosen = np.flatnonzero(events >= min_events)
        chosen = chosen if only is None else np.intersect1d(chosen, only)
        risk_sets = RiskSets.of(outcome, 0)
        shape = len(events), self._covariates.shape[1] + 1
        has_own_sd = has_own_sd and chosen.size > 0
        fits = Fits(
            Association.without_ratios(status, people, events),
            outcome,
            risk_sets,
            TimeScale.of(outcome, risk_sets)(risk_sets.times) if chosen.size else np.empty(0),
            at_risk | (not has_own_sd),
            moments_of(self._analytes, self._weights, at_risk) if has_own_sd else self._standard,
            coef=np.zeros(shape),
            covariance=np.zeros(shape),
            trend=np.zeros(len(events)),
            trend_on_scores=np.zeros(shape),
        )
        if chosen.size:
            self._solve(fits, chosen)
        return fits

    def batches(self, columns: np.ndarray) -> list[np.ndarray]:
        """Parts that are small enough for an array with a row for each person."""
        size = int(np.clip(_CELLS_AT_ONCE // max(len(self.rows), 1), *_RESIDUALS_AT_ONCE))
        return [columns[batch] for batch in blocks(len(columns), size)]

    def influence(self, fits: Fits, columns: np.ndarray) -> np.ndarray:
        """Of each of `rows` on each log ratio per SD, through its coefficient and its SD.

        It is zero for an analyte without a ratio.
        """
        covariance = fits.covariance[columns]
        influence = self._residuals(fits, columns, covariance, variance=covariance[:, -1])
        mean, sd, total = (array[columns] for array in fits.moments)
        counted = People(self._covariates, self._analytes, self._weights * fits.is_counted)
        factor = fits.coef[columns, -1] / np.where(sd > 0, 2 * sd * total, np.inf)
        per_sd(influence, counted, columns.astype(np.uint32), mean, sd, factor)
        return influence

    def degrees_of_freedom(self, fits: Fits, survey: Survey) -> np.ndarray:
        """Of each analyte that has a ratio, under a design of `rows`."""
        at_risk, fitted = fits.outcome.at_risk[:, 0], fits.found.fitted
        of_all = survey.take(at_risk).degrees_of_freedom
        has_gaps = fits.found.n[fitted] < np.count_nonzero(at_risk)
        freedom = np.full(len(fitted), of_all)
        for at in np.flatnonzero(has_gaps):
            freedom[at] = survey.take(at_risk & self._is_present[:, fitted[at]]).degrees_of_freedom
        return freedom

    def _solve(self, fits: Fits, chosen: np.ndarray) -> None:
        outcome, risk_sets = fits.outcome, fits.disease
        sweep = Sweep(self._covariates, risk_sets, self._weights, fits.time_scale)
        stands_for = self._thinning(risk_sets)
        rows, weights = np.flatnonzero(stands_for), self._weights * stands_for
        _, coef = self._fit(self._covariates[rows], outcome.of_people(rows), weights[rows])
        start, thinned = np.append(np.nan_to_num(coef), 0.0), None
        if len(rows) < len(self.rows):
            kept = replace(risk_sets, slots=risk_sets.slots * (stands_for > 0))
            thinned = Sweep(self._covariates, kept, weights, fits.time_scale)
        for batch in blocks(len(chosen), _ANALYTES_AT_ONCE):
            fitted = self._fit_together(sweep, thinned, chosen[batch], start)
            for column in (column for column in chosen[batch] if column not in fitted):
                fits.found.status[column], fit = self._fit_alone(sweep, column, outcome)
                if fit:
                    fitted[column] = fit
            if fitted:
                self._record(fits, fitted)

    def _thinning(self, disease: RiskSets) -> np.ndarray:
        """Case-cohort sampling for a large cohort's warm start: how many each person stands for."""
        stride = len(self.rows) // max(_THINNED_ROWS, 2 * disease.events)
        is_parted = (
            disease.first_time is not None and len(disease.first_time) > _MOST_THINNED_STRATA
        )
        stride = 1 if stride < _LEAST_STRIDE or self._survey or is_parted else stride
        stands_for = np.zeros(len(self.rows), np.uint32)
        stands_for[::stride], stands_for[disease.event_rows] = stride, 1
        return stands_for

    def _fit(self, X: np.ndarray, outcome: Outcomes, weights: np.ndarray) -> tuple[str, np.ndarray]:
        """A column after the covariates is the analyte."""
        covariates = self._covariates.shape[1]
        ridge = np.where(np.arange(X.shape[1]) < covariates, NUISANCE_RIDGE, 0.0)
        names = [*(f"covariate {j + 1}" for j in range(covariates)), "the analyte"][: X.shape[1]]
        arrays = outcome.time[:, 0], outcome.event[:, 0], outcome.at_risk[:, 0]
        fit = fit_cox(
            X,
            *arrays,
            ridge,
            weights=weights,
            names=names,
            entry=outcome.entry,
            strata=outcome.strata,
        )
        return fit.aliased.get("the analyte", fit.status), fit.coef

    def _fit_together(
        self, sweep: Sweep, thinned: Sweep | None, columns: np.ndarray, start: np.ndarray
    ) -> dict[int, tuple[np.ndarray, Derivatives]]:
        starts = np.tile(start, (len(columns), 1))
        if thinned is None:
            return newton(sweep, self._analytes, columns, starts, _TOLERANCE, self._ranges)
        rough = newton(thinned, self._analytes, columns, starts, _THINNED_TOLERANCE)
        starts = np.array([rough[column][0] if column in rough else start for column in columns])
        return newton(sweep, self._analytes, columns, starts, _LARGE_TOLERANCE, self._ranges)

    def _fit_alone(
        self, sweep: Sweep, column: int, outcome: Outcomes
    ) -> tuple[str, tuple[np.ndarray, Derivatives] | None]:
        """The general solver copes with more, and names what it cannot."""
        X = np.column_stack([self._covariates, np.nan_to_num(self._analytes[:, column])])
        status, coef = self._fit(X, outcome.restricted(self._is_present[:, column]), self._weights)
        if status != OK:
            return status, None
        coef = np.nan_to_num(coef)
        derivatives = sweep(self._analytes, np.array([column]), coef[None])
        if not is_identified(derivatives.information[:, 0])[0]:
            return "collinear", None
        return OK, (coef, Derivatives(*(array[0] for array in derivatives)))

    def _record(self, fits: Fits, fitted: dict[int, tuple[np.ndarray, Derivatives]]) -> None:
        columns, found = np.array(list(fitted)), fits.found
        coef, derivatives = zip(*fitted.values(), strict=True)
        score, information = (np.stack(arrays) for arrays in zip(*derivatives, strict=True))
        covariance, shared = np.linalg.inv(penalised(information[:, 0])), information[:, 1, -1]
        fits.coef[columns], fits.covariance[columns] = coef, covariance[:, -1]
        fits.trend_on_scores[columns] = slopes = np.einsum("ijk,ik->ij", covariance, shared)
        fits.trend[columns] = score[:, 1, -1] - np.vecdot(slopes, score[:, 0])
        spread = weight_of_an_event(self._weights[fits.disease.event_rows])
        of_trend = spread * (information[:, 2, -1, -1] - np.vecdot(slopes, shared))
        found.ph_p_value[columns] = trend_p_values(fits.trend[columns], of_trend)
        found.log_hazard_ratio[columns] = fits.coef[columns, -1] * fits.moments.sd[columns]
        found.se[columns] = np.sqrt(covariance[:, -1, -1]) * fits.moments.sd[columns]

    def _residuals(
        self, fits: Fits, columns: np.ndarray, direction: np.ndarray, **options: np.ndarray
    ) -> np.ndarray:
        people, coef = People(self._covariates, self._analytes, self._weights), fits.coef[columns]
        return score_residuals(people, fits.disease, columns, coef, direction, **options)

    def _by_design(self, fits: Fits, survey: Survey) -> None:
        """Replaces the model-based errors and tests."""
        found = fits.found
        found.degrees_of_freedom[found.fitted] = self.degrees_of_freedom(fits, survey)
        found.withhold(found.degrees_of_freedom == 0, NO_FREEDOM)
        for columns in self.batches(found.fitted):
            residuals = partial(self._residuals, fits, columns)
            variance = survey.variance(residuals(fits.covariance[columns]))
            found.se[columns] = np.sqrt(variance) * fits.moments.sd[columns]
            own = np.zeros_like(fits.coef[columns])
            own[:, -1] = 1
            on_trend = residuals(own, scale=fits.time_scale)
            on_trend -= residuals(fits.trend_on_scores[columns])
            found.ph_p_value[columns] = trend_p_values(
                fits.trend[columns], survey.variance(on_trend), found.degrees_of_freedom[columns]
            )


def robust_variance(influence: np.ndarray, survey: Survey | None) -> tuple[np.ndarray, np.ndarray]:
    """Of each column's total, with Satterthwaite's degrees of freedom: few, if few dominate."""
    second, fourth = even_powers(influence)
    return survey.variance(influence) if survey else second, 2 * second**2 / fourth
