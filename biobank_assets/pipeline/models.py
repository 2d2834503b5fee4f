"""The manifest and model card of each study's model."""

from functools import partial

from pydantic import ConfigDict

from biobank_assets.fitted import Fitted
from biobank_assets.learning.manifest import Manifest
from biobank_assets.learning.model import ModelCard
from biobank_assets.pipeline.cohorts import cohort_step, read_info
from biobank_assets.pipeline.job import Job
from biobank_assets.pipeline.step import Need, Outputs, Step
from biobank_assets.project import Project
from biobank_assets.store.stored_models import MANIFEST, MODEL, manifest_step, model_step
from biobank_assets.tables.models import MODELS

_NOT_FOR_READING = {"plausible", "estimates"}  # They may hold infinite limits, which JSON cannot.


class _Carded(Fitted):
    """A model of any kind, as far as its card."""

    model_config = ConfigDict(extra="ignore")
    card: ModelCard


def steps(project: Project) -> list[Step]:
    studies = project.config.studies
    return [_card_step(project, name) for name in studies if studies[name].kind != "survival"]


def _card_step(project: Project, name: str) -> Step:
    study = project.config.studies[name]
    cohorts = tuple(
        project.config.cohorts[cohort].model_dump_json(exclude=_NOT_FOR_READING, exclude_unset=True)
        for cohort in dict.fromkeys(study.cohort_names)
    )
    where = study.source_where if study.kind == "transfer" else study.where
    facts = project.is_simulated(name), where, cohorts
    return Step(
        manifest_step(name),
        "The model's manifest, and its model card.",
        partial(_describe, name, study.cohort_names[0], *facts),
        needs=(
            Need(model_step(name), (MODEL,)),
            Need(cohort_step(study.cohort_names[0]), ("info",)),
        ),
        settings=facts,
        tables=(MODELS,),
    )


def _describe(
    study: str,
    cohort: str,
    is_simulated: bool,
    where: str | None,
    cohorts: tuple[str, ...],
    job: Job,
) -> Outputs:
    card = job.model(model_step(study), _Carded).card
    info = read_info(job, cohort)
    inputs = {item.name for item in card.inputs}
    manifest = Manifest(
        study=study,
        card=card,
        model_digest=job.digest_of(model_step(study), MODEL),
        top_codes={name: code for name, code in info.top_codes.items() if name in inputs},
        where=where,
        is_simulated=is_simulated,
        is_enriched=info.is_enriched,
        cohorts=cohorts,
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
