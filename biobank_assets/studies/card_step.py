"""The manifest and model card of each study's model."""

from functools import partial
from typing import Any, NamedTuple

import polars as pl

from biobank_assets.cohort.stored import cohort_step, read_info
from biobank_assets.engine import Need, Outputs, Project, Step, StepContext
from biobank_assets.engine.store.pins import MANIFEST, MODEL, manifest_step, model_step
from biobank_assets.report.labels import Labels
from biobank_assets.settings.study import Endpoints, Study
from biobank_assets.studies.card import StudyModel, Validation
from biobank_assets.studies.kind import STUDIES
from biobank_assets.studies.manifest import Manifest, Origin
from biobank_assets.studies.tables import MODELS
from biobank_assets.studies.trace import Trace
from biobank_assets.tables.sentences import without_ids


class _Facts(NamedTuple):
    """The settings that a manifest depends on."""

    is_simulated: bool
    where: str | None
    cohorts: tuple[str, ...]
    inputs: tuple[str, ...]
    endpoints: Endpoints
    smallest_cell: int
    terms: dict[str, str]


def card_step(project: Project, name: str, study: Study) -> Step:
    named = (project.config.cohorts[cohort] for cohort in dict.fromkeys(study.cohort_names))
    facts = _Facts(
        project.is_simulated(name),
        study.training_where,
        tuple(cohort.for_reading_people() for cohort in named),
        getattr(study, "inputs", None) or getattr(study, "signature_panel", ()),
        study.endpoint_rules,
        project.config.smallest_cell_of(name),
        {key: str(term) for key, term in getattr(study, "terms", {}).items()},
    )
    needs = model_needs(name, study)
    if not study.model_file:
        needs.append(Need(cohort_step(study.cohort_names[0]), ("info",)))
    if study.validated_by:
        needs.append(Need(f"studies/{name}/{study.validated_by}", ("validation",)))
    return Step(
        manifest_step(name),
        "The model's manifest, and its model card.",
        partial(_describe, name, study, facts),
        needs=tuple(needs),
        settings=tuple(facts),
        tables=(MODELS,),
    )


def model_needs(name: str, study: Study) -> list[Need]:
    """For `read_model` and `read_training`."""
    outputs = {model_step(name): [MODEL, MANIFEST] if study.model_file else [MODEL]}
    if not study.model_file and (training := STUDIES[study.kind].training):
        outputs.setdefault(f"studies/{name}/{training[0]}", []).extend(training[1:])
    return [Need(step, tuple(names)) for step, names in outputs.items()]


def read_training(
    context: StepContext, name: str, study: Study
) -> tuple[pl.DataFrame, pl.DataFrame] | None:
    """The ids of the model's training samples, and their inputs, if the project holds them."""
    if study.model_file or not (training := STUDIES[study.kind].training):
        return None
    samples, inputs = (context.frame(f"studies/{name}/{training[0]}", o) for o in training[1:])
    return samples, inputs


def read_model(context: StepContext, name: str, study: Study) -> StudyModel:
    kind = STUDIES[study.kind]
    return context.model(model_step(name), kind.load(str(kind.model)))


def _describe(name: str, study: Study, facts: _Facts, context: StepContext) -> Outputs:
    model, since = read_model(context, name, study), Validation()
    if study.validated_by:
        since = context.model(f"studies/{name}/{study.validated_by}", Validation, "validation")
    summary = f"{since.failure} {model.card.summary}".lstrip()
    metrics = since.metrics | model.card.metrics
    card = model.card.model_copy(update={"summary": summary, "metrics": metrics})
    if study.model_file:
        known = dict(context.model(model_step(name), Manifest, MANIFEST))
        known["cohorts"] = (*facts.cohorts, *known["cohorts"])
    else:
        known = _of_training(name, study, facts, model, context)
    digest = context.digest_of(model_step(name), MODEL)
    own = {"study": name, "card": card, "model_digest": digest, "failure": since.failure}
    manifest = Manifest.model_validate(known | own)
    row = card.model_dump() | {"limits": [*card.limits], "card": manifest.as_markdown()}
    return {
        MANIFEST: manifest,
        MODELS: MODELS.from_rows([{c.name: row.get(c.name) for c in MODELS.columns}]),
    }


def _of_training(
    name: str, study: Study, facts: _Facts, model: StudyModel, context: StepContext
) -> dict[str, Any]:
    info, trace = read_info(context, study.cohort_names[0]), Trace()
    inputs = {item.name for item in model.card.inputs}
    if training := read_training(context, name, study):
        samples, values = training
        taxa = {taxon for taxa in model.count_libraries() for taxon in taxa}
        trace = Trace.of(samples, pl.DataFrame([c for c in values if c.name in inputs]), taxa)
    origin = Origin(
        inputs=facts.inputs,
        roles={role: column for role, column in info.roles.items() if column in inputs},
        plausible={column: window for column, window in info.plausible.items() if column in inputs},
        identifiers=tuple(info.identifiers),
        exclude_days=facts.endpoints.exclude_days,
        cap_years=facts.endpoints.cap_years,
        excludes_history=bool(facts.endpoints.exclude_history),
        trace=trace,
        terms={key: term for key, term in facts.terms.items() if key in inputs},
        assay_scale=info.assay_scale,
    )
    return {
        "top_codes": {column: code for column, code in info.top_codes.items() if column in inputs},
        "where": facts.where and without_ids(facts.where, info.identifiers),
        "is_simulated": facts.is_simulated,
        "is_enriched": info.is_enriched and model.card.weight is None,
        "cohorts": facts.cohorts,
        "smallest_cell": facts.smallest_cell,
        "origin": origin,
        "labels": Labels.of(info.labels()).only(model.texts()),
    }
