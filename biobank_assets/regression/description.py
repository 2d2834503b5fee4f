"""The people of an analysis: a paper's first table, their survival, and their rows."""

from collections.abc import Iterator

import numpy as np
import polars as pl
import polars.selectors as cs

from biobank_assets.cohort import Cohort
from biobank_assets.regression.analysis import Analysis, Row
from biobank_assets.regression.forms import FEWEST_AT_AN_END
from biobank_assets.regression.levels import (
    Levels,
    few_categories,
    is_categorical,
    round_values,
    weighted_quantiles,
)
from biobank_assets.regression.sample import Sample
from biobank_assets.regression.tables import ODDS_RATIO, PEOPLE
from biobank_assets.stats.scale import LOG_ABOVE_SKEWNESS
from biobank_assets.stats.survey import group_tests
from biobank_assets.stats.survey.kaplan_meier import kaplan_meier
from biobank_assets.stats.survey.means import weighted_mean, weighted_sd
from biobank_assets.survival.stratifying import is_batch

_CURVE_POINTS, _FEWEST_COMPARED = 60, 5
_QUARTILES = ("quartile_1", "median", "quartile_3")


def table_one(analysis: Analysis, *, is_tested: bool = True) -> Iterator[Row]:
    """Each variable is described among those who have it, before any imputing."""
    variables, response = analysis.frame.variables, analysis.response
    by, groups = _grouping(analysis)
    own = list(analysis.people.values())
    if response.time is None:
        own.append(analysis.column(response.name))
    else:
        own += [
            pl.Series("(follow-up years)", response.time),
            pl.Series("(event)", response.values),
        ]
    names = [column.name for column in own]
    grouping = [variables.grouped_by] if variables.grouped_by else []
    everyone = analysis.narrowed(*grouping)
    if not len(everyone[0]):
        return
    described = [(column, everyone) for column in own if not is_batch(column)]
    for name in (name for name in variables.described if name not in names):
        described.append((analysis.column(name), analysis.narrowed(*grouping, name)))

    sample, places = everyone
    sizes = {None: np.ones(len(sample), bool)} | (groups.take(places).members() if groups else {})
    for level, is_member in sizes.items():
        row = {"grouped_by": by, "level": level, "variable": PEOPLE, "weight": sample.weight}
        yield row | _percent(is_member, sample)
    for column, (sample, places) in described:
        has = places[column.is_not_null().to_numpy()[places]]
        if not len(has):
            continue
        sample = sample.take(column.is_not_null().to_numpy()[places])
        variable = _Variable(column.gather(has), sample, variables.medians)
        levels = groups and groups.take(has)
        row = {"grouped_by": by, "variable": column.name, "weight": sample.weight}
        test = variable.test(levels) if levels and is_tested and column.name != by else {}
        yield from (row | test | summary for summary in variable.summaries(np.arange(len(has))))
        for level, is_member in levels.members().items() if levels else ():
            yield from (row | {"level": level} | each for each in variable.summaries(is_member))


def survival_curves(analysis: Analysis) -> Iterator[Row]:
    """At round times, so that no step is one person's event."""
    time, event = analysis.response.time, analysis.response.values
    if time is None or analysis.levels is None or analysis.frame.refusal or not time.max():
        return
    times = round_values(0, time.max(), _CURVE_POINTS)
    for level, is_member in analysis.levels.members().items():
        sample, own = analysis.sample.take(is_member), (time[is_member], event[is_member])
        curve = kaplan_meier(*own, sample.weights, sample.clusters, times)._asdict()
        points = pl.DataFrame({"years": times, **curve}).filter(
            pl.col("at_risk") >= FEWEST_AT_AN_END
        )
        rows = points.with_columns(level=pl.lit(level), weight=pl.lit(sample.weight, pl.String))
        yield from rows.to_dicts()


