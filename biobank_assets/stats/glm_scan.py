"""A linear or logistic model for each of many exposures, all with the same covariates.

Every model starts at that of the covariates alone, and a batch takes its Newton steps together:
their information matrices are one matrix product with the covariates' pairwise products. Rows go
by in tiles that stay in the cache. The results are those of `fit_glm`.
"""

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from biobank_assets.stats.glm import fit_glm, whitened
from biobank_assets.stats.survey.variance import Clusters
from biobank_assets.stats.wald import Contrasts
from biobank_assets.threads import cores, map_threads

_BATCH, _TILE = 64, 768
_PASSES = 8
_MOST_PRODUCTS = 2e8
"""Beyond this many numbers, the covariates' products are not kept between passes."""
_SINGLE_PRECISION_FROM = 2e7
"""The cells of a panel. Rounding errors are independent, and totals over tiles are in double
precision, so coefficients keep to a millionth of a standard error or so."""


class _Precision(NamedTuple):
    dtype: type
    tolerance: float
    """Of the last step, in SDs. Newton's method leaves about its square."""
    least_eigenvalue: float
    """Of the information as correlations. Below it, rounding could show in a standard error."""


_SINGLE, _DOUBLE = _Precision(np.float32, 1e-5, 0.02), _Precision(np.float64, 1e-7, 1e-6)


class Counts(NamedTuple):
    """For each exposure, among the people analysed who have it."""

    n: np.ndarray
    events: np.ndarray
    sd: np.ndarray


