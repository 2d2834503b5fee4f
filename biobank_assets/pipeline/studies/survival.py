"""A `survival` study: any sets of a cohort's features, compared as predictors of each disease."""

from collections.abc import Mapping
from functools import partial

import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.errors import BiobankError
from biobank_assets.pipeline.cohorts import cohort_need, read_cohort
from biobank_assets.pipeline.job import Job
from biobank_assets.pipeline.scan import SCAN_SLICES, scan_outputs, scan_steps
from biobank_assets.pipeline.step import Outputs, Step
from biobank_assets.project import Project
from biobank_assets.project.studies.survival import SurvivalStudy
from biobank_assets.project.survey import HazardRatioSettings
from biobank_assets.store.fingerprints import digest
from biobank_assets.survival.plan import Analytes, Arm, Comparison

_COVARIATES = "covariates"


def steps(project: Project, name: str) -> list[Step]:
    study = project.config.studies[name]
    assert isinstance(study, SurvivalStudy)
    has_arms, has_analytes = bool(study.arms), bool(_analyte_names(study))
    if not has_arms and not has_analytes:
        return []
    own = study.model_dump(exclude={"arms", *HazardRatioSettings.model_fields})
    features = Step(
        name=f"studies/{name}/features",
        description="The people to scan, with their features and outcomes.",
        compute=partial(_features, name, study),
        needs=(cohort_need(study.cohort, outcomes=True, releases=study.releases),),
        settings=(own, list(study.arms.items())),
        slices=SCAN_SLICES,
    )
    return [
        features,
        *scan_steps(project, name, features.name, arms=has_arms, associations=has_analytes),
    ]


def _features(name: str, study: SurvivalStudy, job: Job) -> Outputs:
    from biobank_assets.learning.guard import model_inputs
    from biobank_assets.learning.population import covariate_names, population

    cohort = population(read_cohort(job, study.cohort), study.where, study.releases, followed=True)
    covariates = model_inputs(cohort, covariate_names(cohort, study))
    blocks, arms = {_COVARIATES: covariates}, []
    for arm, names in study.arms.items():
        parts = _by_modality(cohort, names, taken=covariates.columns)
        blocks |= {block: model_inputs(cohort, columns) for block, columns in parts.items()}
        arms.append(Arm(arm=arm, blocks=(_COVARIATES, *parts)))
    analytes = _numbers(model_inputs(cohort, _analyte_names(study)), besides=covariates)

    keep = _comparable(name, cohort, arms, blocks, job)
    return scan_outputs(
        cohort.filter(keep),
        study,
        blocks={block: _kept(frame, keep) for block, frame in blocks.items()},
        arms=arms,
        comparisons=[Comparison(arm=arm, baseline=arms[0]) for arm in arms[1:]],
        analytes=[Analytes("measured", _kept(analytes, keep))] if analytes.width else [],
    )


def _analyte_names(study: SurvivalStudy) -> list[str]:
    of_arms = (name for names in study.arms.values() for name in names)
    return list(dict.fromkeys(of_arms if study.analytes is None else study.analytes))


def _by_modality(cohort: Cohort, names: tuple[str, ...], taken: list[str]) -> dict[str, list[str]]:
    """An arm's columns in blocks, each of which gets its own penalty. Equal blocks share a name."""
    parts: dict[str | None, list[str]] = {}
    for column, modality in cohort.locate(names).items():
        if column not in taken:
            parts.setdefault(modality, []).append(f"{modality}.{column}" if modality else column)
    return {f"{modality} ({digest(columns)[:8]})": columns for modality, columns in parts.items()}


def _numbers(frame: pl.DataFrame, besides: pl.DataFrame) -> pl.DataFrame:
    is_number = {
        name: kind.is_numeric() or kind == pl.Boolean for name, kind in frame.schema.items()
    }
    return pl.DataFrame([c for c in frame if is_number[c.name] and c.name not in besides.schema])


def _comparable(
    name: str, cohort: Cohort, arms: list[Arm], blocks: Mapping[str, pl.DataFrame], job: Job
) -> pl.Series:
    """Each person's first sample that has at least half of every modality that an arm uses."""
    from biobank_assets.learning.population import is_earliest
    from biobank_assets.learning.preprocess import has_enough_inputs

    is_usable = pl.repeat(True, len(cohort), eager=True)
    for block in dict.fromkeys(block for arm in arms for block in arm.blocks[1:]):
        has_block = has_enough_inputs(blocks[block])
        if lacking := (is_usable & ~has_block).sum():
            modality = block.rpartition(" ")[0]
            job.notice(
                f"{name}: {lacking:,} samples lack over half of {modality}, and leave every arm."
            )
        is_usable &= has_block
    if not is_usable.any():
        raise BiobankError(
            f"Nobody in cohort {cohort.name!r} has at least half the columns of every arm's "
            "modalities. Compare them in separate studies."
        )
    return is_earliest(cohort.samples, is_usable)


def _kept(frame: pl.DataFrame, keep: pl.Series) -> pl.DataFrame:
    return frame.filter(keep) if frame.width else frame