def analysed_rows(analysis: Analysis) -> pl.DataFrame:
    """With an empty row for each PSU that has nobody, which a design-based variance needs."""
    frame, sample, response = analysis.frame, analysis.sample, analysis.response
    variables, levels = frame.variables, analysis.levels
    rows = frame.cohort.identity()[sample.rows].with_columns(
        is_analysed=True,
        design_weight=sample.weights,
        design_stratum=pl.lit(None, pl.String),
        design_psu=pl.lit(None, pl.String),
        exposure_level=pl.Series(levels.names).gather(levels.of_row) if levels else None,
        response_value=response.values.astype(float),
        follow_up_years=response.time,
        entry_age=response.entry,
    )
    rows = rows.with_columns(
        pl.col("exposure_level").cast(pl.String),
        pl.col("follow_up_years", "entry_age").cast(pl.Float64),
    )
    taken = {name.casefold() for name in (*rows.columns, "response_name", "exposure_name")}
    others = *variables.subgroups, *filter(None, [variables.grouped_by]), *variables.described
    for column in map(analysis.column, dict.fromkeys([*analysis.names, *others])):
        if column.name not in rows.columns or not rows[column.name].equals(column):
            name = column.name
            while name.casefold() in taken:
                name += "_value"
            rows = rows.with_columns(column.alias(name)).with_columns(cs.enum().cast(pl.String))
            taken.add(name.casefold())
    return _with_design(rows, frame.cohort, sample) if sample.design else rows


def _with_design(rows: pl.DataFrame, cohort: Cohort, sample: Sample) -> pl.DataFrame:
    keys = {"design_stratum": "stratum", "design_psu": "psu"}
    as_text = {key: pl.col(c).cast(pl.String).str.strip_suffix(".0") for key, c in keys.items()}
    own = cohort.select([f"design.{column}" for column in keys.values()]).select(**as_text)
    rows = rows.with_columns(own[sample.rows])
    units = cohort.modalities["design"].select(**as_text).unique().sort(*keys).collect()
    empty = units.join(rows, "design_stratum", "semi").join(rows, list(keys), "anti").sort(*keys)
    empty = empty.with_columns(is_analysed=False, design_weight=0.0)
    return pl.concat([rows, empty], how="diagonal")


def _grouping(analysis: Analysis) -> tuple[str | None, Levels | None]:
    name = analysis.frame.variables.grouped_by
    if name in (None, analysis.exposure) and analysis.levels:
        return analysis.exposure, analysis.levels
    if name is None and analysis.response.measure == ODDS_RATIO:
        name = analysis.response.name
    return name, few_categories(analysis.column(name)) if name else None


class _Variable:
    """A column without gaps."""

    def __init__(self, column: pl.Series, sample: Sample, medians: set[str] | None) -> None:
        self._sample, self._levels = sample, None
        if is_categorical(column):
            self._levels = few_categories(column)
            self._values, self._shown_as = self._levels.of_row, "percent"
            return
        self._values = column.cast(pl.Float64).to_numpy()
        is_skewed = abs(pl.Series(self._values).skew() or 0) > LOG_ABOVE_SKEWNESS
        is_median = is_skewed if medians is None else column.name in medians
        self._shown_as = "median" if is_median else "mean"

    def summaries(self, among: np.ndarray) -> Iterator[Row]:
        values, sample = self._values[among], self._sample.take(among)
        if self._levels:
            for level, name in enumerate(self._levels.names):
                yield {"category": name} | _percent(values == level, sample)
            return
        mean = weighted_mean(values, sample.weights, sample.clusters)
        quartiles = weighted_quantiles(values, sample.weights, [0.25, 0.5, 0.75])
        yield dict(zip(_QUARTILES, quartiles, strict=True)) | {
            "shown_as": self._shown_as,
            "estimate": mean.value,
            "se": mean.se if mean.degrees_of_freedom else None,
            "sd": weighted_sd(values, sample.weights) if mean.n > 1 else None,
            "n": mean.n,
        }

    def test(self, groups: Levels) -> Row:
        """Groups that are too small to have a variance take no part."""
        large = [
            is_member
            for is_member in groups.members().values()
            if is_member.sum() >= _FEWEST_COMPARED and not self._sample.is_one_cluster(is_member)
        ]
        among = np.flatnonzero(np.any(large, axis=0))
        if len(large) < 2 or not np.ptp(self._values[among]):
            return {}
        compare = {
            "mean": group_tests.compare_means,
            "median": group_tests.compare_ranks,
            "percent": group_tests.compare_shares,
        }[self._shown_as]
        sample, compared = self._sample.take(among), (self._values[among], groups.of_row[among])
        return compare(*compared, sample.weights, sample.design)._asdict()


def _percent(is_member: np.ndarray, sample: Sample) -> Row:
    mean = weighted_mean(is_member.astype(float), sample.weights, sample.clusters)
    se = 100 * mean.se if mean.degrees_of_freedom else None
    return {
        "shown_as": "percent",
        "estimate": 100 * mean.value,
        "se": se,
        "n": int(is_member.sum()),
    }
