"""Applies the first method to each release of the target."""

from functools import partial

import polars as pl

from biobank_assets.cohort.population import eligible
from biobank_assets.cohort.stored import cohort_need, cohort_step, read_cohort, sample_columns
from biobank_assets.engine import Need, Outputs, Project, Step, StepContext, table_step
from biobank_assets.studies.transfer import tables
from biobank_assets.studies.transfer.method import NO_FOLD
from biobank_assets.studies.transfer.settings import TransferStudy
from biobank_assets.studies.transfer.steps import stored
from biobank_assets.tables import Table

_NOTABLE_SHARE = 0.2
_CELLS_A_PART = 2**25


def steps(project: Project, name: str, study: TransferStudy) -> list[Step]:
    declared = name, sample_columns(project, study.target), project.is_simulated(name)
    imputed, intervals = tables.imputed(*declared), tables.intervals(*declared)
    method = study.methods[0]
    return [
        Step(
            name=table_step(imputed),
            description=imputed.description,
            compute=partial(_impute, name, method, study.target, study.where, imputed),
            needs=(
                cohort_need(study.target, outcomes=False, releases=study.releases),
                stored.target_need(name),
                stored.imputer_need(name, method),
            ),
            settings=study.where,
            tables=(imputed,),
            over=cohort_step(study.target),
        ),
        Step(
            name=table_step(intervals),
            description=intervals.description,
            compute=partial(_bound, name, method, imputed, intervals),
            needs=(Need(table_step(imputed)), stored.imputer_need(name, method)),
            tables=(intervals,),
            over=table_step(imputed),
        ),
    ]


def _impute(
    name: str, method: str, cohort: str, where: str | None, table: Table, context: StepContext
) -> Outputs:

    target = stored.read_target(context, name, eligible(read_cohort(context, cohort), where))
    imputer = stored.read_imputer(context, name, method)
    inputs, fold, is_twin = target.inputs, target.fold, target.is_twin
    if is_twin.any():
        context.notice(
            f"release {context.partition} repeats people who trained the model, under "
            "other ids. It is imputed, but is never scored or scanned."
        )
    is_out_of_fold = pl.Series(tables.IS_OUT_OF_FOLD.name, fold != NO_FOLD).set(is_twin, None)
    is_unlike = imputer.is_unlike(inputs)
    if is_unlike.sum() > _NOTABLE_SHARE * len(is_unlike):
        context.notice(
            f"{is_unlike.sum():,} of {len(is_unlike):,} samples in release "
            f"{context.partition} are unlike the training people, so their values are "
            "extrapolated. Check their units."
        )
    samples = target.cohort.identity().with_columns(is_out_of_fold, is_unlike)
    size = max(_CELLS_A_PART // max(len(imputer.kept), 1), 1)
    parts = (slice(start, start + size) for start in range(0, max(samples.height, 1), size))
    return {
        table: (pl.DataFrame([*samples[r], *imputer.impute(inputs[r], fold[r])]) for r in parts)
    }


def _bound(name: str, method: str, imputed: Table, table: Table, context: StepContext) -> Outputs:
    from biobank_assets.engine.queries import identifier, names_in_sql, selecting, table_identifier

    in_sql = names_in_sql(context.scan(table_step(imputed), imputed).collect_schema())
    limits = stored.read_imputer(context, name, method).limits
    columns = {column.name: identifier(column.name) for column in table.columns} | {
        limit: f"({identifier(in_sql[analyte])} * {factor:.17e} + {constant:.17e})::FLOAT"
        for limit, (analyte, factor, constant) in limits.items()
    }
    return {table: selecting(columns, f"FROM {table_identifier(imputed.name)}", imputed.name)}
