"""One disease's lasso path, by proximal Newton steps on a working set of columns.

The information of a Cox model is close to its events times the columns' covariance, which all
diseases share. So a stretch of the path is solved on that by coordinate descent, and corrected with
exact gradients, which are two matrix products for the whole stretch.
"""

from collections.abc import Sequence

import numpy as np

from biobank_assets.compiling import compiled
from biobank_assets.errors import BiobankError
from biobank_assets.survival.design import Design, blocks, column_means
from biobank_assets.survival.information import EfronTerms
from biobank_assets.survival.likelihood import Likelihood
from biobank_assets.survival.risk_sets import RiskSets

_STRETCH = 32
"""How many penalties are solved together."""

_TOLERANCE = 1e-4
"""How far a gradient may miss its optimality condition, as a share of the penalty."""

_NEARLY_ACTIVE = 0.9
"""A column is a candidate if its gradient is expected to reach this share of the penalty."""

_SHARED_ROUNDS, _MOST_ROUNDS, _MOST_SWEEPS = 12, 400, 2000


class Columns:
    """The centred features, a column to a row and in single precision, and their covariance."""

    def __init__(self, X: np.ndarray, names: Sequence[str]) -> None:
        centre = column_means(X, names)
        self.values = np.empty(X.shape[::-1], np.float32)
        for rows in blocks(len(X), 256):
            self.values[:, rows] = (X[rows] - centre).T
        self.values[np.ptp(self.values, axis=1) == 0] = 0
        self.covariance = self.values @ self.values.T / np.float32(len(X))


class _Candidates(Design):
    """Not whitened, since the penalty is on the columns as they are."""

    def __init__(self, values: np.ndarray) -> None:
        self.X, self.rows, self.kept = values.T, values.shape[1], np.arange(len(values))
        self.names, self.centre = [""] * self.width, np.zeros(self.width)
        self.to_coef = np.eye(self.width)

    @property
    def single(self) -> np.ndarray:
        return self.X


def gradients_at_zero(columns: Columns, diseases: Sequence[RiskSets]) -> np.ndarray:
    """Of the log partial likelihood, a row for each disease."""
    nothing, count = _Candidates(columns.values[:0]), len(diseases)
    likelihood = Likelihood(nothing, diseases, np.ones(nothing.rows))
    at_zero = likelihood(list(range(count)), np.zeros((count, 0)), True)
    return _gradients(columns, diseases, np.array([each.expected for each in at_zero]))


def solve_path(
    columns: Columns, disease: RiskSets, penalties: np.ndarray, gradient: np.ndarray
) -> np.ndarray:
    """A row of coefficients for each of the descending penalties on the whole log likelihood."""
    coef = np.zeros((len(penalties), len(gradient)))
    start = np.zeros(len(gradient))
    for stretch in blocks(len(penalties), _STRETCH):
        coef[stretch], gradient = _solve_stretch(
            columns, disease, penalties[stretch], start, gradient
        )
        start = coef[stretch.stop - 1]
    return coef


