"""The scan: every arm's Cox model of every disease, judged on people it was not fitted on."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from biobank_assets.memory import release_memory
from biobank_assets.stats.gate import OK, TOO_FEW, gate
from biobank_assets.stats.preprocess import Feature, Preprocessor
from biobank_assets.survival.evaluation import Replicates, RiskScorer
from biobank_assets.survival.factored import Features
from biobank_assets.survival.features import ArmDesign, Block
from biobank_assets.survival.interactions import fit_interactions, most_bytes
from biobank_assets.survival.likelihood import at_log_ratios
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.plan import Arm, ScanPlan
from biobank_assets.survival.results import ArmResult, DiseaseResult, Row, is_due
from biobank_assets.survival.risk_sets import RiskSets
from biobank_assets.survival.search import NO_EVENTS
from biobank_assets.survival.signatures import project
from biobank_assets.survival.solver import Solution, cox_model
from biobank_assets.survival.splits import (
    FOLDS,
    HELD_OUT,
    Population,
    Preprocessing,
    fit_preprocessor,
)
from biobank_assets.survival.width import fits_at_once
from biobank_assets.threads import Once, map_threads

_PROBES = 2000
"""People whom every fold's model scores, to show how much of a score is training noise."""

_KEPT_CELLS = 250_000_000
"""Matrices are kept for later batches of diseases if they fit in about 2 GB."""


class _Fit(NamedTuple):
    """An arm and a disease, trained without one fold."""

    fold: int | None
    solution: Solution
    training_n: int
    training_events: int
    held_out: np.ndarray
    """The risks of that fold's people."""
    probes: np.ndarray
    chosen: Sequence[tuple[Feature, float]] = ()
    """A signature's analytes, with their coefficients."""


_Found = dict[tuple[Arm, int], _Fit]
"""One fold's, by arm and disease."""
_Fits = dict[tuple[Arm, int], list[_Fit]]


