"""Reads a study's survival models: what they lean on, and what they say of the source cohort."""

from functools import partial

import polars as pl

from biobank_assets.cohort.info import top_coded
from biobank_assets.cohort.matching import Pairing
from biobank_assets.cohort.stored import cohort_step, read_info, sample_columns
from biobank_assets.engine import Need, Outputs, Project, Step, StepContext
from biobank_assets.errors import some
from biobank_assets.stats.preprocess import has_enough_inputs
from biobank_assets.studies.transfer.arms import imputed_block
from biobank_assets.studies.transfer.explaining import tables
from biobank_assets.studies.transfer.explaining.influence import influence
from biobank_assets.studies.transfer.explaining.steps import assayed
from biobank_assets.studies.transfer.settings import TransferStudy
from biobank_assets.studies.transfer.steps.stored import features_step, pairs_step
from biobank_assets.survival.endpoints import Window
from biobank_assets.survival.steps import model_needs, read_models
from biobank_assets.survival.steps.inputs import WINDOW
from biobank_assets.tables import Table


def steps(project: Project, name: str, study: TransferStudy) -> list[Step]:
    models = model_needs(name, features_step(name))
    curves = tables.risk_curves(name, sample_columns(project, study.source))
    influence = Step(
        name=f"studies/{name}/influence",
        description="The imputed analytes that each disease's model leans on most.",
        compute=partial(_influence, name, study),
        needs=(*models, Need(pairs_step(name), ("panel",))),
        settings=study.methods,
        tables=(tables.INFLUENCE,),
    )
    back_transfer = Step(
        name=f"studies/{name}/back_transfer",
        description=f"Risk curves for {study.source}, and their correlations with its analytes.",
        compute=partial(_back_transfer, name, study, curves),
        needs=(
            *models,
            Need(features_step(name), (WINDOW,)),
            Need(pairs_step(name), ("pairing",)),
            assayed.assayed_need(study),
            Need(cohort_step(study.target), ("info",), partitions=study.releases),
        ),
        settings=assayed.assayed_settings(study),
        # The annotations get no rows here, but a mart joins them to the correlations.
        tables=(curves, tables.CORRELATIONS, tables.ANNOTATIONS),
    )
    return [influence, back_transfer]


def _influence(name: str, study: TransferStudy, context: StepContext) -> Outputs:
    analytes, parts = context.scan(pairs_step(name), "panel").collect_schema(), []
    for method in study.methods:
        models = read_models(context, name, features_step(name), "inputs_imputed", method)
        ranked = influence(models, imputed_block(method), analytes)
        parts.append(tables.INFLUENCE.from_frame(ranked, method=method))
    return {tables.INFLUENCE: pl.concat(parts)}


def _back_transfer(name: str, study: TransferStudy, table: Table, context: StepContext) -> Outputs:
    """By the `assayed` models: with the panel in the risk, its correlations would be circular."""
    from biobank_assets.studies.transfer.explaining.back_transfer import (
        correlate_by_visit,
        risk_curves,
    )

    models = read_models(context, name, features_step(name), "inputs")
    people = assayed.read_assayed(context, study)
    pairing = context.model(pairs_step(name), Pairing, "pairing")
    wanted = [column for fitted in models.preprocessors.values() for column in fitted.inputs]
    partners = (p if p in wanted else p.partition(".")[2] for p in pairing.in_target.values())
    renamed = dict(zip(partners, pairing.from_source(people.cohort), strict=True))
    info = read_info(context, study.target)
    as_in_target = top_coded(pl.DataFrame(renamed), info.top_codes)
    if absent := [column for column in wanted if column not in as_in_target]:
        context.notice(f"{study.source} gets no risk curves, because it lacks {some(absent)}.")
        return {}
    values = as_in_target[list(dict.fromkeys(wanted))]
    is_scored = has_enough_inputs(values)
    people = people.filter(is_scored)
    if not (models.diseases and people.has_panel.any()):
        return {}

    start = context.model(features_step(name), Window, WINDOW).start or 0
    curves = risk_curves(models, values.filter(is_scored), start)
    risks = pl.DataFrame({disease: rows["log_hazard_ratio"] for disease, rows in curves.items()})
    correlations = correlate_by_visit(
        people.cohort.samples, people.panel, people.has_panel, risks, people.covariates
    )
    identity = people.cohort.identity()
    named = (identity.with_columns(*rows, disease=pl.lit(d)) for d, rows in curves.items())
    return {
        table: pl.concat(named),
        tables.CORRELATIONS: tables.CORRELATIONS.from_frame(correlations),
    }
