"""The survival scan, as steps that any kind of study can put after its features."""

from functools import partial

from biobank_assets.engine import Need, Outputs, Step, StepContext
from biobank_assets.stats.fdr import q_values
from biobank_assets.survival.steps.arms import CURVES, DIFFERENCES, FORGONE, scan_arms, scan_step
from biobank_assets.survival.steps.associations import association_steps
from biobank_assets.survival.steps.inputs import OF_ARMS, OF_OUTCOMES, SCAN_SLICES, scan_outputs
from biobank_assets.survival.steps.models import model_needs, read_models
from biobank_assets.survival.tables import COMPARISONS, LEARNING_CURVES, METRICS, SIGNATURES

__all__ = ["SCAN_SLICES", "model_needs", "read_models", "scan_outputs", "scan_steps"]


def scan_steps(
    study: str, features: str, *, arms: bool = True, associations: bool = True
) -> list[Step]:
    """`features` names the step that gives `scan_outputs`."""
    return [
        *(_arm_steps(study, features) if arms else ()),
        *(association_steps(study, features) if associations else ()),
    ]


def _arm_steps(study: str, features: str) -> list[Step]:
    scan = Step(
        name=scan_step(study),
        description="Each arm's Cox model of a disease, judged on held-out people.",
        compute=partial(scan_arms, features),
        needs=(Need(features, (*OF_OUTCOMES, *OF_ARMS)),),
        tables=(METRICS, SIGNATURES),
        over=features,
    )
    comparisons = Step(
        name=f"studies/{study}/comparisons",
        description="The paired differences between arms, with q-values across the diseases.",
        compute=partial(_comparisons, scan.name),
        needs=(Need(scan.name, (DIFFERENCES, FORGONE, CURVES), is_partial=True),),
        tables=(COMPARISONS, LEARNING_CURVES),
    )
    return [scan, comparisons]


def _comparisons(scan: str, context: StepContext) -> Outputs:
    made, forgone = context.frame(scan, DIFFERENCES), context.frame(scan, FORGONE)
    tests = made.vstack(forgone).with_columns(q_values("p_value", "family", "metric"))
    return {
        COMPARISONS: tests.head(made.height),
        LEARNING_CURVES: context.frame(scan, CURVES),
    }
