"""How cohorts are stored, and how the steps of a study read them."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from biobank_assets.cohort import Cohort, CohortInfo
from biobank_assets.cohort.assay_scale import AssayScale, on_scale, with_levels
from biobank_assets.cohort.cohort import concat_releases, identity_columns
from biobank_assets.engine import Need, Project, StepContext
from biobank_assets.engine.step import WITHDRAWN
from biobank_assets.errors import BiobankError
from biobank_assets.ordering import natural_order
from biobank_assets.storable import Storable
from biobank_assets.tables import Column

ASSAY_SCALE = "assay_scale"

_MODALITY, _ON_SCALES = "modality/", "on_scales"
_OUTCOME_OUTPUTS = ("outcomes", "follow_up")


def cohort_step(name: str) -> str:
    """The step, partitioned by release, whose outputs are `cohort_outputs`."""
    return f"cohorts/{name}/cohort"


def linkage_step(name: str) -> str:
    """The step that reads a cohort's outcomes, if they come apart from the rest of it."""
    return f"cohorts/{name}/mortality"


def assay_scale_step(study: str) -> str:
    """The step whose output `ASSAY_SCALE` says on which release's scale a study reads assays."""
    return f"studies/{study}/{ASSAY_SCALE}"


def reads_outcomes(need: Need) -> bool:
    """Whether a need of a cohort step takes in its outcomes."""
    return "outcomes" not in need.without and (need.outputs is None or "outcomes" in need.outputs)


def cohort_outputs(cohort: Cohort) -> dict[Any, pl.DataFrame | Storable]:
    """One release of a cohort, as a step's outputs."""
    return {
        "samples": cohort.samples,
        "info": cohort.info,
        "labels": cohort.labels.collect(),
        "outcomes": cohort.outcomes.collect(),
        "follow_up": cohort.follow_up.collect(),
        **{_MODALITY + name: frame.collect() for name, frame in cohort.modalities.items()},
        **({} if cohort.on_scales is None else {_ON_SCALES: cohort.on_scales.collect()}),
    }


def cohort_need(name: str, *, outcomes: bool, releases: Iterable[str] | None = None) -> Need:
    """A need of some or all releases of a cohort. Without outcomes, it ignores their changes."""
    return Need(
        cohort_step(name),
        without=(WITHDRAWN,) if outcomes else (WITHDRAWN, *_OUTCOME_OUTPUTS),
        partitions=None if releases is None else tuple(releases),
    )


def read_cohort(context: StepContext, name: str, releases: Iterable[str] | None = None) -> Cohort:
    """The releases that the step needs, or some of them, as one. Modalities are read lazily.

    Where assays have changed between releases, every step of a study gets them on the same scale.
    """
    needed = context.partitions_of(cohort_step(name))
    chosen = sorted(
        set(needed).intersection(needed if releases is None else releases), key=natural_order
    )
    if not chosen:
        raise BiobankError(f"Cohort {name!r} has none of the releases that the study names.")
    cohort = concat_releases([_read_release(context, name, release) for release in chosen])
    scale = _assay_scale(context, cohort.info)
    return with_levels(on_scale(cohort, scale.release), scale.levels) if scale else cohort


def read_info(context: StepContext, name: str) -> CohortInfo:
    """Of the last of the releases that the step needs."""
    step = cohort_step(name)
    last = max(context.partitions_of(step), key=natural_order)
    info = context.model(step, CohortInfo, "info", last)
    scale = _assay_scale(context, info)
    return info.model_copy(update={"assay_scale": scale.release}) if scale else info


def sample_columns(project: Project, cohort: str) -> tuple[Column, ...]:
    """The declaration of the columns that `Cohort.identity` gives."""
    return identity_columns(project.config.cohorts[cohort].has_cycles)


def _assay_scale(context: StepContext, info: CohortInfo) -> AssayScale | None:
    step = assay_scale_step(context.step.study or "")
    if info.assay_scales and any(need.step == step for need in context.step.needs):
        return context.model(step, AssayScale, ASSAY_SCALE)
    return None


def _read_release(context: StepContext, name: str, release: str) -> Cohort:
    step = cohort_step(name)
    outputs = context.outputs_of(step, release)
    return Cohort(
        name=name,
        samples=context.frame(step, "samples", release),
        modalities={
            output.removeprefix(_MODALITY): context.scan(step, output, release)
            for output in outputs
            if output.startswith(_MODALITY)
        },
        info=context.model(step, CohortInfo, "info", release),
        **{
            output: context.scan(step, output, release)
            for output in ("labels", _ON_SCALES, *_OUTCOME_OUTPUTS)
            if output in outputs
        },
    )