class Panel:
    """Exposures, with NaN for a gap. A person counts for those that they have."""

    def __init__(self, exposures: Iterable[np.ndarray], count: int, people: int) -> None:
        self.precision = _SINGLE if count * people >= _SINGLE_PRECISION_FROM else _DOUBLE
        self.values = np.zeros((count, people), self.precision.dtype)
        """Standardised, a row an exposure, with 0 for a gap."""
        self.is_present, self.units = np.empty((count, people), bool), np.ones(count)
        for row, values in enumerate(exposures):
            self.is_present[row] = has = ~np.isnan(values)
            known = values[has]
            if known.size and known.min() < known.max():
                self.units[row] = known.std()
                self.values[row, has] = (known - known.mean()) / self.units[row]

    def __len__(self) -> int:
        return len(self.values)

    def restricted(self, is_present: np.ndarray) -> "Panel":
        """With more gaps."""
        panel = copy(self)
        panel.values, panel.is_present = self.values * is_present, is_present
        return panel

    def batches(self, size: int = _BATCH) -> list[slice]:
        return [slice(start, start + size) for start in range(0, len(self), size)]

    def counts(self, rows: np.ndarray, weights: np.ndarray, is_event: np.ndarray) -> Counts:
        """The SD is weighted, as R's svyvar estimates it."""
        by_row = self.spread(rows, np.column_stack([weights / weights.mean(), is_event, rows >= 0]))
        parts = [
            self.totals(batch, by_row, by_row[:, :1], by_row[:, 0]) for batch in self.batches()
        ]
        people, first, second = (np.concatenate(part) for part in zip(*parts, strict=True))
        total, events, n = people.T
        with np.errstate(divide="ignore", invalid="ignore"):
            variance = (second / total - (first[:, 0] / total) ** 2) * n / (n - 1)
            return Counts(n.astype(int), events.astype(int), variance**0.5 * self.units)

    def regress(
        self,
        rows: np.ndarray,
        covariates: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray,
        clusters: Clusters | None = None,
        *,
        is_logistic: bool,
    ) -> Contrasts:
        """Each exposure's coefficient, for the people at `rows`, whom the other arrays describe.

        It is NaN unless the fit is plain. `fit_glm` copes with the rest, or names the trouble.
        """
        null = fit_glm(covariates, y, weights, is_logistic=is_logistic)
        if not null.is_used.any():
            return Contrasts(*np.full((3, len(self)), np.nan))
        used = null.is_used
        start = _Start.of(covariates[used], y[used], weights[used], null.predictor, is_logistic)
        scan = _Scan(self, rows[used], start, clusters and clusters.take(used))
        coef, se, n = np.concatenate(map_threads(cores(), scan.fit, self.batches()), axis=1)
        freedom = np.full(len(self), np.inf) if is_logistic else n - start.design.shape[1] - 1
        if clusters is not None:
            freedom = np.array(
                [clusters.take(has[rows]).degrees_of_freedom for has in self.is_present]
            )
        return Contrasts(coef * start.unit / self.units, se * start.unit / self.units, freedom)

    def with_gaps(self, batch: slice, rows: np.ndarray) -> np.ndarray:
        """The standardised exposures as columns, with NaN again."""
        return np.where(self.is_present[batch][:, rows], self.values[batch][:, rows], np.nan).T

    def spread(self, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
        """With zeros for the other people, who then count for nothing."""
        whole = np.zeros((self.values.shape[1], *values.shape[1:]), self.precision.dtype)
        whole[rows] = values
        return whole

    def tiles(self) -> Iterator[slice]:
        return (slice(start, start + _TILE) for start in range(0, self.values.shape[1], _TILE))

    def totals(
        self, batch: slice, by_presence: np.ndarray, by_value: np.ndarray, by_square: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """Of each of these times an exposure's presence, its value and its square."""
        values, is_present = self.values[batch], self.is_present[batch]
        by_row = by_presence, by_value, by_square
        totals = tuple(np.zeros((len(values), *each.shape[1:])) for each in by_row)
        for tile in self.tiles():
            x = values[:, tile]
            powers = is_present[:, tile].astype(x.dtype), x, x * x
            for total, power, each in zip(totals, powers, by_row, strict=True):
                total += power @ each[tile]
        return totals


@dataclass(frozen=True)
class _Start:
    """The model of the covariates alone, in a basis in which its information is the identity."""

    is_logistic: bool
    design: np.ndarray
    y: np.ndarray
    offset: np.ndarray
    weights: np.ndarray
    residuals: np.ndarray
    variances: np.ndarray
    unit: float
    """A linear model's response is the residual, in units of this."""

    @classmethod
    def of(
        cls, X: np.ndarray, y: np.ndarray, weights: np.ndarray, fitted: np.ndarray, logistic: bool
    ) -> "_Start":
        weights = weights / weights.mean()
        if logistic:
            mean = expit(fitted)
            variances = mean * (1 - mean)
            design = whitened(X, weights * variances).design
            return cls(True, design, y, fitted, weights, y - mean, variances, 1.0)
        unit = float((y - fitted).std()) or 1.0
        y, design = (y - fitted) / unit, whitened(X, weights).design
        return cls(False, design, y, np.zeros(len(y)), weights, y, np.ones(len(y)), unit)


class _Derivatives(NamedTuple):
    """For each model of a batch. The exposure is its last column."""

    score: np.ndarray
    information: np.ndarray
    squares: np.ndarray
    """The sum of a linear model's squared residuals."""
    residuals: np.ndarray
    """In a survey."""


class _Scan:
    def __init__(
        self, panel: Panel, rows: np.ndarray, start: _Start, clusters: Clusters | None
    ) -> None:
        self._panel, self._rows, self._clusters = panel, rows, clusters
        self._is_logistic, (_, self._width) = start.is_logistic, start.design.shape
        self._y, self._weights = panel.spread(rows, start.y), panel.spread(rows, start.weights)
        self._design = panel.spread(rows, np.column_stack([start.design, start.offset])).T.copy()
        self._weighted = panel.spread(rows, start.design * start.weights[:, None])
        residuals, variances = (panel.spread(rows, v) for v in (start.residuals, start.variances))
        informing, scoring = self._weights * variances, self._weighted * residuals[:, None]
        self._at_start = (
            np.column_stack([scoring, informing, self._weights > 0]),
            np.column_stack([self._weighted * variances[:, None], scoring[:, 0]]),
            informing,
        )
        self._pairs = np.triu_indices(self._width)
        is_kept = len(self._y) * len(self._pairs[0]) <= _MOST_PRODUCTS
        self._products = self._products_of(slice(None)) if is_kept else None

    def fit(self, batch: slice) -> np.ndarray:
        """Coefficients, standard errors and numbers of people."""
        values, is_present = self._panel.values[batch], self._panel.is_present[batch]
        dtype, tolerance, least_eigenvalue = self._panel.precision
        coef, n = self._first_step(batch)
        found = np.full((3, len(values)), np.nan)
        found[2], active = n, np.arange(len(values))
        for _ in range(_PASSES):
            coef = coef.astype(dtype)
            with np.errstate(over="ignore"):
                at = self._derivatives(values, is_present, coef)
            is_sound = _least_eigenvalues(at.information) > least_eigenvalue
            inverse = np.zeros_like(at.information)
            inverse[is_sound] = np.linalg.inv(at.information[is_sound])
            step = np.matvec(inverse, at.score)
            coef = coef + self._damped(step)
            is_done = is_sound & (np.abs(step).max(axis=1) < tolerance)
            for row in np.flatnonzero(is_done):
                variance = self._variance(at, row, inverse[row, -1], values[row], n[active[row]])
                found[:2, active[row]] = coef[row, -1], variance**0.5
            goes_on = is_sound & ~is_done
            if not goes_on.any():
                break
            if not goes_on.all():
                active, coef = active[goes_on], coef[goes_on]
                values, is_present = values[goes_on], is_present[goes_on]
        return found

    def _first_step(self, batch: slice) -> tuple[np.ndarray, np.ndarray]:
        """All models share their weights here. Gaps are taken to thin the information evenly."""
        of_present, of_values, squares = self._panel.totals(batch, *self._at_start)
        scores, informed, n = of_present[:, :-2], of_present[:, -2:-1], of_present[:, -1]
        cross, score = of_values[:, :-1], of_values[:, -1]
        with np.errstate(divide="ignore", invalid="ignore"):
            explained = cross / informed
            left = squares - np.vecdot(explained, cross)
            slope = (score - np.vecdot(explained, scores)) / left
            step = np.column_stack([scores / informed - explained * slope[:, None], slope])
        return self._damped(np.nan_to_num(step, posinf=0, neginf=0)), n

    def _damped(self, step: np.ndarray) -> np.ndarray:
        longest = np.abs(step).max(axis=1, keepdims=True)
        return step / np.maximum(longest, 1) if self._is_logistic else step

    def _derivatives(
        self, values: np.ndarray, is_present: np.ndarray, coef: np.ndarray
    ) -> _Derivatives:
        count, dtype = len(values), values.dtype
        score, cross = np.zeros((2, count, self._width + 1))
        products, squares = np.zeros((count, len(self._pairs[0]))), np.zeros(count)
        kept = np.empty(values.shape if self._clusters else (count, 0), dtype)
        others, slope = -np.column_stack([coef[:, :-1], np.ones(count, dtype)]), -coef[:, -1:]
        has_gaps = not is_present.all()
        for tile in self._panel.tiles():
            x, weights, weighted = values[:, tile], self._weights[tile], self._weighted[tile]
            negated = others @ self._design[:, tile]
            negated += slope * x
            if self._is_logistic:
                mean = np.exp(negated, out=negated)
                mean += 1
                residuals = self._y[tile] - np.divide(1, mean, out=mean)
                variances = mean * (1 - mean)
            else:
                residuals, variances = self._y[tile] + negated, np.ones_like(negated)
            if has_gaps:
                has = is_present[:, tile].astype(dtype)
                residuals *= has
                variances *= has
            own = self._products_of(tile) if self._products is None else self._products[tile]
            products += variances @ own
            variances *= x
            x = x * weights
            for total, by_row in ((score, residuals), (cross, variances)):
                total[:, :-1] += by_row @ weighted
                total[:, -1] += np.vecdot(by_row, x)
            if self._clusters:
                kept[:, tile] = residuals
            elif not self._is_logistic:
                squares += np.vecdot(residuals * weights, residuals)
        information = np.empty((count, self._width + 1, self._width + 1))
        first, second = self._pairs
        information[:, first, second] = information[:, second, first] = products
        information[:, -1] = information[:, :, -1] = cross
        return _Derivatives(score, information, squares, kept)

    def _variance(
        self, at: _Derivatives, row: int, inverse: np.ndarray, values: np.ndarray, n: float
    ) -> float:
        """`inverse` is the exposure's row of the inverse of the information."""
        if self._clusters:
            leverage = inverse[:-1].astype(values.dtype) @ self._design[:-1] + inverse[-1] * values
            influence = leverage * self._weights * at.residuals[row]
            return float(self._clusters.variance(influence[self._rows]))
        if self._is_logistic:
            return inverse[-1]
        return inverse[-1] * at.squares[row] / max(n - self._width - 1, 1)

    def _products_of(self, rows: slice) -> np.ndarray:
        first, second = self._pairs
        design = self._design[:, rows]
        return ((design * self._weights[rows])[first] * design[second]).T


def _least_eigenvalues(information: np.ndarray) -> np.ndarray:
    """Of each matrix as correlations, or 0 if a column has lost nearly all of its information."""
    diagonal = np.einsum("bii->bi", information)
    is_informed = diagonal.min(axis=1) > 1e-4 * diagonal.max(axis=1)
    sd = diagonal[is_informed] ** 0.5
    least = np.zeros(len(information))
    correlations = information[is_informed] / sd[:, :, None] / sd[:, None, :]
    least[is_informed] = np.linalg.eigvalsh(correlations)[:, 0]
    return least
