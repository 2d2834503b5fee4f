"""Trains each method and its shuffled control, and stores the first for scoring new people."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from biobank_assets.engine import Need, Outputs, Project, Step, StepContext
from biobank_assets.engine.parallel import map_fits
from biobank_assets.report.wording import counted
from biobank_assets.studies.card import ModelCard
from biobank_assets.studies.transfer import tables
from biobank_assets.studies.transfer.method import FitContext
from biobank_assets.studies.transfer.settings import Recipe, TransferStudy
from biobank_assets.studies.transfer.steps import stored

if TYPE_CHECKING:
    from biobank_assets.studies.transfer.accuracy import Accuracy


def steps(project: Project, name: str, study: TransferStudy) -> list[Step]:
    found = []
    for method in study.methods:
        settings = study.recipe(method), study.seed
        found.append(
            Step(
                name=stored.method_step(name, method),
                description=f"The method {method}, trained and validated on {study.source}.",
                compute=partial(_fit, name, study.source, *settings),
                needs=(stored.pairs_need(name),),
                settings=(study.source, *settings),
                tables=(tables.SCORES, tables.SUBGROUPS),
            )
        )
        # Even without a scan here: the project that the model is exported to may have one.
        found.append(
            Step(
                name=stored.control_step(name, method),
                description=f"A control: the method {method}, trained on mismatched pairs.",
                compute=partial(_fit_control, name, *settings),
                needs=(stored.pairs_need(name), stored.imputer_need(name, method)),
                settings=settings,
            )
        )
    facts = tuple(map(study.recipe, study.methods)), study.source, study.seed
    model = Step(
        name=f"studies/{name}/model",
        description="The methods with their controls and a card. The first scores new people.",
        compute=partial(_package, name, *facts),
        needs=(
            stored.pairs_need(name),
            *(Need(stored.method_step(name, method)) for method in study.methods),
            *(stored.imputer_need(name, method, shuffled=True) for method in study.methods),
        ),
        settings=facts,
    )
    return [*found, model]


def run_for(context: StepContext, seed: int) -> FitContext:
    """Ties a fit to the step's progress bar and checkpoints, and to the project's cores."""
    return FitContext(
        seed=seed,
        progress=lambda share: context.progress(round(100 * share), 100, "%"),
        checkpoints=context.scratch,
        map=partial(map_fits, context),
    )


def score_rows(scores: Sequence["Accuracy"]) -> Outputs:
    """Rows of imputation.scores and imputation.subgroups."""
    parts = {
        tables.SCORES: [part.by_sex for part in scores],
        tables.SUBGROUPS: [frame for part in scores for frame in part.subgroups],
    }
    return {
        table: pl.concat([table.empty(), *frames], how="diagonal")
        for table, frames in parts.items()
    }


def _fit(name: str, source: str, recipe: Recipe, seed: int, context: StepContext) -> Outputs:
    from biobank_assets.studies.transfer.fitting import fit_imputer

    imputer, scores = fit_imputer(recipe, stored.read_pairs(context, name), run_for(context, seed))
    for note in imputer.model.notes:
        context.notice(f"{note}")
    if not imputer.kept:
        context.notice(f"{recipe.method} predicts no analyte. See imputation.scores.")
    rows = score_rows([scores.labelled(cohort=source, split=tables.VALIDATION)])
    return {"imputer": imputer, **rows}


def _fit_control(name: str, recipe: Recipe, seed: int, context: StepContext) -> Outputs:
    from biobank_assets.studies.transfer.fitting import fit_control

    real = stored.read_imputer(context, name, recipe.method)
    return {
        "imputer": fit_control(
            recipe, real, stored.read_pairs(context, name), run_for(context, seed)
        )
    }


def _package(
    name: str, recipes: Sequence[Recipe], source: str, seed: int, context: StepContext
) -> Outputs:
    from biobank_assets.studies.transfer.transfer_model import Fit, TransferModel

    method = recipes[0].method
    imputer, training = stored.read_imputer(context, name, method), stored.read_pairs(context, name)
    scores = context.frame(stored.method_step(name, method), tables.SCORES)
    kept = scores.filter("is_kept", sex="all")
    median = kept.select(pl.col("r2").median()).item()
    card = ModelCard(
        kind="transfer",
        method=method,
        summary=f"Imputes {counted(kept.height, 'analyte')} in the assay's units, with 90% "
        "intervals.",
        claim="association",
        cohort=source,
        inputs=imputer.columns.inputs,
        libraries=imputer.columns.libraries,
        training_rows=training.inputs.height,
        seed=seed,
        data_fingerprint=context.data_fingerprint,
        metrics={} if median is None else {"median R² of the kept analytes": median},
        limits=(
            "An imputed value is a function of the inputs. It is not a measurement.",
            "The intervals hold for people like those who trained the model, and the same assay.",
        ),
        is_smoke=recipes[0].is_smoke,
    )
    fits = [
        Fit.of(
            each,
            None if each == method else stored.read_imputer(context, name, each),
            stored.read_imputer(context, name, each, shuffled=True),
            context.frame(stored.method_step(name, each), tables.SCORES),
        )
        for each in (recipe.method for recipe in recipes)
    ]
    return {"model": TransferModel.of(card, imputer, training, fits)}
