"""The steps of a `classify` study: its samples, their held-out evaluation, and the model."""

from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from biobank_assets.pipeline.cohorts import cohort_need, read_cohort
from biobank_assets.pipeline.job import Job
from biobank_assets.pipeline.step import Need, Outputs, Step
from biobank_assets.project import Project
from biobank_assets.project.studies.classify import ClassifyStudy
from biobank_assets.tables import classify as tables

if TYPE_CHECKING:
    from biobank_assets.classify.samples import Samples


def steps(project: Project, name: str) -> list[Step]:
    study = project.config.studies[name]
    assert isinstance(study, ClassifyStudy)
    samples = Step(
        f"studies/{name}/samples",
        "The labelled samples, and their inputs.",
        partial(_extract, name, study),
        needs=(cohort_need(study.cohort, outcomes=False, releases=study.releases),),
        settings=study,
    )
    evaluation = Step(
        f"studies/{name}/evaluation",
        "Each model and panel, fitted on each split and scored on the people held out.",
        partial(_evaluate, name, study, samples.name),
        needs=(Need(samples.name),),
        settings=study,
        tables=tables.EVALUATION,
    )
    model = Step(
        f"studies/{name}/model",
        "The default classifier, fitted on all the samples.",
        partial(_fit, name, study, samples.name, evaluation.name),
        needs=(Need(samples.name), Need(evaluation.name, (tables.METRICS,))),
        settings=study,
        tables=(tables.IMPORTANCES,),
    )
    return [samples, evaluation, model]


def _extract(name: str, study: ClassifyStudy, job: Job) -> Outputs:
    from biobank_assets.classify.counts import count_matrix, depth_auroc
    from biobank_assets.classify.samples import labelled_samples

    samples, lacking = labelled_samples(read_cohort(job, study.cohort), study)
    if lacking:
        job.notice(f"{name}: {lacking:,} samples lack over half the inputs, and are left out.")
    for modality, taxa in samples.layout.counts.items():
        if auroc := depth_auroc(count_matrix(samples.inputs, taxa), samples.target):
            job.notice(
                f"{name}: the library size of {modality} alone tells a class apart (AUROC "
                f"{auroc:.2f}). A shallow sample misses rare taxa, so the models may learn depth."
            )
    return {"rows": samples.rows, "inputs": samples.inputs, "layout": samples.layout}


def _evaluate(name: str, study: ClassifyStudy, samples_step: str, job: Job) -> Outputs:
    from biobank_assets.classify.evaluation import Plan, run_trial
    from biobank_assets.classify.results import Results
    from biobank_assets.pipeline.fits import fit_all

    samples = _read_samples(job, samples_step)
    plan = Plan.of(samples, study)
    answers = fit_all(job, partial(run_trial, samples, study.seed), plan.trials)
    return Results(samples, plan, answers, study.seed).tables(name)


def _fit(
    name: str, study: ClassifyStudy, samples_step: str, evaluation_step: str, job: Job
) -> Outputs:
    from biobank_assets.classify.model import Classifier

    samples, metrics = _read_samples(job, samples_step), job.frame(evaluation_step, tables.METRICS)
    model, importances = Classifier.fit(samples, study, metrics, job.data_fingerprint)
    return {"model": model, tables.IMPORTANCES: importances.with_columns(study=pl.lit(name))}


def _read_samples(job: Job, step: str) -> "Samples":
    from biobank_assets.classify.samples import Layout, Samples

    layout = job.model(step, Layout, "layout")
    return Samples(job.frame(step, "rows"), job.frame(step, "inputs"), layout)
