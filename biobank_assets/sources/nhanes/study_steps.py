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
from biobank_assets.engine import Need, Outputs, Step, StepContext
from biobank_assets.errors import BiobankError
from biobank_assets.settings.study import Study
from biobank_assets.sources.nhanes.tables import STUDY_SCALES

_ALL_NEEDED = ("covariates", "adjustments", "strata")
"""The settings of whose columns a release must have all. Of any other's, one is enough."""
_NOT_NEEDED = ("accept_shift", "controls", "described", "labels", "subgroups")
"""A release that lacks their columns is used all the same."""


def study_steps(cohort: str, name: str, study: Study, steps: Sequence[Step]) -> list[Step]:
    """A study's steps, after the one that chooses their scale.

    A model that is carried to other releases keeps the scale of those that it is trained and tested
    on, so that a new release does not retrain it.
    """

    def reading(step: Step) -> list[Need]:
        return [n for n in step.needs if n.step == cohort_step(cohort) and n.outputs is None]

    if not (needs := [need for step in steps for need in reading(step)]):
        return list(steps)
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
        needs=(replace(read, is_partial=True),),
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
    if is_followed:
        limits.append(_followed(cohort, study.outcomes))
    terms, composites = Terms(getattr(study, "terms", {})), getattr(study, "composites", {})
    for setting, names in study.named_columns.items():
        with suppress(BiobankError):
            read = [terms.measurements(composites.get(each, [each])) for each in names]
            held = [used.intersection(*(_having(cohort, n) for n in each)) for each in read]
            if setting not in _NOT_NEEDED:
                limits += held if setting in _ALL_NEEDED else [set().union(*held)]
            columns += (column for each in read for n in each for column in _columns(cohort, n))
    for limit in limits:
        used = used & limit or used
    bridged = [column for column in dict.fromkeys(columns) if column in cohort.info.assay_scales]
    row = {"release": max(used), "columns": ", ".join(bridged) or None}
    return {ASSAY_SCALE: AssayScale(release=max(used)), STUDY_SCALES: STUDY_SCALES.from_rows([row])}


def _columns(cohort: Cohort, name: str) -> list[str]:
    try:
        return list(cohort.locate(name))
    except BiobankError:
        return []


def _having(cohort: Cohort, name: str) -> set[str]:
    """The releases with a value of a column or modality, or with follow-up for an outcome."""
    if not _columns(cohort, name):
        return _followed(cohort, [name])
    has_value = cohort.select(name).select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    return set(cohort.samples["release"].filter(has_value).unique())


def _followed(cohort: Cohort, outcomes: Iterable[str] | None) -> set[str]:
    timed = cohort.outcomes.filter(pl.col("time_years").is_not_null())
    if outcomes is not None:
        timed = timed.filter(pl.col("disease").is_in(list(outcomes)))
    releases = cohort.samples.lazy().join(timed, ROW, "semi").select("release").unique()
    return set(releases.collect()["release"])
