"""Who is analysed, with what weight, and how the others left."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np
import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.cohort import ROW
from biobank_assets.cohort.expressions import measurements_in
from biobank_assets.cohort.population import is_earliest, population, satisfies
from biobank_assets.cohort.syntax import conditions_of
from biobank_assets.errors import BiobankError
from biobank_assets.settings.study import Study
from biobank_assets.stats.survey.variance import Clusters
from biobank_assets.stats.survey.weights import choose_weights, has_clusters
from biobank_assets.tables.sentences import without_ids

_Sampling = tuple[tuple[str, str | None], ...]


class NoWeight(BiobankError):
    """Columns that no release or subsample has together."""


@dataclass(frozen=True)
class Flow:
    """The samples that remain, and the steps by which the others left."""

    remains: np.ndarray
    steps: tuple[dict[str, Any], ...] = ()

    def keep(self, stays: Any, reason: str) -> "Flow":
        """A step that excludes nobody is not listed, unless it is the first."""
        remains = self.remains & np.asarray(stays)
        remaining = int(np.count_nonzero(remains))
        step = {"step": len(self.steps), "reason": reason, "remaining": remaining}
        step["excluded"] = int(np.count_nonzero(self.remains)) - remaining
        return Flow(remains, (*self.steps, step)) if step["excluded"] or not self.steps else self

    def having(self, columns: Iterable[pl.Series]) -> "Flow":
        flow = self
        for column in (column for column in columns if column.has_nulls()):
            flow = flow.keep(column.is_not_null(), f"no value of {column.name}")
        return flow


@dataclass(frozen=True)
class Sample:
    """The people analysed. Without a survey design they weigh the same, and are independent."""

    rows: np.ndarray
    """Their positions in the cohort."""
    weights: np.ndarray
    weight: str | None
    """The name of the survey weight."""
    design: Clusters | None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def clusters(self) -> Clusters:
        return self.design or Clusters.independent(len(self))

    def is_one_cluster(self, among: np.ndarray) -> bool:
        """Whether these people all lie in one PSU. A linearised variance then leaves theirs out."""
        units = self.design.psu[among] if self.design else ()
        return len(units) > 0 and np.ptp(units) == 0

    def take(self, among: np.ndarray) -> Self:
        design = self.design and self.design.take(among)
        return replace(self, rows=self.rows[among], weights=self.weights[among], design=design)


class Sampler:
    """Every sample of the releases that a study draws on, and the flow to its population."""

    def __init__(self, cohort: Cohort, study: Study, *, followed: bool) -> None:
        people = population(cohort, study.where, study.releases, followed=followed).samples
        releases = population(cohort, None, study.releases, followed=followed).samples["release"]
        self.cohort = cohort = cohort.filter(pl.col("release").is_in(releases.unique().implode()))
        self._where, samples = study.where, cohort.samples
        which = "with follow-up" if followed else "studied"
        flow = (
            Flow(np.ones(len(cohort), bool))
            .keep(True, f"(all samples of the releases {which})")
            .keep(samples["sample_id"].is_last_distinct(), "repeated in a later release")
        )
        is_studied = samples["is_studied"]
        if "age" in cohort.info.roles and not is_studied.all():
            ages = cohort.select("age").to_series()
            if isinstance(youngest := ages.filter(is_studied).min(), int | float):
                flow = flow.keep((ages >= youngest).fill_null(True), f"aged under {youngest:g}")
        flow = flow.keep(is_studied, "outside the cohort's studied population")
        for condition in conditions_of(study.where) if study.where else ():
            flow = flow.keep(
                satisfies(cohort, condition),
                f"not ({without_ids(condition, cohort.info.identifiers)})",
            )
        reason = "no follow-up" if followed else "outside the pooled set"
        self.flow = flow.keep(samples[ROW].is_in(people[ROW].implode()), reason)
        self.has_repeats = samples["person_id"].n_unique() < len(cohort)
        self.has_clusters = has_clusters(cohort)
        self.design = Clusters.of(cohort) if cohort.info.design else None
        self._samplings: dict[str, _Sampling] = {}
        self._weights: dict[Hashable, tuple[np.ndarray, str]] = {}

    def once_each(self, flow: Flow) -> Flow:
        if not self.has_repeats:
            return flow
        is_first = is_earliest(self.cohort.samples, pl.Series(flow.remains))
        return flow.keep(is_first, "a later sample of the same person")

    def weighted(self, flow: Flow, measured: Iterable[str]) -> tuple[Flow, Sample]:
        """In a survey, those with the weight that these columns call for, with those of `where`."""
        weights, name = np.ones(len(self.cohort)), None
        if self.design and flow.remains.any():
            alike = {self.sampling_of(column): column for column in measured}
            key = self.held(flow.remains).tobytes(), frozenset(alike)
            if key not in self._weights:
                self._weights[key] = self._choose(self.held(flow.remains), alike.values())
            weights, chosen = self._weights[key]
            name = chosen if self.cohort.info.is_weighted else None
            for sampling, column in alike.items():
                has_it = np.isin(self.releases, [release for release, _ in sampling])
                stays = self._is_in_release[has_it].any(axis=0)
                flow = flow.keep(stays, f"in a release without {column}")
            flow = flow.keep(weights > 0, f"outside the sample of {chosen}")
        rows = np.flatnonzero(flow.remains)
        return flow, Sample(rows, weights[rows], name, self.design and self.design.take(rows))

    def sampling_of(self, name: str, has_value: np.ndarray | None = None) -> _Sampling:
        """The weight that a column calls for, in each release that has it."""
        if name not in self._samplings:
            if has_value is None:
                has_value = self.cohort.select(name).to_series().is_not_null().to_numpy()
            weight_of = design.weight_of if (design := self.cohort.info.design) else {}
            releases = compress(self.releases, self.held(has_value))
            self._samplings[name] = tuple((r, weight_of.get(r, {}).get(name)) for r in releases)
        return self._samplings[name]

    def held(self, marked: np.ndarray) -> np.ndarray:
        """For each of `releases`, whether it has any of the marked samples."""
        return (self._is_in_release & marked).any(axis=1)

    def account(self, sample: Sample) -> dict[str, Any]:
        held = compress(self.releases, (own[sample.rows].any() for own in self._is_in_release))
        is_told = len(self.releases) > 1 or self.cohort.info.has_cycles
        return {
            "weight": sample.weight,
            "has_clusters": self.has_clusters,
            "is_design_based": self.design is not None,
            "releases": ", ".join(held) if is_told else None,
        }

    @cached_property
    def releases(self) -> list[str]:
        return self.cohort.samples["release"].unique(maintain_order=True).to_list()

    @cached_property
    def _is_in_release(self) -> np.ndarray:
        release = self.cohort.samples["release"]
        return np.array([(release == name).to_numpy() for name in self.releases])

    def _choose(self, releases: np.ndarray, measured: Iterable[str]) -> tuple[np.ndarray, str]:
        is_analysed, weights = self._is_in_release[releases].any(axis=0), np.zeros(len(self.cohort))
        people, selecting = self.cohort.filter(pl.Series(is_analysed)), measurements_in(self._where)
        try:
            chosen = choose_weights(people, measured, selected_by=selecting)
        except BiobankError as error:
            raise NoWeight(str(error)) from error
        weights[is_analysed] = chosen.values.to_numpy()
        return weights, chosen.name
