"""Finds the diseases for which the panel is worth having, and compares the methods on each set."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.population import is_earliest
from biobank_assets.cohort.stored import cohort_need, read_cohort
from biobank_assets.engine import Need, Outputs, Step, StepContext
from biobank_assets.studies.transfer.alignment import tables
from biobank_assets.studies.transfer.alignment.steps.scanning import run_scan, scan_settings
from biobank_assets.studies.transfer.settings import TransferStudy
from biobank_assets.studies.transfer.steps import stored
from biobank_assets.survival.plan import Arm, Comparison
from biobank_assets.survival.splits import FOLDS
from biobank_assets.survival.steps.arms import DIFFERENCES, scan_step
from biobank_assets.survival.tables import METRICS

_GAINS = "gains"
_INPUTS = Arm(arm="inputs", blocks=("covariates", "inputs"))


def advantages_need(name: str) -> Need:
    """For `read_advantages`."""
    return Need(f"studies/{name}/alignment/paired", (tables.DISEASE_SETS,))


def read_advantages(context: StepContext, name: str) -> pl.DataFrame:
    return context.frame(advantages_need(name).step, tables.DISEASE_SETS)


def steps(name: str, study: TransferStudy) -> list[Step]:
    paired = Step(
        name=advantages_need(name).step,
        description="The measured panel and each alignment against the inputs, in held-out pairs.",
        compute=partial(_paired, name, study),
        needs=(
            cohort_need(study.source, outcomes=True, releases=study.train_releases),
            stored.pairs_need(name),
            *stored.aligned_needs(name, study),
        ),
        settings=scan_settings(study),
        tables=(tables.DISEASE_SETS,),
    )
    benchmark = Step(
        name=f"studies/{name}/alignment/benchmark",
        description="The methods' gains, tested and counted within each set of diseases.",
        compute=partial(_benchmark, name, study.source == study.target),
        needs=(Need(paired.name), Need(scan_step(name), (METRICS, DIFFERENCES), is_partial=True)),
        settings=study.source == study.target,
        tables=(tables.GAINS, tables.BENCHMARK, tables.THRESHOLDS, tables.GAIN_BY_BASELINE),
    )
    return [paired, benchmark]


def _paired(name: str, study: TransferStudy, context: StepContext) -> Outputs:
    from biobank_assets.studies.transfer.alignment import summaries

    training, models = stored.read_pairs(context, name), stored.read_aligned(context, name, study)
    cohort, rows = _earliest_pairs(read_cohort(context, study.source), training.samples)
    diseases = [d for d in cohort.outcome_names if study.outcomes is None or d in study.outcomes]
    if not diseases:
        context.notice(f"{study.source} lacks the outcomes, so no disease is panel-advantaged.")
        return {_GAINS: tables.GAINS.empty()}

    pairs, first = training.pairs.take(rows.to_numpy()), next(iter(models.values()))
    assays = first.main.assays
    blocks = assays.blocks(pairs.inputs) | {"measured": assays.residuals(pairs).panel}
    assayed, arms = Arm(arm="measured", blocks=("covariates", "measured")), []
    for method, model in models.items():
        blocks[method] = model.representation(pairs.inputs, pairs.fold)
        arms.append(Arm(arm="imputed", blocks=("covariates", method), method=method))
        arms.append(Arm(arm="inputs_imputed", blocks=(*_INPUTS.blocks, method), method=method))
    evaluation = "cross_fit" if first.by_fold else "holdout"

    def scan(arms: list[Arm], among: np.ndarray, held_out: int) -> tuple[pl.DataFrame, ...]:
        return run_scan(
            replace(cohort, samples=cohort.samples.filter(among)),
            diseases,
            {name: blocks[name][among] for arm in (_INPUTS, *arms) for name in arm.blocks},
            [Comparison(arm=arm, baseline=_INPUTS) for arm in arms],
            study.model_copy(update={"evaluation": evaluation}),
            fold=(pairs.fold[among] - held_out - 1) % FOLDS,  # a scan holds out its last fold
        )

    # Gains are flattered in a set that their own people chose. A hold-out leaves others to choose.
    everyone = np.ones(len(pairs.fold), bool)
    gains = summaries.gains(*scan(arms, everyone, 0))
    advantages = summaries.advantages(*scan([assayed], bool(first.by_fold) | (pairs.fold != 0), 1))
    undivided = tables.ALL if first.by_fold else None
    return {
        tables.DISEASE_SETS: tables.DISEASE_SETS.from_frame(advantages),
        _GAINS: tables.GAINS.from_frame(gains, setting="paired", disease_set=undivided),
    }


def _earliest_pairs(source: Cohort, paired: pl.DataFrame) -> tuple[Cohort, pl.Series]:
    """Each person's first paired sample: as a cohort, and as a mask of the pairs, in one order."""
    is_first = is_earliest(paired, pl.repeat(True, paired.height, eager=True))
    key = ["release", "sample_id"]
    samples = paired.filter(is_first).select(key).join(source.samples, key, maintain_order="left")
    return replace(source, samples=samples), is_first


def _benchmark(name: str, is_one_cohort: bool, context: StepContext) -> Outputs:
    from biobank_assets.studies.transfer.alignment import summaries

    metrics, differences = (context.frame(scan_step(name), o) for o in (METRICS, DIFFERENCES))
    advantages = read_advantages(context, name)
    paired = context.frame(advantages_need(name).step, _GAINS)
    all_pairs_chose = tables.ALL in paired["disease_set"]
    is_large_part = any(FOLDS * advantages["n"] > metrics["n"].max())
    undivided = tables.ALL if is_one_cohort and all_pairs_chose and is_large_part else None
    in_target = tables.GAINS.from_frame(
        summaries.gains(metrics, differences), setting="target", disease_set=undivided
    )
    gains = summaries.in_families(pl.concat([paired, in_target]), advantages)
    frames = {
        tables.GAINS: gains,
        tables.BENCHMARK: summaries.benchmark(gains),
        tables.THRESHOLDS: summaries.threshold_sweep(gains),
        tables.GAIN_BY_BASELINE: summaries.gain_by_baseline(gains),
    }
    return {table: table.from_frame(frame) for table, frame in frames.items()}
