"""Gives the survival scan its people, its blocks of features and its arms."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from biobank_assets.cohort.analysed import analysed
from biobank_assets.cohort.guard import model_inputs
from biobank_assets.cohort.population import covariate_names, is_earliest, outcome_names, population
from biobank_assets.cohort.stored import cohort_need, read_cohort
from biobank_assets.cohort.tables import ANALYSES
from biobank_assets.engine import Need, Outputs, Project, Step, StepContext
from biobank_assets.errors import BiobankError
from biobank_assets.stats.preprocess import count_measured
from biobank_assets.studies.transfer import arms
from biobank_assets.studies.transfer.method import NO_FOLD
from biobank_assets.studies.transfer.mortality import MORTALITY, fit_mortality
from biobank_assets.studies.transfer.settings import TransferStudy
from biobank_assets.studies.transfer.steps import stored
from biobank_assets.studies.transfer.steps.correcting import with_corrections
from biobank_assets.survival.factored import Features, factored
from biobank_assets.survival.plan import Analytes
from biobank_assets.survival.steps import SCAN_SLICES, scan_outputs, scan_steps
from biobank_assets.survival.width import WIDEST_NARROW

if TYPE_CHECKING:
    from biobank_assets.studies.transfer.imputer import Imputer

_MOST_PLAIN_CELLS = 2**24

_SETTINGS = {
    *("covariates", "where", "releases", "outcomes", "endpoints", "seed", "methods"),
    *("learning_curves", "evaluation", "replicates", "subsample"),
}


def steps(project: Project, name: str, study: TransferStudy) -> list[Step]:
    features = Step(
        name=stored.features_step(name),
        description="The people to scan, with their inputs, imputed panels and controls.",
        compute=partial(_features, name, study),
        needs=scan_needs(name, study),
        settings=(study.model_dump(include=_SETTINGS), study.endpoint_rules),
        tables=(ANALYSES,),
        slices=SCAN_SLICES,
    )
    return [features, *scan_steps(name, features.name)]


def scan_needs(name: str, study: TransferStudy) -> tuple[Need, ...]:
    return (
        cohort_need(study.target, outcomes=True, releases=study.releases),
        stored.target_need(name),
        *(stored.imputer_need(name, m, shuffled=s) for m in study.methods for s in (False, True)),
    )


def scanned_people(context: StepContext, name: str, study: TransferStudy) -> stored.Target:
    """One sample of each person who is followed, and whom every method can score."""
    cohort = population(
        read_cohort(context, study.target), study.where, study.releases, followed=True
    )
    target = stored.read_target(context, name, cohort)
    imputers = [stored.read_imputer(context, name, method) for method in study.methods]
    inputs, fold = target.inputs, target.fold
    has_inputs = imputers[0].columns.has_enough(inputs)
    is_scored = has_inputs & ~target.is_twin
    for imputer in imputers:
        if imputer.kept or imputer.has_representation:
            is_scored &= pl.Series(imputer.can_score(inputs, fold))
    left_out = {
        "lack over half the inputs": (~has_inputs).sum(),
        "cannot be scored by a model that never saw them": (has_inputs & ~is_scored).sum(),
    }
    for reason, count in left_out.items():
        if count:
            context.notice(f"{count:,} samples {reason}, and leave every arm.")
    if not is_scored.any():
        raise BiobankError(f"Nobody in cohort {study.target!r} is left to scan. Check its inputs.")
    return target.filter(is_earliest(cohort.samples, is_scored))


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
    return {"covariates": covariates, "inputs": inputs}


def _kept_panel(imputer: "Imputer", inputs: pl.DataFrame, fold: np.ndarray) -> Features:
    """The kept analytes' z-scores. A large panel is factored, if it has few dimensions."""
    names, new = imputer.kept, np.flatnonzero(fold == NO_FOLD)

    def values(rows: np.ndarray) -> np.ndarray:
        return imputer.kept_scores(inputs[rows], fold[rows])

    is_large = len(names) > WIDEST_NARROW and len(names) * len(new) > _MOST_PLAIN_CELLS
    if is_large and (panel := factored(names, values, inputs.height, new)):
        return panel
    scores = imputer.standardised(inputs, fold)
    return pl.DataFrame([scores[name] for name in names])


def _features(name: str, study: TransferStudy, context: StepContext) -> Outputs:
    target, method = scanned_people(context, name, study), study.methods[0]
    imputers = [stored.read_imputer(context, name, each) for each in study.methods]
    real, own, inputs = imputers[0], _own_blocks(target, study), target.inputs
    measured = real.scales.frame(target.measured)
    measured = measured.drop(own["covariates"].columns, strict=False)
    has_assay = 2 * count_measured(measured, len(target.cohort)) >= max(measured.width, 1)
    compared = arms.comparisons(
        study.methods, has_assay=has_assay.any(), curves=study.learning_curves
    )
    weighed_by = tuple(target.pairing.in_target.values())
    logged = tuple(scale.name for scale in real.scales.scales if scale.log_floor is not None)
    blocks: dict[str, Features] = {**own, arms.MEASURED: measured}
    panels = []
    for imputer in imputers:
        control = stored.read_imputer(context, name, imputer.method, shuffled=True)
        for block, each, fold in (
            (arms.imputed_block(imputer.method), imputer, target.fold),
            (arms.shuffled_block(imputer.method), control, np.full(inputs.height, NO_FOLD)),
        ):
            panel = partial(_kept_panel, each, inputs, fold)
            blocks[block] = each.features(inputs, fold) if each.has_representation else panel()
            if imputer is real:
                panels.append(panel() if each.has_representation else blocks[block])
    analytes = [
        Analytes("imputed", panels[0], method, weighed_by, logged),
        Analytes("shuffled", panels[1], method, weighed_by, logged),
        Analytes("measured", measured, logged=logged),
    ]
    record = analysed(
        target.cohort,
        study,
        covariates=own["covariates"],
        outcomes=outcome_names(target.cohort, study),
    )
    mortality = fit_mortality(target.cohort, own, study)
    scan = scan_outputs(
        target.cohort,
        study,
        blocks=blocks,
        splines={"splines": tuple(own)},
        arms=arms.arms_of(compared),
        comparisons=compared,
        populations={arms.MEASURED: has_assay},
        analytes=[group for group in analytes if group.values.width],
    )
    scan = with_corrections(scan, study, target, own, imputers, logged)
    return scan | {ANALYSES: record, MORTALITY: mortality}
