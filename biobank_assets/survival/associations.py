"""An adjusted hazard ratio for each of many analytes."""

from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
from scipy.special import stdtr, stdtrit

from biobank_assets.stats.gate import OK, gate
from biobank_assets.survival.cox import fit_cox
from biobank_assets.survival.design import blocks
from biobank_assets.survival.inference import trend_p_values
from biobank_assets.survival.information import EfronTerms
from biobank_assets.survival.moments import Derivatives, Sweep
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.risk_sets import RiskSets, TimeScale, weight_of_an_event

NO_FREEDOM = "no degrees of freedom"

NUISANCE_RIDGE = 1e-7
"""Keeps a covariate finite that alone rules the disease out, as sex may. It moves nothing else."""

_ANALYTES_AT_ONCE = 192
_PASSES = 10
_TOLERANCE = 1e-4
"""The last step, in standard errors. Newton's method leaves about its square."""

_THINNED_ROWS, _LEAST_STRIDE = 12_000, 4
"""A large cohort is first fitted on its cases and about this many others."""
_MOST_THINNED_STRATA = 100
_THINNED_TOLERANCE, _LARGE_TOLERANCE = 3.0, 1e-2
"""There a pass is dear. Coefficients stay within 1e-6, and standard errors within about 0.1%."""

_SETTLED = 0.02
"""The last step moves nobody's log hazard by more. A step toward an infinite ratio is short in
standard errors too, but moves some by 1."""


class Survey(Protocol):
    """The clusters and strata that the rows lie in."""

    def take(self, rows: np.ndarray) -> Self: ...

    def variance(self, influence: np.ndarray) -> np.ndarray: ...

    @property
    def degrees_of_freedom(self) -> int: ...


