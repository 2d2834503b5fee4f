"""What is modelled: a number, yes or no, or the time to an outcome."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.cohort import OUTCOMES, ROW
from biobank_assets.cohort.terms import defined
from biobank_assets.errors import BiobankError
from biobank_assets.regression.levels import is_categorical, sorted_categories
from biobank_assets.regression.sample import Flow
from biobank_assets.regression.settings import Regression
from biobank_assets.regression.tables import DIFFERENCE, HAZARD_RATIO, ODDS_RATIO
from biobank_assets.settings.study import Endpoints
from biobank_assets.stats.gate import gate
from biobank_assets.survival.endpoints import Window, follow_up
from biobank_assets.survival.skew import log_if_skewed
from biobank_assets.survival.stratifying import entry_ages, on_age_scale

_NEGATIVE = ("false", "0", "no", "control", "healthy", "negative")
_SAME_TIME_YEARS = 1e-6


@dataclass(frozen=True)
class Response:
    name: str
    measure: str
    values: np.ndarray
    """For an outcome, whether it happened."""
    modelled: str | None = None
    time: np.ndarray | None = None
    """The years of follow-up."""
    entry: np.ndarray | None = None
    """On the age scale, the age at which follow-up starts."""

    def take(self, rows: np.ndarray) -> Self:
        arrays = {name: getattr(self, name) for name in ("values", "time", "entry")}
        return replace(self, **{name: a[rows] for name, a in arrays.items() if a is not None})

    @property
    def exit(self) -> np.ndarray:
        assert self.time is not None
        return self.time if self.entry is None else self.entry + self.time

    def events(self, among: np.ndarray | slice = slice(None)) -> int | None:
        return None if self.measure == DIFFERENCE else int(self.values[among].sum())

    def status(self, n: int, events: int | None, least: int) -> str:
        """Whether these are enough for a model."""
        if events is None:
            return gate({"people": n}, least)
        if self.measure == HAZARD_RATIO:
            return gate({"events": events}, least)
        return gate({"cases": events, "people who are no case": n - events}, least)


def of_column(
    column: pl.Series, flow: Flow, reference: str | None, *, is_analyte: bool
) -> tuple[Response, Flow]:
    """An analyte, which is one of a modality, is logged if it is skewed."""
    name, flow = column.name, flow.having([column])
    known = defined(column.filter(flow.remains))
    if not is_categorical(known):
        values = np.full(len(column), np.nan)
        logs = log_if_skewed(known) if is_analyte else None
        values[flow.remains] = known.cast(pl.Float64) if logs is None else logs
        return Response(name, DIFFERENCE, values, None if logs is None else "log"), flow
    levels = sorted_categories(known)
    if len(levels.names) > 2:
        raise BiobankError(
            f"The response {name!r} has {len(levels.names):,} classes. Model one against the "
            f"others with a term, such as `{name} = 'CLASS'`."
        )
    negative = (level for level in levels.names if level.casefold() in _NEGATIVE)
    reference = reference or next(negative, None)
    if len(levels.names) == 2 and reference not in levels.names:
        raise BiobankError(
            f"Say which class of the response {name!r} is not a case, as in "
            f"`reference_levels: {{{name}: {levels.names[0]}}}`."
        )
    case = next((level for level in levels.names if level != reference), None)
    values = np.zeros(len(column))
    values[flow.remains] = np.array([level == case for level in levels.names])[levels.of_row]
    return Response(name, ODDS_RATIO, values, case), flow


def of_outcome(
    cohort: Cohort, disease: str, flow: Flow, study: Regression
) -> tuple[Response, Flow]:
    rules = study.endpoint_rules
    outcome, only = follow_up(cohort, [disease], rules), cohort.info.facts(disease).at_risk
    is_prevalent, is_followed = (mask[:, 0] for mask in _states(cohort, [disease]))
    flow = (
        flow.keep(~is_prevalent, "had the disease at baseline")
        .keep(is_followed, "not followed for this disease" + (f": only {only} are" if only else ""))
        .keep(outcome.at_risk[:, 0], f"followed for {rules.exclude_days:g} days or less")
    )
    entry = None
    if study.time_scale == "age":
        ages, start = entry_ages(cohort), Window.of(rules, cohort.info.time_step_years).start
        entry = ages.to_numpy() + (start or 0)
        flow = flow.having([ages]).keep(
            on_age_scale(outcome, entry).at_risk[:, 0], "no time at risk"
        )
    event, time = outcome.event[:, 0], outcome.time[:, 0]
    return Response(disease, HAZARD_RATIO, event, None, time, entry), flow


def with_composites(cohort: Cohort, composites: Mapping[str, Sequence[str]]) -> Cohort:
    """Each is the first of its outcomes, for those who are free of them all and followed for all.

    An outcome that only some are at risk of, such as men, counts for them alone.
    """
    added = [cohort.outcomes.select(OUTCOMES.names())]
    for name, parts in composites.items():
        diseases = list(dict.fromkeys(parts))
        each, is_prevalent = follow_up(cohort, diseases, Endpoints()), _states(cohort, diseases)[0]
        is_optional = np.array([bool(cohort.info.facts(d).at_risk) for d in diseases])
        is_followed = (each.at_risk | is_optional).all(axis=1) & each.at_risk.any(axis=1)
        first = np.where(each.at_risk, each.time, np.inf).min(axis=1)
        is_event = each.event & (each.time <= first[:, None] + _SAME_TIME_YEARS)
        rows = cohort.samples.select(
            ROW,
            disease=pl.lit(name),
            time_years=pl.Series(np.where(is_followed, first, np.nan), nan_to_null=True),
            is_event=is_event.any(axis=1) & is_followed,
            is_prevalent=np.asarray(is_prevalent.any(axis=1)),
        )
        added.append(rows.lazy())
    return replace(cohort, outcomes=pl.concat(added))


def prevalence(cohort: Cohort, names: Mapping[str, str]) -> pl.DataFrame:
    """For each named disease, who had it at baseline. Null for those who could not be known to."""
    is_prevalent, is_followed = _states(cohort, names.values())
    columns = (
        pl.Series(name, had).set(pl.Series(~(had | is_free)), None)
        for name, had, is_free in zip(names, is_prevalent.T, is_followed.T, strict=True)
    )
    return pl.DataFrame([cohort.samples[ROW], *columns])


def _states(cohort: Cohort, names: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
    """By sample and disease: who had it at baseline, and who is followed for it."""
    diseases = list(names)
    is_followed = follow_up(cohort, diseases, Endpoints()).at_risk
    is_prevalent = np.zeros_like(is_followed)
    cases = cohort.events().filter("is_prevalent", pl.col("disease").is_in(diseases))
    places = cases["disease"].cast(pl.Enum(diseases)).to_physical()
    is_prevalent[cases["position"].to_numpy(), places.to_numpy()] = True
    return is_prevalent, is_followed
