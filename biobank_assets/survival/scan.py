"""The scan: every arm's Cox model of every disease, judged on people it was not fitted on."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from biobank_assets.stats.gate import OK, TOO_FEW, gate
from biobank_assets.survival.evaluation import Replicates, RiskScorer
from biobank_assets.survival.features import ArmDesign, Block
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.plan import EVERYONE, Arm, ScanPlan
from biobank_assets.survival.results import ArmResult, DiseaseResult, fold_inflation
from biobank_assets.survival.risk_sets import RiskSets
from biobank_assets.survival.search import NO_EVENTS
from biobank_assets.survival.solver import Solution
from biobank_assets.survival.splits import Population, Preprocessing, fit_preprocessor
from biobank_assets.threads import Once

_PROBES = 2000
"""People whom every fold's model scores, to show how much of a score is training noise."""

_KEPT_CELLS = 250_000_000
"""Matrices are kept for later batches of diseases if they fit in about 2 GB."""

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


class _Fit(NamedTuple):
    """An arm and a disease, trained without one fold."""

    solution: Solution
    training_n: int
    training_events: int
    held_out: np.ndarray
    """The risks of that fold's people."""
    probes: np.ndarray


@dataclass(frozen=True)
class Scan:
    """`people` is as `splits.placed` gives it, and each block has a row for each of them."""

    plan: ScanPlan
    people: pl.DataFrame
    blocks: Mapping[str, pl.DataFrame]
    preprocessing: Preprocessing
    has_many_batches: bool = False
    _shared: Once = field(default_factory=Once)

    def run(self, outcomes: Outcomes, mapper: Mapper = map) -> list[DiseaseResult]:
        """A result for each disease. `mapper` may fit the arms side by side."""
        results = [DiseaseResult() for _ in range(outcomes.diseases)]
        for name in dict.fromkeys(arm.population for arm in self.plan.arms):
            population = Population.of(name, self.people, self.plan)
            for disease, arms in self._evaluate(population, outcomes, mapper):
                results[disease].add(arms, self.plan.comparisons)
        return results

    def _evaluate(
        self, population: Population, outcomes: Outcomes, mapper: Mapper
    ) -> Iterator[tuple[int, dict[Arm, ArmResult]]]:
        """Each disease, with the results of the population's arms."""
        arms = [arm for arm in self.plan.arms if arm.population == population.name]
        chosen = {}
        for disease, (n, events) in enumerate(outcomes.sizes(population.rows)):
            status = gate({"events": events}, self.plan.min_events)
            counted = ArmResult(status, population.evaluation, n, events)
            if status == OK:
                chosen[disease] = counted
            else:
                yield disease, dict.fromkeys(arms, counted)
        if not chosen:
            return

        if len(chosen) < outcomes.diseases:
            outcomes = outcomes.of_diseases(list(chosen))
        fits = self._fit(population, arms, outcomes, mapper)
        rows = [population.held_out_rows(fold) for fold in population.held_out]
        folds = np.repeat(population.held_out, list(map(len, rows)))
        draw = partial(Replicates, folds, self.plan.replicates, self.plan.seed)
        replicates = self._shared.get(population.name, draw)
        scored = outcomes.of_people(np.concatenate(rows))
        for index, (disease, counted) in enumerate(chosen.items()):
            scorer = RiskScorer(replicates, scored, index)
            yield (
                disease,
                {a: _evaluated([f[index] for f in fits[a]], scorer, counted) for a in arms},
            )

    def _fit(
        self, population: Population, arms: list[Arm], outcomes: Outcomes, mapper: Mapper
    ) -> dict[Arm, list[list[_Fit]]]:
        """By arm, fold and disease. The last fold's models are the ones to store."""
        fits: dict[Arm, list[list[_Fit]]] = {arm: [] for arm in arms}
        for share in dict.fromkeys(arm.training_share for arm in arms):
            sharing = [arm for arm in arms if arm.training_share == share]
            stored = [population.final_fold] if share == 1 else []
            for fold in dict.fromkeys([*population.held_out, *stored]):
                split = _Split(self, population, fold, share, outcomes)
                for arm, by_disease in zip(sharing, mapper(split.fit, sharing), strict=True):
                    fits[arm].append(by_disease)
        return fits

    def features(self, key: Hashable, build: Callable[[], ArmDesign]) -> ArmDesign:
        """Builds an arm's matrices, unless an earlier batch's have been kept."""
        columns = sum(self.blocks[name].width for arm in self.plan.arms for name in arm.blocks)
        splits = len(Population.of(EVERYONE, self.people, self.plan).held_out)
        is_kept = self.has_many_batches and self.people.height * columns * splits < _KEPT_CELLS
        return self._shared.get(key, build) if is_kept else build()


