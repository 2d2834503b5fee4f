"""A `survival` study: any sets of a cohort's features, compared as predictors of each disease."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.analysed import analysed
from biobank_assets.cohort.guard import model_inputs
from biobank_assets.cohort.population import covariate_names, is_earliest, outcome_names, population
from biobank_assets.cohort.stored import cohort_need, read_cohort
from biobank_assets.cohort.tables import ANALYSES
from biobank_assets.cohort.terms import Terms
from biobank_assets.cohort.values import is_number
from biobank_assets.engine import Outputs, Project, Step, StepContext
from biobank_assets.errors import BiobankError
from biobank_assets.regression.settings import ExposureSettings
from biobank_assets.stats.preprocess import has_enough_inputs
from biobank_assets.studies.survival import signature_step
from biobank_assets.studies.survival.arms import COVARIATES, Arms
from biobank_assets.studies.survival.settings import SurvivalStudy
from biobank_assets.studies.survival.tables import BASELINE, EXCLUSIONS, HAZARD_RATIOS
from biobank_assets.survival.plan import Analytes, Arm
from biobank_assets.survival.steps import SCAN_SLICES, scan_outputs, scan_steps
from biobank_assets.survival.stratifying import entry_ages


def steps(project: Project, name: str, study: SurvivalStudy) -> list[Step]:
    cohort = cohort_need(study.cohort, outcomes=True, releases=study.releases)
    exposures = Step(
        f"studies/{name}/exposures",
        "The flow of exclusions, the baseline table and the hazard ratios of each exposure.",
        partial(_study_exposures, study),
        needs=(cohort,),
        settings=study,
        tables=(EXCLUSIONS, BASELINE, HAZARD_RATIOS, ANALYSES),
    )
    has_arms, has_analytes = bool(study.named_arms), bool(_analyte_names(study))
    if not has_arms and not has_analytes:
        return [exposures] if study.exposures else []
    own = study.model_dump(exclude={"arms", *ExposureSettings.model_fields})
    if study.terms.keys() & _scanned_names(study):
        own["terms"] = study.terms
    features = Step(
        name=f"studies/{name}/features",
        description="The people to scan, with their features and outcomes.",
        compute=partial(_features, study),
        needs=(cohort,),
        settings=(own, list(study.arms.items())),
        tables=(ANALYSES,),
        slices=SCAN_SLICES,
    )
    return [
        features,
        *scan_steps(name, features.name, arms=has_arms, associations=has_analytes),
        *([signature_step.step(name, study, features.name)] if study.signatures else []),
        *([exposures] if study.exposures else []),
    ]


def _features(study: SurvivalStudy, context: StepContext) -> Outputs:
    cohort = population(
        read_cohort(context, study.cohort), study.where, study.releases, followed=True
    )
    terms = Terms(study.terms)
    cohort = terms.added_and_checked(cohort, _scanned_names(study))
    covariates = model_inputs(cohort, covariate_names(cohort, study))
    planned = Arms(cohort, study, covariates.columns, context.notice)
    blocks = {COVARIATES: covariates}
    blocks |= {block: model_inputs(cohort, columns) for block, columns in planned.blocks.items()}
    analytes = _numbers(model_inputs(cohort, _analyte_names(study)), besides=covariates)

    keep = _comparable(cohort, planned.arms, blocks, context)
    if study.time_scale == "age" and (ageless := entry_ages(cohort).filter(keep).null_count()):
        context.notice(f"{ageless:,} people have no age, and leave every model.")
    people = cohort.filter(keep)
    record = analysed(
        people,
        study,
        covariates=_kept(covariates, keep),
        inputs=(name for frame in (*blocks.values(), analytes) for name in frame.columns),
        outcomes=outcome_names(people, study),
        arm=study.arms,
        term=study.terms if study.terms.keys() & _scanned_names(study) else None,
    )
    own: dict[Any, pl.DataFrame] = {ANALYSES: record}
    if study.signatures:
        own[signature_step.SAMPLES] = people.samples.select("sample_id", "person_id", "release")
    return own | scan_outputs(
        people,
        study,
        blocks={block: _kept(frame, keep) for block, frame in blocks.items()},
        arms=planned.arms,
        comparisons=planned.comparisons,
        analytes=[Analytes("measured", _kept(analytes, keep))] if analytes.width else [],
        measurements=terms.measurements,
    )


def _scanned_names(study: SurvivalStudy) -> list[str]:
    of_arms = (name for names in study.arms.values() for name in names)
    others = study.covariates, study.strata, study.signature_panel, study.analytes
    return [*of_arms, *(name for names in others for name in names or ())]


def _analyte_names(study: SurvivalStudy) -> list[str]:
    of_arms = (name for names in study.arms.values() for name in names)
    return list(dict.fromkeys(of_arms if study.analytes is None else study.analytes))


def _numbers(frame: pl.DataFrame, besides: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([c for c in frame if is_number(c) and c.name not in besides])


def _comparable(
    cohort: Cohort,
    arms: list[Arm],
    blocks: Mapping[str, pl.DataFrame],
    context: StepContext,
) -> pl.Series:
    """Each person's first sample that has at least half of every modality that an arm uses."""
    is_usable = pl.repeat(True, len(cohort), eager=True)
    for block in dict.fromkeys(block for arm in arms for block in arm.blocks[1:]):
        has_block = has_enough_inputs(blocks[block])
        if lacking := (is_usable & ~has_block).sum():
            modality = block.rpartition(" ")[0]
            context.notice(
                f"{lacking:,} samples lack over half of {modality}, and leave every arm."
            )
        is_usable &= has_block
    if not is_usable.any():
        raise BiobankError(
            f"Nobody in cohort {cohort.name!r} has at least half the columns of every arm's "
            "modalities. Compare them in separate studies."
        )
    return is_earliest(cohort.samples, is_usable)


def _kept(frame: pl.DataFrame, keep: pl.Series) -> pl.DataFrame:
    return frame.filter(keep) if frame.width and not keep.all() else frame


def _study_exposures(study: SurvivalStudy, context: StepContext) -> Outputs:
    from biobank_assets.studies.survival.exposures import study_exposures

    progress = partial(context.progress, unit="diseases")
    return study_exposures(read_cohort(context, study.cohort), study, progress)
