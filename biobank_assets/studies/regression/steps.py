"""A `regression` study is one step."""

from functools import partial

import polars as pl

from biobank_assets.cohort.analysed import analysed
from biobank_assets.cohort.cohort import ROW
from biobank_assets.cohort.stored import cohort_need, read_cohort, sample_columns
from biobank_assets.cohort.tables import ANALYSES
from biobank_assets.engine import Outputs, Project, Step, StepContext
from biobank_assets.regression import tables
from biobank_assets.studies.regression.settings import RegressionStudy
from biobank_assets.tables import Table


def steps(project: Project, name: str, study: RegressionStudy) -> list[Step]:
    people = tables.analysed(
        name, sample_columns(project, study.cohort), project.is_simulated(name)
    )
    models = Step(
        f"studies/{name}/models",
        "The people analysed, and the models of each response on each exposure.",
        partial(_models, study, people),
        needs=(cohort_need(study.cohort, outcomes=True, releases=study.releases),),
        settings=(study, list(study.adjustments or ())),
        tables=(*tables.TABLES, ANALYSES, people),
    )
    return [models]


def _models(study: RegressionStudy, people: Table, context: StepContext) -> Outputs:
    from biobank_assets.regression.study import regress, unfitted

    progress = partial(context.progress, unit="responses")
    cohort = read_cohort(context, study.cohort)
    results = regress(cohort, study, progress)
    found = results.tables()
    for notice in filter(None, [*results.notices, unfitted(found[tables.ESTIMATES])]):
        context.notice(notice)
    if len(used := cohort.filter(pl.col(ROW).is_in(pl.concat(results.analysed).implode()))):
        timed = found[tables.ESTIMATES].filter(measure=tables.HAZARD_RATIO)["response"]
        composites = {name: parts for name, parts in study.composites.items() if name in timed}
        outcomes = sorted(
            {part for name in timed.unique() for part in composites.get(name, [name])}
        )
        found[ANALYSES] = analysed(
            used, study, outcomes=outcomes, composite=composites, term=study.terms
        )
    rows = pl.concat(results.people or [people.empty()], how="diagonal_relaxed")
    return found | {people: rows}
