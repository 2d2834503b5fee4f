"""The steps of a `risk` study: its samples, the fits and figures of each outcome, and the model."""

from functools import partial

from biobank_assets.cohort.analysed import among, analysed
from biobank_assets.cohort.stored import cohort_need, read_cohort
from biobank_assets.cohort.tables import ANALYSES
from biobank_assets.engine import Need, Outputs, Project, Slices, Step, StepContext
from biobank_assets.engine.parallel import fit_all
from biobank_assets.studies.risk import tables
from biobank_assets.studies.risk.people import AtRiskSamples, RiskData, RiskSchema, extract
from biobank_assets.studies.risk.settings import RiskStudy
from biobank_assets.studies.samples import NO_POPULATION


def steps(project: Project, name: str, study: RiskStudy) -> list[Step]:
    samples = Step(
        f"studies/{name}/samples",
        "The samples that are followed, their inputs, and the time to each outcome.",
        partial(_extract, study),
        needs=(cohort_need(study.cohort, outcomes=True, releases=study.releases),),
        settings=study,
        tables=(ANALYSES,),
        slices=Slices("event_times", "disease"),
    )
    # Naming another outcome refits no other.
    of_one_outcome = study.model_copy(update={"outcomes": None})
    horizons = Step(
        f"studies/{name}/horizons",
        "An outcome's risk models, scored on the people and the releases held out.",
        partial(_evaluate, of_one_outcome, samples.name),
        needs=(Need(samples.name, without=(ANALYSES.name,)),),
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


def _extract(study: RiskStudy, context: StepContext) -> Outputs:
    cohort = read_cohort(context, study.cohort)
    found = extract(cohort, study, context.notice)
    if not found.layout.competing and study.competing is None:
        context.notice(
            "the cohort has no death outcome, so the risks are as if nobody died first. "
            "Name it in `competing`, or confirm that there is none with `competing: []`."
        )
    if found.layout.is_enriched:
        context.notice(f"no risk is given: {NO_POPULATION}. A `survival` study can still rank.")
    record = analysed(
        among(cohort, found.rows),
        study,
        covariates=(c for c in found.inputs if c.name not in found.layout.required),
        inputs=found.layout.required,
        outcomes=found.event_times["disease"].unique().sort(),
        competing=found.layout.competing,
        term=study.terms,
    )
    return {**vars(found), ANALYSES: record}


def _evaluate(study: RiskStudy, samples_step: str, context: StepContext) -> Outputs:
    from biobank_assets.studies.risk.evaluation import CrossFitPlan
    from biobank_assets.studies.risk.results import RiskTables

    layout = context.model(samples_step, RiskSchema, "layout")
    frames = ("rows", "inputs", "event_times", "baseline", "published")
    data = RiskData(layout=layout, **{name: context.frame(samples_step, name) for name in frames})
    plan = CrossFitPlan.of(AtRiskSamples.of(data, context.partition), study)
    results = RiskTables(context.partition, plan, fit_all(context, plan.run, plan.fits), layout)
    return {"model": results.model, **results.tables()}


def _assemble(
    study: RiskStudy, samples_step: str, horizons_step: str, context: StepContext
) -> Outputs:
    from biobank_assets.studies.risk.risk_model import DiseaseModel, RiskModel

    diseases = context.partitions_of(horizons_step)
    model = RiskModel.of(
        [context.model(horizons_step, DiseaseModel, partition=disease) for disease in diseases],
        context.model(samples_step, RiskSchema, "layout"),
        study,
        context.frame(horizons_step, tables.HORIZONS),
        training_rows=context.frame(samples_step, "rows").height,
        data_fingerprint=context.data_fingerprint,
    )
    return {"model": model}
