"""The fits that an outcome needs: one for each fold and each block of releases, and one on all."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from biobank_assets.ordering import natural_order
from biobank_assets.stats.gate import OK
from biobank_assets.stats.splits import folds
from biobank_assets.studies.risk.history import PERSON
from biobank_assets.studies.risk.people import AtRiskSamples
from biobank_assets.studies.risk.selection import Candidates
from biobank_assets.studies.risk.settings import RiskStudy
from biobank_assets.studies.samples import NO_POPULATION

FOLDS = 5
RELEASE_BLOCKS = 3


@dataclass(frozen=True)
class HeldOutFit:
    """A fit, named by what it does without: a fold, some releases, or nothing."""

    horizons: tuple[float, ...]
    fold: int | None = None
    releases: tuple[str, ...] = ()


@dataclass(frozen=True)
class CrossFitPlan:
    samples: AtRiskSamples
    study: RiskStudy
    fold: np.ndarray
    statuses: dict[float, str]
    blocks: dict[tuple[str, ...], dict[float, str]]
    """For each block of neighbouring releases, the status of each horizon in the others."""

    @classmethod
    def of(cls, samples: AtRiskSamples, study: RiskStudy) -> Self:
        def statuses(part: AtRiskSamples) -> dict[float, str]:
            if not part.has_population:
                return dict.fromkeys(study.horizons, NO_POPULATION)
            minimum = study.endpoint_rules.min_events
            return {horizon: part.times.status(horizon, minimum) for horizon in study.horizons}

        releases = np.array(sorted(samples.rows["release"].unique(), key=natural_order), object)
        parts = np.array_split(releases, RELEASE_BLOCKS) if len(releases) > 1 else []
        blocks = {
            tuple(block): statuses(samples[_without_releases(samples, tuple(block))])
            for block in parts
            if len(block)
        }
        fold = folds(samples.rows[PERSON], FOLDS, study.seed)
        return cls(samples, study, fold, statuses(samples), blocks)

    @property
    def final(self) -> HeldOutFit:
        return HeldOutFit(supported(self.statuses))

    @property
    def cross_fits(self) -> list[HeldOutFit]:
        return [HeldOutFit(self.final.horizons, fold=fold) for fold in range(FOLDS)]

    def without(self, block: tuple[str, ...]) -> HeldOutFit:
        return HeldOutFit(supported(self.blocks[block]), releases=block)

    @property
    def fits(self) -> list[HeldOutFit]:
        fits = [self.final, *self.cross_fits, *map(self.without, self.blocks)]
        return [fit for fit in fits if fit.horizons]

    def run(self, fit: HeldOutFit) -> Candidates:
        rows = _without_releases(self.samples, fit.releases)
        rows = rows[self.fold[rows] != fit.fold]
        return Candidates.fit(self.samples[rows], fit.horizons, self.study.seed)


def supported(statuses: dict[float, str]) -> tuple[float, ...]:
    return tuple(horizon for horizon, status in statuses.items() if status == OK)


def _without_releases(samples: AtRiskSamples, releases: tuple[str, ...]) -> np.ndarray:
    """The samples of the people who are in none of the releases."""
    is_in = samples.rows["release"].is_in(releases).to_numpy()
    return np.flatnonzero(~np.isin(samples.times.person, samples.times.person[is_in]))
