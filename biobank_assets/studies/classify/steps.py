"""The steps of a `classify` study: its samples, their held-out evaluation, and the model."""

from functools import partial

from biobank_assets.cohort.analysed import among, analysed
from biobank_assets.cohort.population import covariate_names
from biobank_assets.cohort.stored import cohort_need, read_cohort
from biobank_assets.cohort.tables import ANALYSES
from biobank_assets.engine import Need, Outputs, Project, Step, StepContext
from biobank_assets.engine.parallel import fit_all
from biobank_assets.studies.classify import tables
from biobank_assets.studies.classify.counts import count_matrix, depth_auroc
from biobank_assets.studies.classify.samples import LabelledSamples, LabelSchema, labelled_samples
from biobank_assets.studies.classify.settings import ClassifyStudy

_EXPORTED = "exported_metrics"


def steps(project: Project, name: str, study: ClassifyStudy) -> list[Step]:
    samples = Step(
        f"studies/{name}/samples",
        "The labelled samples, and their inputs.",
        partial(_extract, study),
        needs=(cohort_need(study.cohort, outcomes=False, releases=study.releases),),
        settings=study,
        tables=(ANALYSES,),
    )
    evaluation = Step(
        f"studies/{name}/evaluation",
        "Each model and panel, fitted on each split and scored on the people held out.",
        partial(_evaluate, study, samples.name),
        needs=(Need(samples.name),),
        settings=study,
        tables=tables.EVALUATION,
    )
    model = Step(
        f"studies/{name}/model",
        "The default classifier, fitted on all the samples.",
        partial(_fit, study, samples.name, evaluation.name),
        needs=(Need(samples.name), Need(evaluation.name, (tables.METRICS, _EXPORTED))),
        settings=study,
        tables=(tables.IMPORTANCES,),
    )
    return [samples, evaluation, model]


def _extract(study: ClassifyStudy, context: StepContext) -> Outputs:
    cohort = read_cohort(context, study.cohort)
    samples = labelled_samples(cohort, study, context.notice)
    for modality, taxa in samples.layout.counts.items():
        if auroc := depth_auroc(count_matrix(samples.inputs, taxa), samples.target):
            context.notice(
                f"the library size of {modality} alone tells a class apart (AUROC "
                f"{auroc:.2f}). A shallow sample misses rare taxa, so the models may learn depth."
            )
    people = among(cohort, samples.rows)
    covariates = people.select(covariate_names(people, study))
    record = analysed(
        people,
        study,
        covariates=covariates,
        inputs=samples.inputs.columns,
        label={study.label: samples.layout.classes},
        merged=study.classes,
        left_out={study.leave_out: ()} if study.leave_out else None,
    )
    return {**vars(samples), ANALYSES: record}


def _evaluate(study: ClassifyStudy, samples_step: str, context: StepContext) -> Outputs:
    from biobank_assets.studies.classify.evaluation import TrialPlan, run_trial
    from biobank_assets.studies.classify.results import ClassifyTables

    samples = _read_samples(context, samples_step)
    plan = TrialPlan.of(samples, study)
    fits = fit_all(context, partial(run_trial, samples, study.seed), plan.trials)
    answers = {trial: both[0] for trial, both in fits.items()}
    exported = {trial: fits[trial][1] for trial in plan.panels[tables.ENSEMBLE, tables.ALL]}
    return {
        **ClassifyTables(samples, plan, answers, study.seed).tables(),
        _EXPORTED: ClassifyTables(samples, plan, exported, study.seed).mean_metrics(),
    }


def _fit(
    study: ClassifyStudy, samples_step: str, evaluation_step: str, context: StepContext
) -> Outputs:
    from biobank_assets.studies.classify.classifier import Classifier

    samples, metrics = (
        _read_samples(context, samples_step),
        context.frame(evaluation_step, tables.METRICS),
    )
    model, importances = Classifier.fit(samples, study, metrics, context.data_fingerprint)
    model = model.with_exported_figures(context.frame(evaluation_step, _EXPORTED))
    return {"model": model, tables.IMPORTANCES: importances}


def _read_samples(context: StepContext, step: str) -> LabelledSamples:
    layout = context.model(step, LabelSchema, "layout")
    return LabelledSamples(context.frame(step, "rows"), context.frame(step, "inputs"), layout)
