"""What a regression's names stand for. Labels and prevalent disease are columns like any other."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.cohort import ROW
from biobank_assets.cohort.expressions import check_expression, measurements_in
from biobank_assets.cohort.history import excluding_history, histories
from biobank_assets.cohort.population import check_where, known_outcomes
from biobank_assets.cohort.terms import Terms
from biobank_assets.errors import BiobankError
from biobank_assets.regression.responses import prevalence
from biobank_assets.regression.settings import Regression

PREVALENT, LABELS = "prevalent", "labels"


def split_responses(cohort: Cohort, study: Regression) -> tuple[list[str], list[str]]:
    """The outcomes, and the names of columns and modalities."""
    diseases = list(cohort.outcome_names)
    outcomes = [*diseases, *study.composites]
    known_outcomes(cohort, [name for name in study.outcomes or () if name not in study.composites])
    known_outcomes(cohort, [name for parts in study.composites.values() for name in parts])
    for name in (name for name in study.composites if name in diseases):
        raise BiobankError(f"The composite {name!r} is already an outcome. Give it another name.")
    columns = {*_columns(cohort), *cohort.label_names, *study.terms} - cohort.info.barred.keys()
    for name in (name for name in study.responses if name in outcomes and name in columns):
        holders = cohort.holders.get(name, []) + [LABELS] * (name in cohort.label_names)
        as_value = f"`{holders[0]}.{name}`" if holders else "another name"
        raise BiobankError(
            f"The response {name!r} is both an outcome and a column. Write `outcomes: {name}` for "
            f"the time to it, or {as_value} for the column."
        )
    if not (study.responses or study.outcomes):
        if not outcomes:
            raise BiobankError(f"Cohort {cohort.name!r} has no outcomes. Name the `responses`.")
        return list(study.composites) or diseases, []
    timed = [*sorted(study.outcomes or ()), *(n for n in study.responses if n in outcomes)]
    return list(dict.fromkeys(timed)), [n for n in study.responses if n not in outcomes]


def with_prevalence(cohort: Cohort, study: Regression) -> Cohort:
    """With the modality `prevalent`, as far as the study names it or `prevalent_OUTCOME`."""
    formulas = (term for term in study.terms.values() if isinstance(term, str))
    named = {*study.responses, *_other_names(study), *measurements_in(study.where, *formulas)}
    asked = named - _columns(cohort) - study.terms.keys()
    if PREVALENT in cohort.modalities or not any(name.startswith(PREVALENT) for name in asked):
        return cohort
    every = {f"{PREVALENT}_{disease}": disease for disease in cohort.outcome_names}
    wanted = {name: d for name, d in every.items() if PREVALENT in asked or name in asked}
    if not (wanted := wanted or every):
        return cohort
    columns = prevalence(excluding_history(cohort, study.endpoint_rules), wanted)
    return replace(cohort, modalities={**cohort.modalities, PREVALENT: columns.lazy()})


def with_labels(cohort: Cohort) -> Cohort:
    """An association at the time of the sample may be with a label, which a prediction may not.

    One that has an outcome's name is `labels.NAME`, so that no result is taken for the outcome's.
    """
    names = [name for name in cohort.label_names if name not in _columns(cohort)]
    if not names or LABELS in cohort.modalities:
        return cohort
    apart = {name: f"{LABELS}.{name}" for name in names if name in cohort.outcome_names}
    labels = cohort.labels.select(pl.selectors.by_name(ROW, *names)).rename(apart)

    def also_apart(by_name: Mapping[str, Any]) -> dict[str, Any]:
        return {**by_name, **{new: by_name[old] for old, new in apart.items() if old in by_name}}

    facts: dict[str, Any] = {"defined_by": also_apart(cohort.info.defined_by)}
    if design := cohort.info.design:
        weight_of = {release: also_apart(own) for release, own in design.weight_of.items()}
        facts["design"] = design.model_copy(update={"weight_of": weight_of})
    modalities = {**cohort.modalities, LABELS: labels}
    return replace(cohort, modalities=modalities, info=cohort.info.model_copy(update=facts))


def check_names(cohort: Cohort, study: Regression) -> None:
    """Refuses wrong names and SQL, without fitting anything."""
    responses = split_responses(cohort, study)[1]
    cohort = with_labels(with_prevalence(cohort, study))
    Terms(study.terms).check(cohort)
    if study.where:
        check_expression(cohort, study.where)
        check_where(cohort, study.where)
    cohort.locate(n for n in (*responses, *_other_names(study)) if n not in study.terms)
    histories(cohort, study.endpoint_rules)


def _other_names(study: Regression) -> list[str]:
    adjusters = (name for names in (study.adjustments or {}).values() for name in names)
    groups = *study.strata, *study.subgroups, *study.described
    return [*study.exposures, *(study.covariates or ()), *adjusters, *groups]


def _columns(cohort: Cohort) -> set[str]:
    return {*cohort.columns, *cohort.holders}
