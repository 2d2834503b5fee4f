"""The step that fits and judges every arm, a partition a disease."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from biobank_assets.engine import Batch, Outputs, StepContext
from biobank_assets.survival.account import Account
from biobank_assets.survival.cox_model import DiseaseModels
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.plan import ScanPlan
from biobank_assets.survival.splines import with_splines
from biobank_assets.survival.splits import Preprocessing
from biobank_assets.survival.steps.batches import for_each_disease, in_batches
from biobank_assets.survival.steps.inputs import ACCOUNT, PEOPLE, PLAN, PREPROCESSING, RECORDS
from biobank_assets.survival.steps.shelf import BLOCKS, read_shelf
from biobank_assets.survival.tables import COMPARISONS, LEARNING_CURVES, METRICS, SIGNATURES
from biobank_assets.survival.width import most_at_once
from biobank_assets.threads import cores

if TYPE_CHECKING:
    from biobank_assets.survival.scan import Scan

DIFFERENCES, FORGONE, CURVES, MODELS = "differences", "forgone", "curves", "models"

_CELLS_IN_MEMORY = 80_000_000
"""People times diseases, over all cores. More cores take smaller batches, to stay near 2.5 GB."""
_SMALLEST_BATCH = 12


def scan_step(study: str) -> str:
    return f"studies/{study}/scan"


def scan_arms(features: str, context: StepContext) -> Batch:
    from biobank_assets.survival.scan import Scan
    from biobank_assets.survival.solver import BATCH

    plan, people = context.model(features, ScanPlan, PLAN), context.frame(features, PEOPLE)
    shelf = read_shelf(context, features, BLOCKS)
    blocks = with_splines(plan, {name: shelf(str(at)) for at, name in enumerate(plan.blocks)})
    own_cores = 1 if context.project.config.compute.dask else cores()
    threads, at_once = (min(own_cores, most) for most in most_at_once(plan, blocks))
    affordable = max(_CELLS_IN_MEMORY // (threads * people.height), _SMALLEST_BATCH)
    records = dict(context.frame(features, RECORDS)["disease"].value_counts().rows())
    batches = _alike(context.partitions, records, min(BATCH, affordable))
    scan = Scan(
        plan,
        people,
        blocks,
        context.model(features, Preprocessing, PREPROCESSING),
        has_many_batches=len(batches) > 1,
    )
    account = context.model(features, Account, ACCOUNT)
    work = partial(_scan, scan, account, threads // min(at_once, len(batches)))
    yield from for_each_disease(context, features, batches, work, at_once)


def _alike(diseases: Sequence[str], records: Mapping[str, int], size: int) -> list[list[str]]:
    """Batches of about equally common diseases, so that those with a hold-out skip four folds."""
    rarest_first = iter(sorted(diseases, key=lambda disease: records.get(disease, 0)))
    return [list(islice(rarest_first, len(batch))) for batch in in_batches(diseases, size)]


def _scan(
    scan: "Scan", account: Account, threads: int, diseases: Sequence[str], outcomes: Outcomes
) -> list[Outputs]:
    outputs: list[Outputs] = []
    results = scan.run(outcomes, threads)
    for disease, result in zip(diseases, results, strict=True):
        names = {"disease": disease}
        signatures = SIGNATURES.from_rows(names | row for row in result.signatures)
        outputs.append(
            {
                METRICS: METRICS.from_rows(names | dict(account) | r for r in result.metrics),
                DIFFERENCES: COMPARISONS.from_rows(names | row for row in result.comparisons),
                FORGONE: COMPARISONS.from_rows(names | row for row in result.forgone),
                CURVES: LEARNING_CURVES.from_rows(names | row for row in result.learning_curves),
                MODELS: DiseaseModels(by_arm=tuple(map(result.models.get, scan.plan.arms))),
                **({SIGNATURES: signatures} if signatures.height else {}),
            }
        )
    return outputs
