"""One disease's lasso path, by proximal Newton steps on a working set of columns.

The information of a Cox model is close to its events times the columns' covariance, which all
diseases share. So a stretch of the path is solved on that by coordinate descent, and corrected with
exact gradients, which are two matrix products for the whole stretch. The residuals change
smoothly along it, so a few vectors are enough to show that no other column should have entered.
"""

from collections.abc import Sequence

import numpy as np

from biobank_assets.compiling import compiled
from biobank_assets.errors import BiobankError
from biobank_assets.survival.block_matrix import spans
from biobank_assets.survival.design import blocks, column_means
from biobank_assets.survival.information import EfronTerms
from biobank_assets.survival.likelihood import at_log_ratios
from biobank_assets.survival.risk_sets import RiskSets
from biobank_assets.survival.thin_products import combinations, inner_products, padded_zeros

_STRETCH = 13
"""How many penalties are solved together."""

_TOLERANCE = 1e-4
"""How far a gradient may miss its optimality condition, as a share of the penalty."""

_NEARLY_ACTIVE = 0.92
"""A column is a candidate if its gradient is expected to reach this share of the penalty."""

_DOUBT = 0.12
"""How far an approximate gradient may be from the truth, as a share of the penalty."""

_SHARED_ROUNDS, _MOST_ROUNDS, _MOST_SWEEPS = 12, 400, 2000

_ROWS_A_COLUMN, _FEWEST_ROWS = 6, 10_000
"""The least that the covariance is estimated from, if there are so many."""

_FAR, _MANY, _RISKIEST = 300, 300, 1000
"""A search this many tolerances from its end, on so many columns, looks at its riskiest people."""

_COLUMNS_A_ROUND = 24
"""The exact information costs as much as a round for each this many columns."""


class Columns:
    """The centred features, a column to a row and in single precision, and their covariance."""

    def __init__(self, X: np.ndarray, names: Sequence[str]) -> None:
        centre = column_means(X, names).astype(X.dtype)
        self.covariance = _covariance_of_sample(X, centre)
        self.people, self.values = len(X), padded_zeros(*X.shape[::-1])
        for rows in blocks(len(X), 256):
            self.values[:, rows] = (X[rows] - centre).T
        self.values[np.ptp(self.values[:, : len(X)], axis=1) == 0] = 0
        self.lengths = np.sqrt(np.vecdot(self.values, self.values))
        _impose_variances(self.covariance, self.lengths**2 / len(X))

    def products(self, parts: Sequence[np.ndarray]) -> np.ndarray:
        """Of each row of the parts with every column."""
        vectors = padded_zeros(sum(map(len, parts)), self.people)
        np.concatenate([part[:, : self.people] for part in parts], out=vectors[:, : self.people])
        return inner_products(self.values, np.arange(len(self.values)), vectors)


