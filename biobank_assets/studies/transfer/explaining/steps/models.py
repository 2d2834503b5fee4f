"""Reads a study's survival models: what they lean on, and what they say of the source cohort."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice

import polars as pl

from biobank_assets.cohort.info import top_coded
from biobank_assets.cohort.matching import Pairing
from biobank_assets.cohort.stored import cohort_step, read_info, sample_columns
from biobank_assets.cohort.subgroups import demographics
from biobank_assets.engine import Need, Outputs, Project, Step, StepContext
from biobank_assets.errors import some
from biobank_assets.stats.preprocess import has_enough_inputs
from biobank_assets.studies.transfer.arms import imputed_block
from biobank_assets.studies.transfer.explaining import tables
from biobank_assets.studies.transfer.explaining.influence import influence
from biobank_assets.studies.transfer.explaining.steps import assayed
from biobank_assets.studies.transfer.mortality import MORTALITY
from biobank_assets.studies.transfer.settings import TransferStudy
from biobank_assets.studies.transfer.steps.stored import (
    features_step,
    imputer_need,
    pairs_step,
    read_imputer,
)
from biobank_assets.survival.cox_model import ArmModels
from biobank_assets.survival.endpoints import Window
from biobank_assets.survival.steps import model_needs, read_models
from biobank_assets.survival.steps.inputs import WINDOW
from biobank_assets.tables import Table

_PEOPLE_FOR_CORRELATIONS = 2000
_ROWS_A_PART = 2_000_000
_OTHER_SEX = {"male": "female", "female": "male"}


def steps(project: Project, name: str, study: TransferStudy) -> list[Step]:
    models = model_needs(name, features_step(name))
    curves = tables.risk_curves(name, sample_columns(project, study.source))
    influence = Step(
        name=f"studies/{name}/influence",
        description="The imputed analytes that each disease's model leans on most.",
        compute=partial(_influence, name, study),
        needs=(
            *models,
            Need(pairs_step(name), ("inputs",)),
            *(imputer_need(name, m) for m in study.methods),
        ),
        settings=study.methods,
        tables=(tables.INFLUENCE,),
    )
    back_transfer = Step(
        name=f"studies/{name}/back_transfer",
        description=f"Risk curves for {study.source}, and their correlations with its analytes.",
        compute=partial(_back_transfer, name, study, curves),
        needs=(
            *models,
            Need(features_step(name), (WINDOW, MORTALITY)),
            Need(pairs_step(name), ("pairing", "panel_pairing")),
            assayed.assayed_need(study),
            Need(cohort_step(study.target), ("info",), partitions=study.releases),
        ),
        settings=assayed.assayed_settings(study),
        # The annotations get no rows here, but a mart joins them to the correlations.
        tables=(curves, tables.CORRELATIONS, tables.ANNOTATIONS),
    )
    return [influence, back_transfer]


def _influence(name: str, study: TransferStudy, context: StepContext) -> Outputs:
    """A method that gives the models a representation has no analytes among them, and no rows."""
    inputs, parts = context.frame(pairs_step(name), "inputs"), []
    some_people = inputs.gather_every(-(-inputs.height // _PEOPLE_FOR_CORRELATIONS))
    for method in study.methods:
        models = read_models(context, name, features_step(name), "inputs_imputed", method)
        imputed = read_imputer(context, name, method).standardised(some_people)
        ranked = influence(models, imputed_block(method), imputed)
        parts.append(tables.INFLUENCE.from_frame(ranked, method=method))
    return {tables.INFLUENCE: pl.concat(parts)}


def _back_transfer(name: str, study: TransferStudy, table: Table, context: StepContext) -> Outputs:
    """By the arm `inputs`: with the panel in the risk, its correlations would be circular."""
    from biobank_assets.stats.fdr import q_values
    from biobank_assets.studies.transfer.explaining.back_transfer import (
        correlate_by_visit,
        log_hazard_ratios,
        risk_curves,
    )

    models = read_models(context, name, features_step(name), "inputs")
    people = assayed.read_assayed(context, study)
    mortality = context.model(features_step(name), ArmModels, MORTALITY)
    preprocessors = *models.preprocessors.values(), *mortality.preprocessors.values()
    wanted = list(dict.fromkeys(column for each in preprocessors for column in each.inputs))
    renamed: dict[str, pl.Series] = {}
    for output in ("pairing", "panel_pairing"):  # a covariate may be in the panel
        pairing = context.model(pairs_step(name), Pairing, output)
        columns = zip(pairing.in_target.values(), pairing.from_source(people.cohort), strict=True)
        renamed |= {p if p in wanted else p.partition(".")[2]: column for p, column in columns}
    in_models = {renamed[column].name for column in wanted if column in renamed}
    others = [analyte for analyte in people.panel if analyte.name not in in_models]
    info = read_info(context, study.target)
    as_in_target = top_coded(pl.DataFrame(renamed), info.top_codes)
    if absent := [column for column in wanted if column not in as_in_target]:
        context.notice(f"{study.source} gets no risk curves, because it lacks {some(absent)}.")
        return {}
    if not others:
        return {}
    people = replace(people, panel=pl.DataFrame(others))
    values = as_in_target[wanted]
    is_scored = has_enough_inputs(values)
    people = people.filter(is_scored)
    if not (models.diseases and people.has_panel.any()):
        return {}

    start = context.model(features_step(name), Window, WINDOW).start or 0
    if info.is_enriched:
        context.notice(f"{study.target} oversampled its cases, so risk curves hold no risks.")
    values, sex = values.filter(is_scored), demographics(people.cohort)["sex"].cast(pl.String)
    named, correlations = [], []
    for who in dict.fromkeys(info.facts(disease).sex for disease in models.diseases):
        is_at_risk = sex.ne_missing(_OTHER_SEX.get(who or "", ""))
        diseases = {d: model for d, model in models.diseases.items() if info.facts(d).sex == who}
        own, part = models.model_copy(update={"diseases": diseases}), people.filter(is_at_risk)
        inputs = values.filter(is_at_risk)
        curves = risk_curves(own, mortality, inputs, start, info)
        named.append(_in_parts(part.cohort.identity(), curves))
        if part.has_panel.any():
            assays = part.panel, part.has_panel, log_hazard_ratios(own, inputs)
            correlations.append(correlate_by_visit(part.cohort.samples, *assays, part.covariates))
    if not correlations:
        return {}
    tested = pl.concat(correlations).with_columns(q_values("p_value"))
    is_large = len(people.cohort) * len(models.diseases) > _ROWS_A_PART
    rows = chain(*named) if is_large else pl.concat(chain(*named))
    return {table: rows, tables.CORRELATIONS: tables.CORRELATIONS.from_frame(tested)}


def _in_parts(
    identity: pl.DataFrame, curves: Iterator[tuple[str, pl.DataFrame]]
) -> Iterator[pl.DataFrame]:
    while part := list(islice(curves, 1 + _ROWS_A_PART // max(identity.height, 1))):
        if identity.height:
            yield pl.concat(identity.with_columns(*rows, disease=pl.lit(d)) for d, rows in part)
