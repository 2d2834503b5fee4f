"""The steps of population estimates, and of the `survival` studies that name exposures."""

from functools import partial

import polars as pl

from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.pipeline.cohorts import cohort_need, cohort_step, read_cohort
from biobank_assets.pipeline.job import Job
from biobank_assets.pipeline.step import Outputs, Step
from biobank_assets.project import Project
from biobank_assets.project.nhanes import NhanesCohort
from biobank_assets.project.studies.survival import SurvivalStudy
from biobank_assets.project.survey import Estimates
from biobank_assets.tables.survey import BASELINE, EXCLUSIONS, HAZARD_RATIOS, MEANS, PREVALENCE


def steps(project: Project) -> list[Step]:
    estimates = [
        Step(
            f"cohorts/{name}/estimates",
            "Prevalences and means in the US population. One row is an estimate.",
            partial(_estimate, name, cohort.estimates),
            needs=(cohort_need(name, outcomes=False),),
            settings=cohort.estimates,
            tables=(PREVALENCE, MEANS) if cohort.estimates.means else (PREVALENCE,),
        )
        for name, cohort in project.config.cohorts.items()
        if isinstance(cohort, NhanesCohort)
    ]
    exposures = [
        Step(
            f"studies/{name}/exposures",
            "The flow of exclusions, the baseline table and the hazard ratios of each exposure.",
            partial(_study_exposures, name, study),
            needs=(cohort_need(study.cohort, outcomes=True, releases=study.releases),),
            settings=study,
            tables=(EXCLUSIONS, BASELINE, HAZARD_RATIOS),
        )
        for name, study in project.config.studies.items()
        if isinstance(study, SurvivalStudy) and study.exposures
    ]
    return estimates + exposures


def _estimate(name: str, settings: Estimates, job: Job) -> Outputs:
    from biobank_assets.survey.estimates import Period, check_names

    check_names(read_cohort(job, name), settings)
    releases = job.partitions_of(cohort_step(name))
    for period, pooled in settings.periods.items():
        if period in releases:
            raise BiobankError(f"The period {period!r} has the name of a release. Rename it.")
        if absent := [release for release in pooled if release not in releases]:
            advice = did_you_mean(absent[0], releases)
            raise BiobankError(f"The period {period!r} has no release {absent[0]!r}. {advice}")
    periods = [
        Period(period, read_cohort(job, name, pooled), settings.subgroups)
        for period, pooled in ({r: (r,) for r in releases} | settings.periods).items()
    ]
    outputs = {PREVALENCE: pl.concat(period.prevalence(settings.conditions) for period in periods)}
    if settings.means:
        outputs[MEANS] = pl.concat(period.means(settings.means) for period in periods)
    if refusals := [refusal for period in periods for refusal in period.refusals]:
        job.notice(f"{len(refusals)} sets of estimates are left out. {refusals[0]}")
    return outputs


def _study_exposures(name: str, study: SurvivalStudy, job: Job) -> Outputs:
    from biobank_assets.survey.exposures import study_exposures

    progress = partial(job.progress, unit="diseases")
    return study_exposures(name, read_cohort(job, study.cohort), study, progress)
