"""Reads the Cox models that a scan has stored."""

from biobank_assets.engine import Need, StepContext
from biobank_assets.survival.cox_model import ArmModels, DiseaseModels
from biobank_assets.survival.plan import EVERYONE, ScanPlan
from biobank_assets.survival.splits import Preprocessing
from biobank_assets.survival.steps.arms import MODELS, scan_step
from biobank_assets.survival.steps.inputs import PLAN, PREPROCESSING


def model_needs(study: str, features: str) -> tuple[Need, ...]:
    return Need(features, (PLAN, PREPROCESSING)), Need(scan_step(study), (MODELS,), is_partial=True)


def read_models(
    context: StepContext, study: str, features: str, arm: str, method: str | None = None
) -> ArmModels:
    """One arm's model of each disease that has one."""
    arms, scan = context.model(features, ScanPlan, PLAN).arms, scan_step(study)
    keys = [(each.arm, each.method, each.population, each.training_share) for each in arms]
    index = keys.index((arm, method, EVERYONE, 1.0))
    fitted = context.model(features, Preprocessing, PREPROCESSING).by_population.get(EVERYONE, {})
    models = {
        disease: context.model(scan, DiseaseModels, MODELS, disease).by_arm[index]
        for disease in context.partitions_of(scan)
    }
    return ArmModels(
        preprocessors={block: fitted[block] for block in arms[index].blocks},
        diseases={disease: model for disease, model in models.items() if model},
    )
