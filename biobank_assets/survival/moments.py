"""A Newton pass for many small Cox models that share their covariates and differ in one column."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from biobank_assets.survival.cache_lines import (
    CACHE_LINE,
    aligned_zeros,
    inner_part,
    kernel_part,
    prefetch,
)
from biobank_assets.survival.risk_sets import RiskSets

_TOGETHER = 4
"""People of one rank are added this many at a time, so that each sum is stored less often."""


class Derivatives(NamedTuple):
    """A row a model. The second axis is the power of the time scale that weighs each event."""

    score: np.ndarray
    information: np.ndarray


class Sweep:
    """One disease's people, latest first, so that each risk set extends the one before.

    A person's rank is twice the number of event times that they reach, less one for a case. Under
    delayed entry they come again at the rank of their entry, with a negative weight.
    """

    def __init__(
        self, covariates: np.ndarray, disease: RiskSets, weights: np.ndarray, scale: np.ndarray
    ) -> None:
        """`scale` has the time scale's value at each event time."""
        rank = 2 * np.minimum(disease.slots, len(disease.times)).astype(np.int64)
        rank[disease.event_rows] -= 1
        if disease.entries is not None:
            rank = np.append(rank, 2 * disease.entries.astype(np.int64) * (rank > 0))
        order = np.argsort(-rank, kind="stable")[: np.count_nonzero(rank)]
        is_entry = order >= len(weights)
        self._rows, self._rank = order - len(weights) * is_entry, rank[order]
        self._covariates = np.ones((len(self._rows) + _TOGETHER, covariates.shape[1] + 1))
        self._covariates[: len(self._rows), 1:] = covariates[self._rows]
        self._weights = weights[self._rows] * (1 - 2 * is_entry)
        self._times = scale, disease.opens_stratum

    def __call__(self, analytes: np.ndarray, columns: np.ndarray, coef: np.ndarray) -> Derivatives:
        """Each column's model at its row of `coef`, whose last value is the analyte's own."""
        wanted, width = coef.shape
        models = wanted + -wanted % (CACHE_LINE // 8)  # the first few are repeated, to fill a line
        repeated = np.arange(models) % wanted
        by_column = aligned_zeros(width, models, np.float64)
        by_column[:] = coef[repeated].T
        found = np.zeros((models, 2, width)), np.zeros((models, 3, width, width))
        people = self._rows, self._rank, self._covariates, self._weights
        own, arrays = columns[repeated].astype(np.uint32), [*_workspace(width + 1, models), *found]
        _sweep(analytes, own, by_column, *people, *self._times, *arrays)
        score, upper = (array[:wanted] for array in found)
        return Derivatives(score, upper + np.triu(upper, 1).mT)


def _workspace(terms: int, models: int) -> list[np.ndarray]:
    """The arrays of `_sweep`, from `at_risk` to `pull`."""
    shapes = (terms, terms), (terms, terms), (terms,), (), *[(_TOGETHER,)] * 3
    return [aligned_zeros(math.prod(s), models, np.float64).reshape(*s, models) for s in shapes]


@kernel_part
def _sweep(
    analytes: np.ndarray,
    columns: np.ndarray,
    coef: np.ndarray,
    rows: np.ndarray,
    rank: np.ndarray,
    covariates: np.ndarray,
    weights: np.ndarray,
    scale: np.ndarray,
    opens_stratum: np.ndarray,
    at_risk: np.ndarray,
    tied: np.ndarray,
    observed: np.ndarray,
    ties: np.ndarray,
    x: np.ndarray,
    risk: np.ndarray,
    pull: np.ndarray,
    score: np.ndarray,
    information: np.ndarray,
) -> None:
    """Sums are of the products of (1, covariates, analyte), with the models along the last axis."""
    start, run = 0, _adjacent(columns)
    while start < len(rows):
        count = 1
        while count < min(_TOGETHER, len(rows) - start) and rank[start + count] == rank[start]:
            count += 1
        people, is_cases = covariates[start : start + _TOGETHER], rank[start] % 2 == 1
        for person in range(count):
            prefetch(analytes, rows[min(start + person + 6, len(rows) - 1)])
            _log_ratios(analytes[rows[start + person]], columns, run, people, person, coef, x, risk)
            weight = weights[start + person]
            if is_cases:
                _add_case(observed, ties, people, person, weight, x)
            _to_risks(x, risk, pull, person, weight)
        for person in range(count, _TOGETHER):
            for model in range(len(columns)):
                risk[person, model] = pull[person, model] = 0.0
        for turn in range(1 + is_cases):
            _add_products(tied if turn else at_risk, people, x, risk, pull)
        start += count
        if is_cases and (start == len(rows) or rank[start] != rank[start - 1]):
            step = rank[start - 1] // 2
            _add_time(at_risk, tied, observed, ties, scale[step], score, information)
            _end_time(at_risk, tied, observed, ties, opens_stratum[step])


@inner_part
def _adjacent(columns: np.ndarray) -> int:
    """How many of the first columns lie side by side."""
    run = 0
    while run < len(columns) and columns[run] == columns[0] + run:
        run += 1
    return run


@inner_part
def _log_ratios(
    values: np.ndarray,
    columns: np.ndarray,
    run: int,
    people: np.ndarray,
    person: int,
    coef: np.ndarray,
    x: np.ndarray,
    log_ratio: np.ndarray,
) -> None:
    """Fills one person's row of `x` and of `log_ratio`. The first `run` columns are adjacent."""
    adjacent = values[columns[0] :]
    for model in range(run):
        x[person, model] = adjacent[model]
    for model in range(run, len(columns)):
        x[person, model] = values[columns[model]]
    for model in range(len(columns)):
        log_ratio[person, model] = x[person, model] * coef[len(coef) - 1, model]
    for j in range(1, len(coef)):
        covariate = people[person, j]
        for model in range(len(columns)):
            log_ratio[person, model] += covariate * coef[j - 1, model]


@inner_part
def _add_case(
    observed: np.ndarray,
    ties: np.ndarray,
    people: np.ndarray,
    person: int,
    weight: float,
    x: np.ndarray,
) -> None:
    width = people.shape[1]
    for model in range(len(ties)):
        if not np.isnan(x[person, model]):
            ties[model] += 1
            observed[width, model] += weight * x[person, model]
            for j in range(width):
                observed[j, model] += weight * people[person, j]


@inner_part
def _to_risks(
    x: np.ndarray, risk: np.ndarray, pull: np.ndarray, person: int, weight: float
) -> None:
    """From log ratios, in place. Where the analyte is missing, the person weighs nothing."""
    for model in range(x.shape[1]):
        is_missing, ratio = np.isnan(x[person, model]), fast_exp(risk[person, model])
        own, value = (0.0, 0.0) if is_missing else (weight * ratio, x[person, model])
        risk[person, model], x[person, model], pull[person, model] = own, value, own * value


@njit(inline="always")
def fast_exp(x: float) -> float:
    """Good to 1e-12 within ±25 and 1e-6 within ±100. The compiler can vectorise it, and its terms
    are summed in pairs so that few operations wait for each other."""
    s = max(x, -300.0) / 256
    s2 = s * s
    low = (1 + s) + s2 * (1 / 2 + s * (1 / 6))
    high = (1 / 24 + s * (1 / 120)) + s2 * (1 / 720 + s * (1 / 5040) + s2 * (1 / 40320))
    power = low + (s2 * s2) * high
    for _ in range(8):
        power *= power
    return power


@inner_part
def _add_products(
    sums: np.ndarray, people: np.ndarray, x: np.ndarray, risk: np.ndarray, pull: np.ndarray
) -> None:
    """Fills the upper triangle only. `pull` is `risk` times `x`."""
    last = people.shape[1]
    for j in range(last):
        for k in range(j, last):
            a, b = people[0, j] * people[0, k], people[1, j] * people[1, k]
            c, d = people[2, j] * people[2, k], people[3, j] * people[3, k]
            for m in range(x.shape[1]):
                sums[j, k, m] += a * risk[0, m] + b * risk[1, m] + c * risk[2, m] + d * risk[3, m]
        a, b, c, d = people[0, j], people[1, j], people[2, j], people[3, j]
        for m in range(x.shape[1]):
            sums[j, last, m] += a * pull[0, m] + b * pull[1, m] + c * pull[2, m] + d * pull[3, m]
    for m in range(x.shape[1]):
        first = pull[0, m] * x[0, m] + pull[1, m] * x[1, m]
        sums[last, last, m] += first + pull[2, m] * x[2, m] + pull[3, m] * x[3, m]


@inner_part
def _add_time(
    at_risk: np.ndarray,
    tied: np.ndarray,
    observed: np.ndarray,
    ties: np.ndarray,
    scale: float,
    score: np.ndarray,
    information: np.ndarray,
) -> None:
    """Adds Efron's terms of one event time, to the information's upper triangle."""
    for model in range(len(ties)):
        weight = observed[0, model] / ties[model]
        hazard = spared = whole = mixed = part = 0.0
        for index in range(int(ties[model])):
            gone = index / ties[model]
            denominator = at_risk[0, 0, model] - gone * tied[0, 0, model]
            term = weight / denominator
            hazard, spared = hazard + term, spared + gone * term
            term /= denominator
            whole, mixed, part = whole + term, mixed + gone * term, part + gone * gone * term
        for j in range(1, len(at_risk)):
            all_j, tied_j = at_risk[0, j, model], tied[0, j, model]
            residual = observed[j, model] - hazard * all_j + spared * tied_j
            score[model, 0, j - 1] += residual
            score[model, 1, j - 1] += residual * scale
            for k in range(j, len(at_risk)):
                all_k, tied_k = at_risk[0, k, model], tied[0, k, model]
                variance = hazard * at_risk[j, k, model] - spared * tied[j, k, model]
                variance -= whole * all_j * all_k + part * tied_j * tied_k
                variance += mixed * (all_j * tied_k + tied_j * all_k)
                information[model, 0, j - 1, k - 1] += variance
                information[model, 1, j - 1, k - 1] += variance * scale
                information[model, 2, j - 1, k - 1] += variance * scale * scale


@inner_part
def _end_time(
    at_risk: np.ndarray, tied: np.ndarray, observed: np.ndarray, ties: np.ndarray, is_first: bool
) -> None:
    """Forgets its cases and, if it is the first of its stratum, its risk set."""
    for cell in range(tied.size):
        tied.flat[cell] = 0.0
    for cell in range(at_risk.size if is_first else 0):
        at_risk.flat[cell] = 0.0
    for cell in range(observed.size):
        observed.flat[cell] = 0.0
    for model in range(len(ties)):
        ties[model] = 0.0
