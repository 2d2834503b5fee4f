"""A study of exposures: the flow of exclusions, the baseline table and the hazard ratios."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.expressions import evaluate, measurements_in, with_null_gaps
from biobank_assets.cohort.guard import model_inputs, refuse_outcome_names
from biobank_assets.cohort.population import covariate_names, outcome_names
from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.stats.gate import OK, gate
from biobank_assets.studies.survival.baseline import baseline
from biobank_assets.studies.survival.hazard_ratios import hazard_ratios
from biobank_assets.studies.survival.levels import categories, is_categorical, quartiles
from biobank_assets.studies.survival.sample import DiseaseFollowUp, studied
from biobank_assets.studies.survival.settings import SurvivalStudy
from biobank_assets.studies.survival.tables import BASELINE, EXCLUSIONS, HAZARD_RATIOS
from biobank_assets.tables import Table

_Rows = Iterator[tuple[Table, dict[str, Any]]]


def study_exposures(
    cohort: Cohort, study: SurvivalStudy, progress: Callable[[int, int], None]
) -> dict[Table, pl.DataFrame]:
    """All of an exposure's models of a disease are fitted on the same people."""
    diseases = outcome_names(cohort, study)
    cohort, flow = studied(cohort, study)
    variables = Variables(cohort, study)
    rows: dict[Table, list[dict[str, Any]]] = {EXCLUSIONS: [], BASELINE: [], HAZARD_RATIOS: []}
    outcomes = cohort.outcomes.collect().partition_by("disease", as_dict=True)
    for done, disease in enumerate(diseases, 1):
        own = replace(cohort, outcomes=outcomes[disease,].lazy())
        followed = DiseaseFollowUp(own, flow, disease, study.endpoint_rules)
        for exposure in variables.exposures:
            for table, row in _analyse(study, variables, followed, exposure):
                rows[table].append({"disease": disease, "exposure": exposure} | row)
        progress(done, len(diseases))
    return {table: table.from_rows(rows[table]) for table in rows}


class Variables:
    """The columns and terms that a study names."""

    def __init__(self, cohort: Cohort, study: SurvivalStudy) -> None:
        self._cohort, self._study = cohort, study
        self.exposures = self._expanded(study.exposures)
        covariates = tuple(covariate_names(cohort, study))
        sets = study.adjustments or {"unadjusted": (), "adjusted": covariates}
        self._sets = {name: self._expanded(columns) for name, columns in sets.items()}
        names = [*self.exposures, *(column for names in self._sets.values() for column in names)]
        read = model_inputs(cohort, self.measurements(names))
        refuse_outcome_names(cohort, read.columns, outcome_names(cohort, study))
        self.values = {column.name: with_null_gaps(column) for column in read}
        for name, sql in study.terms.items():
            if name in cohort.info.roles or any(name in cs for cs in cohort.columns.values()):
                raise BiobankError(f"The term {name!r} is already a column. Give it another name.")
            self.values[name] = evaluate(cohort, sql).alias(name)
        for name in study.reference_levels:
            if name not in self.exposures or not is_categorical(self.values[name]):
                raise BiobankError(
                    f"`reference_levels` names {name!r}, which is no categorical exposure. "
                    + did_you_mean(name, (e for e in self.exposures if e != name))
                )

    def adjustments(self, exposure: str) -> dict[str, list[str]]:
        """Each set's columns. The default ones never hold what the exposure is computed from."""
        own = [exposure] if self._study.adjustments else [exposure, *self.measurements([exposure])]
        own += self._expanded(own)
        capped, sets = self._cohort.info.top_codes, {}
        for name, columns in self._sets.items():
            kept = [column for column in columns if column not in own]
            beside = (capped[c].indicator for c in (exposure, *kept) if c in capped)
            sets[name] = [c for c in dict.fromkeys([*kept, *beside]) if c != exposure]
        return sets

    def measurements(self, names: Iterable[str]) -> list[str]:
        """The cohort's columns behind these."""
        terms = self._study.terms
        return [c for n in names for c in (measurements_in(terms[n]) if n in terms else [n])]

    def _expanded(self, names: Iterable[str]) -> list[str]:
        columns = ([n] if n in self._study.terms else self._cohort.locate(n) for n in names)
        return list(dict.fromkeys(column for some in columns for column in some))


def _analyse(
    study: SurvivalStudy, variables: Variables, followed: DiseaseFollowUp, exposure: str
) -> _Rows:
    sets = variables.adjustments(exposure)
    names = list(dict.fromkeys([exposure, *(name for names in sets.values() for name in names)]))
    columns = [variables.values[name] for name in names]
    measured = variables.measurements(names) + measurements_in(study.where)
    flow, sample = followed.sample(columns, measured)
    yield from ((EXCLUSIONS, step) for step in flow.steps)

    people = pl.DataFrame([_finite(column.gather(sample.rows)) for column in columns])
    values, events = people[exposure], int(sample.event.sum())
    shared = {"n": people.height, "events": events, "weight": sample.weight}
    if sample.weight:
        shared["degrees_of_freedom"] = sample.clusters.degrees_of_freedom
    status = gate({"events": events}, study.endpoint_rules.min_events)
    if status == OK:
        if is_categorical(values):
            levels = categories(values, study.reference_levels.get(exposure))
        else:
            levels = quartiles(values.cast(pl.Float64).to_numpy(), sample.weights)
        for row in baseline(sample, people, levels):
            yield BASELINE, row | {"weight": sample.weight}
    for name, covariates in sets.items():
        model = shared | {"adjustment": name, "adjusted_for": ", ".join(covariates)}
        adjusters = pl.DataFrame([people[column] for column in covariates])
        results = hazard_ratios(sample, values, levels, adjusters) if status == OK else [{}]
        yield from ((HAZARD_RATIOS, model | {"status": status} | result) for result in results)


def _finite(column: pl.Series) -> pl.Series:
    if column.dtype.is_float() and (count := (~column.is_finite()).sum()):
        raise BiobankError(
            f"{column.name!r} is undefined for {count:,} people, as ln(0) is. Correct it, or leave "
            "them out with `where`."
        )
    return column
