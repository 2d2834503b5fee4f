"""Runs the searches of many diseases in step, so that they share each pass over the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from biobank_assets.learning.gate import OK
from biobank_assets.survival.design import Design, blocks
from biobank_assets.survival.information import sample_size
from biobank_assets.survival.likelihood import Likelihood
from biobank_assets.survival.model import CoxModel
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
        model = CoxModel(
            coef=np.nan_to_num(coef),
            centre=design.centre,
            times=disease.times,
            cumulative_hazard=search.last.cumulative_hazard,
            follow_up=disease.follow_up,
        )
        summary = search.last.value, search.effective_parameters
        return cls(OK, design.aliased, coef, ridge, model, *summary)


def solve(
    design: Design,
    diseases: Sequence[RiskSets],
    weights: np.ndarray,
    penalty: Penalty,
    *,
    is_rough: bool = False,
) -> list[Solution]:
    """Fits each disease. A rough fit may stop a thousandth of a standard error from the maximum."""
    is_small = design.rows <= 2 * sample_size(design) or not design.width
    solutions = []
    for batch in blocks(len(diseases), BATCH):
        kind = ExactSearch if is_small else Search
        searches = [kind(design, disease, weights, penalty) for disease in diseases[batch]]
        if is_small:
            _run(searches, design.double)
        elif is_rough:
            for search in _run(searches, design.single):
                search.status = OK
        else:
            double = design.double
            _run(_run(searches, design.single), double)
        solutions += [Solution.of(_retried(search, penalty)) for search in searches]
    return solutions


def own_design(design: Design, disease: RiskSets, penalty: Penalty) -> tuple[Design, RiskSets]:
    """The design and risk sets of just the people who are ever in one of a disease's risk sets."""
    rows = np.flatnonzero(disease.slots)
    return Design(design.X[rows], design.names, penalty.ridge > 0), disease.of_people(rows)


def _run(searches: Sequence[Search], Z: np.ndarray) -> list[Search]:
    """Searches as far as Z's precision allows, and returns those that could go further."""
    searches = [search for search in searches if search.status is None]
    if not searches:
        return []
    is_double = Z.dtype == np.float64
    likelihood = Likelihood(Z, [search.disease for search in searches], searches[0].weights)
    while active := {
        index: search
        for index, search in enumerate(searches)
        if search.status is None and (is_double or not search.is_roughly_done)
    }:
        evaluations = likelihood(list(active), np.stack([s.trial for s in active.values()]))
        for search, evaluation in zip(active.values(), evaluations, strict=True):
            search.update(evaluation, is_double=is_double)
    return [search for search in searches if search.status is None]


def _retried(search: Search, penalty: Penalty) -> Search:
    """A search that failed is repeated by Newton's method on its own people, to name the cause."""
    if search.status in (OK, NO_EVENTS):
        return search
    design, disease = own_design(search.design, search.disease, penalty)
    alone = ExactSearch(design, disease, search.weights[search.disease.slots > 0], penalty)
    _run([alone], design.double)
    return alone
