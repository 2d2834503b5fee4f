"""Applies the frozen encoders to a cross-sectional cohort, and tests them on its labels."""

from functools import partial

import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.guard import check_inputs
from biobank_assets.cohort.matching import check_shift, pair_inputs
from biobank_assets.cohort.population import eligible, is_earliest, population
from biobank_assets.cohort.stored import cohort_need, read_cohort
from biobank_assets.engine import Outputs, Project, Step, StepContext
from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.stats.fdr import q_values
from biobank_assets.studies.transfer.alignment.settings import External
from biobank_assets.studies.transfer.alignment.tables import EXTERNAL
from biobank_assets.studies.transfer.method import NO_FOLD
from biobank_assets.studies.transfer.settings import TransferStudy
from biobank_assets.studies.transfer.steps import stored


def step(project: Project, name: str, study: TransferStudy, external: External) -> Step:
    if external.cohort not in project.config.cohorts:
        advice = did_you_mean(external.cohort, project.config.cohorts)
        raise BiobankError(
            f"Study {name!r} has no cohort {external.cohort!r} to validate in. {advice}"
        )
    cohorts = dict.fromkeys((study.source, external.cohort))
    return Step(
        name=f"studies/{name}/alignment/external",
        description=f"Whether the frozen encoders help to tell the labels of {external.cohort}.",
        compute=partial(_validate, name, study, external),
        needs=(
            *(cohort_need(cohort, outcomes=False) for cohort in cohorts),
            stored.target_need(name),
            *stored.aligned_needs(name, study),
        ),
        settings=(
            external,
            stored.aligners(study),
            study.accept_shift,
            study.training_where,
            study.seed,
        ),
        tables=(EXTERNAL,),
    )


def _validate(name: str, study: TransferStudy, external: External, context: StepContext) -> Outputs:
    from biobank_assets.studies.transfer.alignment.external import validate

    cohort, inputs = _people(name, study, external, context)
    models = stored.read_aligned(context, name, study)
    assays = next(iter(models.values())).main.assays
    blocks = assays.blocks(inputs)
    blocks |= {method: model.representation(inputs) for method, model in models.items()}
    rows = []
    for index, label in enumerate(labels := list(dict.fromkeys(external.labels))):
        is_case = _yes_or_no(cohort.label(label))
        rows += [
            {"label": label, **row}
            for row in validate(
                blocks,
                list(models),
                cohort.samples["person_id"],
                is_case,
                external.repeats,
                study.seed,
            )
        ]
        context.progress(index + 1, len(labels), "labels")
    tested = EXTERNAL.from_rows(rows).with_columns(q_values("p_value", "method", "arm"))
    return {EXTERNAL: EXTERNAL.from_frame(tested, cohort=external.cohort)}


def _people(
    name: str, study: TransferStudy, external: External, context: StepContext
) -> tuple[Cohort, pl.DataFrame]:
    """A sample of each person who did not train, with its inputs under the source's names."""
    source = eligible(read_cohort(context, study.source), study.training_where)
    cohort = population(read_cohort(context, external.cohort), None, None, followed=False)
    schema = stored.read_imputer(context, name, stored.aligners(study)[0]).columns
    trained = stored.read_target(context, name, source).pairing
    selectors = [trained.in_source[column] for column in schema.names]
    pairing = pair_inputs(source, cohort, selectors, libraries=trained.libraries)
    check_shift(pairing, source, cohort, accept=study.accept_shift)
    check_inputs(cohort, pairing.in_target.values(), predicts=external.labels)
    inputs = pairing.from_target(cohort)
    target = stored.read_target(context, name, cohort)
    is_new = ~target.is_twin & pl.Series(target.fold == NO_FOLD)
    keep = is_earliest(cohort.samples, schema.has_enough(inputs) & is_new)
    return cohort.filter(keep), inputs.filter(keep)


def _yes_or_no(label: pl.Series) -> pl.Series:
    is_coded = label.dtype.is_numeric() and set(label.drop_nulls().unique()) <= {0, 1}
    if not (label.dtype == pl.Boolean or is_coded):
        raise BiobankError(
            f"External validation needs label {label.name!r} as 1 and 0, or true and false. Give "
            "it a `recode`."
        )
    return label.cast(pl.Boolean)
