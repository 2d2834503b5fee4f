"""The information matrix of a Cox model, exact or from a sample of rows, and its residuals."""

import numpy as np
from scipy.linalg import lapack

from biobank_assets.survival.cache_lines import kernel_part
from biobank_assets.survival.design import PRODUCT_ROWS, Design, blocks
from biobank_assets.survival.risk_sets import RiskSets

_EDGE_OF_NOISE = 6
"""The squared eigenvalues of a matrix of noise reach four times their mean. This has a margin."""

_WORTH_SHRINKING, _NEARLY_SINGULAR = 0.1, 0.15


class EfronTerms:
    """One disease at a point. Each event is a term, with a denominator and a risk set's mean."""

    def __init__(
        self, Z: np.ndarray, disease: RiskSets, weights: np.ndarray, log_ratios: np.ndarray
    ) -> None:
        self._Z, self._disease, self._weights = Z, disease, weights
        cases, steps = disease.event_rows, disease.event_steps
        log_ratios = log_ratios - log_ratios[cases].mean()
        self._ratio = np.exp(log_ratios, where=disease.slots > 0, out=np.zeros(len(Z)))
        risk = weights * self._ratio

        tied = self._by_time(np.column_stack([Z[cases], np.ones(len(cases))]) * risk[cases, None])
        self._gone = (np.arange(len(cases)) - disease.first_event[steps]) / disease.ties[steps]
        remaining = _risk_set_sums(Z, risk, disease)[steps] - self._gone[:, None] * tied[steps]
        self._means = remaining[:, :-1] / remaining[:, -1:]
        self._term_weights = (self._by_time(weights[cases]) / disease.ties)[steps]
        self._hazards = self._term_weights / remaining[:, -1]

    def information(self, scale: np.ndarray | None = None) -> np.ndarray:
        """Minus the Hessian. With a `scale` of 0 or more, each time's share is multiplied by it."""
        by_term = 1.0 if scale is None else scale[self._disease.event_steps]
        expected = self._weights * self._ratio * self._met(self._hazards * by_term)
        between = _weighted_square(self._means, self._term_weights * by_term)
        return _weighted_square(self._Z, expected) - between

    def score(self, scale: np.ndarray) -> np.ndarray:
        """The gradient, with each time's share multiplied by its `scale`."""
        cases, by_term = self._disease.event_rows, scale[self._disease.event_steps]
        observed = (self._weights[cases] * by_term) @ self._Z[cases]
        return observed - (self._term_weights * by_term) @ self._means

    def score_residuals(self, scale: np.ndarray | None = None) -> np.ndarray:
        """Each person's share of the gradient, or of `score`, before their weight."""
        disease = self._disease
        by_term = 1.0 if scale is None else scale[disease.event_steps, None]
        hazards = self._hazards[:, None] * by_term
        met_means = self._met(hazards * self._means)
        residuals = self._ratio[:, None] * (met_means - self._Z * self._met(hazards))
        mean_of_time = self._by_time(self._means) / disease.ties[:, None]
        cases = disease.event_rows
        residuals[cases] += (self._Z[cases] - mean_of_time[disease.event_steps]) * by_term
        return residuals

    def _by_time(self, by_term: np.ndarray) -> np.ndarray:
        return np.add.reduceat(by_term, self._disease.first_event[:-1], axis=0)

    def _met(self, by_term: np.ndarray) -> np.ndarray:
        """For each person, the sum over the terms whose risk set they are in, wholly or partly."""
        disease = self._disease
        total = disease.met(self._by_time(by_term))
        total[disease.event_rows] -= self._by_time((by_term.T * self._gone).T)[disease.event_steps]
        return total


def sample_size(design: Design) -> int:
    """Rows enough for a step that removes about five sixths of the error."""
    return max(4000, 48 * design.width)


