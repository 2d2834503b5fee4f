"""SHAP values of each disease's model of a representation, traced through the encoder."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from biobank_assets.cohort.population import population
from biobank_assets.cohort.stored import cohort_need, read_cohort
from biobank_assets.engine import Outputs, Step, StepContext
from biobank_assets.studies.transfer.alignment.aligned import Member
from biobank_assets.studies.transfer.alignment.tables import SHAP
from biobank_assets.studies.transfer.arms import imputed_block
from biobank_assets.studies.transfer.settings import TransferStudy
from biobank_assets.studies.transfer.steps import stored
from biobank_assets.survival.cox_model import ArmModels
from biobank_assets.survival.steps import model_needs, read_models


def step(name: str, study: TransferStudy) -> Step:
    return Step(
        name=f"studies/{name}/alignment/shap",
        description="What each disease's model of a representation leans on, down to the inputs.",
        compute=partial(_shap, name, study),
        needs=(
            cohort_need(study.target, outcomes=True, releases=study.releases),
            stored.target_need(name),
            *stored.aligned_needs(name, study),
            *model_needs(name, stored.features_step(name)),
        ),
        settings=(stored.aligners(study), study.where, study.releases, study.seed),
        tables=(SHAP,),
    )


def _shap(name: str, study: TransferStudy, context: StepContext) -> Outputs:
    from biobank_assets.studies.transfer.alignment.shapley import sample_size

    cohort = population(
        read_cohort(context, study.target), study.where, study.releases, followed=True
    )
    inputs, rows = stored.read_target(context, name, cohort).inputs, [SHAP.empty()]
    schema = stored.read_imputer(context, name, stored.aligners(study)[0]).columns
    scorable = inputs.filter(schema.has_enough(inputs))
    order = np.random.default_rng(study.seed).permutation(scorable.height)
    people = scorable[order[: sample_size(inputs.width)]]
    for method, aligned in stored.read_aligned(context, name, study).items():
        models = read_models(context, name, stored.features_step(name), "imputed", method)
        explained = _explained(aligned.main, models, imputed_block(method), people, study.seed)
        rows += [
            SHAP.from_frame(ranked, disease=disease, method=method, kind=kind)
            for disease, kind, ranked in explained
        ]
    return {SHAP: pl.concat(rows)}


def _explained(
    member: Member, models: ArmModels, block: str, people: pl.DataFrame, seed: int
) -> Iterator[tuple[str, str, pl.DataFrame]]:
    """A Cox model is linear, so the SHAP values of its columns serve every disease."""
    from biobank_assets.studies.transfer.alignment.shapley import importance, shapley_values

    scaling = models.preprocessors[block]
    is_dimension = [owner == block for owner, _ in models.columns]

    def dimensions(residuals: np.ndarray) -> np.ndarray:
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
