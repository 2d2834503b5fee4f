"""A study of exposures: the flow of exclusions, the baseline table and the hazard ratios."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.covariates import check_covariates
from biobank_assets.cohort.expressions import with_null_gaps
from biobank_assets.cohort.guard import model_inputs, refuse_outcome_names
from biobank_assets.cohort.history import excluding_history
from biobank_assets.cohort.population import covariate_names, outcome_names
from biobank_assets.cohort.terms import Terms, defined
from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.stats.gate import OK, gate
from biobank_assets.stats.survey.weights import unweighted_enrichment
from biobank_assets.studies.survival.baseline import baseline
from biobank_assets.studies.survival.hazard_ratios import hazard_ratios
from biobank_assets.studies.survival.levels import categories, is_categorical, quartiles
from biobank_assets.studies.survival.sample import DiseaseFollowUp, studied
from biobank_assets.studies.survival.settings import SurvivalStudy
from biobank_assets.studies.survival.tables import BASELINE, EXCLUSIONS, HAZARD_RATIOS
from biobank_assets.survival.stratifying import (
    names_of,
    numbered_strata,
    strata_columns,
    without_batches,
)
from biobank_assets.tables import Table

_Rows = Iterator[tuple[Table, dict[str, Any]]]


def study_exposures(
    cohort: Cohort, study: SurvivalStudy, progress: Callable[[int, int], None]
) -> dict[Table, pl.DataFrame]:
    """All of an exposure's models of a disease are fitted on the same people."""
    diseases = outcome_names(cohort, study)
    cohort, flow = studied(cohort, study)
    cohort = excluding_history(cohort, study.endpoint_rules)
    variables, refusal = Variables(cohort, study), unweighted_enrichment(cohort)
    rows: dict[Table, list[dict[str, Any]]] = {EXCLUSIONS: [], BASELINE: [], HAZARD_RATIOS: []}
    outcomes = cohort.outcomes.collect().partition_by("disease", as_dict=True)
    for done, disease in enumerate(diseases, 1):
        own = replace(cohort, outcomes=outcomes[disease,].lazy())
        followed = DiseaseFollowUp(own, flow, disease, study.endpoint_rules, study.time_scale)
        for exposure in variables.exposures:
            for table, row in _analyse(study, variables, followed, refusal, exposure):
                rows[table].append({"disease": disease, "exposure": exposure} | row)
        progress(done, len(diseases))
    return {table: table.from_rows(rows[table]) for table in rows}


class Variables:
    """The columns and terms that a study names."""

    def __init__(self, cohort: Cohort, study: SurvivalStudy) -> None:
        self._own, self._study, self._terms = cohort, study, Terms(study.terms)
        self._cohort = cohort = self._terms.added(cohort, study.terms, allow_windows=True)
        self.exposures = list(cohort.locate(study.exposures))
        self.strata = strata_columns(cohort, study).get_columns()
        covariates = () if study.adjustments else tuple(covariate_names(cohort, study))
        sets = study.adjustments or {"unadjusted": (), "adjusted": covariates}
        self._sets = {name: list(cohort.locate(columns)) for name, columns in sets.items()}
        adjusters = [column for names in self._sets.values() for column in names]
        if study.adjustments:
            named = study.model_copy(update={"covariates": tuple(adjusters)})
            check_covariates(cohort, adjusters, named)
        read = [*model_inputs(cohort, [*self.exposures, *adjusters]), *self.strata]
        self.values = {c.name: c if c.name in study.terms else with_null_gaps(c) for c in read}
        behind = cohort.locate(self.measurements(self.values))
        refuse_outcome_names(cohort, behind, outcome_names(cohort, study))
        for name in study.reference_levels:
            if name not in self.exposures or not is_categorical(self.values[name]):
                raise BiobankError(
                    f"`reference_levels` names {name!r}, which is no categorical exposure. "
                    + did_you_mean(name, (e for e in self.exposures if e != name))
                )

    def adjustments(self, exposure: str) -> dict[str, list[str]]:
        """Each set's columns. The default ones never hold what the exposure is computed from."""
        own = [exposure] if self._study.adjustments else [exposure, *self.measurements([exposure])]
        own = list(self._cohort.locate(own))
        capped, sets = self._cohort.info.top_codes, {}
        for name, columns in self._sets.items():
            kept = [column for column in columns if column not in own]
            beside = (capped[c].indicator for c in (exposure, *kept) if c in capped)
            sets[name] = [c for c in dict.fromkeys([*kept, *beside]) if c != exposure]
        return sets

    def measurements(self, names: Iterable[str]) -> list[str]:
        """The cohort's columns behind these."""
        return self._terms.measurements(names)

    def of_people(self, names: list[str], rows: np.ndarray) -> pl.DataFrame:
        """The columns at these positions. A term's window runs over just those people."""
        columns = {name: self.values[name].gather(rows) for name in names}
        if windows := [name for name in names if self._terms.have_window([name])]:
            people = replace(self._own, samples=self._own.samples[rows])
            again = self._terms.added(people, windows, allow_windows=True).select(windows)
            for column in (column for column in again if column.has_nulls()):
                raise BiobankError(f"The window of {column.name!r} gives some people no value.")
            columns |= {column.name: column for column in again}
        return pl.DataFrame([defined(column) for column in columns.values()])


def _analyse(
    study: SurvivalStudy,
    variables: Variables,
    followed: DiseaseFollowUp,
    refusal: str | None,
    exposure: str,
) -> _Rows:
    sets, strata = variables.adjustments(exposure), [column.name for column in variables.strata]
    adjusters = (name for names in sets.values() for name in names)
    names = list(dict.fromkeys([exposure, *adjusters, *strata]))
    columns = [variables.values[name] for name in names]
    flow, sample = followed.sample(columns, variables.measurements(names), study.where)
    yield from ((EXCLUSIONS, step) for step in flow.steps)

    people = variables.of_people(names, sample.rows)
    values, events = people[exposure], int(sample.event.sum())
    shared = {"n": people.height, "events": events, "weight": sample.weight}
    shared |= {"time_scale": study.time_scale, "has_clusters": sample.has_clusters}
    if sample.is_design_based:
        shared["degrees_of_freedom"] = sample.clusters.degrees_of_freedom
    status = gate({"events": events}, study.endpoint_rules.min_events)
    if status == OK:
        if is_categorical(values):
            levels = categories(values, study.reference_levels.get(exposure))
        else:
            levels = quartiles(values.cast(pl.Float64).to_numpy(), sample.weights)
        for row in baseline(sample, without_batches(people)[0], levels):
            yield BASELINE, row | {"weight": sample.weight}
    status = refusal or status
    for name, covariates in sets.items():
        varying = [people[c] for c in covariates if c not in strata and people[c].n_unique() != 1]
        fitted, batches = without_batches(pl.DataFrame(varying))
        within = [*(people[column] for column in strata), *batches]
        model = shared | {"adjustment": name, "adjusted_for": ", ".join(fitted.columns)}
        model |= {"stratified_by": names_of(within), "status": status}
        results: Iterable[dict[str, Any]] = [{}]
        if status == OK:
            results = hazard_ratios(sample, values, levels, fitted, numbered_strata(within))
        yield from ((HAZARD_RATIOS, model | result) for result in results)
