"""Extracts the training rows. It is cheap, and while its outputs are equal nothing is retrained."""

from functools import partial

import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.analysed import among, analysed
from biobank_assets.cohort.cohort import identity_columns
from biobank_assets.cohort.counts import normalised
from biobank_assets.cohort.covariates import named_covariates
from biobank_assets.cohort.guard import check_inputs, check_panel, refuse_outcome_names
from biobank_assets.cohort.matching import Pairing, check_shift, pair_inputs
from biobank_assets.cohort.population import (
    check_where,
    default_training_releases,
    eligible,
    population,
    twins,
)
from biobank_assets.cohort.same_people import same_people
from biobank_assets.cohort.stored import cohort_need, cohort_step, read_cohort
from biobank_assets.cohort.tables import ANALYSES, TRAINED
from biobank_assets.engine import Outputs, Project, Step, StepContext
from biobank_assets.errors import BiobankError, some
from biobank_assets.studies.transfer import tables
from biobank_assets.studies.transfer.settings import TransferStudy
from biobank_assets.studies.transfer.steps.stored import pairs_step
from biobank_assets.studies.transfer.training import FEWEST_PEOPLE, TrainingSet

_SETTINGS = {
    *("source", "target", "inputs", "covariates", "panel", "scale", "seed", "accept_shift"),
    *("where", "train_where", "train_releases", "test_releases", "outcomes"),
}
_RESERVED = {
    column.name
    for has_cycles in (False, True)
    for column in tables.imputed("", identity_columns(has_cycles), False).columns
}


def steps(project: Project, name: str, study: TransferStudy) -> list[Step]:
    # A condition may name a level that only other releases have.
    releases = None if study.training_where else study.train_releases
    source = cohort_need(study.source, outcomes=False, releases=releases)
    target = cohort_need(study.target, outcomes=False)
    scans = study.source == study.target and project.has_scan(study)
    return [
        Step(
            name=pairs_step(name),
            description=f"The samples of {study.source} that have both the inputs and the panel.",
            compute=partial(_pairs, study, scans),
            needs=(source,) if study.source == study.target else (source, target),
            settings=(study.model_dump(include=_SETTINGS), scans),
            tables=(ANALYSES,),
        )
    ]


def _pairs(study: TransferStudy, scans: bool, context: StepContext) -> Outputs:
    source = _training_population(study, scans, context)
    target = source if study.source == study.target else read_cohort(context, study.target)
    if study.source != study.target or (study.train_where and study.where):
        check_where(read_cohort(context, study.target), study.where)
    # A covariate that is predicted, as age is for a metabolomic age, adjusts only the scan.
    panel = normalised(source, study.panel)
    shared = pair_inputs(source, target, (), named_covariates(source, study)).columns
    covariates = [name for name in shared if name not in panel]
    optional = source.with_companions([*study.inputs, *covariates])
    pairing = pair_inputs(source, target, study.inputs, optional, predicts=panel.columns)
    if pairing.unpaired:
        context.notice(
            f"{len(pairing.unpaired)} inputs are left out, as {study.target} lacks them: "
            f"{some(pairing.unpaired)}."
        )
    if taken := [name for name in panel.columns if name.casefold() in _RESERVED]:
        raise BiobankError(f"An analyte cannot be named {taken[0]!r}. Give it a `rename`.")
    check_panel(source, study.panel)
    check_inputs(source, pairing.in_source.values(), predicts=panel.columns)
    refuse_outcome_names(target, pairing.in_target.values(), study.outcomes)
    training = TrainingSet.select(
        source,
        pairing.from_source(source),
        panel,
        required=[name for name in source.locate(study.inputs) if name in pairing.columns],
        covariates=source.with_companions(covariates),
        scale=study.scale,
        seed=study.seed,
        libraries=pairing.libraries,
    )
    panel_pairing = pair_inputs(source, target, (), training.panel.columns, libraries=())
    if target is not source:
        check_panel(target, panel_pairing.in_target.values())
        for paired in (pairing, panel_pairing):
            check_shift(paired, source, eligible(target, study.where), accept=study.accept_shift)
    learnt = set(training.panel.columns)
    if unlearnt := [c.name for c in panel if c.name not in learnt and c.count()]:
        context.notice(
            f"{len(unlearnt)} analytes are left out, such as {unlearnt[0]!r}: each is constant or "
            f"nearly so, or was measured in under {FEWEST_PEOPLE} people."
        )
    in_both = training.samples.clear()
    if target is not source:
        in_both = _in_both(training, target, pairing, panel_pairing)
    if people := in_both["person_id"].n_unique():
        context.notice(
            f"{people:,} people of {study.target} trained the model in {study.source}, by their "
            "ids and values. Each is imputed by a model that never saw them."
        )
    trained, inputs = among(source, training.samples), training.inputs.columns
    return {
        ANALYSES: analysed(trained, study, inputs=inputs, part=TRAINED),
        "samples": training.samples,
        "trained_in_target": in_both,
        "inputs": training.inputs,
        "panel": training.panel,
        "schema": training.schema,
        "scales": training.scales,
        "pairing": pairing,
        "panel_pairing": panel_pairing,
    }


def _in_both(
    training: TrainingSet, target: Cohort, inputs: Pairing, panel: Pairing
) -> pl.DataFrame:
    """The training samples of people who are in the target too, as the target names them."""
    trained = training.samples
    ids = "person_id", "sample_id"
    target = target.filter(pl.any_horizontal(pl.col(c).is_in(trained[c].implode()) for c in ids))
    if not len(target):
        return trained.clear()
    theirs = pl.DataFrame([*inputs.from_target(target), *panel.from_target(target)])
    same = same_people(trained, training.inputs.hstack(training.panel), target.samples, theirs)
    named = target.samples[same["theirs"]].select(*ids, "release")
    return trained[same["ours"]].with_columns(named)


def _training_population(study: TransferStudy, scans: bool, context: StepContext) -> Cohort:
    source = read_cohort(context, study.source)
    present = context.partitions_of(cohort_step(study.source))
    releases = study.train_releases
    if releases is None:
        releases = tuple(default_training_releases(source, study.test_releases, scans=scans))
    elif absent := [release for release in releases if release not in present]:
        context.notice(f"{study.source} has no release {absent[0]}, so it is not trained on.")
    if repeated := twins(source, releases) & set(study.test_releases):
        raise BiobankError(
            f"Release {min(repeated)} holds the same people as one of the `train_releases`, so it "
            "cannot test the model. Choose another."
        )
    return population(source, study.training_where, releases, followed=False)
