"""Hazard ratios of many analytes for many diseases, from matrix products that they all share.

Pooled over the event times, the log of a risk set's total is the cumulant generating function of
the analyte and the covariates, under the events that the covariates alone lead one to expect. Its
series is cut at the sixth order. The analyte has the covariates regressed out, so that their
coefficients hardly move, and two orders serve for them. The risk sets' drift is linear in time.
"""

from collections.abc import Sequence
from math import comb, factorial
from typing import NamedTuple

import numpy as np

from biobank_assets.survival.design import blocks
from biobank_assets.survival.inference import trend_p_values
from biobank_assets.survival.product import Product
from biobank_assets.survival.ratios.null_models import NullModel

TOLERANCE = 0.01
"""The error that the series may leave in a log ratio, in standard errors. That of the standard
error itself is held to a smaller share."""

_ORDER, _STEPS = 6, 6
_ROWS_AT_ONCE, _COLUMNS_AT_ONCE = 8192, 1024
_LEAST_RESIDUAL_SD = 0.02
_MOST_LOG_RATIO = 7.0
"""Of the most outlying person. Beyond it the last terms say little about those that are cut."""
_MOST_DRIFT = 0.2


class Expanded(NamedTuple):
    """One disease, with a value for each analyte. Ratios are per unit of the panel."""

    log_ratio: np.ndarray
    se: np.ndarray
    ph_p_value: np.ndarray
    is_accurate: np.ndarray


class _Sums(NamedTuple):
    """One disease's, of the residuals. The last axis is the analytes."""

    plain: np.ndarray
    """Of powers 1 to 6, under the expected events."""
    timed: np.ndarray
    """Of powers 1 to 3, times the time."""
    mixed: np.ndarray
    """Of powers 1 to 3, times each covariate. The third only bounds the error."""
    timed_mixed: np.ndarray
    bent: np.ndarray


