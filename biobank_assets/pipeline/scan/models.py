"""Reads the Cox models that a scan has stored."""

from typing import TYPE_CHECKING

from biobank_assets.pipeline.job import Job
from biobank_assets.pipeline.scan.arms import MODELS, scan_step
from biobank_assets.pipeline.scan.inputs import PLAN, PREPROCESSING
from biobank_assets.pipeline.step import Need
from biobank_assets.survival.plan import EVERYONE, Plan

if TYPE_CHECKING:
    from biobank_assets.survival.model import ArmModels


def model_needs(study: str, features: str) -> tuple[Need, ...]:
    return Need(features, (PLAN, PREPROCESSING)), Need(scan_step(study), (MODELS,), is_partial=True)


def read_models(
    job: Job,
    study: str,
    features: str,
    arm: str,
    method: str | None = None,
    population: str = EVERYONE,
) -> "ArmModels":
    """One arm's model of each disease that has one."""
    from biobank_assets.survival.model import ArmModels, DiseaseModels
    from biobank_assets.survival.splits import Preprocessing

    arms, scan = job.model(features, Plan, PLAN).arms, scan_step(study)
    keys = [(each.arm, each.method, each.population, each.training_share) for each in arms]
    index = keys.index((arm, method, population, 1.0))
    fitted = job.model(features, Preprocessing, PREPROCESSING).by_population.get(population, {})
    models = {
        disease: job.model(scan, DiseaseModels, MODELS, disease).by_arm[index]
        for disease in job.partitions_of(scan)
    }
    return ArmModels(
        preprocessors={block: fitted[block] for block in arms[index].blocks},
        diseases={disease: model for disease, model in models.items() if model},
    )
