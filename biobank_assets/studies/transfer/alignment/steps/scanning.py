"""Runs the survival scan inside a step, for the arms that only the alignment analyses need."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.history import excluding_history
from biobank_assets.studies.transfer.arms import arms_of
from biobank_assets.studies.transfer.settings import TransferStudy
from biobank_assets.survival.endpoints import follow_up
from biobank_assets.survival.plan import Comparison, ScanPlan
from biobank_assets.survival.splits import Preprocessing, assign_folds
from biobank_assets.survival.steps.batches import in_batches
from biobank_assets.survival.stratifying import of_risk_sets, under_design
from biobank_assets.survival.tables import COMPARISONS, METRICS
from biobank_assets.survival.width import most_at_once
from biobank_assets.threads import cores


def scan_settings(study: TransferStudy) -> tuple[Any, ...]:
    """What `run_scan`, and the choice of its people and diseases, depend on."""
    names = {"outcomes", "where", "releases", "covariates", "seed", "evaluation", "replicates"}
    return study.model_dump(include=names), study.endpoint_rules, study.methods


def run_scan(
    cohort: Cohort,
    diseases: Sequence[str],
    blocks: Mapping[str, np.ndarray],
    compared: Sequence[Comparison],
    study: TransferStudy,
    fold: "np.ndarray | None" = None,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Rows like those of survival.metrics and survival.comparisons.

    `fold` replaces the people's own folds.
    """
    from biobank_assets.survival.scan import Scan
    from biobank_assets.survival.solver import BATCH

    plan = ScanPlan(
        arms=tuple(arms_of(compared)),
        comparisons=tuple(compared),
        min_events=study.endpoint_rules.min_events,
        **study.model_dump(include={"seed", "evaluation", "replicates"}),
    )
    people = assign_folds(cohort.samples["person_id"], {}, study.seed)
    if fold is not None:
        people = people.with_columns(fold=fold)
    frames = {name: pl.DataFrame(block, orient="row") for name, block in blocks.items()}
    batches = in_batches(diseases, BATCH)
    scan = Scan(plan, people, frames, Preprocessing.fit(plan, people, frames), len(batches) > 1)
    risk_sets, _ = of_risk_sets(cohort, study)
    rules = study.endpoint_rules
    if isinstance(rules.exclude_history, dict):  # a source may lack some of the target's outcomes
        own = {name: sql for name, sql in rules.exclude_history.items() if name in diseases}
        rules = rules.model_copy(update={"exclude_history": own})
    cohort = excluding_history(cohort, rules)
    metrics, comparisons = [], []
    for batch in batches:
        outcomes = under_design(follow_up(cohort, batch, rules), risk_sets)
        results = scan.run(outcomes, min(cores(), most_at_once(plan, frames)[0]))
        for disease, result in zip(batch, results, strict=True):
            metrics += [{"disease": disease, **row} for row in result.metrics]
            comparisons += [{"disease": disease, **row} for row in result.comparisons]
    return METRICS.from_rows(metrics), COMPARISONS.from_rows(comparisons)
