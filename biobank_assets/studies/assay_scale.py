"""Puts every step of a study of NHANES on one assay scale: that of the newest release it uses."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.assay_scale import AssayScale
from biobank_assets.cohort.cohort import ROW
from biobank_assets.cohort.expressions import measurements_in
from biobank_assets.cohort.population import eligible
from biobank_assets.cohort.stored import (
    ASSAY_SCALE,
    assay_scale_step,
    cohort_need,
    cohort_step,
    read_cohort,
    reads_outcomes,
)
from biobank_assets.cohort.terms import Terms
from biobank_assets.engine import Need, Outputs, Project, Step, StepContext
from biobank_assets.engine.store.pins import MANIFEST, manifest_step
from biobank_assets.errors import BiobankError
from biobank_assets.settings.study import Study
from biobank_assets.sources.nhanes.tables import STUDY_SCALES
from biobank_assets.studies.manifest import Manifest

_ALL_NEEDED = ("covariates", "adjustments", "strata")
"""The settings of whose columns a release must have all. Of any other's, one is enough."""
_NOT_NEEDED = ("accept_shift", "controls", "described", "labels", "subgroups")
"""A release that lacks their columns is used all the same."""


def on_one_scale(project: Project, name: str, study: Study, steps: Sequence[Step]) -> list[Step]:
    """A study's steps, after the one that chooses their scale, if a cohort of it has several.

    A model that is carried to other releases keeps the scale of those that it is trained and tested
    on, so that a new release does not retrain it. So does one that another study has trained.
    """
    cohort = next((c for c in study.cohort_names if project.config.cohorts[c].has_assay_scales), "")

    def reading(step: Step) -> list[Need]:
        return [n for n in step.needs if n.step == cohort_step(cohort) and n.outputs != ()]

    if not (needs := [need for step in steps for need in reading(step) if need.outputs is None]):
        return list(steps)
    model = getattr(study, "model", None)
    frozen = [Need(s.name) for s in steps if s.is_watcher and s.settings == [model]]
    if model in project.config.studies and not frozen:
        frozen = [Need(manifest_step(model), (MANIFEST,))]
    named = {setting: names for setting, (_, names) in study.named_releases.items()}
    is_source = len(study.cohort_names) > 1 and study.cohort_names[0] == cohort
    releases = named.get("releases")
    if is_source:
        releases = (*named.get("train_releases", ()), *named.get("test_releases", ()))
    is_among = not releases or (is_source and "train_releases" not in named)
    has_outcomes = all(map(reads_outcomes, needs))
    is_followed = has_outcomes and not any(map(study.named_columns.get, ("responses", "label")))
    read = cohort_need(cohort, outcomes=has_outcomes, releases=None if is_among else releases)
    where = study.training_where if is_source else study.where
    defined = getattr(study, "terms", {}), getattr(study, "composites", {})
    choosing = Step(
        assay_scale_step(name),
        "The release on whose scale the study reads assays that have changed.",
        partial(_choose, cohort, study, where, releases or (), is_followed),
        needs=(replace(read, is_partial=True), *frozen),
        settings=(where, releases, is_followed, study.outcomes, study.named_columns, defined),
        tables=(STUDY_SCALES,),
    )
    scale = Need(choosing.name, (ASSAY_SCALE,))
    return [choosing, *(replace(s, needs=(*s.needs, scale)) if reading(s) else s for s in steps)]


def _choose(
    name: str,
    study: Study,
    where: str | None,
    named: tuple[str, ...],
    is_followed: bool,
    context: StepContext,
) -> Outputs:
    """A mistake in the study's settings is left for its own steps to report."""
    cohort = read_cohort(context, name)
    apart = cohort.info.design.weighted_alone if cohort.info.design else {}
    used = set(cohort.samples["release"].unique())
    limits, columns = [{r for r in used if r in named or r not in apart}], list[str]()
    with suppress(BiobankError):
        cohort = eligible(cohort, where)
        limits.append(set(cohort.samples["release"].unique()))
        columns += cohort.locate(measurements_in(where))
    terms, composites = Terms(getattr(study, "terms", {})), getattr(study, "composites", {})
    asked = study.named_columns
    if "responses" in asked:
        asked["responses"] = [*asked["responses"], *(study.outcomes or ())] or list(composites)
    if is_followed and not asked.get("responses"):
        limits.append(_followed(cohort, study.outcomes))
    for setting, names in asked.items():
        with suppress(BiobankError):
            read = [terms.measurements(composites.get(each, [each])) for each in names]
            held = [used.intersection(*(_having(cohort, n) for n in each)) for each in read]
            if setting not in _NOT_NEEDED:
                limits += held if setting in _ALL_NEEDED else [set().union(*held)]
            columns += (column for each in read for n in each for column in _columns(cohort, n))
    for limit in limits:
        used = used & limit or used
    scale, inputs = _of_frozen_model(study, context)
    scale, columns = scale or max(used), columns + inputs
    bridged = [column for column in dict.fromkeys(columns) if column in cohort.info.assay_scales]
    row = {"release": scale, "columns": ", ".join(bridged) or None}
    return {
        ASSAY_SCALE: AssayScale(release=scale, levels=_levels(cohort, study, terms, inputs)),
        STUDY_SCALES: STUDY_SCALES.from_rows([row]),
    }


def _levels(
    cohort: Cohort, study: Study, terms: Terms, inputs: list[str]
) -> dict[str, dict[str, str]]:
    """The coded categories that a study names outright. Its expressions go on reading codes."""
    names = [*inputs, *(name for names in study.named_columns.values() for name in names)]
    named = {column for name in names for column in _columns(cohort, name)}
    levels = {column: labels for column, labels in cohort.info.levels.items() if column in named}
    read = []
    with suppress(BiobankError):
        read = terms.measurements(terms.definitions)
        read += measurements_in(study.where, study.training_where)
    if both := sorted(levels.keys() & {c for name in read for c in _columns(cohort, name)}):
        raise BiobankError(
            f"{both[0]!r} is a category in the study's models, and a number in its `where` or "
            "`terms`. Give the variable `values: labels`, and compare it with those."
        )
    return levels


def _of_frozen_model(study: Study, context: StepContext) -> tuple[str | None, list[str]]:
    """The scale that it was trained on, if on NHANES, and its inputs."""
    from biobank_assets.studies.model_file import ModelFile

    model, needed = getattr(study, "model", None), {need.step for need in context.step.needs}
    try:
        if model and manifest_step(model) in needed:
            manifest = context.model(manifest_step(model), Manifest, MANIFEST)
        elif model and any(step.endswith("/model_file/files") for step in needed):
            manifest = ModelFile.read(context.project.path(model)).manifest
        else:
            return None, []
    except BiobankError:
        return None, []
    scale = manifest.origin.assay_scale if manifest.origin else None
    return scale, [item.name for item in manifest.card.inputs]


def _columns(cohort: Cohort, name: str) -> list[str]:
    return list(cohort.locate(name)) if cohort.has(name) else []


def _having(cohort: Cohort, name: str) -> set[str]:
    """The releases with a value of a column or modality, or with follow-up for an outcome."""
    return cohort.releases_with(name) if _columns(cohort, name) else _followed(cohort, [name])


def _followed(cohort: Cohort, outcomes: Iterable[str] | None) -> set[str]:
    timed = cohort.outcomes.filter(pl.col("time_years").is_not_null())
    if outcomes is not None:
        timed = timed.filter(pl.col("disease").is_in(list(outcomes)))
    releases = cohort.samples.lazy().join(timed, ROW, "semi").select("release").unique()
    return set(releases.collect()["release"])
