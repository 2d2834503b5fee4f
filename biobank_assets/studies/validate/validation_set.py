"""The samples that a model is judged on, with their weights, folds, replicates and subgroups."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.subgroups import demographics, groups
from biobank_assets.errors import BiobankError
from biobank_assets.stats.aggregates import FEWEST
from biobank_assets.stats.bootstrap import percentile_interval, resampling_counts, with_original
from biobank_assets.stats.splits import folds
from biobank_assets.studies.risk.metrics import Estimate
from biobank_assets.studies.samples import sampling
from biobank_assets.studies.validate import tables
from biobank_assets.tables import Table

Row = dict[str, Any]
Rows = Iterator[tuple[Table, Row]]

FEWEST_PEOPLE = 20
_MOST_LEVELS = 30


@dataclass(frozen=True)
class ValidationSet:
    person: np.ndarray
    weight: np.ndarray
    cluster: np.ndarray
    fold: np.ndarray
    counts: np.ndarray
    """A column of ones, and then how often each bootstrap replicate draws each sample."""
    subgroups: Mapping[str, np.ndarray]

    @classmethod
    def of(cls, people: Cohort, columns: Sequence[str] | None, replicates: int, seed: int) -> Self:
        drawn, persons = sampling(people)[1], people.samples["person_id"]
        person, cluster = (
            unit.rank("dense").to_numpy().astype(np.int64) - 1
            for unit in (persons, drawn["cluster"])
        )
        counts = with_original(resampling_counts(len(people), replicates, seed, people=cluster))
        weight = drawn["weight"].cast(pl.Float64).to_numpy()
        fold = folds(persons, seed=seed)
        return cls(
            person, weight / weight.mean(), cluster, fold, counts, _subgroups(people, columns)
        )

    def __len__(self) -> int:
        return len(self.person)

    def __getitem__(self, rows: np.ndarray) -> Self:
        arrays = {k: v[rows] for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, **arrays, subgroups={k: v[rows] for k, v in self.subgroups.items()})

    def people(self, rows: np.ndarray | slice = slice(None)) -> int:
        return len(np.unique(self.person[rows]))

    def overall_and_by_subgroup(
        self, figures: Callable[[np.ndarray], Iterator[Row]], **key: Any
    ) -> Rows:
        """Calls `figures` with everyone's rows, and with those of each large enough subgroup."""
        overall = list(figures(np.arange(len(self))))
        yield from ((tables.METRICS, key | row) for row in overall)
        totals = {(row.get("target"), row["metric"]): row for row in overall}
        levels = defaultdict(list)
        for name, mask in self.subgroups.items():
            if self.people(mask) >= FEWEST_PEOPLE and not mask.all():
                for row in (row for row in figures(np.flatnonzero(mask)) if "value" in row):
                    place = name.partition("=")[0], (row.get("target"), row["metric"])
                    levels[place].append(row | {"subgroup": name})
        for (_, figure), rows in levels.items():
            shown = _without_small_remainder(rows, totals[figure]) if figure in totals else []
            yield from ((tables.SUBGROUPS, key | row) for row in shown)


def _without_small_remainder(rows: list[Row], total: Row) -> list[Row]:
    """Secondary suppression: if the levels leave a small cell of the total, the least goes too."""
    people, events = (
        (total.get(name) or 0) - sum(row.get(name) or 0 for row in rows) for name in ("n", "events")
    )
    is_small = 0 < people < FEWEST_PEOPLE or 0 < min(events, people - events) < FEWEST
    smallest = min(rows, key=lambda row: row["n"])
    return [row for row in rows if not (is_small and row is smallest)]


def bootstrapped(values: np.ndarray) -> Estimate:
    """With a percentile interval, from a value for each column of `ValidationSet.counts`."""
    return Estimate(float(values[0]), *percentile_interval(values[1:]))


def metric_rows(
    frozen: Mapping[str, Estimate], recalibrated: Mapping[str, Estimate], **shared: Any
) -> Iterator[Row]:
    for metric, (value, low, high) in frozen.items():
        if not np.isfinite(value):
            yield shared | {"metric": metric, "status": "the predictions or values do not vary"}
            continue
        beside = recalibrated[metric].columns("recalibrated") if metric in recalibrated else {}
        own = {"metric": metric, "status": "ok", "value": value, "ci_low": low, "ci_high": high}
        yield shared | own | beside


def _subgroups(people: Cohort, columns: Sequence[str] | None) -> dict[str, np.ndarray]:
    usual, found = demographics(people), dict[str, np.ndarray]()
    for name in usual.columns if columns is None else columns:
        column = usual[name] if name in usual and usual[name].count() else None
        if column is None and columns is not None:
            column = people.select(name).to_series()
        if column is not None and column.n_unique() <= _MOST_LEVELS:
            found |= {f"{name}={level}": mask for level, mask in groups(column).items()}
        elif columns is not None:
            raise BiobankError(
                f"{name!r} has over {_MOST_LEVELS} levels, so it makes no subgroups."
            )
    return found
