"""One round of a fit: prepare the pairs, tune each candidate method, and keep the best."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.stats.networks import Layer, affine
from biobank_assets.stats.preprocess import Preprocessor
from biobank_assets.stats.training import Monitor
from biobank_assets.studies.transfer.alignment import linear, neural
from biobank_assets.studies.transfer.alignment.aligned import Assays, Member
from biobank_assets.studies.transfer.alignment.preparation import Preparation
from biobank_assets.studies.transfer.alignment.settings import Alignment
from biobank_assets.studies.transfer.alignment.space import Residuals, Space, Tuned, reduction
from biobank_assets.studies.transfer.method import FOLDS, FitContext, Pairs

SUMMARY_ROWS = 8192
"""Enough rows to find a representation's leading axes."""


@dataclass(frozen=True)
class Choice:
    """The candidate that did best on the validation pairs."""

    method: str
    tuned: Tuned
    ranks: dict[str, float]
    assays: Assays
    training: Residuals
    validation: Residuals
    features: int

    def member(self, refit_on: Pairs | None = None) -> Member:
        pairs = self.training if refit_on is None else self.assays.residuals(refit_on)
        space = self.tuned.space if refit_on is None else self.tuned.refit(pairs)
        return Member(
            method=self.method,
            assays=self.assays,
            space=space,
            readout=None if self.method in neural.TRANSLATORS else self._readout(space, pairs),
            reduction=reduction(space.inputs(pairs.inputs[:SUMMARY_ROWS]), self.features),
        )

    def _readout(self, space: Space, pairs: Residuals) -> Layer:
        """A ridge regression of the panel on the shared space."""
        encode = self.tuned.space.inputs
        training, validation = encode(self.training.inputs), encode(self.validation.inputs)
        centre = training.mean(axis=0)
        penalty = linear.best_penalty(
            Residuals(training - centre, self.training.panel),
            Residuals(validation - centre, self.validation.panel),
        )
        points = training if pairs is self.training else space.inputs(pairs.inputs)
        return linear.regression(points, pairs.panel, penalty)


@dataclass(frozen=True)
class Round:
    """The work done with `fold` held out, as one of `folds` such rounds."""

    pairs: Pairs
    fold: int
    folds: int
    candidates: tuple[str, ...]
    settings: Alignment
    context: FitContext

    def choose(self) -> Choice:
        turn = (self.pairs.fold - self.fold) % FOLDS
        split = self.pairs.take(turn > 1), self.pairs.take(turn == 1)
        assays = self._assays(*split)
        training, validation = map(assays.residuals, split)
        tuned = {method: self._tune(method, training, validation) for method in self.candidates}
        ranks = {}
        if len(tuned) > 1:
            ranks = {m: self._rank(t.space, training, validation) for m, t in tuned.items()}
        best = min(tuned, key=lambda method: ranks.get(method, 0))
        features = self.settings.features
        return Choice(best, tuned[best], ranks, assays, training, validation, features)

    def _rank(self, space: Space, training: Residuals, validation: Residuals) -> float:
        """How well the columns that a survival model would get pick out a validation panel.

        A method's own space would favour those that train for retrieval, so `cca` judges them all.
        """
        reduce = reduction(space.inputs(training.inputs[:SUMMARY_ROWS]), self.settings.features)
        training = training.with_inputs(affine(reduce, space.inputs(training.inputs)))
        validation = Residuals(affine(reduce, space.inputs(validation.inputs)), validation.panel)
        return linear.tune_cca(training, validation).space.typical_rank(validation)

    def _assays(self, training: Pairs, validation: Pairs) -> Assays:
        is_covariate = pl.selectors.by_name(*training.covariates)
        fit = partial(Preprocessor.fit, shareable=True)
        covariates = fit(training.inputs.select(is_covariate))
        columns = fit(training.inputs.drop(is_covariate), indicators=False)
        regressed_out = covariates
        if not columns.features:
            columns = fit(training.inputs, indicators=False)
            regressed_out = fit(training.inputs.select())
        prepare = partial(
            Preparation.fit,
            covariates=regressed_out.transform(training.inputs),
            seed=self.context.seed,
        )
        standardise = partial(columns.transform, dtype=np.float32, keep_gaps=True)
        if not columns.features:
            raise BiobankError("No input varies. Add to the study's `inputs`.")
        values = standardise(training.inputs)
        # The first round's encoder goes on to meet new people, whose inputs may have gaps.
        inputs = prepare(
            values,
            standardise(validation.inputs),
            has_gaps=self.fold == 0 or bool(np.isnan(values).any()),
            monitor=self._monitor("inputs"),
        )
        panel = prepare(
            training.panel,
            validation.panel,
            has_gaps=bool(np.isnan(training.panel).any()),
            monitor=self._monitor("panel"),
        )
        if not (inputs.residual_sd.any() and panel.residual_sd.any()):
            raise BiobankError(
                "The covariates determine all of the inputs or all of the panel, which leaves "
                "nothing to align. Check the study's `covariates`."
            )
        return Assays(
            covariates=covariates,
            regressed_out=regressed_out,
            columns=columns,
            inputs=inputs,
            panel=panel,
        )

    def _tune(self, method: str, training: Residuals, validation: Residuals) -> Tuned:
        if method == "ridge":
            return linear.tune_ridge(training, validation)
        if method == "cca":
            return linear.tune_cca(training, validation)
        recipe = neural.recipe_for(self.settings, training)
        monitor = self._monitor(method)
        return neural.tune_network(method, training, validation, recipe, self.context.seed, monitor)

    def _monitor(self, stage: str) -> Monitor:
        """Counts a network's epochs as its part of the whole fit."""
        stages = ("inputs", "panel", *self.candidates)

        def report(done: int, total: int, _: str) -> None:
            share = (stages.index(stage) + done / total) / len(stages)
            self.context.progress((self.fold + share) / self.folds)

        label = stage if stage in self.candidates else f"the autoencoder of the {stage}"
        return Monitor(report, self.context.checkpoints, label)
