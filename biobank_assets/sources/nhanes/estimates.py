"""Estimates for the US population: each measure by period, subgroup and sex, crude and by age."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import cache, cached_property
from typing import Any

import numpy as np
import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.assay_scale import on_scale
from biobank_assets.cohort.expressions import check_expression, evaluate, measurements_in, truth
from biobank_assets.cohort.population import refuse_younger, satisfies
from biobank_assets.cohort.values import is_number
from biobank_assets.errors import BiobankError
from biobank_assets.sources.nhanes import estimate_settings as settings
from biobank_assets.sources.nhanes.estimate_settings import CONDITIONS, GEOMETRIC
from biobank_assets.sources.nhanes.releases import NEWEST
from biobank_assets.sources.nhanes.tables import MEANS, PREVALENCE, TODAY
from biobank_assets.stats.preprocess import is_gap
from biobank_assets.stats.survey.means import (
    Mean,
    Proportion,
    geometric,
    percentile,
    standardised_mean,
    weighted_mean,
)
from biobank_assets.stats.survey.variance import Clusters
from biobank_assets.stats.survey.weights import choose_weights

ALL = "all"

_AGE_LIMITS = (40, 60)
_STANDARDS = {20: (0.3966, 0.3718, 0.2316), 18: (0.420263, 0.357202, 0.222535)}
"""By youngest age, the shares of the three age groups in the US population of 2000."""

_Row = dict[str, Any]


class Period:
    """One release, or several pooled. An estimate needs its columns in every one of them."""

    def __init__(self, name: str, cohort: Cohort, subgroups: Mapping[str, str]) -> None:
        self._name, self._subgroups = name, subgroups
        self._scale: str = max(cohort.samples["release"].unique())
        self._cohort, self._today = on_scale(cohort, self._scale), on_scale(cohort, NEWEST.name)
        self._rescaled = {
            column
            for column, starts in cohort.info.assay_scales.items()
            if any(self._scale < start for start in starts)
        }
        self._clusters = Clusters.of(cohort)
        self._found: dict[str | None, dict[str, tuple[list[str], pl.Series]]] = {}
        self.refusals: list[_Row] = []
        """The rows of nhanes.refused_estimates."""

    def prevalence(self, conditions: Mapping[str, settings.Condition]) -> pl.DataFrame:
        """The built-in conditions, and these."""
        return PREVALENCE.from_rows(
            {"condition": name} | row
            for name, condition in {**CONDITIONS, **conditions}.items()
            for row in self._rows(name, condition, condition.when)
        )

    def means(self, means: Mapping[str, settings.Mean]) -> pl.DataFrame:
        return MEANS.from_rows(
            {"measure": name, "statistic": measure.statistic} | row
            for name, measure in means.items()
            for row in self._rows(name, measure, measure.of)
        )

    def _rows(self, name: str, measure: settings.Measure, sql: str) -> Iterator[_Row]:
        own = ["age", "sex", *measurements_in(sql, measure.where)]
        if not self._has(own):
            return
        values = _values(self._cohort, measure, sql)
        values_today = cache(lambda: _values(self._today, measure, sql))
        for subgroup, (names, is_member) in self._members(self._cohort).items():
            domain = {"cycle": self._name, "subgroup": subgroup}
            try:
                weights = choose_weights(self._cohort, own + names, is_studied_only=False)
                found = today = self._figures(measure, values, is_member, weights.values)
                if self._rescaled & self._cohort.locate(own + names).keys():
                    _, is_in = self._members(self._today).get(subgroup, ((), False))
                    today = self._figures(measure, values_today(), is_in, weights.values)
            except BiobankError as error:
                self.refusals.append(domain | {"estimate": name, "reason": str(error)})
                continue
            for (sex, adjustment), figures in found.items():
                row = {"sex": sex, "adjustment": adjustment, "weight": weights.name}
                beside = {key + TODAY: v for key, v in today.get((sex, adjustment), {}).items()}
                yield domain | row | {"scale": self._scale} | figures | beside

    def _figures(
        self,
        measure: settings.Measure,
        values: pl.Series,
        is_member: pl.Series | bool,
        weights: pl.Series,
    ) -> dict[tuple[str, str], _Row]:
        """By sex and adjustment."""
        age, sex = self._people
        is_included, found = values.is_not_null() & is_member & (weights > 0), {}
        for name in (ALL, "male", "female"):
            rows = (is_included & (sex.eq_missing(name) | (name == ALL))).to_numpy()
            picked = (series.to_numpy()[rows] for series in (values, weights, age))
            for adjustment, estimate in _adjusted(measure, self._clusters.take(rows), *picked):
                found[name, adjustment] = _as_row(estimate, measure)
        return found

    @cached_property
    def _people(self) -> pl.DataFrame:
        return self._cohort.select(["age", "sex"])

    def _members(self, cohort: Cohort) -> dict[str, tuple[list[str], pl.Series]]:
        """Each subgroup, with the columns that it reads. Text gives one for each of its values."""
        scale = cohort.info.assay_scale
        if scale not in self._found:
            found = {ALL: (list[str](), pl.repeat(True, len(cohort), eager=True))}
            for name, sql in self._subgroups.items():
                if not self._has(names := measurements_in(sql)):
                    continue
                if (values := evaluate(cohort, sql)).dtype == pl.String:
                    for value in values.drop_nulls().unique().sort():
                        found[f"{name}={value}"] = names, values.eq_missing(value)
                else:
                    found[name] = names, satisfies(cohort, sql)
            self._found[scale] = found
        return self._found[scale]

    def _has(self, names: Sequence[str]) -> bool:
        release = self._cohort.samples["release"]
        try:
            columns = self._cohort.select(names)
        except BiobankError:
            return False
        return all(release.filter(~is_gap(c)).n_unique() == release.n_unique() for c in columns)


def check_names(cohort: Cohort, estimates: settings.Estimates) -> None:
    """Refuses a column that no release has. A period just passes over one that it lacks."""
    measures = [*estimates.conditions.values(), *estimates.means.values()]
    expressions = [
        *estimates.subgroups.values(),
        *(condition.when for condition in estimates.conditions.values()),
        *(mean.of for mean in estimates.means.values()),
    ]
    for sql in [*expressions, *filter(None, (measure.where for measure in measures))]:
        check_expression(cohort, sql)
    for measure in measures:
        if measure.where:
            refuse_younger(cohort, measure.where, measure.min_age, "Set its `min_age`.")


def _values(cohort: Cohort, measure: settings.Measure, sql: str) -> pl.Series:
    """Null for those whom the measure leaves out."""
    is_condition = isinstance(measure, settings.Condition)
    values = truth(cohort, sql) if is_condition else evaluate(cohort, sql)
    if not is_number(values):
        raise BiobankError(f"{sql!r} is not a number, so it has no mean. Make it a condition.")
    is_included = (cohort.select("age").to_series() >= measure.min_age).fill_null(False)
    if measure.where:
        is_included &= satisfies(cohort, measure.where)
    numbers = values.cast(pl.Float64).set(~is_included, None)
    if not numbers.is_finite().all():
        raise BiobankError(f"{sql!r} is undefined for some people, as ln(0) is. Give them NULL.")
    return numbers


def _adjusted(
    measure: settings.Measure,
    clusters: Clusters,
    values: np.ndarray,
    weights: np.ndarray,
    age: np.ndarray,
) -> Iterator[tuple[str, Mean]]:
    """The crude estimate and, for a mean with every age group, the age-standardised one."""
    if not len(values):
        return
    if isinstance(measure, settings.Mean) and measure.share:
        yield "crude", percentile(values, weights, clusters, measure.share)
        return
    is_geometric = isinstance(measure, settings.Mean) and measure.statistic == GEOMETRIC
    if is_geometric and (count := (values <= 0).sum()):
        raise BiobankError(
            f"{count:,} values are zero or less, so there is no geometric mean. Leave them out "
            "with `where`."
        )
    values = np.log(values) if is_geometric else values
    means = {"crude": weighted_mean(values, weights, clusters)}
    group, standard = np.digitize(age, _AGE_LIMITS), _STANDARDS.get(measure.min_age)
    if standard and len(np.unique(group)) == len(standard):
        means["age"] = standardised_mean(values, weights, clusters, group, np.array(standard))
    yield from ((name, geometric(mean) if is_geometric else mean) for name, mean in means.items())


def _as_row(estimate: Mean, measure: settings.Measure) -> _Row:
    row: _Row = {"n": estimate.n, "degrees_of_freedom": estimate.degrees_of_freedom}
    name, times = "mean", 1
    if isinstance(measure, settings.Condition):
        estimate, name, times = Proportion(**asdict(estimate)), "percent", 100
        row["reliability"] = estimate.reliability
    low, high = estimate.interval
    se = times * estimate.se if estimate.degrees_of_freedom else None
    return row | {
        name: times * estimate.value,
        "se": se,
        "ci_low": times * low,
        "ci_high": times * high,
    }
