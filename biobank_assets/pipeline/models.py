"""The manifest and model card of each study's model."""

from functools import partial

from pydantic import ConfigDict

from biobank_assets.cohort import CohortInfo
from biobank_assets.fitted import Fitted
from biobank_assets.learning.manifest import Manifest
from biobank_assets.learning.model import ModelCard
from biobank_assets.pipeline.cohorts import cohort_step
from biobank_assets.pipeline.job import Job
from biobank_assets.pipeline.step import Need, Outputs, Step
from biobank_assets.project import Project
from biobank_assets.store.stored_models import MANIFEST, MODEL, manifest_step, model_step
from biobank_assets.tables.models import MODELS


class _Carded(Fitted):
    """A model of any kind, as far as its card."""

    model_config = ConfigDict(extra="ignore")
    card: ModelCard


def steps(project: Project) -> list[Step]:
    return [
        Step(
            manifest_step(name),
            "The model's manifest, and its model card.",
            partial(_describe, name, project.is_simulated(name)),
            needs=(
                Need(model_step(name), (MODEL,)),
                Need(cohort_step(study.cohort_names[0]), ("info",)),
            ),
            settings=project.is_simulated(name),
            tables=(MODELS,),
        )
        for name, study in project.config.studies.items()
        if study.kind != "survival"
    ]


def _describe(study: str, is_simulated: bool, job: Job) -> Outputs:
    card = job.model(model_step(study), _Carded).card
    card = card.model_copy(update={"is_simulated": is_simulated})
    cohort = job.step.needs[1].step
    info = job.model(cohort, CohortInfo, "info", job.partitions_of(cohort)[-1])
    inputs = {item.name for item in card.inputs}
    manifest = Manifest(
        study=study,
        card=card,
        model_digest=job.digest_of(model_step(study), MODEL),
        top_codes={name: code for name, code in info.top_codes.items() if name in inputs},
    )
    row = card.model_dump() | {
        "study": study,
        "limits": [*card.limits],
        "card": manifest.as_markdown(),
    }
    return {
        MANIFEST: manifest,
        MODELS: MODELS.from_rows([{c.name: row[c.name] for c in MODELS.columns}]),
    }
