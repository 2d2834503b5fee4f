"""Small cohorts in memory, and a study's tables without the pipeline."""

import polars as pl

from biobank_assets.cohort import Cohort, CohortInfo
from biobank_assets.cohort.cohort import ROW, make_samples
from biobank_assets.studies.classify.evaluation import TrialPlan, run_trial
from biobank_assets.studies.classify.results import ClassifyTables
from biobank_assets.studies.classify.samples import labelled_samples
from biobank_assets.studies.classify.settings import ClassifyStudy


def cohort_of(labels, inputs, people=None, *, is_counts=True, **info):
    ids = pl.int_range(labels.height, eager=True)
    return Cohort(
        "stool",
        make_samples(ids, person_id=ids if people is None else people),
        {"gut": inputs.with_row_index(ROW).lazy()},
        labels=labels.with_row_index(ROW).lazy(),
        info=CohortInfo(counts=("gut",) if is_counts else (), **info),
    )


def study_of(**settings):
    defaults = {"inputs": "gut", "label": "diagnosis", "comparators": (), "panel_sizes": ()}
    return ClassifyStudy(kind="classify", cohort="stool", **defaults | settings)


def samples_of(cohort, **settings):
    return labelled_samples(cohort, study_of(**settings))


def evaluate(samples, study):
    plan = TrialPlan.of(samples, study)
    answers = {trial: run_trial(samples, study.seed, trial)[0] for trial in plan.trials}
    return ClassifyTables(samples, plan, answers, study.seed).tables()
