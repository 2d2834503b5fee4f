"""A Newton pass for many small Cox models that share their covariates and differ in one column."""

from typing import NamedTuple

import numpy as np
from numba import njit

from biobank_assets.survival.risk_sets import RiskSets


class Derivatives(NamedTuple):
    """A row a model. The second axis is the power of the time scale that weighs each event."""

    value: np.ndarray
    score: np.ndarray
    information: np.ndarray


class Sweep:
    """One disease's people, latest first, so that each risk set extends the one before."""

    def __init__(self, covariates: np.ndarray, disease: RiskSets, weights: np.ndarray) -> None:
        rank = 2 * np.minimum(disease.slots, len(disease.times)).astype(np.int64)
        rank[disease.event_rows] -= 1
        self._rows = np.argsort(-rank, kind="stable")[: np.count_nonzero(rank)]
        self._rank = rank[self._rows]
        self._covariates = np.column_stack([np.ones(len(self._rows)), covariates[self._rows]])
        self._weights, self._scale = weights[self._rows], disease.kaplan_meier_scale()

    def __call__(self, analytes: np.ndarray, columns: np.ndarray, coef: np.ndarray) -> Derivatives:
        """Each column's model at its row of `coef`, whose last value is the analyte's own."""
        models, width = coef.shape
        found = Derivatives(
            np.zeros(models), np.zeros((models, 2, width)), np.zeros((models, 3, width, width))
        )
        people = self._rows, self._rank, self._covariates, self._weights
        _sweep(analytes, columns, coef.T.copy(), *people, self._scale, *found)
        return found


@njit(cache=True, nogil=True, fastmath={"contract"})
def _sweep(
    analytes: np.ndarray,
    columns: np.ndarray,
    coef: np.ndarray,
    rows: np.ndarray,
    rank: np.ndarray,
    covariates: np.ndarray,
    weights: np.ndarray,
    scale: np.ndarray,
    value: np.ndarray,
    score: np.ndarray,
    information: np.ndarray,
) -> None:
    """Sums are of the products of (1, covariates, analyte), with the models along the last axis."""
    width, models = coef.shape
    at_risk, tied = (
        np.zeros((width + 1, width + 1, models)),
        np.zeros((width + 1, width + 1, models)),
    )
    observed, ties = np.zeros((width + 1, models)), np.zeros(models)
    x, weight, log_ratio, risk = (
        np.zeros(models),
        np.zeros(models),
        np.zeros(models),
        np.zeros(models),
    )
    for index in range(len(rows)):
        values, person = analytes[rows[index]], covariates[index]
        for model in range(models):
            x[model] = values[columns[model]]
        _risks(x, person, weights[index], coef, weight, log_ratio, risk)
        _add_products(at_risk, person, x, risk)
        if rank[index] % 2 == 0:
            continue
        _add_products(tied, person, x, risk)
        for model in range(models):
            ties[model] += weight[model] > 0
            value[model] += weight[model] * log_ratio[model]
            observed[width, model] += weight[model] * x[model]
            for j in range(width):
                observed[j, model] += weight[model] * person[j]
        if index + 1 == len(rows) or rank[index + 1] != rank[index]:
            now = scale[rank[index] // 2]
            _add_time(at_risk, tied, observed, ties, now, value, score, information)
            tied.fill(0.0)
            observed.fill(0.0)
            ties.fill(0.0)


@njit(cache=True, fastmath={"contract"})
def _risks(
    x: np.ndarray,
    person: np.ndarray,
    case_weight: float,
    coef: np.ndarray,
    weight: np.ndarray,
    log_ratio: np.ndarray,
    risk: np.ndarray,
) -> None:
    """One person in every model. Where their analyte is missing, they weigh nothing."""
    own = coef[len(coef) - 1]
    for model in range(len(x)):
        is_missing = np.isnan(x[model])
        weight[model] = 0.0 if is_missing else case_weight
        x[model] = 0.0 if is_missing else x[model]
        log_ratio[model] = x[model] * own[model]
    for j in range(1, len(person)):
        covariate, shared = person[j], coef[j - 1]
        for model in range(len(x)):
            log_ratio[model] += covariate * shared[model]
    for model in range(len(x)):
        risk[model] = weight[model] * _exp(log_ratio[model])


@njit(cache=True, inline="always")
def _exp(x: float) -> float:
    """Good to about 1e-13 within ±100. Unlike the C library's, the compiler can vectorise it."""
    small, power = max(x, -300.0) / 1024, 1.0
    for order in range(9, 0, -1):
        power = 1 + power * (small * (1 / order))
    for _ in range(10):
        power *= power
    return power


@njit(cache=True, fastmath={"contract"})
def _add_products(sums: np.ndarray, person: np.ndarray, x: np.ndarray, risk: np.ndarray) -> None:
    """Fills the upper triangle only."""
    last = len(person)
    for j in range(last):
        for k in range(j, last):
            total, product = sums[j, k], person[j] * person[k]
            for model in range(len(x)):
                total[model] += product * risk[model]
        total, covariate = sums[j, last], person[j]
        for model in range(len(x)):
            total[model] += covariate * risk[model] * x[model]
    total = sums[last, last]
    for model in range(len(x)):
        total[model] += risk[model] * x[model] * x[model]


@njit(cache=True, error_model="numpy")
def _add_time(
    at_risk: np.ndarray,
    tied: np.ndarray,
    observed: np.ndarray,
    ties: np.ndarray,
    scale: float,
    value: np.ndarray,
    score: np.ndarray,
    information: np.ndarray,
) -> None:
    """Adds Efron's terms of one event time."""
    for model in range(len(ties)):
        weight = observed[0, model] / ties[model]
        hazard = spared = whole = mixed = part = 0.0
        for index in range(int(ties[model])):
            gone = index / ties[model]
            denominator = at_risk[0, 0, model] - gone * tied[0, 0, model]
            value[model] -= weight * np.log(denominator)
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
                for power in range(3):
                    information[model, power, j - 1, k - 1] += variance
                    information[model, power, k - 1, j - 1] = information[
                        model, power, j - 1, k - 1
                    ]
                    variance *= scale