def _covariance_of_sample(X: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """It only proposes steps, so evenly spaced rows will do."""
    rows = X[:: max(len(X) // max(_ROWS_A_COLUMN * X.shape[1], _FEWEST_ROWS), 1)]
    sample = np.subtract(rows, centre, out=np.empty(rows.shape, np.float32))
    return sample.T @ sample / np.float32(len(sample))


def _impose_variances(covariance: np.ndarray, variances: np.ndarray) -> None:
    """A sample misjudges rare flags and outliers. The matrix stays positive semidefinite."""
    sampled = covariance.diagonal()
    shares = np.divide(variances, sampled, np.ones_like(variances), where=sampled > variances)
    shrink = np.sqrt(shares)
    covariance *= shrink
    covariance *= shrink[:, None]
    np.fill_diagonal(covariance, variances)


def gradients_at_zero(columns: Columns, diseases: Sequence[RiskSets]) -> np.ndarray:
    """Of the log partial likelihood, a row for each disease."""
    nothing = np.zeros(columns.people, np.float32)
    return columns.products([at_log_ratios(each, nothing).gradient[None] for each in diseases])


def solve_paths(columns: Columns, paths: Sequence["Path"]) -> None:
    """Fills in each path's `coef`. They share each product with all the columns."""
    while active := [path for path in paths if path.steps.size]:
        bases = [path.solve_stretch() for path in active]
        products = columns.products(bases)
        for path, rows in zip(active, spans([len(basis) for basis in bases]), strict=True):
            path.verify(products[rows])


class Path:
    """A row of coefficients for each of the descending penalties on the whole log likelihood."""

    steps: np.ndarray
    """Those of the current stretch that are still to be solved. Empty at the end of the path."""
    _start: np.ndarray
    _is_candidate: np.ndarray

    def __init__(
        self, columns: Columns, disease: RiskSets, penalties: np.ndarray, at_zero: np.ndarray
    ) -> None:
        self._columns, self._disease, self._penalties = columns, disease, penalties
        self._at_zero = at_zero
        self.coef = np.zeros((len(penalties), len(at_zero)))
        self._begin(0, np.zeros(len(at_zero)), at_zero)

    def solve_stretch(self) -> np.ndarray:
        """On the candidates. It gives a few vectors that nearly span the stretch's residuals."""
        chosen, penalties = np.flatnonzero(self._is_candidate), self._penalties[self.steps]
        search = _Search(self._columns, chosen, self._disease, penalties, self._at_zero)
        cells = np.ix_(self.steps, chosen)
        self.coef[cells] = search.solve(self._start[chosen], self.coef[cells])

        self._residuals = search.residuals / penalties[:, None].astype(np.float32)
        exact = self._residuals.astype(np.float64)
        squares, axes = (each[..., ::-1] for each in np.linalg.eigh(exact @ exact.T))
        left = np.cumsum((axes**2 * squares.clip(min=0))[:, ::-1], axis=1)[:, ::-1] ** 0.5
        rank = max((left.max(axis=0) * self._columns.lengths.max() > _DOUBT).sum(), 1)
        self._axes, self._left = axes[:, :rank], np.c_[left, np.zeros(len(left))][:, rank]
        return self._axes.T.astype(np.float32) @ self._residuals

    def verify(self, products: np.ndarray) -> None:
        """Takes those vectors' products with all columns, and moves on or adds candidates.

        The Cauchy-Schwarz inequality clears most columns, and the others are checked exactly.
        """
        reach = self._axes @ products
        most = np.abs(reach) + np.outer(self._left, self._columns.lengths)
        doubtful = np.flatnonzero((most > 1).any(axis=0) & ~self._is_candidate)
        reach[:, doubtful] = inner_products(self._columns.values, doubtful, self._residuals)
        breaches = np.flatnonzero((np.abs(reach[:, doubtful]) > 1 + _TOLERANCE).any(axis=1))
        if breaches.size:
            self._is_candidate |= (np.abs(reach) > _NEARLY_ACTIVE).any(axis=0)
            self.steps = self.steps[breaches[0] :]
            self._start = self.coef[self.steps[0]]
        else:
            last = self.steps[-1]
            self._begin(last + 1, self.coef[last], reach[-1] * self._penalties[last])

    def _begin(self, first: int, start: np.ndarray, gradient: np.ndarray) -> None:
        """Guesses the next stretch from the covariance, and so its candidates."""
        self.steps = np.arange(first, min(first + _STRETCH, len(self.coef)))
        self._start, self._is_candidate = start, start != 0
        point, slope = start.copy(), gradient.astype(np.float32)
        covariance, curvature = self._columns.covariance, float(self._disease.events)
        for step, penalty in zip(self.steps, self._penalties[self.steps], strict=True):
            roughly = np.full(len(start), 0.02 * penalty)
            _descend(covariance, curvature, penalty, roughly, point, slope)
            self.coef[step] = point
            self._is_candidate |= (point != 0) | (np.abs(slope) > _NEARLY_ACTIVE * penalty)


class _Search:
    """Several penalties at once, on some columns. A step is kept only if its objective falls."""

    def __init__(
        self,
        columns: Columns,
        chosen: np.ndarray,
        disease: RiskSets,
        penalties: np.ndarray,
        at_zero: np.ndarray,
    ) -> None:
        self._columns, self._chosen, self._at_zero = columns, chosen, at_zero[chosen]
        self._double: np.ndarray | None = None
        """The chosen columns, once double precision is needed."""
        self._information = information = disease.events * columns.covariance.take(chosen, 0).take(
            chosen, 1
        )
        self._disease, self._penalties, self._scales = disease, penalties, np.ones(len(penalties))
        rounding = 1e-6 * np.sqrt(disease.events * information.diagonal())
        self._tolerances = np.maximum(_TOLERANCE * penalties[:, None], rounding + 1e-30)

    def solve(self, start: np.ndarray, guesses: np.ndarray) -> np.ndarray:
        """From each penalty's guess, unless `start` is better."""
        found, count = self._evaluate(np.vstack([start, guesses])), len(guesses)
        self._points = np.tile(start, (count, 1))
        self._values, self.residuals, self._slopes = (each[:1].repeat(count, 0) for each in found)
        self._keep(np.arange(count), guesses, [each[1:] for each in found])
        cost = len(start) // _COLUMNS_A_ROUND
        measured = range(_SHARED_ROUNDS + cost, _MOST_ROUNDS, 3 + cost)
        for done in range(_MOST_ROUNDS):
            misses = self._misses()
            if not (steps := np.flatnonzero(~(misses <= 1))).size:
                return self._points
            if done in measured:
                self._measure(steps, at=steps[0])
            elif not done and misses.max() > _FAR and len(start) > _MANY:
                self._sharpen(at=steps[len(steps) // 2])
            points = np.array([self._proposal(step, misses[step]) for step in steps.tolist()])
            self._keep(steps, points, self._evaluate(points))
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

    def _keep(self, steps: np.ndarray, points: np.ndarray, found: Sequence[np.ndarray]) -> None:
        moves = points - self._points[steps]
        expected_curvatures = np.vecdot(moves.astype(np.float32) @ self._information, moves)
        rounding = self._disease.events * (2e-6 if self._double is None else 1e-11)
        for step, point, move, expected, value, residuals, slope in zip(
            steps, points, moves, expected_curvatures, *found, strict=True
        ):
            growth = np.abs(point).sum() - np.abs(self._points[step]).sum()
            gain = value - self._values[step] - self._penalties[step] * growth
            if not (gain > -rounding and np.isfinite(slope).all()):
                self._scales[step] *= 4
                continue
            curvature = (self._slopes[step] - slope) @ move
            if curvature > 0 and expected > 0:
                self._scales[step] = curvature / expected
            self._points[step], self._values[step] = point, value
            self._slopes[step], self.residuals[step] = slope, residuals

    def _evaluate(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each point's log likelihood, martingale residuals and gradient."""
        single, double = (self._columns.values, self._chosen), self._double
        by_row = combinations(*single, points) if double is None else points @ double
        values = np.empty(len(points))
        for index, row in enumerate(by_row[:, : self._columns.people]):
            values[index], row[:], *_ = at_log_ratios(self._disease, row)
        slopes = inner_products(*single, by_row) if double is None else by_row @ double.T
        return values, by_row, slopes

    def _sharpen(self, at: int) -> None:
        """Counts the people at most risk one by one, and the rest by the covariance about their
        own mean. Late in a path, a few people hold much of the risk."""
        columns, events = self._columns, self._disease.events
        expected = -self.residuals[at, : columns.people]
        expected[self._disease.event_rows] += 1
        count = min(_RISKIEST, columns.people // 8 + 1)
        riskiest = np.sort(np.argpartition(expected, -count)[-count:])
        cells, weights = columns.values[np.ix_(self._chosen, riskiest)], expected[riskiest].clip(0)
        mean = ((self._at_zero - self._slopes[at]) / events).astype(np.float32)
        rest = max(events - float(weights.sum()), events / 20)
        cells -= mean[:, None]
        offset_of_rest = cells @ weights / rest**0.5
        cells = np.column_stack([cells * weights**0.5, offset_of_rest])
        self._information = self._information * (rest / events) + cells @ cells.T
        self._scales[:] = 1

    def _measure(self, steps: np.ndarray, at: int) -> None:
        """Strong effects and heavy tails need the exact information, and double precision."""
        if self._double is None:
            self._double = self._columns.values[self._chosen].astype(np.float64)
            again = self._evaluate(self._points[steps])
            self._values[steps], self.residuals[steps], self._slopes[steps] = again
        X = np.ascontiguousarray(self._double[:, : self._columns.people].T)
        terms = EfronTerms(X, self._disease, np.ones(len(X)), X @ self._points[at])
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
