"""The steps of a `risk` study: its samples, the fits and figures of each outcome, and the model."""

from functools import partial

from biobank_assets.pipeline.cohorts import cohort_need, read_cohort
from biobank_assets.pipeline.job import Job
from biobank_assets.pipeline.step import Need, Outputs, Slices, Step
from biobank_assets.project import Project
from biobank_assets.project.studies.risk import RiskStudy
from biobank_assets.tables import risk as tables


def steps(project: Project, name: str) -> list[Step]:
    study = project.config.studies[name]
    assert isinstance(study, RiskStudy)
    samples = Step(
        f"studies/{name}/samples",
        "The samples that are followed, their inputs, and the course of each outcome after them.",
        partial(_extract, name, study),
        needs=(cohort_need(study.cohort, outcomes=True, releases=study.releases),),
        settings=study,
        slices=Slices("courses", "disease"),
    )
    # Naming another outcome refits no other.
    of_one_outcome = study.model_copy(update={"outcomes": None})
    horizons = Step(
        f"studies/{name}/horizons",
        "An outcome's risk models, scored on the people and the releases held out.",
        partial(_evaluate, name, of_one_outcome, samples.name),
        needs=(Need(samples.name),),
        settings=of_one_outcome,
        tables=tables.BY_DISEASE,
        over=samples.name,
    )
    model = Step(
        f"studies/{name}/model",
        "The selected risk model of every outcome, fitted on all the samples.",
        partial(_assemble, study, samples.name, horizons.name),
        needs=(Need(samples.name), Need(horizons.name, ("model", tables.HORIZONS))),
        settings=study,
    )
    return [samples, horizons, model]


def _extract(name: str, study: RiskStudy, job: Job) -> Outputs:
    from biobank_assets.risk.people import extract

    found, lacking = extract(read_cohort(job, study.cohort), study)
    if lacking:
        job.notice(f"{name}: {lacking:,} samples lack over half the inputs, and are left out.")
    if not found.layout.competing and study.competing is None:
        job.notice(
            f"{name}: the cohort has no death outcome, so the risks are as if nobody died first. "
            "Name it in `competing`, or confirm that there is none with `competing: []`."
        )
    return vars(found)


def _evaluate(name: str, study: RiskStudy, samples_step: str, job: Job) -> Outputs:
    from biobank_assets.pipeline.fits import fit_all
    from biobank_assets.risk.evaluation import Plan
    from biobank_assets.risk.people import Extract, Layout, Samples
    from biobank_assets.risk.results import Results

    layout = job.model(samples_step, Layout, "layout")
    rows, inputs, courses = (job.frame(samples_step, o) for o in ("rows", "inputs", "courses"))
    plan = Plan.of(Samples.of(Extract(rows, inputs, courses, layout), job.partition), study)
    results = Results(job.partition, plan, fit_all(job, plan.run, plan.trials), layout)
    return {"model": results.model, **results.tables(name)}


def _assemble(study: RiskStudy, samples_step: str, horizons_step: str, job: Job) -> Outputs:
    from biobank_assets.risk.model import DiseaseModel, RiskModel
    from biobank_assets.risk.people import Layout

    diseases = job.partitions_of(horizons_step)
    model = RiskModel.of(
        [job.model(horizons_step, DiseaseModel, partition=disease) for disease in diseases],
        job.model(samples_step, Layout, "layout"),
        study,
        job.frame(horizons_step, tables.HORIZONS),
        training_rows=job.frame(samples_step, "rows").height,
        data_fingerprint=job.data_fingerprint,
    )
    return {"model": model}
