"""From the cohort to the encoder, its figures on the hold-out, and the stored model."""

from functools import partial

from biobank_assets.cohort.analysed import among, analysed
from biobank_assets.cohort.population import default_training_releases
from biobank_assets.cohort.stored import cohort_need, read_cohort
from biobank_assets.cohort.tables import ANALYSES, TRAINED
from biobank_assets.engine import Need, Outputs, Project, Step, StepContext
from biobank_assets.errors import some
from biobank_assets.stats.training import Monitor
from biobank_assets.studies.profile import tables
from biobank_assets.studies.profile.profile_model import ProfileModel
from biobank_assets.studies.profile.profiler import Profiler
from biobank_assets.studies.profile.samples import InputRoles, extract
from biobank_assets.studies.profile.scaling import scarce_inputs
from biobank_assets.studies.profile.settings import ProfileStudy
from biobank_assets.studies.profile.steps import stored


def steps(project: Project, name: str, study: ProfileStudy) -> list[Step]:
    scans = project.has_scan(study)
    samples = Step(
        stored.samples_step(name),
        "The samples in their splits, with their inputs, labels and controls.",
        partial(_extract, study, scans),
        needs=(cohort_need(study.cohort, outcomes=False, releases=study.releases),),
        settings=(study, scans),
        tables=(ANALYSES,),
    )
    encoder = Step(
        stored.encoder_step(name),
        "The autoencoder, trained without labels, and the reference for its deviation score.",
        partial(_train, name, study.latent, study.seed),
        needs=(Need(samples.name, (tables.TRAINING, tables.VALIDATION, "layout")),),
        settings=(study.latent, study.seed),
    )
    evaluation = Step(
        f"studies/{name}/evaluation",
        "Probes of the frozen embedding, and the comparison with PCA and an isolation forest.",
        partial(_evaluate, name, study.replicates, study.seed),
        needs=(Need(samples.name), Need(encoder.name)),
        settings=(study.replicates, study.seed),
        tables=tables.EVALUATION,
    )
    model = Step(
        f"studies/{name}/model",
        "The encoder with its card, to score new people.",
        partial(_assemble, name, study, evaluation.name),
        needs=(*evaluation.needs, Need(evaluation.name, (tables.PROBES, tables.DETECTORS))),
        settings=study,
    )
    return [samples, encoder, evaluation, model]


def _extract(study: ProfileStudy, scans: bool, context: StepContext) -> Outputs:
    cohort = read_cohort(context, study.cohort)
    releases = study.releases or default_training_releases(cohort, (), scans=scans) or None
    samples = extract(cohort, study, releases, context.notice)
    trained = among(cohort, samples.rows.filter(split=tables.TRAINING))
    return {
        **vars(samples),
        **{part: samples.inputs_of(part) for part in (tables.TRAINING, tables.VALIDATION)},
        ANALYSES: analysed(trained, study, inputs=samples.inputs.columns, part=TRAINED),
    }


def _train(name: str, latent: int, seed: int, context: StepContext) -> Outputs:
    step = stored.samples_step(name)
    training, validation = (
        context.frame(step, tables.TRAINING),
        context.frame(step, tables.VALIDATION),
    )
    layout = context.model(step, InputRoles, "layout")
    if scarce := scarce_inputs(training):
        context.notice(f"too few samples have these, so they are ignored: {some(scarce)}.")
    monitor = Monitor(context.progress, context.scratch, "the autoencoder")
    return {"profiler": Profiler.fit(training, validation, layout, latent, seed, monitor)}


def _evaluate(name: str, replicates: int, seed: int, context: StepContext) -> Outputs:
    from biobank_assets.studies.profile.evaluation import evaluate

    return evaluate(
        stored.read_profiler(context, name), stored.read_samples(context, name), replicates, seed
    )


def _assemble(
    name: str, study: ProfileStudy, evaluation_step: str, context: StepContext
) -> Outputs:

    model = ProfileModel.of(
        stored.read_profiler(context, name),
        stored.read_samples(context, name),
        study,
        context.frame(evaluation_step, tables.PROBES),
        context.frame(evaluation_step, tables.DETECTORS),
        data_fingerprint=context.data_fingerprint,
    )
    return {"model": model}