@dataclass(frozen=True)
class Scan:
    """`people` is as `splits.assign_folds` gives it, and each block has a row for each of them."""

    plan: ScanPlan
    people: pl.DataFrame
    blocks: Mapping[str, Features]
    preprocessing: Preprocessing
    has_many_batches: bool = False
    _shared: Once = field(default_factory=Once)

    def run(self, outcomes: Outcomes, threads: int = 1) -> list[DiseaseResult]:
        """A result for each disease. Each thread may hold the matrices of one fold."""
        results = [DiseaseResult() for _ in range(outcomes.diseases)]
        for name in dict.fromkeys(arm.population for arm in self.plan.arms):
            self._evaluate(Population.of(name, self.people, self.plan), outcomes, threads, results)
        return results

    def _evaluate(
        self, population: Population, outcomes: Outcomes, threads: int, results: list[DiseaseResult]
    ) -> None:
        """Adds the population's arms to each disease's results."""
        arms = [arm for arm in self.plan.arms if arm.population == population.name]
        additive, comparisons = [arm for arm in arms if not arm.interacting], self.plan.comparisons
        counted = {}
        for disease, (n, events) in enumerate(outcomes.sizes(population.rows)):
            status = gate({"events": events}, self.plan.min_events)
            result = ArmResult(status, population.evaluation_of(events), n, events)
            if status == OK:
                counted[disease] = result
            else:
                results[disease].add(dict.fromkeys(additive, result), comparisons)

        fits = self._fit(population, additive, outcomes, counted, threads)

        def judge(disease: int) -> set[Arm]:
            """The controls that the disease awaits. It is then scored again with them, since
            assessments are too large to keep."""
            scorer = self._scorer(population, outcomes, disease, counted[disease].evaluation)
            own = (arm for arm in arms if (arm, disease) in fits)
            found = {arm: _evaluated(fits[arm, disease], scorer, counted[disease]) for arm in own}
            unfitted = (p for p in comparisons if p.arm in found and p.baseline not in found)
            if not (awaited := {pair.baseline for pair in unfitted if is_due(pair, found)}):
                results[disease].add(found, comparisons)
            return awaited

        release_memory()
        awaiting = dict(zip(counted, map_threads(threads, judge, counted), strict=True))
        for control in (arm for arm in arms if arm.interacting):
            start = next(arm for arm in additive if arm.underlies(control))
            starts = {d: fits[start, d] for d, awaited in awaiting.items() if control in awaited}
            fits |= self._fit_interactions(population, control, outcomes, starts, threads)
        map_threads(threads, judge, [disease for disease, awaited in awaiting.items() if awaited])

    def _scorer(
        self, population: Population, outcomes: Outcomes, disease: int, evaluation: str
    ) -> RiskScorer:
        def resampled() -> tuple[np.ndarray, Replicates]:
            by_fold = [population.held_out_rows(fold) for fold in HELD_OUT[evaluation]]
            folds = np.repeat(HELD_OUT[evaluation], list(map(len, by_fold)))
            return np.concatenate(by_fold), Replicates(folds, self.plan.replicates, self.plan.seed)

        rows, replicates = self._shared.get((population.name, evaluation), resampled)
        return RiskScorer(replicates, _one(outcomes, disease, rows), 0)

    def _fit(
        self,
        population: Population,
        arms: list[Arm],
        outcomes: Outcomes,
        counted: Mapping[int, ArmResult],
        threads: int,
    ) -> _Fits:
        """The last fit of each is the one to store."""

        def without(share: float, own_threads: int, fold: int | None) -> _Found:
            sharing = [arm for arm in arms if arm.training_share == share and not arm.is_derived]
            split = _Split(self, population, fold, share, outcomes, diseases[fold])
            return {
                (arm, disease): fit
                for fitted in map_threads(own_threads, split.fit, sharing)
                for arm, by_disease in fitted.items()
                for disease, fit in zip(diseases[fold], by_disease, strict=True)
            }

        fits: _Fits = {}
        for share in dict.fromkeys(arm.training_share for arm in arms):
            stored = [population.final_fold] if share == 1 else []
            diseases = {
                fold: [d for d, r in counted.items() if fold in (*HELD_OUT[r.evaluation], *stored)]
                for fold in [*range(FOLDS), *stored]
            }
            folds = [fold for fold, own in diseases.items() if own]
            fits |= _over_folds(threads, partial(without, share), folds)
        return fits

    def _fit_interactions(
        self,
        population: Population,
        arm: Arm,
        outcomes: Outcomes,
        starts: Mapping[int, list[_Fit]],
        threads: int,
    ) -> _Fits:
        """A fit for each fold that is scored, from the disease's additive fit of that fold."""

        def without(own_threads: int, fold: int | None) -> _Found:
            own = {d: fit for d, each in starts.items() for fit in each if fit.fold == fold}
            split = _Split(self, population, fold, arm.training_share, outcomes, list(own))
            refits = split.fit_interactions(arm, list(own.values()), own_threads)
            return {(arm, disease): fit for disease, fit in zip(own, refits, strict=True)}

        fitted = {fit.fold for each in starts.values() for fit in each}
        return _over_folds(threads, without, [fold for fold in range(FOLDS) if fold in fitted])

    def preprocessor(self, key: Hashable, block: str, rows: np.ndarray) -> Preprocessor:
        """A split's, which every batch of diseases shares."""
        return self._shared.get((key, block), partial(fit_preprocessor, self.blocks[block], rows))

    def with_axes(self, key: Hashable, name: str, block: Block) -> Block:
        """A wide block's principal axes in a split, which every batch of diseases shares."""
        return replace(block, axes=self._shared.get((key, name, "axes"), block.find_axes))

    def features(self, key: Hashable, build: Callable[[], ArmDesign]) -> ArmDesign:
        """Builds an arm's matrices, unless an earlier batch's have been kept."""
        additive = [arm for arm in self.plan.arms if not arm.is_derived]
        columns = sum(self.blocks[name].width for arm in additive for name in arm.blocks)
        cells = self.people.height * columns * len(HELD_OUT.get(self.plan.evaluation, range(FOLDS)))
        is_kept = self.has_many_batches and cells < _KEPT_CELLS
        return self._shared.get(key, build) if is_kept else build()


