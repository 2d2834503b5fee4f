"""Who is analysed for an exposure and a disease, and how the others left."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.cohort import ROW
from biobank_assets.cohort.expressions import measurements_in
from biobank_assets.cohort.population import is_earliest, population, satisfies
from biobank_assets.settings.study import Endpoints, Study
from biobank_assets.stats.survey.variance import Clusters
from biobank_assets.stats.survey.weights import choose_weights, has_clusters
from biobank_assets.survival.endpoints import Window, follow_up
from biobank_assets.survival.stratifying import entry_ages, on_age_scale


@dataclass(frozen=True)
class Sample:
    """The people analysed. Without a survey design they weigh the same, and are independent."""

    rows: np.ndarray
    """Their positions in the cohort."""
    time: np.ndarray
    """The years of follow-up."""
    event: np.ndarray
    entry: np.ndarray | None
    """On the age scale, the age at which follow-up starts."""
    weights: np.ndarray
    weight: str | None
    """The name of the survey weight."""
    clusters: Clusters
    is_design_based: bool
    has_clusters: bool


@dataclass(frozen=True)
class Flow:
    """The samples that remain, and the steps by which the others left."""

    remains: np.ndarray
    steps: tuple[dict[str, Any], ...] = ()

    def keep(self, stays: Any, reason: str) -> "Flow":
        """A step that excludes nobody is not listed, unless it is the first."""
        remains = self.remains & np.asarray(stays)
        remaining = int(remains.sum())
        step = {"step": len(self.steps), "reason": reason, "remaining": remaining}
        step["excluded"] = int(self.remains.sum()) - remaining
        return Flow(remains, (*self.steps, step)) if step["excluded"] or not self.steps else self


class DiseaseFollowUp:
    """A cohort's people as far as one disease decides, whatever the exposure."""

    def __init__(
        self, cohort: Cohort, flow: Flow, disease: str, rules: Endpoints, time_scale: str
    ) -> None:
        self._cohort, self._has_clusters = cohort, has_clusters(cohort)
        self._clusters = Clusters.of(cohort) if cohort.info.design else None
        outcome = follow_up(cohort, [disease], rules)
        self._time, self._event = outcome.time[:, 0], outcome.event[:, 0]
        is_prevalent = np.zeros(len(cohort), bool)
        is_prevalent[cohort.events().filter("is_prevalent", disease=disease)["position"]] = True
        is_followed = follow_up(cohort, [disease], Endpoints()).at_risk[:, 0]
        only = cohort.info.facts(disease).at_risk
        self._flow = (
            flow.keep(~is_prevalent, "had the disease at baseline")
            .keep(
                is_followed,
                "not followed for this disease" + (f": only {only} are" if only else ""),
            )
            .keep(outcome.at_risk[:, 0], f"followed for {rules.exclude_days:g} days or less")
        )
        self._entry = None
        if time_scale == "age":
            ages, start = entry_ages(cohort), Window.of(rules, cohort.info.time_step_years).start
            self._entry = ages.to_numpy() + (start or 0)
            self._flow = self._flow.keep(ages.is_not_null(), f"no value of {ages.name}").keep(
                on_age_scale(outcome, self._entry).at_risk[:, 0], "no time at risk"
            )

    def sample(
        self, values: Sequence[pl.Series], measured: Sequence[str], where: str | None
    ) -> tuple[Flow, Sample]:
        """Those who have all the values, each person once, and in a survey only with a weight.

        `measured` names the cohort's columns that decide the weight, with those of `where`.
        """
        cohort, flow = self._cohort, self._flow
        for column in values:
            flow = flow.keep(column.is_not_null(), f"no value of {column.name}")
        is_first = is_earliest(cohort.samples, pl.Series(flow.remains))
        flow = flow.keep(is_first, "a later sample of the same person")
        weights, name = np.ones(len(cohort)), None
        if cohort.info.design and flow.remains.any():
            release = cohort.samples["release"]
            is_analysed = release.is_in(release.filter(flow.remains).unique().implode())
            chosen = choose_weights(
                cohort.filter(is_analysed), measured, selected_by=measurements_in(where)
            )
            weights[is_analysed.to_numpy()], name = chosen.values.to_numpy(), chosen.name
            flow = flow.keep(weights > 0, f"outside the sample of {name}")
        rows = np.flatnonzero(flow.remains)
        clusters = self._clusters.take(rows) if self._clusters else Clusters.independent(len(rows))
        return flow, Sample(
            rows,
            self._time[rows],
            self._event[rows],
            None if self._entry is None else self._entry[rows],
            weights[rows],
            name if cohort.info.is_weighted else None,
            clusters,
            is_design_based=self._clusters is not None,
            has_clusters=self._has_clusters,
        )


def studied(cohort: Cohort, study: Study) -> tuple[Cohort, Flow]:
    """Every sample of the releases that have follow-up, and the flow to the study's population."""
    followed = population(cohort, None, study.releases, followed=True).samples
    cohort = cohort.filter(pl.col("release").is_in(followed["release"].unique().implode()))
    samples = cohort.samples
    is_population = population(cohort, study.where, study.releases, followed=True).samples[ROW]
    flow = (
        Flow(np.ones(len(cohort), bool))
        .keep(True, "(all samples of the releases with follow-up)")
        .keep(samples["sample_id"].is_last_distinct(), "repeated in a later release")
        .keep(samples["is_studied"], "outside the cohort's studied population")
        .keep(satisfies(cohort, study.where) if study.where else True, f"not ({study.where})")
        .keep(samples[ROW].is_in(is_population.implode()), "no follow-up")
    )
    return cohort, flow
