"""Scores the trained methods against measurements that they never saw, and checks the transfer."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, cast

import polars as pl

from biobank_assets.cohort import ONLY_RELEASE
from biobank_assets.cohort.counts import normalised
from biobank_assets.cohort.guard import check_inputs
from biobank_assets.cohort.population import eligible, population
from biobank_assets.cohort.stored import cohort_need, cohort_step, read_cohort, sample_columns
from biobank_assets.cohort.subgroups import demographics
from biobank_assets.engine import Outputs, Project, Step, StepContext
from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.stats.preprocess import count_measured
from biobank_assets.studies.card import Validation
from biobank_assets.studies.transfer import tables
from biobank_assets.studies.transfer.method import NO_FOLD
from biobank_assets.studies.transfer.settings import TransferStudy
from biobank_assets.studies.transfer.steps import stored
from biobank_assets.studies.transfer.steps.training import run_for, score_rows
from biobank_assets.studies.transfer.target_accuracy import TargetAccuracy
from biobank_assets.tables import Table

if TYPE_CHECKING:
    from biobank_assets.studies.transfer.accuracy import Accuracy
    from biobank_assets.studies.transfer.imputer import Imputer

_MOST_PEOPLE_CHECKED = 20_000


def steps(project: Project, name: str, study: TransferStudy) -> list[Step]:
    identity = sample_columns(project, study.target)
    measured = tables.measured(name, identity, project.is_simulated(name))
    cohorts = [cohort_need(cohort, outcomes=False) for cohort in dict.fromkeys(study.cohort_names)]
    accuracy = Step(
        name=f"studies/{name}/accuracy",
        description="Imputed against measured values, in samples that did not train the models.",
        compute=partial(_accuracy, name, study, measured),
        needs=(
            *cohorts,
            stored.target_need(name),
            *(stored.imputer_need(name, method) for method in study.methods),
        ),
        settings=(study.where, study.train_where, study.test_releases, study.methods),
        tables=(tables.SCORES, tables.SUBGROUPS, measured),
    )
    checks = Step(
        name=f"studies/{name}/checks",
        description="Left-out inputs and unseen modalities, predicted in the target.",
        compute=partial(_checks, name, study),
        needs=(cohorts[-1], stored.target_need(name), stored.imputer_need(name, study.methods[0])),
        settings=(study.checks, study.where, study.releases, study.recipe(study.methods[0])),
        tables=(tables.LEFT_OUT, tables.UNSEEN),
    )
    return [accuracy, checks] if study.checks.leave_out or study.checks.unseen else [accuracy]


def _accuracy(name: str, study: TransferStudy, table: Table, context: StepContext) -> Outputs:
    for release in study.test_releases if study.source else ():
        if release not in context.partitions_of(cohort_step(study.source)):
            context.notice(f"{study.source} has no release {release}, so it is not tested on.")
    wheres = {study.source: study.training_where, study.target: study.where}
    assayed = {c: _assayed(context, name, c, wheres[c]) for c in study.cohort_names}
    imputers = [stored.read_imputer(context, name, method) for method in study.methods]
    scores = [part for people in assayed.values() for part in _held_out_scores(people, imputers)]
    target = assayed[study.target]
    rows, validation = score_rows(scores), Validation()
    scored = cast(pl.DataFrame, rows[tables.SCORES])
    if found := TargetAccuracy.of(scored, study.methods[0], study.target):
        validation = Validation(
            metrics={f"median R² of the kept analytes for {study.target}, the target": found.r2},
            failure=found.sentence if found.has_failed or found.failed_releases else "",
        )
    if validation.failure:
        context.notice(f"{validation.failure} See imputation.scores.")
    return {
        table: pl.DataFrame([*target.cohort.identity(), *target.measured]),
        "validation": validation,
        **rows,
    }


def _assayed(context: StepContext, name: str, cohort: str, where: str | None) -> stored.Target:
    """The samples in which any analyte was measured."""
    people = stored.read_target(context, name, eligible(read_cohort(context, cohort), where))
    return people.filter(count_measured(people.measured, len(people.cohort)) > 0)


def _held_out_scores(people: stored.Target, imputers: Sequence["Imputer"]) -> Iterator["Accuracy"]:
    from biobank_assets.studies.transfer.accuracy import Accuracy

    is_scored = ~people.is_twin
    is_new = is_scored & ~people.is_training_sample
    # A target in which only the training people were assayed is scored on them, out of fold.
    people = people.filter(is_new if people.is_source or is_new.any() else is_scored)
    releases = people.cohort.samples["release"]
    for release in releases.unique().sort():
        part = people.filter(releases == release)
        inputs, measured, groups = part.inputs, part.measured, demographics(part.cohort)
        renamed = {ONLY_RELEASE: tables.TARGET, tables.VALIDATION: "validation release"}
        for imputer in imputers:
            predicted = imputer.standardised(inputs, part.fold).to_numpy()
            scores = Accuracy.of(imputer, imputer.scales.standardise(measured), predicted, groups)
            yield scores.labelled(cohort=part.cohort.name, split=renamed.get(release, release))


def _checks(name: str, study: TransferStudy, context: StepContext) -> Outputs:
    cohort = population(
        read_cohort(context, study.target), study.where, study.releases, followed=False
    )
    target = stored.read_target(context, name, cohort)
    imputer = stored.read_imputer(context, name, study.methods[0])
    target = target.filter(~target.is_twin & imputer.columns.has_enough(target.inputs))
    rows = {}
    if study.checks.leave_out:
        rows[tables.LEFT_OUT] = _left_out(name, study, target, context)
    if study.checks.unseen:
        rows[tables.UNSEEN] = _unseen(study, target, imputer)
    labels = {"method": pl.lit(imputer.method)}
    return {table: frame.with_columns(**labels) for table, frame in rows.items()}


def _left_out(
    name: str, study: TransferStudy, target: stored.Target, context: StepContext
) -> pl.DataFrame:
    from biobank_assets.studies.transfer.checks import left_out

    target = target.filter(pl.Series(target.fold == NO_FOLD))
    training, inputs = stored.read_pairs(context, name), target.inputs
    for column in study.checks.leave_out:
        if column not in training.inputs:
            advice = did_you_mean(column, training.inputs.columns)
            raise BiobankError(f"`checks.leave_out` names {column!r}, which is no input. {advice}")
    recipe, sex = study.recipe(study.methods[0]), demographics(target.cohort)["sex"]
    return left_out(
        recipe, training, study.checks.leave_out, inputs, sex, run_for(context, study.seed)
    )


def _unseen(study: TransferStudy, target: stored.Target, imputer: "Imputer") -> pl.DataFrame:
    from biobank_assets.studies.transfer.checks import unseen

    names = study.checks.unseen
    if seen := set(target.cohort.locate(names)) & set(target.pairing.in_target.values()):
        raise BiobankError(f"`checks.unseen` names {min(seen)!r}, which is an input. Leave it out.")
    check_inputs(
        target.cohort, target.pairing.in_target.values(), predicts=target.cohort.locate(names)
    )
    is_measured = count_measured(target.cohort.select(names), len(target.cohort)) > 0
    is_used = is_measured & pl.Series(target.fold).is_in([NO_FOLD, *imputer.model.held_out])
    target = target.filter(is_used & (is_used.cum_sum() <= _MOST_PEOPLE_CHECKED))
    inputs = target.inputs
    predictors = {
        "covariates": inputs.select(imputer.columns.covariates),
        "inputs": inputs,
        "imputed": imputer.features(inputs, target.fold),
    }
    given = {name: frame for name, frame in predictors.items() if frame.width}
    return unseen(target.cohort, given, normalised(target.cohort, names), study.seed)
