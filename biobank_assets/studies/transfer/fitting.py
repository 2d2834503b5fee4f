"""Fits a method by name, validates it on held-out folds, and decides which analytes to keep."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from biobank_assets.cohort.subgroups import groups
from biobank_assets.stats.fdr import q_values
from biobank_assets.studies.transfer.accuracy import EVERYONE, Accuracy, accuracy
from biobank_assets.studies.transfer.alignment.aligned import Aligned
from biobank_assets.studies.transfer.boosting import BoostedRidge, CrossFitted, TreesBySex
from biobank_assets.studies.transfer.imputer import Imputer, carry
from biobank_assets.studies.transfer.method import FitContext, Matrix, Pairs, by_analyte, row_blocks
from biobank_assets.studies.transfer.settings import LIGHTGBM_METHODS, Recipe
from biobank_assets.studies.transfer.significance import agreement, p_values, shuffled_labels
from biobank_assets.studies.transfer.spread import Typicality
from biobank_assets.studies.transfer.training import TrainingSet

FALSE_DISCOVERY_RATE = 0.05


def fit_model(recipe: Recipe, pairs: Pairs, context: FitContext) -> CrossFitted | Aligned:
    if recipe.method == "lightgbm":
        return CrossFitted.fit(BoostedRidge.fit, pairs, context)
    if recipe.method == "lightgbm_by_sex":
        return CrossFitted.fit(partial(TreesBySex.fit, objective=recipe.objective), pairs, context)
    from biobank_assets.studies.transfer.alignment.methods import fit

    return fit(recipe.method, pairs, recipe.alignment, context)


def fit_imputer(
    recipe: Recipe, training: TrainingSet, context: FitContext
) -> tuple[Imputer, Accuracy]:
    """The imputer, and its accuracy in the training people while they were held out.

    An analyte is kept if its R² there is above zero, and it beats shuffled labels.
    """
    pairs = training.pairs
    model = fit_model(recipe, pairs, context)
    predicted = _held_out(model, pairs, training.scales.clip)
    tests = _tests(recipe, training, predicted, context)
    passes = (pl.col("r2") > 0) & (pl.col("q_value") < FALSE_DISCOVERY_RATE)
    verdicts = tests.group_by("analyte", maintain_order=True).agg(passes.fill_null(False).all())
    imputer = Imputer(
        method=recipe.method,
        model=model,
        columns=training.schema,
        scales=training.scales,
        kept=tuple(verdicts.filter("r2")["analyte"]),
        errors=by_analyte(_error_limits, pairs.panel, predicted),
        typicality=Typicality.fit(pairs.inputs, pairs.fold),
    )
    evidence = tests.select("analyte", "sex", "p_value", "q_value")
    scores = Accuracy.of(imputer, pairs.panel, predicted, training.samples)
    tested = scores.by_sex.join(evidence, ["analyte", "sex"], "left", maintain_order="left")
    return imputer, replace(scores, by_sex=tested)


def fit_control(
    recipe: Recipe, real: Imputer, training: TrainingSet, context: FitContext
) -> Imputer:
    """The same method and analytes, from mismatched pairs. Nobody need be held out of it."""
    model: CrossFitted | Aligned
    if isinstance(real.model, Aligned):
        from biobank_assets.studies.transfer.alignment import methods

        model = methods.fit_control(real.model, training.pairs, recipe.alignment, context)
    else:
        mismatched = training.pairs.mismatched(context.seed)
        model = fit_model(recipe, mismatched, replace(context, cross_fit=False))
    return real.model_copy(update={"model": model})


def _held_out(
    model: CrossFitted | Aligned, pairs: Pairs, convert: Callable[[Matrix], Matrix] = np.asarray
) -> Matrix:
    predicted, order = np.empty_like(pairs.panel), np.argsort(pairs.fold, kind="stable")
    for rows in (order[part] for part in row_blocks(*predicted.shape)):
        predicted[rows] = convert(carry(model, pairs.inputs[rows], pairs.fold[rows]).panel)
    return predicted


def _tests(
    recipe: Recipe, training: TrainingSet, predicted: Matrix, context: FitContext
) -> pl.DataFrame:
    """R² and significance in each group that an analyte must pass in."""
    pairs = training.pairs
    is_by_sex = recipe.method == "lightgbm_by_sex"
    masks = groups(training.samples["sex"]) if is_by_sex else {EVERYONE: np.ones(len(pairs), bool)}
    nulls = {}
    if recipe.method in LIGHTGBM_METHODS:
        shuffled = shuffled_labels(pairs, context.seed)
        guessed = _held_out(fit_model(recipe, shuffled, context), shuffled)
        nulls = {sex: agreement(shuffled, guessed, rows) for sex, rows in masks.items()}
    tests = pl.concat(
        accuracy(pairs.panel, predicted, among=rows).with_columns(
            analyte=pl.Series(training.scales.analytes),
            sex=pl.lit(sex),
            p_value=pl.Series(p_values(agreement(pairs, predicted, rows), nulls.get(sex))),
        )
        for sex, rows in masks.items()
    )
    return tests.fill_nan(None).with_columns(q_values("p_value", "sex"))


def _error_limits(_: slice, measured: Matrix, predicted: Matrix) -> Matrix:
    """Conformal limits: the k-th least and greatest of n errors, where k = 5% of n + 1."""
    errors = measured - predicted
    counts = (~np.isnan(errors)).sum(axis=0)
    k = ((counts + 1) // 20).clip(min=1)
    return np.take_along_axis(np.sort(errors, axis=0), np.stack([k - 1, counts - k]), axis=0)