@dataclass(frozen=True)
class Association:
    """One analyte and one disease. The numbers are NaN unless the status is OK."""

    status: str
    n: int
    events: int
    log_hazard_ratio: float = np.nan
    """Per SD of the analyte."""
    se: float = np.nan
    degrees_of_freedom: float = np.inf
    ph_p_value: float = np.nan

    @property
    def hazard_ratio(self) -> float:
        return np.exp(self.log_hazard_ratio)

    @property
    def ci(self) -> tuple[float, float]:
        """Of the hazard ratio."""
        margin = stdtrit(self.degrees_of_freedom, 0.975) * self.se
        with np.errstate(over="ignore"):
            return np.exp(self.log_hazard_ratio - margin), np.exp(self.log_hazard_ratio + margin)

    @property
    def p_value(self) -> float:
        return 2 * stdtr(self.degrees_of_freedom, -abs(self.log_hazard_ratio) / self.se)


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
        self._rows = np.flatnonzero((weights > 0) & ~np.isnan(analytes).all(axis=1))
        self._weights = weights[self._rows] / (weights[self._rows].mean() if self._rows.size else 1)
        self._covariates = covariates[self._rows].astype(np.float64)
        self._survey = survey and survey.take(self._rows)
        self._analytes = np.ascontiguousarray(analytes[self._rows], np.float64)
        self._is_present = ~np.isnan(self._analytes)
        self._ranges = _standardise(self._analytes, self._weights)
        self._present = self._is_present.sum(axis=0)

    def associate(
        self, outcomes: Outcomes, disease: int, min_events: int = 1, *, has_own_sd: bool = False
    ) -> list[Association]:
        """Each analyte's unpenalised Cox model, with the covariates.

        The SD is everyone's, or with `has_own_sd` that of the people at risk, such as one sex.
        """
        outcome = outcomes.of_diseases(slice(disease, disease + 1)).of_people(self._rows)
        people = self._present - self._is_present[~outcome.at_risk[:, 0]].sum(axis=0)
        events = self._is_present[outcome.event[:, 0]].sum(axis=0)
        found = [
            Association(gate({"events": k}, min_events), n, k)
            for n, k in zip(people.tolist(), events.tolist(), strict=True)
        ]
        chosen = np.flatnonzero(events >= min_events)
        if not chosen.size:
            return found
        risk_sets = RiskSets.of(outcome, 0)
        trend_scale = TimeScale.of(outcome, risk_sets)
        scale = trend_scale(risk_sets.times)
        sweep = Sweep(self._covariates, risk_sets, self._weights, scale)
        stands_for = self._thinning(risk_sets)
        rows, weights = np.flatnonzero(stands_for), self._weights * stands_for
        _, coef = self._fit(self._covariates[rows], outcome.of_people(rows), weights[rows])
        start, thinned = np.append(np.nan_to_num(coef), 0.0), None
        if len(rows) < len(self._rows):
            kept = replace(risk_sets, slots=risk_sets.slots * (stands_for > 0))
            thinned = Sweep(self._covariates, kept, weights, scale)
        spread = weight_of_an_event(self._weights[risk_sets.event_rows])
        for batch in blocks(len(chosen), _ANALYTES_AT_ONCE):
            fitted = self._fit_together(sweep, thinned, chosen[batch], start)
            for column in chosen[batch]:
                status, fit = OK, fitted.get(column)
                if fit is None:
                    status, fit = self._fit_alone(sweep, column, outcome)
                numbers = self._summary(column, outcome, *fit, spread, trend_scale) if fit else ()
                if numbers and not numbers[2]:
                    status, numbers = NO_FREEDOM, ()
                found[column] = Association(status, found[column].n, found[column].events, *numbers)
        if has_own_sd:
            sds = _moments(self._analytes, self._weights, outcome.at_risk[:, 0])[1]
            return [
                replace(each, log_hazard_ratio=each.log_hazard_ratio * sd, se=each.se * sd)
                for each, sd in zip(found, sds, strict=True)
            ]
        return found

    def _thinning(self, disease: RiskSets) -> np.ndarray:
        """Case-cohort sampling for a large cohort's warm start: how many each person stands for."""
        stride = len(self._rows) // max(_THINNED_ROWS, 2 * disease.events)
        is_parted = (
            disease.first_time is not None and len(disease.first_time) > _MOST_THINNED_STRATA
        )
        stride = 1 if stride < _LEAST_STRIDE or self._survey or is_parted else stride
        stands_for = np.zeros(len(self._rows), np.uint32)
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
            return _newton(sweep, self._analytes, columns, starts, _TOLERANCE, self._ranges)
        rough = _newton(thinned, self._analytes, columns, starts, _THINNED_TOLERANCE)
        starts = np.array([rough[column][0] if column in rough else start for column in columns])
        return _newton(sweep, self._analytes, columns, starts, _LARGE_TOLERANCE, self._ranges)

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
        if not _is_identified(derivatives.information[:, 0])[0]:
            return "collinear", None
        return OK, (coef, Derivatives(*(array[0] for array in derivatives)))

    def _summary(
        self,
        column: int,
        outcome: Outcomes,
        coef: np.ndarray,
        at: Derivatives,
        spread: float,
        trend_scale: TimeScale,
    ) -> tuple[float, float, float, float]:
        covariance = np.linalg.inv(_penalised(at.information[0]))
        shared = at.information[1, -1]
        trend = at.score[1, -1] - shared @ covariance @ at.score[0]
        if self._survey is None:
            trend_variance = spread * (at.information[2, -1, -1] - shared @ covariance @ shared)
            ph_p_value = float(trend_p_values(trend, trend_variance))
            return coef[-1], np.sqrt(covariance[-1, -1]), np.inf, ph_p_value

        outcome = outcome.restricted(self._is_present[:, column])
        X = np.column_stack([self._covariates, np.nan_to_num(self._analytes[:, column])])
        disease = RiskSets.of(outcome, 0)
        scale = trend_scale(disease.times)
        # Residuals are linear in the columns, so columns that mix them are enough.
        mixed = np.column_stack([X @ covariance[:, -1], X @ (covariance @ shared), X[:, -1]])
        terms = EfronTerms(mixed, disease, self._weights, X @ coef)
        residuals = terms.score_residuals()
        residuals[:, 1] -= terms.score_residuals(scale)[:, 2]
        analysed = outcome.at_risk[:, 0]
        survey = self._survey.take(analysed)
        variance, of_trend = survey.variance((residuals[:, :2] * self._weights[:, None])[analysed])
        freedom = survey.degrees_of_freedom
        return coef[-1], np.sqrt(variance), freedom, float(trend_p_values(trend, of_trend, freedom))


