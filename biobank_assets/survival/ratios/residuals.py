"""Score residuals of many small Cox models that share their covariates and differ in one column."""

from typing import NamedTuple

import numpy as np

from biobank_assets.survival.cache_lines import inner_part, kernel_part
from biobank_assets.survival.design import blocks
from biobank_assets.survival.moments import fast_exp
from biobank_assets.survival.risk_sets import RiskSets

_MOST_LEVERAGE = 0.75


class People(NamedTuple):
    """A row each. `analytes` has NaN for a gap."""

    covariates: np.ndarray
    analytes: np.ndarray
    weights: np.ndarray


class _Models(NamedTuple):
    """Along the last axis, so that loops over them are vectorised."""

    columns: np.ndarray
    coef: np.ndarray
    direction: np.ndarray


def score_residuals(
    people: People,
    disease: RiskSets,
    columns: np.ndarray,
    coef: np.ndarray,
    direction: np.ndarray,
    *,
    scale: np.ndarray | None = None,
    variance: np.ndarray | None = None,
) -> np.ndarray:
    """Each person's weighted share of each column's score, projected on its row of `direction`.

    With a `scale`, each event time's share is multiplied by its value. Along the analyte's row of
    the covariance, the result is the influence on its coefficient (dfbeta). Given its
    `variance`, that is divided by the share of the information that is left without the person, as
    in HC3 errors: otherwise the few extreme values that hold a slope down count too little.
    """
    models = _Models(columns.astype(np.uint32), coef.T.copy(), direction.T.copy())
    entries = disease.slots[:0] if disease.entries is None else disease.entries
    case = np.zeros(len(disease.slots), np.uint32)  # from 1
    case[disease.event_rows] = np.arange(1, disease.events + 1)
    by_slot, by_case = (
        np.zeros((rows, 2, len(coef))) for rows in (disease.slot_count, disease.events + 1)
    )
    places, own = (disease.slots, entries, case), np.zeros((2, len(coef)))
    _add_people(people, models, *places, own, by_slot, by_case)
    hazards, of_cases = np.zeros((len(disease.times), 3, len(coef))), np.zeros(by_case.shape[::2])
    _efron(
        by_case[1:],
        people.weights[disease.event_rows],
        disease.first_event,
        np.ones(len(disease.times)) if scale is None else scale,
        disease.at_risk(by_slot),
        hazards,
        of_cases,
    )
    per_information = np.zeros(len(coef))
    if variance is not None:
        np.divide(1, variance, out=per_information, where=variance > 0)
    met, residuals = disease.accumulated(hazards), np.empty((len(case), len(coef)))
    _fill(residuals, people, models, *places, np.zeros_like(own), met, of_cases, per_information)
    return residuals


@inner_part
def _person(people: People, row: int, weight: float, models: _Models, own: np.ndarray) -> None:
    """Fills `own` with their weighted risk and their projected value. A gap has no risk."""
    columns, coef, direction = models
    last = len(coef) - 1
    for model in range(len(columns)):
        own[1, model] = people.analytes[row, columns[model]]
    for model in range(len(columns)):
        own[0, model] = own[1, model] * coef[last, model]
        own[1, model] *= direction[last, model]
    for j in range(last):
        covariate = people.covariates[row, j]
        for model in range(len(columns)):
            own[0, model] += covariate * coef[j, model]
            own[1, model] += covariate * direction[j, model]
    for model in range(len(columns)):
        is_missing, ratio = np.isnan(own[1, model]), fast_exp(own[0, model])
        own[0, model] = 0.0 if is_missing else weight * ratio
        own[1, model] = 0.0 if is_missing else own[1, model]


@inner_part
def _add(totals: np.ndarray, slot: int, sign: float, own: np.ndarray) -> None:
    for model in range(own.shape[1]):
        totals[slot, 0, model] += sign * own[0, model]
        totals[slot, 1, model] += sign * own[0, model] * own[1, model]


@kernel_part
def _add_people(
    people: People,
    models: _Models,
    slots: np.ndarray,
    entries: np.ndarray,
    case: np.ndarray,
    own: np.ndarray,
    by_slot: np.ndarray,
    by_case: np.ndarray,
) -> None:
    """Totals the risks, and their products with the values. Each case's own pair is kept."""
    for row in range(len(slots)):
        if not slots[row]:
            continue
        _person(people, row, people.weights[row], models, own)
        _add(by_slot, slots[row], 1.0, own)
        if len(entries):
            _add(by_slot, entries[row], -1.0, own)
        if case[row]:
            for model in range(own.shape[1]):
                by_case[case[row], 0, model] = own[0, model]
                by_case[case[row], 1, model] = own[1, model]


