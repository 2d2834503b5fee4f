"""SHAP values of each disease's model of a representation, traced through the encoder."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from biobank_assets.pipeline.cohorts import cohort_need, read_cohort
from biobank_assets.pipeline.job import Job
from biobank_assets.pipeline.scan import model_needs, read_models
from biobank_assets.pipeline.step import Outputs, Step
from biobank_assets.pipeline.studies.alignment.fitted import aligned_needs, aligners, read_aligned
from biobank_assets.pipeline.studies.transfer import stored
from biobank_assets.project.studies.transfer import TransferStudy
from biobank_assets.tables.alignment import SHAP
from biobank_assets.transfer.arms import imputed_block

if TYPE_CHECKING:
    import numpy as np

    from biobank_assets.survival.model import ArmModels
    from biobank_assets.transfer.alignment.model import Member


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
    schema = stored.read_imputer(job, name, aligners(study)[0]).columns
    scorable = inputs.filter(schema.has_enough(inputs))
    people = scorable.sample(min(sample_size(inputs.width), scorable.height), seed=study.seed)
    for method, aligned in read_aligned(job, name, study).items():
        models = read_models(job, name, stored.features_step(name), "imputed", method)
        explained = _explained(aligned.main, models, imputed_block(method), people, study.seed)
        rows += [
            SHAP.from_frame(ranked, study=name, disease=disease, method=method, kind=kind)
            for disease, kind, ranked in explained
        ]
    return {SHAP: pl.concat(rows)}


def _explained(
    member: "Member", models: "ArmModels", block: str, people: pl.DataFrame, seed: int
) -> Iterator[tuple[str, str, pl.DataFrame]]:
    """A Cox model is linear, so the SHAP values of its columns serve every disease."""
    from biobank_assets.transfer.alignment.shapley import importance, shapley_values

    scaling = models.preprocessors[block]
    is_dimension = [owner == block for owner, _ in models.columns]

    def dimensions(residuals: "np.ndarray") -> "np.ndarray":
        return scaling.transform(
            pl.DataFrame(member.columns(residuals), scaling.inputs, orient="row")
        )

    residuals = member.assays.input_residuals(people)
    values, by_input = dimensions(residuals), shapley_values(dimensions, residuals, seed)
    for disease, model in models.diseases.items():
        coefficients = model.coef[is_dimension]
        yield disease, "dimension", importance(values * coefficients, values, scaling.names)
        names = member.assays.columns.names
        yield disease, "input", importance(by_input @ coefficients, residuals, names)
