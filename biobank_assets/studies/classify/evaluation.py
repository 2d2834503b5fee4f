"""Held-out evaluation. Transforms, panels and models all come from a split's training rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from biobank_assets.stats.gate import OK
from biobank_assets.studies.classify.abundance import best_taxa, differential_abundance
from biobank_assets.studies.classify.comparators import fit_comparator
from biobank_assets.studies.classify.ensemble import Answers, Ensemble
from biobank_assets.studies.classify.features import FeatureEncoder
from biobank_assets.studies.classify.forward import forward_selection
from biobank_assets.studies.classify.samples import LabelledSamples
from biobank_assets.studies.classify.settings import ClassifyStudy
from biobank_assets.studies.classify.tables import ALL, ENSEMBLE, REDUCED


@dataclass(frozen=True, eq=False)
class Split:
    """Which samples train, and which are held out."""

    name: str
    is_training: np.ndarray
    is_held_out: np.ndarray


class Trial(NamedTuple):
    """One fit. Equal trials are run once, as when the reduced panel turns out to be every taxon."""

    model: str
    split: Split
    taxa: frozenset[str]


@dataclass(frozen=True)
class TrialPlan:
    """The trials behind each reported figure. A list has one for each random split."""

    panels: dict[tuple[str, str], list[Trial]]
    """By model and panel."""
    curve: dict[int, list[Trial]]
    """By the number of taxa or analytes."""
    left_out: dict[Trial, str]
    """Each with its status."""

    @classmethod
    def of(cls, samples: LabelledSamples, study: ClassifyStudy) -> Self:
        seeds = range(study.seed * study.splits, (study.seed + 1) * study.splits)
        held_out = (samples.random_split(seed) for seed in seeds)
        splits = [Split(str(number), ~held, held) for number, held in enumerate(held_out, 1)]
        models = ENSEMBLE, *study.comparators
        everything = frozenset([*samples.taxa, *samples.layout.analytes])

        def trials(model: str, panels: Iterable[Iterable[str]]) -> list[Trial]:
            return [Trial(model, s, frozenset(p)) for s, p in zip(splits, panels, strict=True)]

        panels = {(model, ALL): trials(model, [everything] * len(splits)) for model in models}
        curve = {}
        if samples.taxa:
            rankings = [differential_abundance(samples.filter(s.is_training)) for s in splits]
            panels |= {(m, REDUCED): trials(m, map(best_taxa, rankings)) for m in models}
            ranked = min(ranking["taxon"].n_unique() for ranking in rankings)
            for size in study.sizes_under(ranked, are_counts=True):
                curve[size] = trials(ENSEMBLE, [best_taxa(r, size) for r in rankings])
        elif sizes := study.sizes_under(len(everything), are_counts=False):
            orders = [forward_selection(samples.filter(s.is_training), sizes[-1]) for s in splits]
            curve = {size: trials(ENSEMBLE, [order[:size] for order in orders]) for size in sizes}
        if samples.taxa or curve:
            curve[len(everything)] = panels[ENSEMBLE, ALL]

        groups = [Split(group, *sides) for group, sides in samples.left_out().items()]
        status = {group: samples.filter(group.is_training).status() for group in groups}
        left_out = {Trial(m, g, everything): status[g] for m in models for g in groups}
        return cls(panels, curve, left_out)

    @property
    def trials(self) -> list[Trial]:
        """The distinct fits to run."""
        random = [t for trials in (*self.panels.values(), *self.curve.values()) for t in trials]
        return list(dict.fromkeys(random + [t for t, s in self.left_out.items() if s == OK]))


def run_trial(samples: LabelledSamples, seed: int, trial: Trial) -> tuple[Answers, Answers]:
    """Fits on the trial's training samples. The held-out answers, as fitted and as exported."""
    measured = samples.with_panel(trial.taxa)
    training = measured.filter(trial.split.is_training)
    features = FeatureEncoder.fit(training)
    known, new = (
        features.transform(inputs)
        for inputs in (training.inputs, measured.inputs.filter(trial.split.is_held_out))
    )
    if trial.model == ENSEMBLE:
        ensemble, _ = Ensemble.fit(known, training, seed)
        return ensemble.answer(new), ensemble.rowless().answer(new)
    published = ~features.is_log_ratio
    comparator = fit_comparator(
        trial.model, known.standardised[:, published], training.target, seed
    )
    probabilities = comparator.predict_proba(new.standardised[:, published]).astype(np.float64)
    answers = Answers(probabilities, probabilities.argmax(axis=1))
    return answers, answers
