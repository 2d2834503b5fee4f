"""Runs the searches of many diseases in step, so that they share each pass over the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from biobank_assets.stats.gate import OK
from biobank_assets.survival.cox_model import CoxModel
from biobank_assets.survival.design import Design
from biobank_assets.survival.information import sample_size
from biobank_assets.survival.likelihood import Evaluation, Likelihood
from biobank_assets.survival.penalty import Penalty
from biobank_assets.survival.risk_sets import RiskSets
from biobank_assets.survival.search import NO_EVENTS, ExactSearch, Search

BATCH = 64
"""Diseases fitted together. More would gain little speed, and take more memory."""


@dataclass(frozen=True)
class Solution:
    """One disease's fit. Unless its status is OK, it has no numbers."""

    status: str
    aliased: dict[str, str]
    coef: np.ndarray
    ridge: np.ndarray
    model: CoxModel | None = None
    log_likelihood: float = np.nan
    effective_parameters: float = np.nan

    @classmethod
    def of(cls, search: Search) -> Self:
        design, disease = search.design, search.disease
        ridge = design.widened(search.ridge)
        if search.status != OK:
            return cls(str(search.status), design.aliased, np.full_like(ridge, np.nan), ridge)
        coef = design.widened(design.to_coef @ search.trial)
        model = cox_model(disease, np.nan_to_num(coef), design.centre, search.last)
        summary = search.last.value, search.effective_parameters
        return cls(OK, design.aliased, coef, ridge, model, *summary)


def cox_model(disease: RiskSets, coef: np.ndarray, centre: np.ndarray, at: Evaluation) -> CoxModel:
    return CoxModel(
        coef=coef,
        centre=centre,
        times=disease.times,
        cumulative_hazard=at.cumulative_hazard,
        reference=at.reference,
        follow_up=disease.follow_up,
        first_time=disease.first_time,
    )


def solve(
    design: Design, diseases: Sequence[RiskSets], weights: np.ndarray, penalty: Penalty
) -> list[Solution]:
    """Fits a batch of diseases."""
    only_predicts = penalty.shares is not None  # it needs few steps, so approximations always pay
    is_quick = (only_predicts or design.rows > 2 * sample_size(design)) and design.width > 0
    kind = Search if is_quick else ExactSearch
    searches = [kind(design, disease, weights, penalty) for disease in diseases]
    _run([search for search in searches if search.status is None], is_quick)
    return [Solution.of(_retried(search, penalty)) for search in searches]


def own_design(design: Design, disease: RiskSets, penalty: Penalty) -> tuple[Design, RiskSets]:
    """The design and risk sets of just the people who are ever in one of a disease's risk sets."""
    rows = np.flatnonzero(disease.slots)
    return Design(design.X[rows], design.names, penalty.ridge), disease.of_people(rows)


def _run(searches: Sequence[Search], starts_single: bool) -> None:
    if not searches:
        return
    first = searches[0]
    likelihood = Likelihood(first.design, [search.disease for search in searches], first.weights)
    if starts_single:
        for search, event_sum in zip(searches, likelihood.event_sums, strict=True):
            if search.disease.is_plain:
                search.guess(event_sum)
    for is_double in (False, True) if starts_single else (True,):
        while active := {
            index: search
            for index, search in enumerate(searches)
            if search.status is None and (is_double or not search.needs_double)
        }:
            points = np.stack([search.trial for search in active.values()])
            evaluations = likelihood(list(active), points, is_double)
            for search, evaluation in zip(active.values(), evaluations, strict=True):
                search.update(evaluation, is_double=is_double)


def _retried(search: Search, penalty: Penalty) -> Search:
    """A search that failed is repeated by Newton's method on its own people, to name the cause."""
    if search.status in (OK, NO_EVENTS):
        return search
    design, disease = own_design(search.design, search.disease, penalty)
    alone = ExactSearch(design, disease, search.weights[search.disease.slots > 0], penalty)
    _run([alone], starts_single=False)
    return alone
