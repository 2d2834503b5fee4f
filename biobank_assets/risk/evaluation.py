"""The fits that an outcome needs: one for each fold and each block of releases, and one on all."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from biobank_assets.learning.gate import OK
from biobank_assets.learning.splits import folds
from biobank_assets.project.studies.risk import RiskStudy
from biobank_assets.risk.history import PERSON
from biobank_assets.risk.people import Samples
from biobank_assets.risk.selection import Candidates

FOLDS = 5
RELEASE_BLOCKS = 3


@dataclass(frozen=True)
class Trial:
    """A fit, named by what it does without: a fold, some releases, or nothing."""

    horizons: tuple[float, ...]
    fold: int | None = None
    releases: tuple[str, ...] = ()


@dataclass(frozen=True)
class Plan:
    samples: Samples
    study: RiskStudy
    fold: np.ndarray
    statuses: dict[float, str]
    blocks: dict[tuple[str, ...], dict[float, str]]
    """For each block of neighbouring releases, the status of each horizon in the others."""

    @classmethod
    def of(cls, samples: Samples, study: RiskStudy) -> Self:
        def statuses(part: Samples) -> dict[float, str]:
            minimum = study.endpoint_rules.min_events
            return {horizon: part.course.status(horizon, minimum) for horizon in study.horizons}

        releases = samples.rows["release"].unique().sort().to_numpy()
        parts = np.array_split(releases, RELEASE_BLOCKS) if len(releases) > 1 else []
        blocks = {
            tuple(block): statuses(samples[_without_releases(samples, tuple(block))])
            for block in parts
            if len(block)
        }
        fold = folds(samples.rows[PERSON], FOLDS, study.seed)
        return cls(samples, study, fold, statuses(samples), blocks)

    @property
    def final(self) -> Trial:
        return Trial(supported(self.statuses))

    @property
    def cross_fits(self) -> list[Trial]:
        return [Trial(self.final.horizons, fold=fold) for fold in range(FOLDS)]

    def without(self, block: tuple[str, ...]) -> Trial:
        return Trial(supported(self.blocks[block]), releases=block)

    @property
    def trials(self) -> list[Trial]:
        trials = [self.final, *self.cross_fits, *map(self.without, self.blocks)]
        return [trial for trial in trials if trial.horizons]

    def run(self, trial: Trial) -> Candidates:
        rows = _without_releases(self.samples, trial.releases)
        rows = rows[self.fold[rows] != trial.fold]
        return Candidates.fit(self.samples[rows], trial.horizons, self.study.seed)


def supported(statuses: dict[float, str]) -> tuple[float, ...]:
    return tuple(horizon for horizon, status in statuses.items() if status == OK)


def _without_releases(samples: Samples, releases: tuple[str, ...]) -> np.ndarray:
    """The samples of the people who are in none of the releases."""
    is_in = samples.rows["release"].is_in(releases).to_numpy()
    return np.flatnonzero(~np.isin(samples.course.person, samples.course.person[is_in]))
