"""R's reference cohort, small cohorts in memory, and an outcome's tables without the pipeline."""

import json
from pathlib import Path

import numpy as np
import polars as pl

from biobank_assets.cohort import Cohort, CohortInfo
from biobank_assets.cohort.cohort import OUTCOMES, ROW, make_samples
from biobank_assets.studies.risk.evaluation import CrossFitPlan
from biobank_assets.studies.risk.event_times import EventTimes
from biobank_assets.studies.risk.people import AtRiskSamples, extract
from biobank_assets.studies.risk.results import RiskTables
from biobank_assets.studies.risk.settings import RiskStudy

R = {
    k: np.array(v)
    for k, v in json.loads(Path(__file__).with_name("reference.json").read_bytes()).items()
}


def unweighted(years, cause, person):
    return EventTimes(years, cause, person, np.ones(len(years)), person)


R_COURSE = unweighted(R["years"], R["cause"], np.arange(len(R["years"])))


def cohort_of(inputs, outcomes, samples=None, **info):
    """`outcomes` gives each its times, its events and, if any are prevalent, which."""
    records = [
        pl.DataFrame(
            {"time_years": years, "is_event": is_event, "is_prevalent": next(iter(rest), False)}
        )
        .with_row_index(ROW)
        .with_columns(disease=pl.lit(disease))
        .select(pl.col(name).cast(dtype) for name, dtype in OUTCOMES.items())
        for disease, (years, is_event, *rest) in outcomes.items()
    ]
    return Cohort(
        "clinic",
        make_samples(range(inputs.height), **samples or {}),
        {"checks": inputs.with_row_index(ROW).lazy()},
        outcomes=pl.concat(records).lazy(),
        info=CohortInfo(all_cause_death="death" if "death" in outcomes else None, **info),
    )


def study_of(**settings):
    return RiskStudy(kind="risk", cohort="clinic", **{"inputs": "checks"} | settings)


def evaluate(cohort, study, disease):
    found = extract(cohort, study)
    plan = CrossFitPlan.of(AtRiskSamples.of(found, disease), study)
    return RiskTables(disease, plan, {fit: plan.run(fit) for fit in plan.fits}, found.layout)
