"""Estimates for the US population: each measure by period, subgroup and sex, crude and by age."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.expressions import check_expression, evaluate, measurements_in, truth
from biobank_assets.cohort.population import refuse_younger, satisfies
from biobank_assets.errors import BiobankError
from biobank_assets.sources.nhanes import estimate_settings as settings
from biobank_assets.sources.nhanes.estimate_settings import CONDITIONS
from biobank_assets.sources.nhanes.tables import MEANS, PREVALENCE
from biobank_assets.stats.preprocess import is_gap
from biobank_assets.stats.survey.means import Mean, Proportion, standardised_mean, weighted_mean
from biobank_assets.stats.survey.variance import Clusters
from biobank_assets.stats.survey.weights import choose_weights

ALL = "all"

_AGE_LIMITS = (40, 60)
_STANDARDS = {20: (0.3966, 0.3718, 0.2316), 18: (0.420263, 0.357202, 0.222535)}
"""By youngest age, the shares of the three age groups in the US population of 2000."""

_Estimates = Iterator[tuple[dict[str, Any], Mean]]


class Period:
    """One release, or several pooled. An estimate needs its columns in every one of them."""

    def __init__(self, name: str, cohort: Cohort, subgroups: Mapping[str, str]) -> None:
        self._name, self._cohort, self._subgroups = name, cohort, subgroups
        self._clusters = Clusters.of(cohort)
        self.refusals: list[str] = []
        """Why built-in conditions or subgroups, which were not asked for singly, have no rows."""
        choose_weights(cohort, "age")  # refuses releases that cannot be pooled

    def prevalence(self, conditions: Mapping[str, settings.Condition]) -> pl.DataFrame:
        """The built-in conditions, and these."""
        rows = []
        for name, condition in {**CONDITIONS, **conditions}.items():
            for row, mean in self._estimates(condition, condition.when):
                share = Proportion(**asdict(mean))
                figures = _figures(share, 100) | {"percent": 100 * share.value}
                rows.append({"condition": name, "reliability": share.reliability} | row | figures)
        return PREVALENCE.from_rows(rows)

    def means(self, means: Mapping[str, settings.Mean]) -> pl.DataFrame:
        return MEANS.from_rows(
            {"measure": name, "mean": mean.value} | row | _figures(mean, 1)
            for name, measure in means.items()
            for row, mean in self._estimates(measure, measure.of)
        )

    def _estimates(self, measure: settings.Measure, sql: str) -> _Estimates:
        cohort = self._cohort
        own = ["age", "sex", *measurements_in(sql, measure.where)]
        if not self._has(own):
            return
        values = _numbers(cohort, sql, is_condition=isinstance(measure, settings.Condition))
        age, sex = cohort.select(["age", "sex"])
        is_included = (age >= measure.min_age).fill_null(False) & values.is_not_null()
        if measure.where:
            is_included &= satisfies(cohort, measure.where)
        for subgroup, names, is_member in self._members():
            try:
                weights = choose_weights(cohort, own + names, is_studied_only=False)
            except BiobankError as error:
                if not names and measure not in CONDITIONS.values():
                    raise
                self.refusals.append(str(error))
                continue
            for name in (ALL, "male", "female"):
                is_sex = sex.eq_missing(name) | (name == ALL)
                rows = (is_included & is_member & is_sex & (weights.values > 0)).to_numpy()
                row = {"cycle": self._name, "subgroup": subgroup, "sex": name}
                picked = (series.to_numpy()[rows] for series in (values, weights.values, age))
                for adjustment, mean in _adjusted(measure, self._clusters.take(rows), *picked):
                    yield row | {"adjustment": adjustment, "weight": weights.name}, mean

    def _members(self) -> Iterator[tuple[str, list[str], pl.Series]]:
        """Each subgroup, with the columns that it reads. Text gives one for each of its values."""
        yield ALL, [], pl.repeat(True, len(self._cohort), eager=True)
        for name, sql in self._subgroups.items():
            if not self._has(names := measurements_in(sql)):
                continue
            values = evaluate(self._cohort, sql)
            if values.dtype == pl.String:
                for value in values.drop_nulls().unique().sort():
                    yield f"{name}={value}", names, values.eq_missing(value)
            else:
                yield name, names, satisfies(self._cohort, sql)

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


def _numbers(cohort: Cohort, sql: str, *, is_condition: bool) -> pl.Series:
    values = truth(cohort, sql) if is_condition else evaluate(cohort, sql)
    if not (values.dtype.is_numeric() or values.dtype == pl.Boolean):
        raise BiobankError(f"{sql!r} is not a number, so it has no mean. Make it a condition.")
    numbers = values.cast(pl.Float64)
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
    """Crude if there is anyone, and standardised if every age group has someone."""
    if len(values):
        yield "crude", weighted_mean(values, weights, clusters)
    group, standard = np.digitize(age, _AGE_LIMITS), _STANDARDS.get(measure.min_age)
    if standard and len(np.unique(group)) == len(standard):
        yield "age", standardised_mean(values, weights, clusters, group, np.array(standard))


def _figures(mean: Mean, scale: int) -> dict[str, Any]:
    low, high = mean.interval
    return {
        "se": scale * mean.se if mean.degrees_of_freedom else None,
        "ci_low": scale * low,
        "ci_high": scale * high,
        "n": mean.n,
        "degrees_of_freedom": mean.degrees_of_freedom,
    }
