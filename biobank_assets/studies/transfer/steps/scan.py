"""Gives the survival scan its people, its blocks of features and its arms."""

from dataclasses import dataclass
from functools import partial

import polars as pl

from biobank_assets.cohort.analysed import analysed
from biobank_assets.cohort.guard import model_inputs
from biobank_assets.cohort.population import covariate_names, is_earliest, outcome_names, population
from biobank_assets.cohort.stored import cohort_need, read_cohort
from biobank_assets.cohort.tables import ANALYSES
from biobank_assets.engine import Need, Outputs, Project, Step, StepContext
from biobank_assets.errors import BiobankError
from biobank_assets.studies.transfer import arms
from biobank_assets.studies.transfer.mortality import MORTALITY, fit_mortality
from biobank_assets.studies.transfer.settings import TransferStudy
from biobank_assets.studies.transfer.splines import splines
from biobank_assets.studies.transfer.steps import stored
from biobank_assets.studies.transfer.steps.correcting import with_corrections
from biobank_assets.studies.transfer.training import count_measured
from biobank_assets.survival.plan import Analytes
from biobank_assets.survival.steps import SCAN_SLICES, scan_outputs, scan_steps

_SETTINGS = {
    *("covariates", "where", "releases", "outcomes", "endpoints", "seed", "methods"),
    *("learning_curves", "evaluation", "replicates", "subsample"),
}


def steps(project: Project, name: str, study: TransferStudy) -> list[Step]:
    features = Step(
        name=stored.features_step(name),
        description="The people to scan, with their inputs, imputed panels and controls.",
        compute=partial(_features, name, study),
        needs=scan_data_needs(name, study),
        settings=(study.model_dump(include=_SETTINGS), study.endpoint_rules),
        tables=(ANALYSES,),
        slices=SCAN_SLICES,
    )
    return [features, *scan_steps(name, features.name)]


@dataclass(frozen=True)
class ScanData:
    """One sample of each person who is followed, and whom every method can score."""

    target: stored.Target
    blocks: dict[str, pl.DataFrame]
    """By the names that `transfer.arms` uses."""


def scan_data_needs(name: str, study: TransferStudy) -> tuple[Need, ...]:
    return (
        cohort_need(study.target, outcomes=True, releases=study.releases),
        stored.target_need(name),
        *(stored.imputer_need(name, m, shuffled=s) for m in study.methods for s in (False, True)),
    )


def scan_data(context: StepContext, name: str, study: TransferStudy) -> ScanData:
    cohort = population(
        read_cohort(context, study.target), study.where, study.releases, followed=True
    )
    target = stored.read_target(context, name, cohort)
    imputers = [stored.read_imputer(context, name, method) for method in study.methods]
    inputs, fold = target.inputs, target.fold
    has_inputs = imputers[0].columns.has_enough(inputs)
    is_scored, carried = has_inputs & ~target.is_twin, {}
    for imputer in imputers:
        control = stored.read_imputer(context, name, imputer.method, shuffled=True)
        carried[arms.imputed_block(imputer.method)] = features = imputer.features(inputs, fold)
        carried[arms.shuffled_block(imputer.method)] = control.features(inputs)
        if features.width:
            is_scored &= features.to_series().is_not_null()
    left_out = {
        "lack over half the inputs": (~has_inputs).sum(),
        "cannot be scored by a model that never saw them": (has_inputs & ~is_scored).sum(),
    }
    for reason, count in left_out.items():
        if count:
            context.notice(f"{count:,} samples {reason}, and leave every arm.")
    if not is_scored.any():
        raise BiobankError(f"Nobody in cohort {study.target!r} is left to scan. Check its inputs.")
    keep = is_earliest(cohort.samples, is_scored)
    target = target.filter(keep)
    blocks = {
        block: frame.filter(keep) if frame.width else frame for block, frame in carried.items()
    }
    return ScanData(target, _own_blocks(target, study) | blocks)


def _own_blocks(target: stored.Target, study: TransferStudy) -> dict[str, pl.DataFrame]:
    """The blocks that owe nothing to the panel."""
    cohort = target.cohort
    covariates = model_inputs(cohort, covariate_names(cohort, study))
    names = cohort.locate(target.pairing.in_target.values())
    read = model_inputs(cohort, target.pairing.in_target.values())
    if target.pairing.libraries:  # per million of the taxa that both cohorts have, as imputed from
        paired = target.inputs[list(target.pairing.in_target)]
        read = read.with_columns(c.alias(n) for c, n in zip(paired, names, strict=True))
    inputs = pl.DataFrame([column for column in read if column.name not in covariates])
    curved = splines(pl.DataFrame([*covariates, *inputs]))
    return {"covariates": covariates, "inputs": inputs, "splines": curved}


def _features(name: str, study: TransferStudy, context: StepContext) -> Outputs:
    data, method = scan_data(context, name, study), study.methods[0]
    target = data.target
    imputers = [stored.read_imputer(context, name, each) for each in study.methods]
    real, control = imputers[0], stored.read_imputer(context, name, method, shuffled=True)
    measured = real.scales.frame(target.measured)
    measured = measured.drop(data.blocks["covariates"].columns, strict=False)
    has_assay = 2 * count_measured(measured, len(target.cohort)) >= max(measured.width, 1)
    compared = arms.comparisons(
        study.methods, has_assay=has_assay.any(), curves=study.learning_curves
    )
    inputs, kept = target.inputs, real.kept
    weighed_by = tuple(target.pairing.in_target.values())
    logged = tuple(scale.name for scale in real.scales.scales if scale.log_floor is not None)
    imputed, shuffled = (data.blocks[b(method)] for b in (arms.imputed_block, arms.shuffled_block))
    if tuple(imputed.columns) != kept:  # the arms have a representation in place of the analytes
        imputed, shuffled = real.standardised(inputs, target.fold), control.standardised(inputs)
    analytes = [
        Analytes("imputed", imputed.select(kept), method, weighed_by, logged),
        Analytes("shuffled", shuffled.select(kept), method, weighed_by, logged),
        Analytes("measured", measured, logged=logged),
    ]
    own = {block: data.blocks[block] for block in ("covariates", "inputs")}
    record = analysed(
        target.cohort,
        study.where,
        covariates=own["covariates"],
        outcomes=outcome_names(target.cohort, study),
    )
    mortality = fit_mortality(target.cohort, own, study)
    scan = scan_outputs(
        target.cohort,
        study,
        blocks={**data.blocks, arms.MEASURED: measured},
        arms=arms.arms_of(compared),
        comparisons=compared,
        populations={arms.MEASURED: has_assay},
        analytes=[group for group in analytes if group.values.width],
    )
    scan = with_corrections(scan, study, target, own, imputers, logged)
    return scan | {ANALYSES: record, MORTALITY: mortality}
