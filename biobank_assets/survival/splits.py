"""Who trains and who is scored, and the matrices that a scan builds for them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from biobank_assets.stats.preprocess import Preprocessor
from biobank_assets.stats.splits import folds, positions
from biobank_assets.storable import Storable
from biobank_assets.survival.factored import Factored, Features
from biobank_assets.survival.plan import EVERYONE, ScanPlan

FOLDS = 5
HELD_OUT = {"cross_fit": tuple(range(FOLDS)), "holdout": (FOLDS - 1,)}
"""The folds that each evaluation scores, each by models that were fitted without it."""

_PLENTY_OF_EVENTS, _MANY_PEOPLE = 5000, 100_000


def assign_folds(
    person_ids: pl.Series, populations: Mapping[str, pl.Series], seed: int
) -> pl.DataFrame:
    """Each person's fold, place in the order in which learning curves add people, and groups."""
    masks = {EVERYONE: pl.repeat(True, len(person_ids), eager=True), **populations}
    return pl.DataFrame(
        {
            "fold": folds(person_ids, FOLDS, seed),
            "place": positions(person_ids, seed + 1),
            **{f"in {name}": mask.fill_null(False) for name, mask in masks.items()},
        }
    )


@dataclass(frozen=True)
class Population:
    """The people of some arms. Rows are positions among all of the scan's people."""

    name: str
    rows: np.ndarray
    fold: np.ndarray
    place: np.ndarray
    evaluation: str

    @classmethod
    def of(cls, name: str, people: pl.DataFrame, plan: ScanPlan) -> Self:
        """`people` is as `assign_folds` gives it."""
        rows = np.flatnonzero(people[f"in {name}"].to_numpy())
        fold, place = (people[column].to_numpy()[rows] for column in ("fold", "place"))
        return cls(name, rows, fold, place, plan.evaluation)

    def evaluation_of(self, events: int) -> str:
        """A hold-out only saves time. It needs plenty of events, and people enough to be slow."""
        if self.evaluation != "auto":
            return self.evaluation
        is_plenty = events >= _PLENTY_OF_EVENTS and len(self.rows) >= _MANY_PEOPLE
        return "holdout" if is_plenty else "cross_fit"

    @property
    def final_fold(self) -> int | None:
        """The fold that the stored models were fitted without. With many people, it saves a fit."""
        if self.evaluation == "auto":
            return None if len(self.rows) < _MANY_PEOPLE else FOLDS - 1
        return None if self.evaluation == "cross_fit" else FOLDS - 1

    def held_out_rows(self, fold: int | None) -> np.ndarray:
        return self.rows[:0] if fold is None else self.rows[self.fold == fold]

    def training(self, without: int | None, share: float = 1.0) -> np.ndarray:
        return self.rows[(self.fold != (-1 if without is None else without)) & (self.place < share)]


class Preprocessing(Storable):
    """The stored models' fitted imputation and scaling, by population and block."""

    by_population: dict[str, dict[str, Preprocessor]]

    @classmethod
    def fit(cls, plan: ScanPlan, people: pl.DataFrame, blocks: Mapping[str, Features]) -> Self:
        fitted = {}
        for name in dict.fromkeys(arm.population for arm in plan.arms):
            population = Population.of(name, people, plan)
            rows = population.training(population.final_fold)
            used = [block for arm in plan.arms if arm.population == name for block in arm.blocks]
            fitted[name] = {b: fit_preprocessor(blocks[b], rows) for b in dict.fromkeys(used)}
        return cls(by_population=fitted)


def fit_preprocessor(block: Features, rows: np.ndarray) -> Preprocessor:
    if isinstance(block, Factored):
        return block.preprocessor(rows)
    return Preprocessor.fit(block[rows] if block.width else block)
