"""The tables of a study, from the answers of its trials."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from biobank_assets.stats.bootstrap import resampling_counts, with_original
from biobank_assets.stats.discrimination import with_interval
from biobank_assets.stats.gate import OK
from biobank_assets.stats.summaries import calibration_bins
from biobank_assets.studies.classify import tables
from biobank_assets.studies.classify.abundance import differential_abundance
from biobank_assets.studies.classify.counts import count_matrix, sparsity
from biobank_assets.studies.classify.ensemble import Answers
from biobank_assets.studies.classify.evaluation import Trial, TrialPlan
from biobank_assets.studies.classify.metrics import Figures, figures, mean_of_known
from biobank_assets.studies.classify.samples import LabelledSamples
from biobank_assets.studies.classify.tables import ALL, ENSEMBLE, MEAN, REDUCED
from biobank_assets.tables import Table
from biobank_assets.threads import cores, map_threads

Row = dict[str, Any]


@dataclass(frozen=True)
class ClassifyTables:
    samples: LabelledSamples
    plan: TrialPlan
    answers: Mapping[Trial, Answers]
    seed: int

    def tables(self) -> dict[Table, pl.DataFrame]:
        rows = {
            tables.METRICS: self._metrics(),
            tables.LEFT_OUT: self._left_out(),
            tables.CLASSES: self._classes(),
            tables.CONFUSION: self._confusion(),
            tables.CALIBRATION: self._calibration(),
            tables.PANEL_CURVE: self._panel_curve(),
            tables.PANELS: self._panel_members(),
            tables.PREDICTIONS: self._predictions(),
            tables.ABUNDANCE: self._abundance(),
            tables.SPARSITY: self._sparsity(),
        }
        return {t: t.from_rows(rows[t]) for t in rows}

    def mean_metrics(self) -> pl.DataFrame:
        """One row: the figures of `classify.metrics`, averaged over all the trials answered."""
        return tables.METRICS.from_rows([self._summary(list(self.answers))])

    @cached_property
    def _figures(self) -> dict[Trial, tuple[Figures, Figures]]:
        """A replicate resamples people once for all the splits, since those overlap."""
        target = self.samples.target
        shared = self._counts(self.samples)

        def of(trial: Trial) -> tuple[Figures, Figures]:
            held = trial.split.is_held_out
            is_group = trial in self.plan.left_out
            counts = self._counts(self.samples.filter(held)) if is_group else shared[held]
            return figures(target[held], self.answers[trial], counts, self.samples.weights[held])

        return dict(zip(self.answers, map_threads(cores(), of, self.answers), strict=True))

    def _counts(self, samples: LabelledSamples) -> np.ndarray:
        """The samples as they are, and then the replicates."""
        rows, people = len(samples), samples.people
        resampled = resampling_counts(rows, seed=self.seed, strata=samples.target, people=people)
        return with_original(resampled)

    def _summary(self, trials: Sequence[Trial], of_class: int | None = None) -> Row:
        """The mean of the trials' figures with their intervals, overall or for one class."""
        is_counted = np.any([trial.split.is_held_out for trial in trials], axis=0)
        overall, by_class = zip(*(self._figures[trial] for trial in trials), strict=True)
        if of_class is not None:
            is_counted &= self.samples.target == of_class
            overall = tuple({k: v[of_class] for k, v in each.items()} for each in by_class)
        row: Row = {"n": is_counted.sum(), "taxa": np.mean([len(trial.taxa) for trial in trials])}
        for name in overall[0]:
            values = mean_of_known(np.stack([each[name] for each in overall]))
            row |= with_interval(name, values[0], values[1:])
        return row

    def _pooled(self, trials: Sequence[Trial]) -> tuple[np.ndarray, Answers]:
        target = np.concatenate([self.samples.target[t.split.is_held_out] for t in trials])
        parts = zip(*(self.answers[trial] for trial in trials), strict=True)
        return target, Answers(*map(np.concatenate, parts))

    def _weights(self, trials: Sequence[Trial]) -> np.ndarray:
        return np.concatenate([self.samples.weights[t.split.is_held_out] for t in trials])

    def _panels(self) -> Iterator[tuple[Row, list[Trial]]]:
        for (model, panel), trials in self.plan.panels.items():
            yield {"model": model, "panel": panel}, trials

    def _metrics(self) -> Iterator[Row]:
        for key, trials in self._panels():
            key |= {"weight": self.samples.layout.weight}
            yield key | {"split": MEAN} | self._summary(trials)
            yield from (key | {"split": t.split.name} | self._summary([t]) for t in trials)

    def _left_out(self) -> Iterator[Row]:
        for trial, status in self.plan.left_out.items():
            row = self._summary([trial]) if status == OK else {"n": trial.split.is_held_out.sum()}
            yield row | {"model": trial.model, "left_out": trial.split.name, "status": status}

    def _classes(self) -> Iterator[Row]:
        for key, trials in self._panels():
            for index, name in enumerate(self.samples.layout.classes):
                yield key | {"class_name": name} | self._summary(trials, index)

    def _confusion(self) -> Iterator[Row]:
        names = self.samples.layout.classes
        for key, trials in self._panels():
            target, answers = self._pooled(trials)
            for index, actual in enumerate(names):
                given, weights = answers.predicted[target == index], self._weights(trials)
                sizes = (
                    np.bincount(given, w, len(names)) for w in (None, weights[target == index])
                )
                for predicted, n, size in zip(names, *sizes, strict=True):
                    share = size / weights[target == index].sum() if len(given) else None
                    yield key | {"actual": actual, "predicted": predicted, "n": n, "share": share}

    def _calibration(self) -> Iterator[Row]:
        for key, trials in self._panels():
            target, answers = self._pooled(trials)
            for index, name in enumerate(self.samples.layout.classes):
                values = {"predicted": answers.probabilities[:, index], "observed": target == index}
                for rows, point in calibration_bins(values["predicted"], by_decile=False):
                    weights = self._weights(trials)[rows]
                    means = {k: np.average(v[rows], weights=weights) for k, v in values.items()}
                    yield key | {"class_name": name, "n": rows.sum()} | point | means

    def _panel_curve(self) -> Iterator[Row]:
        for size, trials in self.plan.curve.items():
            yield self._summary(trials) | {"taxa": size}

    def _panel_members(self) -> Iterator[Row]:
        for size, trials in list(self.plan.curve.items())[:-1]:
            chosen = Counter(name for trial in trials for name in sorted(trial.taxa))
            for name, splits in chosen.most_common():
                yield {"size": size, "analyte": name, "selection_share": splits / len(trials)}

    def _predictions(self) -> Iterator[Row]:
        names = pl.Series(self.samples.layout.classes)
        for trial in self.plan.panels[ENSEMBLE, ALL]:
            target, answers = self._pooled([trial])
            rows = self.samples.rows.filter(trial.split.is_held_out).with_columns(
                split=pl.lit(trial.split.name),
                actual=names.gather(target),
                predicted=names.gather(answers.predicted),
                probability=answers.probabilities[np.arange(len(target)), target],
            )
            yield from rows.iter_rows(named=True)

    def _abundance(self) -> Iterator[Row]:
        if trials := self.plan.panels.get((ENSEMBLE, REDUCED)):
            chosen = Counter(taxon for trial in trials for taxon in trial.taxa)
            for row in differential_abundance(self.samples).iter_rows(named=True):
                yield row | {"split_share": chosen[row["taxon"]] / len(trials)}

    def _sparsity(self) -> Iterator[Row]:
        for modality, taxa in self.samples.layout.counts.items():
            yield {"modality": modality} | sparsity(count_matrix(self.samples.inputs, taxa))