class Expansion:
    """A panel whose columns have mean 0, and SD 1 or 0."""

    def __init__(self, panel: Product, covariates: np.ndarray) -> None:
        design = np.column_stack([np.ones(len(covariates)), covariates])
        self._design = design.astype(np.float32)
        parts = blocks(len(design), _ROWS_AT_ONCE)
        cross = sum((self._design[rows].T @ panel[rows]).astype(np.float64) for rows in parts)
        slopes = np.linalg.pinv(design.T @ design, 1e-10, hermitian=True) @ cross
        left = panel.moments()[1] ** 2 - (slopes * cross).sum(axis=0) / len(design)
        self._is_free = left > _LEAST_RESIDUAL_SD**2
        self._unit = np.sqrt(np.where(self._is_free, left, 1))
        self._panel = panel.scaled(0 * self._unit, self._unit)
        self._slopes = (slopes / self._unit).astype(np.float32)

    def __call__(self, models: Sequence[NullModel]) -> list[Expanded]:
        sums, extremes = self._sums(models)
        with np.errstate(all="ignore"):
            return [self._solve(*pair, extremes) for pair in zip(models, sums, strict=True)]

    def _sums(self, models: Sequence[NullModel]) -> tuple[list[_Sums], np.ndarray]:
        """And each analyte's largest residual. A higher power needs fewer of the weights."""
        count, (people, width), terms = len(models), self._panel.shape, self._design.shape[1] - 1
        kinds = [3 + 2 * terms, 2 + terms, 2 + terms] + [1] * (_ORDER - 3)
        totals, extremes = [np.zeros((k * count, width)) for k in kinds], np.zeros(width)
        for rows in blocks(people, _ROWS_AT_ONCE):
            plain, timed, bent = np.stack([model.expected[:, rows] for model in models], axis=1)
            design, panel = self._design[rows], self._panel[rows]
            mixed = [each * term for each in (plain, timed) for term in design.T[1:]]
            weights = np.concatenate([plain, timed, *mixed, bent])
            totals[0] += weights @ panel - weights @ design @ self._slopes
            for columns in blocks(width, _COLUMNS_AT_ONCE):
                residuals = panel.of_columns(columns).values()
                residuals -= design @ self._slopes[:, columns]
                power = np.square(residuals)
                extremes[columns] = np.maximum(extremes[columns], power.max(axis=0))
                for total in totals[1:]:
                    total[:, columns] += weights[: len(total)] @ power
                    if total is not totals[-1]:
                        power *= residuals
        by_kind = [total.reshape(-1, count, width) for total in totals]
        sums = [
            _Sums(
                np.stack([power[0, d] for power in by_kind]),
                np.stack([power[1, d] for power in by_kind[:3]]),
                np.stack([power[2 : 2 + terms, d] for power in by_kind[:3]]),
                by_kind[0][2 + terms : -1, d],
                by_kind[0][-1, d],
            )
            for d in range(count)
        ]
        return sums, np.sqrt(extremes)

    def _solve(self, model: NullModel, sums: _Sums, extremes: np.ndarray) -> Expanded:
        """The covariates' coefficients move by `shift`, in the model's whitened terms."""
        events, (mean, square, cube) = len(model.cases), sums.plain[:3]
        of_cases = np.stack([np.ones(events), model.case_times]).astype(np.float32) / events
        observed, observed_trend = of_cases @ self._panel[model.cases]
        observed = observed - of_cases[0] @ self._design[model.cases] @ self._slopes

        def whitened(mixed: np.ndarray, unmixed: np.ndarray) -> np.ndarray:
            return model.whitening.T @ (mixed - model.centre[:, None] * unmixed)

        cumulants, drift = _cumulants(sums.plain), model.drift[:, None]
        with_first = whitened(sums.mixed[0], mean)
        with_second = whitened(sums.mixed[1], square) - 2 * mean * with_first
        with_third = whitened(sums.mixed[2], cube) - 3 * (mean * with_second + square * with_first)
        first, second, third = sums.timed
        third = third - 3 * mean * second - (3 * square - 6 * mean**2) * first
        drifts = [first, second - 2 * mean * first, third]
        mixed_drift = whitened(sums.timed_mixed, first) - mean * drift

        coef = np.zeros_like(mean)
        for _ in range(_STEPS):
            covariance = with_first + coef * with_second
            shift = -coef * (with_first + coef * with_second / 2)
            of_terms = drift + coef * mixed_drift + model.covariance_drift @ shift
            of_own = _series(drifts, coef) + _dot(shift, mixed_drift)
            of_total = _series([0, *drifts], coef) + _dot(shift, drift + coef * mixed_drift)
            of_profile = of_own - _dot(of_terms, covariance)
            score = observed - _series(cumulants, coef) - _dot(shift, covariance)
            variance = _series(cumulants[1:], coef) + _dot(shift, with_second)
            information = variance - _dot(covariance, covariance) - of_profile**2
            step = (score + of_total * of_profile) / information
            coef = coef + step
        se = 1 / np.sqrt(events * information)

        size, skew = np.abs(coef), np.linalg.norm(with_third, axis=0)
        moved = np.linalg.norm(shift, axis=0) + skew * size**3 / 6
        last = np.abs(cumulants[-1]) + np.abs(cumulants[-2]) + cumulants[2] ** 2
        cut = last * size ** (_ORDER - 2) / factorial(_ORDER - 2)
        # A mixed cumulant that is not measured is taken to be 1, or more under heavy tails.
        unmeasured = 1 + np.abs(cumulants[2]) + np.abs(cumulants[3])
        coupled = moved * (moved + size**2 * (skew + unmeasured * size / 4))
        error = np.abs(step) + (cut * size / 3 + coupled + 6 * size * sums.bent**2) / information
        drifting = np.abs([*drifts[:2], sums.bent]).max(axis=0) + np.linalg.norm(drift)
        is_accurate = (error < TOLERANCE * se) & (cut + coupled / size < TOLERANCE * information)
        is_accurate &= (size * extremes < _MOST_LOG_RATIO) & (drifting < _MOST_DRIFT)

        explained = model.loadings @ self._slopes[1:]
        expected_trend = of_own + _dot(explained, of_terms)
        of_trend = variance + _dot(explained, explained + 2 * covariance) - expected_trend**2
        p_value = trend_p_values(events * (observed_trend - expected_trend), events * of_trend)
        return Expanded(coef / self._unit, se / self._unit, p_value, is_accurate & self._is_free)


def _cumulants(moments: np.ndarray) -> list[np.ndarray]:
    cumulants: list[np.ndarray] = []
    for n, moment in enumerate(moments):
        lower = (comb(n, k) * each * moments[n - k - 1] for k, each in enumerate(cumulants))
        cumulants.append(moment - sum(lower))
    return cumulants


def _series(derivatives: Sequence[np.ndarray | int], at: np.ndarray) -> np.ndarray:
    total = np.zeros_like(at)
    for order, derivative in reversed(list(enumerate(derivatives))):
        total = derivative + total * at / (order + 1)
    return total


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first * second).sum(axis=0)