class _Split:
    """Some diseases in a population without one fold, and perhaps thinned to a share."""

    def __init__(
        self,
        scan: Scan,
        population: Population,
        fold: int | None,
        share: float,
        outcomes: Outcomes,
        diseases: Sequence[int],
    ) -> None:
        self._scan, self._key, self._blocks = scan, (population.name, fold, share), Once()
        self._fold, self._training = fold, population.training(fold, share)
        self._held_out = population.held_out_rows(fold)
        probes = population.rows[:: 1 + len(population.rows) // _PROBES]
        self._scored = np.append(self._held_out, probes)
        self._is_final = fold == population.final_fold and share == 1
        self._stored = scan.preprocessing.by_population[population.name] if self._is_final else {}
        self._strata = None if outcomes.strata is None else outcomes.strata[self._training]
        sizes = outcomes.sizes(self._training)
        self._sizes = [sizes[disease] for disease in diseases]
        self._diseases = [RiskSets.of(_one(outcomes, d, self._training), 0) for d in diseases]

    def fit(self, arm: Arm) -> dict[Arm, list[_Fit]]:
        """Each disease's fit of the arm, and of the signatures that it chooses."""
        signatures = [
            other for other in self._scan.plan.arms if other.size and arm.underlies(other)
        ]
        if not len(self._training):
            nothing = [Solution(NO_EVENTS, {}, np.empty(0), np.empty(0))] * len(self._sizes)
            fits = self._fits(nothing, np.empty((len(nothing), 0)))
            return dict.fromkeys([arm, *signatures], fits)
        release_memory()
        design = self._scan.features((self._key, arm.blocks), partial(self._features, arm))
        solutions, risks = design.fit(self._diseases)
        return {arm: self._fits(solutions, risks), **self._select(signatures, design, solutions)}

    def fit_interactions(self, arm: Arm, starts: list[_Fit], threads: int) -> list[_Fit]:
        blocks = [self._preprocessed(name) for name in arm.blocks]

        def refit(index: int) -> _Fit:
            start, disease = starts[index], self._diseases[index]
            if (model := start.solution.model) is None:
                return start
            release_memory()
            solution, risk = fit_interactions(blocks, arm.interacting, model.coef, disease)
            held_out, probes = np.split(risk, [len(self._held_out)])
            return start._replace(solution=solution, held_out=held_out, probes=probes)

        largest = max((most_bytes(blocks, disease) for disease in self._diseases), default=0)
        return map_threads(min(threads, fits_at_once(largest)), refit, range(len(starts)))

    def _fits(self, solutions: Sequence[Solution], risks: np.ndarray) -> list[_Fit]:
        scored = len(self._held_out)
        return [
            _Fit(self._fold, solution, *sizes, risk[:scored], risk[scored:])
            for solution, sizes, risk in zip(solutions, self._sizes, risks, strict=True)
        ]

    def _select(
        self, arms: Sequence[Arm], design: ArmDesign, whole: Sequence[Solution]
    ) -> dict[Arm, list[_Fit]]:
        """Signatures of one panel. Only those that will be stored get a baseline hazard."""
        if not arms:
            return {}
        columns = [(b, f) for b in arms[0].blocks for f in self._preprocessor(b).features]
        found = project(
            design.training,
            design.coefficients(whole),
            self._diseases,
            [arm.size for arm in arms],
            in_panel=np.array([block in arms[0].panel for block, _ in columns], bool),
            is_eligible=np.array([feature.kind != "missing" for _, feature in columns], bool),
            strata=self._strata,
        )
        fits = {}
        for arm, (chosen, coef) in zip(arms, found, strict=True):
            solutions = [Solution(each.status, {}, np.empty(0), np.empty(0)) for each in whole]
            for index, risk in enumerate(design.training.times(coef) if self._is_final else ()):
                if whole[index].model:
                    disease, own = self._diseases[index], coef[index]
                    model = cox_model(disease, own, 0 * own, at_log_ratios(disease, risk))
                    solutions[index] = replace(solutions[index], model=model)
            each = zip(self._fits(solutions, design.scored.times(coef)), chosen, coef, strict=True)
            fits[arm] = [
                fit._replace(chosen=[(columns[j][1], own[j]) for j in picks])
                for fit, picks, own in each
            ]
        return fits

    def _features(self, arm: Arm) -> ArmDesign:
        return ArmDesign([self._block(name) for name in arm.blocks])

    def _block(self, name: str) -> Block:
        """Held until the split is done only if another arm has it too."""
        arms = (arm for arm in self._scan.plan.arms if not arm.is_derived)
        is_shared = sum(name in arm.blocks for arm in arms) > 1
        build = partial(self._preprocessed, name)
        return self._blocks.get(name, build) if is_shared else build()

    def _preprocessed(self, name: str) -> Block:
        frame, fitted = self._scan.blocks[name], self._preprocessor(name)
        block = Block.of(frame, fitted, self._training, self._scored)
        return self._scan.with_axes(self._key, name, block)

    def _preprocessor(self, name: str) -> Preprocessor:
        return self._stored.get(name) or self._scan.preprocessor(self._key, name, self._training)


def _over_folds(
    threads: int, without: Callable[[int, int | None], _Found], folds: Sequence[int | None]
) -> _Fits:
    """Folds are alike in size and share nothing, so they have the first call on the threads."""
    fits: _Fits = defaultdict(list)
    left_for_each = threads // max(len(folds), 1)
    for found in map_threads(threads, partial(without, left_for_each), folds):
        for key, fit in found.items():
            fits[key].append(fit)
    return fits


def _one(outcomes: Outcomes, disease: int, rows: np.ndarray) -> Outcomes:
    return outcomes.of_diseases(slice(disease, disease + 1)).of_people(rows)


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
    probes = np.array([fit.probes for fit in scoring])
    counted = replace(counted, signature=_signature(fits[-1], scoring))
    return replace(counted, solution=fits[-1].solution, assessment=assessment, probes=probes)


def _signature(stored: _Fit, scoring: Sequence[_Fit]) -> list[Row]:
    choices = Counter(feature.name for fit in scoring for feature, _ in fit.chosen)
    return [
        {
            "rank": rank,
            "analyte": feature.name,
            "scale": feature.transformation,
            "coefficient": coefficient,
            "selection_share": choices[feature.name] / len(scoring) if len(scoring) > 1 else None,
        }
        for rank, (feature, coefficient) in enumerate(stored.chosen, start=1)
    ]