def _solve_stretch(
    columns: Columns,
    disease: RiskSets,
    penalties: np.ndarray,
    start: np.ndarray,
    gradient: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients, and the gradient at the last of them."""
    point, slope, curvature = start.copy(), gradient.astype(np.float32), float(disease.events)
    guesses, is_candidate = np.empty((len(penalties), len(start))), start != 0
    for step, penalty in enumerate(penalties):
        roughly = np.full(len(start), 0.02 * penalty)
        _descend(columns.covariance, curvature, penalty, roughly, point, slope)
        guesses[step] = point
        is_candidate |= (point != 0) | (np.abs(slope) > _NEARLY_ACTIVE * penalty)

    coef = np.tile(start, (len(penalties), 1))
    while True:
        chosen = np.flatnonzero(is_candidate)
        search = _Search(columns, chosen, disease, penalties, start[chosen])
        coef[:, chosen] = search.solve(guesses[:, chosen])
        gradients = _gradients(columns, [disease] * len(penalties), search.expected)
        reach = np.abs(gradients) / np.maximum(penalties, 1e-12)[:, None]
        if not (reach[:, ~is_candidate] > 1 + _TOLERANCE).any():
            return coef, gradients[-1]
        is_candidate |= (reach > _NEARLY_ACTIVE).any(axis=0)
        guesses = coef


def _gradients(columns: Columns, diseases: Sequence[RiskSets], expected: np.ndarray) -> np.ndarray:
    residuals = -expected.astype(np.float32)
    for row, disease in zip(residuals, diseases, strict=True):
        row[disease.event_rows] += 1
    return (columns.values @ residuals.T).T.astype(np.float64)


class _Search:
    """Several penalties at once, on some columns. A step is kept only if its objective falls."""

    def __init__(
        self,
        columns: Columns,
        chosen: np.ndarray,
        disease: RiskSets,
        penalties: np.ndarray,
        start: np.ndarray,
    ) -> None:
        self._design = design = _Candidates(columns.values[chosen])
        self._disease, self._penalties, self._weights = disease, penalties, np.ones(design.rows)
        self._likelihood = Likelihood(design, [disease] * len(penalties), self._weights)
        self._information = disease.events * columns.covariance[np.ix_(chosen, chosen)]
        self._scales, self._is_double = np.ones(len(penalties)), False
        rounding = 1e-6 * np.sqrt(disease.events * self._information.diagonal())
        self._tolerances = np.maximum(_TOLERANCE * penalties[:, None], rounding + 1e-30)

        [at_start] = self._likelihood([0], start[None], False)
        self._points = np.tile(start, (len(penalties), 1))
        self._values = np.full(len(penalties), at_start.value)
        self._slopes = np.tile(at_start.gradient, (len(penalties), 1))
        self.expected = np.tile(at_start.expected, (len(penalties), 1))

    def solve(self, guesses: np.ndarray) -> np.ndarray:
        self._try(np.arange(len(guesses)), guesses)
        for done in range(_MOST_ROUNDS):
            misses = self._misses()
            if not (steps := np.flatnonzero(~(misses <= 1))).size:
                return self._points
            if done >= _SHARED_ROUNDS and done % 3 == 0:
                self._measure(steps, at=steps[0])
            self._try(
                steps, np.array([self._proposal(step, misses[step]) for step in steps.tolist()])
            )
        raise BiobankError(
            "The lasso did not converge. Its smallest penalty is too small for so few events."
        )

    def _misses(self) -> np.ndarray:
        """Each step's worst breach of the optimality conditions, in units of its tolerance."""
        penalties, slopes = self._penalties[:, None], self._slopes
        of_active = np.abs(slopes - penalties * np.sign(self._points))
        breaches = np.where(self._points != 0, of_active, np.abs(slopes) - penalties)
        return (breaches / self._tolerances).max(axis=1, initial=0)

    def _proposal(self, step: int, miss: float) -> np.ndarray:
        point, slope = self._points[step].copy(), self._slopes[step].astype(np.float32)
        tolerances = self._tolerances[step] * max(0.03 * miss, 0.1)
        penalty, scale = self._penalties[step], self._scales[step]
        _descend(self._information, scale, penalty, tolerances, point, slope)
        return point

    def _try(self, steps: np.ndarray, points: np.ndarray, *, always: bool = False) -> None:
        moves = points - self._points[steps]
        expected_curvatures = np.einsum("sp,sp->s", moves @ self._information, moves)
        rounding = self._disease.events * (1e-11 if self._is_double else 2e-6)
        results = self._likelihood(list(steps), points, self._is_double)
        for step, point, move, expected, result in zip(
            steps, points, moves, expected_curvatures, results, strict=True
        ):
            growth = np.abs(point).sum() - np.abs(self._points[step]).sum()
            gain = result.value - self._values[step] - self._penalties[step] * growth
            if not always and not (gain > -rounding and np.isfinite(result.gradient).all()):
                self._scales[step] *= 4
                continue
            curvature = (self._slopes[step] - result.gradient) @ move
            if curvature > 0 and expected > 0:
                self._scales[step] = curvature / expected
            self._points[step], self._values[step] = point, result.value
            self._slopes[step], self.expected[step] = result.gradient, result.expected

    def _measure(self, steps: np.ndarray, at: int) -> None:
        """Strong effects and heavy tails need the exact information, and double precision."""
        if not self._is_double:
            self._is_double = True
            self._try(steps, self._points[steps], always=True)
        X = self._design.centred(slice(None))
        terms = EfronTerms(X, self._disease, self._weights, X @ self._points[at])
        self._information = terms.information().astype(np.float32)
        self._scales[:] = 1


@compiled(nogil=True, fastmath={"contract"})
def _descend(
    information: np.ndarray,
    scale: float,
    penalty: float,
    tolerances: np.ndarray,
    point: np.ndarray,
    slope: np.ndarray,
) -> None:
    """Coordinate descent on a quadratic with `scale` times the information, moving both `point`
    and the gradient there, until no column breaches its condition by more than its tolerance."""
    for _ in range(_MOST_SWEEPS):
        has_moved = False
        for column in range(len(point)):
            own = scale * information[column, column]
            if own <= 0 or (point[column] == 0 and abs(slope[column]) <= penalty):
                continue
            pull = slope[column] + own * point[column]
            updated = np.sign(pull) * max(abs(pull) - penalty, 0.0) / own
            move = updated - point[column]
            if updated == 0 or abs(move) * own > tolerances[column]:
                point[column], has_moved = updated, True
                row, factor = information[column], np.float32(scale * move)
                for other in range(len(slope)):
                    slope[other] -= factor * row[other]
        if not has_moved:
            return
