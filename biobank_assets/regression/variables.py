"""The columns and terms that a regression names, and what each model adjusts for."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.counts import normalised
from biobank_assets.cohort.covariates import check_covariates
from biobank_assets.cohort.guard import model_inputs, refuse_outcome_names
from biobank_assets.cohort.population import covariate_names
from biobank_assets.cohort.terms import Terms, defined
from biobank_assets.cohort.values import with_null_gaps
from biobank_assets.errors import BiobankError
from biobank_assets.regression.levels import in_order, is_categorical
from biobank_assets.regression.settings import Regression
from biobank_assets.survival.stratifying import strata_columns


class Variables:
    def __init__(
        self, cohort: Cohort, study: Regression, responses: Sequence[str], outcomes: Sequence[str]
    ) -> None:
        """`responses` are the names of columns and modalities."""
        self._own, self._study, self._terms = cohort, study, Terms(study.terms)
        covariates = () if study.adjustments else study.covariates or ()
        adjusting = (name for names in (study.adjustments or {}).values() for name in names)
        others = *study.exposures, *adjusting, *covariates, *study.subgroups, *study.described
        named = [*responses, *others, *study.strata]
        self._cohort = cohort = self._terms.added(cohort, named, allow_windows=True)
        self.responses = list(cohort.locate(responses))
        self.analytes = set(self.responses).difference(
            *(found for name in responses if len(found := cohort.locate(name)) == 1)
        )
        """The responses that were named only as part of a modality."""
        self.exposures = list(cohort.locate(study.exposures))
        self.subgroups = list(cohort.locate(study.subgroups))
        self.described = list(cohort.locate(study.table_one.columns))
        self.grouped_by = next(iter(cohort.locate(filter(None, [study.table_one.by]))), None)
        medians = study.table_one.medians
        self.medians = None if medians is None else set(cohort.locate(medians))
        strata = strata_columns(cohort, study).get_columns()
        self.strata = [column.name for column in strata]
        sets = study.adjustments or {
            "unadjusted": (),
            "adjusted": (*covariate_names(cohort, study),),
        }
        self._sets = {name: list(cohort.locate(columns)) for name, columns in sets.items()}
        adjusters = [column for names in self._sets.values() for column in names]
        if study.adjustments:
            named_study = study.model_copy(update={"covariates": tuple(adjusters)})
            check_covariates(cohort, adjusters, named_study)
        inputs = [*model_inputs(cohort, [*others, *adjusters]), *strata]
        refuse_outcome_names(cohort, self.measurements(c.name for c in inputs), outcomes)
        read = [*(normalised(cohort, responses) if responses else ()), *inputs]
        self.values = {c.name: c if c.name in study.terms else with_null_gaps(c) for c in read}
        self._orders = {c: levels for n, levels in study.ordered.items() if (c := self.column(n))}
        self.values |= {c: in_order(self.values[c], levels) for c, levels in self._orders.items()}
        self.references = {self.category(n): level for n, level in study.reference_levels.items()}

    def adjustments(self, exposure: str | None, response: str) -> dict[str, list[str]]:
        """Each set's columns. The covariates lose one that either only restates. The cohort's own
        also lose any that either is computed from, but for age and sex."""
        own, info = {exposure, response}, self._cohort.info
        sources = self.defining(response), set(self.measurements(filter(None, [exposure])))
        for behind in () if self._study.adjustments else sources:
            if len(behind) == 1:
                own |= behind
            elif self._study.covariates is None:
                own |= behind - {info.roles.get("age"), info.roles.get("sex")}
        capped, sets = info.top_codes, {}
        for name, columns in self._sets.items():
            kept = [column for column in columns if column not in own]
            beside = (capped[c].indicator for c in (exposure, *kept) if c in capped)
            sets[name] = [
                c for c in dict.fromkeys([*kept, *beside]) if c not in (exposure, response)
            ]
        return sets

    def measurements(self, names: Iterable[str]) -> list[str]:
        """The cohort's columns behind these."""
        names = list(names)
        terms = [name for name in names if name in self._study.terms]
        behind = self._own.locate(self._terms.measurements(terms)) if terms else ()
        return list(dict.fromkeys([*(n for n in names if n not in self._study.terms), *behind]))

    def defining(self, response: str) -> set[str]:
        """The columns that a response is computed from. An outcome has none."""
        behind = self.measurements([response]) if response in self.responses else []
        return set(behind).union(*(self._cohort.info.defined_by.get(c, ()) for c in behind))

    def numbers(self, name: str) -> np.ndarray:
        """With NaN for a gap."""
        return self.values[name].cast(pl.Float64).to_numpy(writable=True)

    def has_window(self, name: str) -> bool:
        return name in self._study.terms and self._terms.have_window([name])

    def of_people(self, names: Iterable[str], rows: np.ndarray) -> dict[str, pl.Series]:
        """The columns at these positions. A term's window runs over just those people."""
        columns = {name: self.values[name].gather(rows) for name in names}
        if windows := list(filter(self.has_window, columns)):
            people = replace(self._own, samples=self._own.samples[rows])
            again = self._terms.added(people, windows, allow_windows=True).select(windows)
            for column in (c for c in again if c.null_count() > columns[c.name].null_count()):
                raise BiobankError(f"The window of {column.name!r} gives some people no value.")
            for column in again:
                levels = self._orders.get(column.name)
                columns[column.name] = in_order(column, levels) if levels else column
        return {name: defined(column) for name, column in columns.items()}

    def column(self, name: str) -> str | None:
        """The one that a name stands for, if the study reads it."""
        names = name, self._cohort.info.roles.get(name), name.partition(".")[2]
        return next((each for each in names if each and each in self.values), None)

    def category(self, name: str) -> str | None:
        column = self.column(name)
        return column if column and is_categorical(self.values[column]) else None
