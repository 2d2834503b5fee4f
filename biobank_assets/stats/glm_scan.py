"""A linear or logistic model for each of many exposures, all with the same covariates.

Every model starts at that of the covariates alone, and a batch takes its Newton steps together:
each sum over people is one matrix product for all of them. People go by in tiles that stay in the
cache. The results are those of `fit_glm`.
"""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

from biobank_assets.stats import glm_kernels
from biobank_assets.stats.glm import fit_glm, whitened
from biobank_assets.stats.survey.variance import Clusters
from biobank_assets.stats.wald import Contrasts
from biobank_assets.threads import cores, map_threads

_BATCH, _PASSES = 128, 10
_MOST_PRODUCTS = 2e8
"""Beyond this many numbers, the covariates' products are not kept between passes."""
_SINGLE_PRECISION_FROM = 2e7
"""The cells of a panel. Rounding errors are independent, and totals over tiles are in double
precision, so they leave a few millionths of a standard error."""


class _Precision(NamedTuple):
    dtype: type
    tile: int
    """The people in one."""
    tolerance: float
    """Of the last step, in SDs. Coefficients are left about its square from their limit, and
    standard errors, relatively, less than itself."""
    least_eigenvalue: float
    """Of the information as correlations. Below it, rounding could show in a standard error."""


_SINGLE, _DOUBLE = _Precision(np.float32, 1024, 1e-3, 0.02), _Precision(np.float64, 256, 1e-7, 1e-6)


class Counts(NamedTuple):
    """For each exposure, among the people analysed who have it."""

    n: np.ndarray
    events: np.ndarray
    sd: np.ndarray


