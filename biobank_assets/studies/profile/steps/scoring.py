"""Scores every sample, and asks the survival scan whether the scores predict anything."""

from functools import partial

import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.analysed import analysed
from biobank_assets.cohort.guard import model_inputs
from biobank_assets.cohort.population import (
    covariate_names,
    eligible,
    is_earliest,
    outcome_names,
    population,
)
from biobank_assets.cohort.stored import cohort_need, read_cohort, sample_columns
from biobank_assets.cohort.tables import ANALYSES
from biobank_assets.engine import Need, Outputs, Project, Step, StepContext, table_step
from biobank_assets.studies.profile import tables
from biobank_assets.studies.profile.settings import ProfileStudy
from biobank_assets.studies.profile.steps import stored
from biobank_assets.survival.plan import Analytes, Arm, Comparison
from biobank_assets.survival.steps import SCAN_SLICES, scan_outputs, scan_steps
from biobank_assets.tables import Table

_BLOCKS_OF_ARMS = {
    "covariates": (),
    "deviation": ("deviation",),
    "embedding": ("embedding",),
    "inputs": ("inputs",),
    "inputs_deviation": ("inputs", "deviation"),
}
_ARMS_AND_BASELINES = (
    ("deviation", "covariates"),
    ("embedding", "covariates"),
    ("embedding", "inputs"),
    ("inputs_deviation", "inputs"),
)


def steps(project: Project, name: str, study: ProfileStudy) -> list[Step]:
    table = tables.profiles(name, sample_columns(project, study.cohort), project.is_simulated(name))
    fitted = Need(stored.samples_step(name), ("rows",)), Need(stored.encoder_step(name))
    profiles = Step(
        table_step(table),
        table.description,
        partial(_profiles, name, study, table),
        needs=(cohort_need(study.cohort, outcomes=False, releases=study.releases), *fitted),
        settings=(study.where, study.inputs),
        tables=(table,),
    )
    if not project.has_scan(study):
        return [profiles]
    features = Step(
        f"studies/{name}/features",
        "The people to scan, with their deviation, embedding and outcomes.",
        partial(_features, name, study),
        needs=(cohort_need(study.cohort, outcomes=True, releases=study.releases), *fitted),
        settings=study,
        tables=(ANALYSES,),
        slices=SCAN_SLICES,
    )
    return [profiles, features, *scan_steps(name, features.name)]


def _profiles(name: str, study: ProfileStudy, table: Table, context: StepContext) -> Outputs:
    people = eligible(read_cohort(context, study.cohort), study.where)
    scores = _scores(context, name, people, model_inputs(people, study.inputs))
    return {table: people.identity().hstack(scores)}


def _features(name: str, study: ProfileStudy, context: StepContext) -> Outputs:
    followed = population(
        read_cohort(context, study.cohort), study.where, study.releases, followed=True
    )
    inputs = model_inputs(followed, study.inputs)
    scores = _scores(context, name, followed, inputs)
    keep = is_earliest(followed.samples, scores["deviation"].is_not_null())
    people, inputs, scores = followed.filter(keep), inputs.filter(keep), scores.filter(keep)
    covariates = model_inputs(people, covariate_names(people, study))
    blocks = {
        "covariates": covariates,
        "deviation": scores.select(pl.col("deviation").log()),
        "embedding": scores.select(pl.selectors.starts_with("dimension_")),
        "inputs": pl.DataFrame([c for c in inputs if c.name not in covariates.schema]),
    }
    arms = {arm: Arm(arm=arm, blocks=("covariates", *own)) for arm, own in _BLOCKS_OF_ARMS.items()}
    analytes = blocks["deviation"].hstack(blocks["embedding"])
    outcomes = outcome_names(people, study)
    record = analysed(people, study, covariates=covariates, outcomes=outcomes)
    return {ANALYSES: record} | scan_outputs(
        people,
        study,
        blocks=blocks,
        arms=list(arms.values()),
        comparisons=[Comparison(arm=arms[a], baseline=arms[b]) for a, b in _ARMS_AND_BASELINES],
        analytes=[
            Analytes(
                "measured",
                analytes,
                tables.AUTOENCODER,
                tuple(inputs.columns),
                logged=("deviation",),
            )
        ],
    )


def _scores(context: StepContext, name: str, people: Cohort, inputs: pl.DataFrame) -> pl.DataFrame:
    """Each sample's split, and the profiler's results."""
    splits = context.frame(stored.samples_step(name), "rows").unique("person_id")
    split = people.samples.join(splits, "person_id", "left", maintain_order="left")["split"]
    is_trained = split.eq_missing(tables.TRAINING).to_numpy()
    return stored.read_profiler(context, name).score(inputs, is_trained).insert_column(0, split)