def _newton(
    sweep: Sweep,
    analytes: np.ndarray,
    columns: np.ndarray,
    coef: np.ndarray,
    tolerance: float,
    ranges: np.ndarray | None = None,
) -> dict[int, tuple[np.ndarray, Derivatives]]:
    """The fits that converge plainly, by column. With the analytes' `ranges`, they must settle."""
    fitted = {}
    for _ in range(_PASSES):
        found = sweep(analytes, columns, coef)
        is_finite = np.isfinite(found.information).all(axis=(1, 2, 3))
        is_sound = is_finite & _is_identified(found.information[:, 0])
        columns, coef = columns[is_sound], coef[is_sound]
        found = Derivatives(*(array[is_sound] for array in found))
        gradient = found.score[:, 0] - coef @ _penalised(np.zeros((coef.shape[1],) * 2))
        step = np.linalg.solve(_penalised(found.information[:, 0]), gradient[..., None])[..., 0]
        coef = coef + step / np.maximum(1, np.abs(step).max(axis=1, keepdims=True))
        is_done = np.einsum("ij,ij->i", gradient, step) < tolerance**2
        if ranges is not None:
            is_done &= np.abs(step[:, -1]) * ranges[columns] < _SETTLED
        for index in np.flatnonzero(is_done):
            fitted[columns[index]] = coef[index], Derivatives(*(array[index] for array in found))
        columns, coef = columns[~is_done], coef[~is_done]
        if not columns.size:
            break
    return fitted


def _penalised(information: np.ndarray) -> np.ndarray:
    covariates = information.shape[-1] - 1
    return information + np.diag([NUISANCE_RIDGE] * covariates + [0.0])


def _is_identified(information: np.ndarray) -> np.ndarray:
    """For each model, whether the covariates leave any information about the analyte."""
    matrices = _penalised(np.nan_to_num(information, posinf=0, neginf=0))
    across = matrices[:, :-1, -1:]
    explained = across.mT @ np.linalg.pinv(matrices[:, :-1, :-1], hermitian=True) @ across
    return matrices[:, -1, -1] - explained[:, 0, 0] > 1e-8 * (1 + matrices[:, -1, -1])


def _standardise(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """In place, among those who have each analyte. A constant becomes zero. Gives the ranges."""
    values -= np.fmin.reduce(values, axis=0, initial=np.inf)
    mean, sd = _moments(values, weights, np.ones(len(values), bool))
    ranges, unit = np.fmax.reduce(values, axis=0, initial=0), np.where(sd > 0, sd, 1)
    values -= mean
    values /= unit
    return ranges / unit


def _moments(
    values: np.ndarray, weights: np.ndarray, is_counted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's weighted mean and SD, among the counted rows that have it."""
    people, total, first, second = sums = np.zeros((4, values.shape[1]))
    for rows in blocks(len(values)):
        is_present = ~np.isnan(values[rows])
        is_present[~is_counted[rows]] = False
        filled, weight = np.where(is_present, values[rows], 0), weights[rows]
        sums += is_present.sum(axis=0), weight @ is_present, weight @ filled, weight @ filled**2
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = first / total
        return mean, np.sqrt((second / total - mean**2) * people / (people - 1))
