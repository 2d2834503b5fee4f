"""The manifest and model card of each study's model."""

from functools import partial

from pydantic import ConfigDict

from biobank_assets.cohort.stored import cohort_step, read_info
from biobank_assets.engine import Need, Outputs, Project, Step, StepContext
from biobank_assets.engine.store.pins import MANIFEST, MODEL, manifest_step, model_step
from biobank_assets.settings.study import Study
from biobank_assets.storable import Storable
from biobank_assets.studies.card import ModelCard, Validation
from biobank_assets.studies.manifest import Manifest
from biobank_assets.studies.tables import MODELS


class _Carded(Storable):
    """A model of any kind, as far as its card."""

    model_config = ConfigDict(extra="ignore")
    card: ModelCard


def card_step(project: Project, name: str, study: Study) -> Step:
    named = (project.config.cohorts[cohort] for cohort in dict.fromkeys(study.cohort_names))
    cohorts = tuple(cohort.for_reading_people() for cohort in named)
    facts = project.is_simulated(name), study.training_where, cohorts
    smallest_cell = project.config.smallest_cell_of(name)
    validator = study.validated_by and f"studies/{name}/{study.validated_by}"
    return Step(
        manifest_step(name),
        "The model's manifest, and its model card.",
        partial(_describe, name, study.cohort_names[0], validator, *facts, smallest_cell),
        needs=(
            Need(model_step(name), (MODEL,)),
            Need(cohort_step(study.cohort_names[0]), ("info",)),
            *([Need(validator, ("validation",))] if validator else []),
        ),
        settings=(*facts, smallest_cell),
        tables=(MODELS,),
    )


def _describe(
    study: str,
    cohort: str,
    validator: str | None,
    is_simulated: bool,
    where: str | None,
    cohorts: tuple[str, ...],
    smallest_cell: int,
    context: StepContext,
) -> Outputs:
    card = context.model(model_step(study), _Carded).card
    since = context.model(validator, Validation, "validation") if validator else Validation()
    summary = f"{since.failure} {card.summary}".lstrip()
    card = card.model_copy(update={"summary": summary, "metrics": since.metrics | card.metrics})
    info = read_info(context, cohort)
    inputs = {item.name for item in card.inputs}
    manifest = Manifest(
        study=study,
        card=card,
        model_digest=context.digest_of(model_step(study), MODEL),
        top_codes={name: code for name, code in info.top_codes.items() if name in inputs},
        where=where,
        is_simulated=is_simulated,
        is_enriched=info.is_enriched and card.weight is None,
        cohorts=cohorts,
        failure=since.failure,
        smallest_cell=smallest_cell,
    )
    row = card.model_dump() | {
        "limits": [*card.limits],
        "card": manifest.as_markdown(),
    }
    return {
        MANIFEST: manifest,
        MODELS: MODELS.from_rows([{c.name: row.get(c.name) for c in MODELS.columns}]),
    }