class Panel:
    """Exposures, with NaN for a gap. A person counts for those that they have."""

    def __init__(self, exposures: Iterable[np.ndarray], count: int, people: int) -> None:
        self.precision = _SINGLE if count * people >= _SINGLE_PRECISION_FROM else _DOUBLE
        self.values: np.ndarray = np.empty((count, people), self.precision.dtype)
        """Standardised, a row an exposure, with 0 for a gap."""
        self.is_present, self.units = np.empty((count, people), bool), np.ones(count)
        for row, values in enumerate(exposures):
            self.units[row] = glm_kernels.standardise(
                values, self.values[row], self.is_present[row]
            )

        self.gaps = self._gaps()

    def __len__(self) -> int:
        return len(self.values)

    def restricted(self, is_present: np.ndarray) -> "Panel":
        """With more gaps."""
        panel = copy(self)
        panel.values, panel.is_present = self.values * is_present, is_present
        panel.gaps = panel._gaps()
        return panel

    def batches(self, size: int = _BATCH) -> list[slice]:
        return [slice(start, start + size) for start in range(0, len(self), size)]

    def counts(self, rows: np.ndarray, weights: np.ndarray, is_event: np.ndarray) -> Counts:
        """The SD is weighted, as R's svyvar estimates it."""
        by_person = np.column_stack([weights / weights.mean(), is_event, np.ones(len(rows))])
        by_person = self.spread(rows, by_person)
        total, events, n = (
            by_person.sum(axis=0, dtype=float) - self.gaps @ by_person.astype(float)
        ).T
        first, second = glm_kernels.moments(self.values, by_person[:, 0].copy())
        with np.errstate(divide="ignore", invalid="ignore"):
            variance = (second / total - (first / total) ** 2) * n / (n - 1)
            return Counts(
                n.round().astype(int), events.round().astype(int), variance**0.5 * self.units
            )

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
        fits = map_threads(cores(), scan.fit, self.batches())
        (coef, variance), freedom = np.concatenate(fits, axis=1), np.full(len(self), np.inf)
        if clusters is not None:
            freedom = clusters.degrees_of_freedom_of(np.take(self.is_present, rows, axis=1))
        elif not is_logistic:
            freedom = self.counts(rows, weights, y * 0).n - start.design.shape[1] - 1.0
            variance /= np.maximum(freedom, 1)
        scale = start.unit / self.units
        return Contrasts(coef * scale, variance**0.5 * scale, freedom)

    def with_gaps(self, batch: slice, rows: np.ndarray) -> np.ndarray:
        """The standardised exposures as columns, with NaN again."""
        return np.where(self.is_present[batch][:, rows], self.values[batch][:, rows], np.nan).T

    def spread(self, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
        """With zeros for the other people, who then count for nothing."""
        whole: np.ndarray = np.zeros(
            (self.values.shape[1], *values.shape[1:]), self.precision.dtype
        )
        whole[rows] = values
        return whole

    def _gaps(self) -> sparse.csr_array:
        """A total over those who have an exposure is everyone's, less the total over these."""
        places = [np.flatnonzero(~has).astype(np.int32) for has in self.is_present]
        ends = np.cumsum([0, *map(len, places)])
        ones = np.ones(ends[-1], self.values.dtype)
        return sparse.csr_array((ones, np.concatenate(places), ends), self.values.shape)


@dataclass(frozen=True)
class _Start:
    """The model of the covariates alone, in a basis in which its information is a scalar."""

    is_logistic: bool
    design: np.ndarray
    y: np.ndarray
    offset: np.ndarray
    weights: np.ndarray
    means: np.ndarray
    unit: float
    """A linear model's response is the residual, in units of this."""

    @classmethod
    def of(
        cls, X: np.ndarray, y: np.ndarray, weights: np.ndarray, fitted: np.ndarray, logistic: bool
    ) -> "_Start":
        weights = weights / weights.mean()
        if logistic:
            mean = expit(fitted)
            return cls(
                True, whitened(X, weights * mean * (1 - mean)).design, y, fitted, weights, mean, 1.0
            )
        unit = float((y - fitted).std()) or 1.0
        y, design = (y - fitted) / unit, whitened(X, weights).design
        return cls(False, design, y, np.zeros(len(y)), weights, np.zeros(len(y)), unit)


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
        self._panel, self._is_logistic, self._width = (
            panel,
            start.is_logistic,
            start.design.shape[1],
        )
        self._y, self._weights = panel.spread(rows, start.y), panel.spread(rows, start.weights)
        self._design = panel.spread(rows, np.column_stack([start.design, start.offset])).T.copy()
        self._weighted = panel.spread(rows, start.design * start.weights[:, None])
        variances = start.means * (1 - start.means) if start.is_logistic else np.ones(len(rows))
        self._informing = panel.spread(rows, start.weights * variances)
        scoring = self._weighted * panel.spread(rows, start.y - start.means)[:, None]
        crossing = self._weighted * panel.spread(rows, variances)[:, None]
        self._scoring = np.column_stack([scoring, self._informing])
        self._crossing = np.column_stack([crossing, scoring[:, 0]])
        bends = 1 - 2 * start.means if start.is_logistic else start.means
        self._bend = np.average(bends, weights=start.weights * variances)
        """How fast, on average, a variance grows with the linear predictor, relative to itself."""
        self._pairs = np.triu_indices(self._width)
        is_kept = len(self._y) * len(self._pairs[0]) <= _MOST_PRODUCTS
        size = panel.precision.tile
        self._tiles = [slice(first, first + size) for first in range(0, len(self._y), size)]
        self._products = [self._products_of(tile) if is_kept else None for tile in self._tiles]
        places = np.zeros(len(self._y), int)  # the others add nothing, to whichever PSU
        places[rows] = np.arange(len(rows))
        self._clusters = clusters and clusters.take(places)

    def fit(self, batch: slice) -> np.ndarray:
        """Coefficients and their variances. A linear model's lacks its degrees of freedom."""
        dtype, _, tolerance, least_eigenvalue = self._panel.precision
        coef, active = self._first_step(batch), np.arange(len(self._panel))[batch]
        found = np.full((2, len(active)), np.nan)
        for _ in range(_PASSES):
            coef = coef.astype(dtype)
            with np.errstate(over="ignore"):
                at = self._derivatives(active, coef)
            is_sound = _least_eigenvalues(at.information) > least_eigenvalue
            inverse = np.zeros_like(at.information)
            inverse[is_sound] = np.linalg.inv(at.information[is_sound])
            step = np.matvec(inverse, at.score)
            longest = np.abs(step).max(axis=1)
            coef = coef + self._damped(step)
            done, goes_on = is_sound & (longest < tolerance), is_sound & (longest >= tolerance)
            if done.any():
                variance = self._variance(at, done, inverse[done, -1], active[done])
                found[:, active[done] - batch.start] = coef[done, -1], variance
            if not goes_on.any():
                break
            active, coef = active[goes_on], coef[goes_on]
        return found

    def _first_step(self, batch: slice) -> np.ndarray:
        """All models share their weights here. Gaps are taken to thin the information evenly."""
        values, of_gaps = self._panel.values[batch], self._panel.gaps[batch] @ self._scoring
        scores = -of_gaps[:, :-1]  # everyone's are zero
        informed = self._informing.sum(dtype=float) - of_gaps[:, -1:]
        totals = values @ self._crossing
        cross, score = totals[:, :-1], totals[:, -1]
        with np.errstate(divide="ignore", invalid="ignore"):
            explained = cross / informed
            left = glm_kernels.moments(values, self._informing)[1] - np.vecdot(explained, cross)
            slope = (score - np.vecdot(explained, scores)) / left
            step = np.column_stack([scores / informed - explained * slope[:, None], slope])
            # Spreading the odds raises the mean of a rare response, which the intercept offsets.
            step[:, 0] -= self._bend * slope**2 * left / informed[:, 0] / 2
        return self._damped(np.nan_to_num(step, posinf=0, neginf=0))

    def _damped(self, step: np.ndarray) -> np.ndarray:
        longest = np.abs(step).max(axis=1, keepdims=True)
        return step / np.maximum(longest, 1) if self._is_logistic else step

    def _derivatives(self, active: np.ndarray, coef: np.ndarray) -> _Derivatives:
        count, values, width = len(active), self._panel.values, self._width
        crossed, sums = np.zeros((2 * count, width)), np.zeros((count, 3))
        products = np.zeros((count, len(self._pairs[0])))
        keeps = self._clusters is not None
        kept = np.empty((count, len(self._y) * keeps), values.dtype)
        others = -np.column_stack([coef[:, :-1], np.ones(count, values.dtype)])
        slopes, shared = -coef[:, -1], (values, self._panel.is_present, active)
        for people, pairwise in zip(self._tiles, self._products, strict=True):
            tile = others @ self._design[:, people]
            glm_kernels.add_exposures(tile, values, active, people.start, slopes)
            if self._is_logistic:
                np.exp(tile, out=tile)
            out = np.empty((2 * count, tile.shape[1]), values.dtype)
            given = *shared, people.start, self._y, self._weights
            glm_kernels.residuals(self._is_logistic, tile, *given, out, sums)
            crossed += out @ self._weighted[people]
            products += tile @ (self._products_of(people) if pairwise is None else pairwise)
            if keeps:
                kept[:, people] = out[:count]
        first, second = self._pairs
        information = np.empty((count, width + 1, width + 1))
        information[:, first, second] = information[:, second, first] = products
        information[:, -1] = information[:, :, -1] = np.column_stack([crossed[count:], sums[:, 1]])
        score = np.column_stack([crossed[:count], sums[:, 0]])
        return _Derivatives(score, information, sums[:, 2], kept)

    def _variance(
        self, at: _Derivatives, done: np.ndarray, inverse: np.ndarray, exposures: np.ndarray
    ) -> np.ndarray:
        """`inverse` has each exposure's row of the inverse of its information."""
        if self._clusters is None:
            return inverse[:, -1] * (1 if self._is_logistic else at.squares[done])
        rows = inverse.astype(self._design.dtype)
        influence = rows[:, :-1] @ self._design[:-1]
        glm_kernels.add_exposures(influence, self._panel.values, exposures, 0, rows[:, -1].copy())
        for own, row in zip(influence, np.flatnonzero(done), strict=True):
            own *= at.residuals[row] * self._weights
        return self._clusters.variance(influence.T)

    def _products_of(self, people: slice) -> np.ndarray:
        first, second = self._pairs
        return self._weighted[people, first] * self._design[second, people].T


def _least_eigenvalues(information: np.ndarray) -> np.ndarray:
    """Of each matrix as correlations, or 0 if a column has lost nearly all of its information."""
    diagonal = np.einsum("bii->bi", information)
    is_informed = diagonal.min(axis=1) > 1e-4 * diagonal.max(axis=1)
    sd = diagonal[is_informed] ** 0.5
    least = np.zeros(len(information))
    correlations = information[is_informed] / sd[:, :, None] / sd[:, None, :]
    least[is_informed] = np.linalg.eigvalsh(correlations)[:, 0]
    return least
