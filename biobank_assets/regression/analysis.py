"""The models of one response on one exposure. All of them are fitted on the same people."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from biobank_assets.regression import forms
from biobank_assets.regression.covariates import Covariate, imputed, refuse_skip_patterns
from biobank_assets.regression.forms import Form
from biobank_assets.regression.frame import SamplingFrame
from biobank_assets.regression.levels import (
    Levels,
    categories,
    few_categories,
    is_categorical,
    quantiles,
)
from biobank_assets.regression.model import Fit, Model
from biobank_assets.regression.responses import Response
from biobank_assets.regression.sample import Flow, Sample
from biobank_assets.regression.tables import ESTIMATES, EVERYONE, SPLINES, TESTS
from biobank_assets.stats.gate import OK
from biobank_assets.survival.skew import log_if_skewed
from biobank_assets.survival.stratifying import is_batch
from biobank_assets.tables import Table

Row = dict[str, Any]
Rows = Iterator[tuple[Table, Row]]

CONSTANT = "the exposure is constant"


@dataclass(frozen=True)
class _Group:
    """Some of the people analysed, with all that their models read."""

    sample: Sample
    response: Response
    forms: list[Form]
    covariates: dict[str, Covariate]
    strata: list[pl.Series]

    def take(self, among: np.ndarray) -> Self:
        return type(self)(
            self.sample.take(among),
            self.response.take(among),
            [form.take(among) for form in self.forms],
            {name: covariate.take(among) for name, covariate in self.covariates.items()},
            [column.gather(among) for column in self.strata],
        )

    @property
    def counts(self) -> Row:
        return {"n": len(self.sample), "events": self.response.events()}


class Analysis:
    def __init__(
        self,
        frame: SamplingFrame,
        response: Response,
        flow: Flow,
        exposure: str,
        *,
        is_scanned: bool = False,
    ) -> None:
        self.frame, self.exposure, self._study = frame, exposure, frame.study
        self._is_scanned = is_scanned and not frame.variables.has_window(exposure)
        variables = frame.variables
        self._sets = variables.adjustments(exposure, response.name)
        self._adjusters = list(dict.fromkeys(n for names in self._sets.values() for n in names))
        self.names = list(dict.fromkeys([exposure, *self._adjusters, *variables.strata]))
        needed = frame.columns(self.names)
        if self._study.missing == "impute":
            needed = [c for c in needed if c.name in (exposure, *variables.strata) or is_batch(c)]
        flow = frame.sampler.once_each(flow.having(needed))
        self.flow, self.sample = frame.weighted(flow, response, self.names)
        self.response = response.take(self.sample.rows)
        self.people = variables.of_people(self.names, self.sample.rows)
        self.has_enough = self._gate(self.response) == OK

    @cached_property
    def levels(self) -> Levels | None:
        values = self.people[self.exposure]
        if is_categorical(values):
            return categories(values, self.frame.variables.references.get(self.exposure))
        if not self._study.quantiles:
            return None
        numbers = values.cast(pl.Float64).to_numpy()
        return quantiles(numbers, self.sample.weights, self._study.quantiles)

    def narrowed(self, *names: str) -> tuple[Sample, np.ndarray]:
        """Those of the people who have these other columns too, with the weight that this calls
        for. Also their places among the people."""
        flow = self.flow.having(self.frame.columns(names))
        sample = self.frame.weighted(flow, self.response, [*self.names, *names])[1]
        return sample, np.searchsorted(self.sample.rows, sample.rows)

    def column(self, name: str) -> pl.Series:
        """Any of the study's, for the people analysed."""
        if name in self.people:
            return self.people[name]
        return self.frame.variables.of_people([name], self.sample.rows)[name]

    def results(self) -> Rows:
        rows, strata = self.sample.rows, [self.people[name] for name in self.frame.variables.strata]
        covariates = {
            name: self.frame.covariate(self.people[name], rows) for name in self._adjusters
        }
        everyone = _Group(self.sample, self.response, list(self._forms()), covariates, strata)
        yield from self._of_group(self._completed(everyone), {"subgroup": EVERYONE})
        if everyone.forms:
            unbent = [form for form in everyone.forms if form.name != "spline"]
            for name in self.frame.variables.subgroups:
                if name not in (self.exposure, self.response.name):
                    yield from self._of_subgroups(replace(everyone, forms=unbent), name)

    def _forms(self) -> Iterator[Form]:
        values, weights = self.people[self.exposure], self.sample.weights
        if self.frame.refusal or not self.has_enough or values.n_unique() < 2:
            return
        if not is_categorical(values):
            yield from forms.linear(values, weights, self._logs(values))
        yield from forms.by_level(self.levels) if self.levels else ()
        if self._study.knots and not is_categorical(values):
            yield from forms.spline(values.cast(pl.Float64).to_numpy(), weights, self._study.knots)

    def _logs(self, values: pl.Series) -> pl.Series | None:
        if not self._is_scanned:
            return log_if_skewed(values)
        scale = self.frame.scale(self.exposure)
        return None if scale.log_floor is None else pl.Series(scale.unscaled(values))

    def _completed(self, group: _Group, by: Levels | None = None) -> _Group:
        """The imputation's models hold all that the analysis does, and the weight."""
        if self._study.missing != "impute" or not group.forms:
            return group
        modelled = np.column_stack([form.columns for form in group.forms])
        predictors = [modelled, np.log(group.sample.weights)]
        for is_member in by.members().values() if by else ():
            varying = np.column_stack([modelled, group.response.values])
            predictors += [is_member, varying * is_member[:, None]]
        for stratum in (Covariate.of(column) for column in group.strata if not is_batch(column)):
            predictors += stratum.encoded().values()
        study, covariates = self._study, list(group.covariates.values())
        places = np.searchsorted(self.sample.rows, group.sample.rows)
        refuse_skip_patterns(covariates, Covariate.of(self.people[self.exposure].gather(places)))
        drawn = imputed(covariates, group.response, predictors, study.imputations, study.seed)
        return replace(group, covariates={covariate.name: covariate for covariate in drawn})

    def _of_subgroups(self, everyone: _Group, name: str) -> Rows:
        """Each keeps everyone's SD and cut points, so that their estimates can be compared."""
        sample, places = self.narrowed(name)
        if not len(sample):
            return
        column = self.column(name).gather(places)
        levels = few_categories(column)
        group = self._completed(replace(everyone.take(places), sample=sample), levels)
        members = levels.members()
        for level, is_member in members.items():
            label = {"subgroup": f"{name}={level}", "subgroup_of": name}
            yield from self._of_group(group.take(np.flatnonzero(is_member)), label)
        large = [m for m in members.values() if self._gate(group.response.take(m)) == OK]
        if len(large) > 1:
            among = np.flatnonzero(np.any(large, axis=0))
            yield from self._interactions(group.take(among), column.gather(among))

    def _interactions(self, group: _Group, column: pl.Series) -> Rows:
        *others, largest = sorted(few_categories(column).members().values(), key=np.sum)
        for adjustment, names in self._sets.items():
            model = self._model(group, [n for n in names if n != column.name], Covariate.of(column))
            label = {"adjustment": adjustment, "across": column.name, "test": "interaction"}
            for form in (f for f in group.forms if f.name != "unit" and not model.refusal):
                compared = form.columns[:, form.columns[largest].any(axis=0)]
                columns = np.column_stack([form.columns, *(compared * m[:, None] for m in others)])
                estimates = self._fit(model, columns).estimates
                test = estimates.test(range(form.columns.shape[1], columns.shape[1]))
                yield TESTS, label | group.counts | {"form": form.name} | test._asdict()

    def _of_group(self, group: _Group, label: Row) -> Rows:
        shared = label | group.counts | self.frame.account(group.response, group.sample)
        status = self.frame.refusal or self._gate(group.response)
        if status == OK and not group.forms:
            status = CONSTANT
        for adjustment, names in self._sets.items():
            model = self._model(group, names)
            row = shared | {"adjustment": adjustment} | model.account
            if status != OK or model.refusal:
                yield ESTIMATES, row | {"status": model.refusal if status == OK else status}
                continue
            for form in group.forms:
                for table, result in self._of_form(model, form):
                    if table is ESTIMATES or label["subgroup"] == EVERYONE:
                        yield table, row | result

    def _of_form(self, model: Model, form: Form) -> Rows:
        fit = self._fit(model, form.columns)
        figures = model.reported(fit.estimates.contrasts(form.contrasts))
        checks = fit.ph_p_values() if fit.ph_p_values and form.name != "spline" else None
        for place, label in enumerate(form.labels):
            row = label | {name: float(values[place]) for name, values in figures.items()}
            row["status"] = fit.trouble if np.isnan(row["coefficient"]) else OK
            if checks is not None and row["status"] == OK:
                row["ph_p_value"] = float(checks[form.contrasts[place].argmax()])
            for prefix, level in (("level", place + 1), ("reference", 0)) if form.levels else ():
                assert form.levels is not None
                is_member = form.levels.of_row == level
                row[f"{prefix}_n"] = int(is_member.sum())
                row[f"{prefix}_events"] = model.response.events(is_member)
                if not is_member.any():
                    row["status"] = f"nobody is at the {'reference ' * (not level)}level"
            if form.name != "spline":
                yield ESTIMATES, row
            elif row["status"] == OK:
                yield SPLINES, row
        for name, columns in form.tests.items():
            yield TESTS, {"form": form.name, "test": name} | fit.estimates.test(columns)._asdict()

    def _model(self, group: _Group, names: Sequence[str], *more: Covariate) -> Model:
        covariates = [*(group.covariates[name] for name in names), *more]
        is_normal = self._study.intervals == "normal"
        return Model(group.response, group.sample, covariates, group.strata, is_normal=is_normal)

    def _fit(self, model: Model, columns: np.ndarray) -> Fit:
        count = columns.shape[1]
        names = [f"term {number + 1} of {self.exposure}" for number in range(count)]
        return model.fit(columns, names if count > 1 else [self.exposure])

    def _gate(self, response: Response) -> str:
        least = self._study.endpoint_rules.min_events
        return response.status(len(response.values), response.events(), least)
