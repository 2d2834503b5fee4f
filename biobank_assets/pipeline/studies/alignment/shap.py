"""SHAP values of each disease's model of a representation, traced through the encoder."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from biobank_assets.pipeline.cohorts import cohort_need, read_cohort
from biobank_assets.pipeline.genetics.inputs import as_rows
from biobank_assets.pipeline.job import Job
from biobank_assets.pipeline.scan import model_needs, read_models
from biobank_assets.pipeline.step import Outputs, Step
from biobank_assets.pipeline.studies.alignment.fitted import aligned_needs, aligners
from biobank_assets.pipeline.studies.transfer import stored
from biobank_assets.project.studies.transfer import TransferStudy
from biobank_assets.tables.alignment import SHAP
from biobank_assets.transfer.arms import imputed_block

if TYPE_CHECKING:
    import numpy as np

    from biobank_assets.survival.model import ArmModels
    from biobank_assets.transfer.imputer import Imputer


def step(name: str, study: TransferStudy) -> Step:
    return Step(
        name=f"studies/{name}/alignment/shap",
        description="What each disease's model of a representation leans on, down to the inputs.",
        compute=partial(_shap, name, study),
        needs=(
            cohort_need(study.target, outcomes=True, releases=study.releases),
            stored.target_need(name),
            *aligned_needs(name, study),
            *model_needs(name, stored.features_step(name)),
        ),
        settings=(aligners(study), study.where, study.releases, study.seed),
        tables=(SHAP,),
    )


def _shap(name: str, study: TransferStudy, job: Job) -> Outputs:
    from biobank_assets.learning.population import population
    from biobank_assets.transfer.alignment.shapley import sample_size

    cohort = population(read_cohort(job, study.target), study.where, study.releases, followed=True)
    inputs, rows = stored.read_target(job, name, cohort).inputs, [SHAP.empty()]
    for method in aligners(study):
        imputer = stored.read_imputer(job, name, method)
        models = read_models(job, name, stored.features_step(name), "imputed", method)
        scorable = inputs.filter(imputer.columns.has_enough(inputs))
        people = scorable.sample(min(sample_size(inputs.width), scorable.height), seed=study.seed)
        rows += [
            as_rows(SHAP, ranked, study=name, disease=disease, method=method, kind=kind)
            for disease, kind, ranked in _explained(imputer, models, people, study.seed)
        ]
    return {SHAP: pl.concat(rows)}


def _explained(
    imputer: "Imputer", models: "ArmModels", people: pl.DataFrame, seed: int
) -> Iterator[tuple[str, str, pl.DataFrame]]:
    """A Cox model is linear, so the SHAP values of its columns serve every disease."""
    from biobank_assets.transfer.alignment.shapley import importance, shapley_values, typical_person

    if not models.diseases:
        return
    block = imputed_block(imputer.method)
    own = models.model_copy(update={"preprocessors": {block: models.preprocessors[block]}})
    is_dimension = [owner == block for owner, _ in models.columns]

    def dimensions(inputs: pl.DataFrame) -> "np.ndarray":
        return own.matrix({block: imputer.features(inputs)})

    typical, values = typical_person(people), dimensions(people)
    by_input = shapley_values(dimensions, people, typical, seed)
    moved = values - dimensions(typical)
    named = pl.DataFrame(values, [column for _, column in own.columns], orient="row")
    for disease, model in models.diseases.items():
        coefficients = model.coef[is_dimension]
        yield disease, "dimension", importance(moved * coefficients, named)
        yield disease, "input", importance(by_input @ coefficients, people)
