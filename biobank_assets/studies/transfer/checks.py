"""Two indirect checks of a transfer, for a target that never measured the panel."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.errors import BiobankError
from biobank_assets.studies.transfer.accuracy import by_sex
from biobank_assets.studies.transfer.boosting import BoostedRidge
from biobank_assets.studies.transfer.fitting import fit_model
from biobank_assets.studies.transfer.imputer import carry
from biobank_assets.studies.transfer.method import NO_FOLD, FitContext
from biobank_assets.studies.transfer.settings import Recipe
from biobank_assets.studies.transfer.tables import TARGET, VALIDATION
from biobank_assets.studies.transfer.training import TrainingSet


def left_out(
    recipe: Recipe,
    training: TrainingSet,
    names: Sequence[str],
    target: pl.DataFrame,
    target_sex: pl.Series,
    context: FitContext,
) -> pl.DataFrame:
    """Learns some inputs from the others in the source, then scores them in the target."""
    rest = training.predicting(names)
    model = fit_model(recipe, rest.pairs, context)
    splits = {
        VALIDATION: (training.inputs, rest.pairs.fold, training.samples["sex"]),
        TARGET: (target, np.full(target.height, NO_FOLD), target_sex),
    }
    return pl.concat(
        by_sex(
            rest.scales,
            rest.scales.standardise(inputs),
            rest.scales.clip(carry(model, inputs[rest.schema.names], fold).panel),
            sex,
        ).with_columns(split=pl.lit(split))
        for split, (inputs, fold, sex) in splits.items()
    ).rename({"analyte": "input"})


def unseen(
    people: Cohort, predictors: Mapping[str, pl.DataFrame], measured: pl.DataFrame, seed: int
) -> pl.DataFrame:
    """Predicts other measurements from each set of predictors, in a held-out fifth of people."""
    parts = []
    for name, frame in predictors.items():
        try:
            training = TrainingSet.select(
                people, frame, measured, required=frame.columns, seed=seed
            )
        except BiobankError as error:
            raise BiobankError(f"`checks.unseen` cannot be predicted: {error}") from error
        is_test = training.pairs.fold == 0
        test = training.pairs.take(is_test)
        predicted = BoostedRidge.fit(training.pairs.take(~is_test), seed).predict(test.inputs)
        sex = training.samples["sex"].filter(is_test)
        scored = by_sex(training.scales, test.panel, predicted, sex)
        parts.append(scored.with_columns(predictors=pl.lit(name)))
    return pl.concat(parts).rename({"analyte": "measurement"})