class _Split:
    """A population without one fold, and perhaps thinned to a share."""

    def __init__(
        self, scan: Scan, population: Population, fold: int | None, share: float, outcomes: Outcomes
    ) -> None:
        self._scan, self._key, self._blocks = scan, (population.name, fold, share), Once()
        self._training, self._held_out = (
            population.training(fold, share),
            population.held_out_rows(fold),
        )
        probes = population.rows[:: 1 + len(population.rows) // _PROBES]
        self._scored = np.append(self._held_out, probes)
        is_final = fold == population.final_fold and share == 1
        self._preprocessors = scan.preprocessing.by_population[population.name] if is_final else {}
        self._sizes = outcomes.sizes(self._training)
        self._diseases = [
            RiskSets.of(outcomes.of_diseases(slice(d, d + 1)).of_people(self._training), 0)
            for d in range(outcomes.diseases)
        ]

    def fit(self, arm: Arm) -> list[_Fit]:
        if len(self._training):
            features = self._scan.features((self._key, arm.blocks), partial(self._features, arm))
            solutions, risks = features.fit(self._diseases)
        else:
            nothing = Solution(NO_EVENTS, {}, np.empty(0), np.empty(0))
            solutions, risks = [nothing] * len(self._sizes), np.empty((len(self._sizes), 0))
        return [
            _Fit(solution, *sizes, *np.split(risk, [len(self._held_out)]))
            for solution, sizes, risk in zip(solutions, self._sizes, risks, strict=True)
        ]

    def _features(self, arm: Arm) -> ArmDesign:
        return ArmDesign([self._block(name) for name in arm.blocks])

    def _block(self, name: str) -> Block:
        """Held until the split is done only if another arm has it too."""
        is_shared = sum(name in arm.blocks for arm in self._scan.plan.arms) > 1
        build = partial(self._preprocessed, name)
        return self._blocks.get(name, build) if is_shared else build()

    def _preprocessed(self, name: str) -> Block:
        frame = self._scan.blocks[name]
        fitted = self._preprocessors.get(name) or fit_preprocessor(frame, self._training)
        return Block.of(frame, fitted, self._training, self._scored)


def _evaluated(fits: list[_Fit], scorer: RiskScorer, counted: ArmResult) -> ArmResult:
    scoring = [fit for fit in fits if len(fit.held_out)] or fits
    counted = replace(
        counted,
        training_n=round(np.mean([fit.training_n for fit in scoring])),
        training_events=round(np.mean([fit.training_events for fit in scoring])),
    )
    if failed := [fit.solution.status for fit in fits if fit.solution.status != OK]:
        is_empty = failed[0] == NO_EVENTS
        return replace(counted, status=f"{TOO_FEW} training events" if is_empty else failed[0])
    if not scorer.has_pairs:
        return replace(counted, status=f"{TOO_FEW} held-out events")
    assessment = scorer.assess(np.concatenate([fit.held_out for fit in scoring]))
    inflation = fold_inflation(np.array([fit.probes for fit in scoring], np.float64))
    return replace(counted, solution=fits[-1].solution, assessment=assessment, inflation=inflation)