@kernel_part
def _efron(
    by_case: np.ndarray,
    weights: np.ndarray,
    first_event: np.ndarray,
    scale: np.ndarray,
    at_risk: np.ndarray,
    hazards: np.ndarray,
    of_cases: np.ndarray,
) -> None:
    """Fills in each time's hazard, times the risk set's mean to the power of 0, 1 and 2. Also, from
    the second row, what each case's residual has beyond that of someone censored then."""
    for step in range(len(scale)):
        for model in range(by_case.shape[2]):
            ties, weight, tied, tied_value = 0, 0.0, 0.0, 0.0
            for case in range(first_event[step], first_event[step + 1]):
                risk, value = by_case[case, 0, model], by_case[case, 1, model]
                if risk > 0:
                    ties, weight = ties + 1, weight + weights[case]
                    tied, tied_value = tied + risk, tied_value + risk * value
            spared = spared_mean = centre = 0.0
            for index in range(ties):
                gone = index / ties
                size = at_risk[step, 0, model] - gone * tied
                mean = (at_risk[step, 1, model] - gone * tied_value) / size
                hazard = scale[step] * weight / (ties * size)
                hazards[step, 0, model] += hazard
                hazards[step, 1, model] += hazard * mean
                hazards[step, 2, model] += hazard * mean * mean
                spared, spared_mean = spared + gone * hazard, spared_mean + gone * hazard * mean
                centre += mean / ties
            for case in range(first_event[step], first_event[step + 1]):
                risk, value = by_case[case, 0, model], by_case[case, 1, model]
                if risk > 0:
                    observed = scale[step] * weights[case] * (value - centre)
                    of_cases[case + 1, model] = observed - risk * (spared_mean - value * spared)


@kernel_part
def _fill(
    residuals: np.ndarray,
    people: People,
    models: _Models,
    slots: np.ndarray,
    entries: np.ndarray,
    case: np.ndarray,
    own: np.ndarray,
    met: np.ndarray,
    of_cases: np.ndarray,
    per_information: np.ndarray,
) -> None:
    """`met` has the cumulative hazards by slot."""
    for row in range(len(residuals)):
        if slots[row]:
            _person(people, row, people.weights[row], models, own)
        last, place = slots[row], case[row]
        first = entries[row] if len(entries) else np.uint32(0)
        for model in range(residuals.shape[1]):
            risk, value = own[0, model], own[1, model]
            hazard = met[last, 0, model] - met[first, 0, model]
            mean = met[last, 1, model] - met[first, 1, model]
            square = met[last, 2, model] - met[first, 2, model]
            held = risk * (value * (value * hazard - 2 * mean) + square)
            leverage = min(held * per_information[model], _MOST_LEVERAGE)
            own[0, model] = (risk * (mean - value * hazard) + of_cases[place, model]) / (
                1 - leverage
            )
        for model in range(residuals.shape[1]):
            residuals[row, model] = own[0, model]


@kernel_part
def per_sd(
    influence: np.ndarray,
    people: People,
    columns: np.ndarray,
    mean: np.ndarray,
    sd: np.ndarray,
    factor: np.ndarray,
) -> None:
    """In place, from the influence on coefficients to that on their products with the SDs.

    `factor` is what a unit of weighted squared deviation adds to a product, through its SD.
    """
    for row in range(len(influence)):
        weight = people.weights[row]
        for model in range(len(columns)):
            deviation = people.analytes[row, columns[model]] - mean[model]
            through_sd = weight * factor[model] * (deviation * deviation - sd[model] * sd[model])
            through_sd = 0.0 if np.isnan(through_sd) else through_sd
            influence[row, model] = influence[row, model] * sd[model] + through_sd


def even_powers(influence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's sums of squares and of fourth powers."""
    second, fourth = np.zeros((2, influence.shape[1]))
    for rows in blocks(len(influence)):
        squares = np.square(influence[rows])
        second += np.einsum("ij->j", squares)
        fourth += np.einsum("ij,ij->j", squares, squares)
    return second, fourth