def sampled_information(
    design: Design,
    expected: np.ndarray,
    disease: RiskSets | None = None,
    cumulative_hazard: np.ndarray | None = None,
) -> np.ndarray:
    """The covariance of Z under the expected events, which is close to the information.

    Rows are sampled in proportion to what they add to it, so heavy tails are not missed. Under
    strata or delayed entry the risk sets differ, and the covariance is taken within them.
    """
    expected = expected.astype(np.float32, copy=False)
    shares = expected * design.leverage
    threshold = float(shares.sum()) / sample_size(design)
    rows = np.flatnonzero(shares > design.uniforms * threshold)
    chances = np.minimum(shares[rows] / threshold, 1)
    weights, sample = expected[rows] / chances, design.single.take(rows, axis=0)
    if disease is not None and cumulative_hazard is not None and not disease.is_plain:
        sample -= _met_means(design.single, expected, disease, cumulative_hazard, rows)
        between = 0.0
    else:
        sums = (weights @ sample).astype(np.float64)
        between = np.outer(sums, sums) / weights.sum(dtype=np.float64)
    sample *= np.sqrt(weights)[:, None]
    information = (sample.T @ sample).astype(np.float64) - between
    return _denoised(information, design.covariance, threshold**2 * float((1 - chances).sum()))


def _denoised(sampled: np.ndarray, covariance: np.ndarray, noise: float) -> np.ndarray:
    """Shrinks toward a multiple of the covariance, which in most directions is the better guess.

    `noise` is the expected sum of the cells' squared errors. Ledoit and Wolf's weight is applied
    to the eigenvalues of the difference that noise could explain, and fades beyond them. A matrix
    that is nearly singular is left alone, so that the search finds that out.
    """
    if not noise > 0:
        return sampled
    target = covariance * (sampled.trace() / covariance.trace())
    difference = sampled - target
    weight = noise / max(np.square(difference).sum(), noise)
    if weight < _WORTH_SHRINKING or lapack.dpotrf(sampled - _NEARLY_SINGULAR * target)[1]:
        return sampled
    scaled = difference @ difference.T / (_EDGE_OF_NOISE * noise / len(sampled))
    explained = lapack.dposv(np.eye(len(sampled)) + scaled @ scaled.T, difference)[1]
    return sampled - weight * (explained + explained.T) / 2


def _met_means(
    Z: np.ndarray,
    expected: np.ndarray,
    disease: RiskSets,
    cumulative_hazard: np.ndarray,
    rows: np.ndarray,
) -> np.ndarray:
    """For each of the rows, the mean of Z in one of its risk sets, drawn by their hazards."""
    count = len(cumulative_hazard)
    before = np.where(disease.opens_stratum[:count], 0, np.roll(cumulative_hazard, 1))
    hazards = cumulative_hazard - before
    met = disease.met(hazards)
    sums = _risk_set_sums(Z, np.divide(expected, met, np.zeros(len(Z)), where=met > 0), disease)
    first, last = disease.first_steps()[rows], np.minimum(disease.slots[rows], count) - 1
    edges = np.append(0.0, np.cumsum(hazards))
    drawn = edges[first] + np.random.default_rng(1).random(len(rows)) * met[rows]
    sums = sums[np.clip(edges.searchsorted(drawn) - 1, first, last)]
    return (sums[:, :-1] / sums[:, -1:]).astype(np.float32)


def _risk_set_sums(Z: np.ndarray, risk: np.ndarray, disease: RiskSets) -> np.ndarray:
    """At each event time, the sums of Z times the risk, and then of the risk."""
    sums = np.zeros((disease.slot_count, Z.shape[1] + 1))
    _add_rows(Z, risk, disease.slots, sums)
    if disease.entries is not None:
        _add_rows(Z, -risk, disease.entries, sums)
    return disease.at_risk(sums)


def _weighted_square(matrix: np.ndarray, weights: np.ndarray) -> np.ndarray:
    roots = np.sqrt(np.maximum(weights, 0))[:, None]
    total = np.zeros((matrix.shape[1],) * 2)
    for rows in blocks(len(matrix), PRODUCT_ROWS):
        scaled = matrix[rows] * roots[rows]
        total += scaled.T @ scaled
    return total


@kernel_part
def _add_rows(Z: np.ndarray, risk: np.ndarray, slots: np.ndarray, sums: np.ndarray) -> None:
    """Adds each row of Z, and then a one, times its risk to its slot's row of `sums`."""
    for row in range(len(Z)):
        total, values, factor = sums[slots[row]], Z[row], risk[row]
        for column in range(len(values)):
            total[column] += factor * values[column]
        total[len(values)] += factor
