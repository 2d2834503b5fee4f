"""How a survey's weights relate to its columns and releases."""

from collections.abc import Collection, Iterable, Mapping

import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.storable import Storable

SAMPLING = "it describes the sampling, not the person"
"""Why a column of the design is barred."""


class Weight(Storable):
    """A sampling weight: a column of the cohort's `design` modality."""

    within: str | None = None
    """The weight of the wider sample that this one's people were drawn from."""
    joint: str | None = None
    """The column to use instead for `joint_releases`, when all of them are analysed."""


class SurveyDesign(Storable):
    """A stratified cluster design. The `design` modality holds `stratum`, `psu` and the weights."""

    weights: dict[str, Weight]
    default_weight: str
    """The weight of a column that `weight_of` does not list."""
    weight_of: dict[str, dict[str, str]] = {}
    """By release, the weight that each column calls for."""
    stands_for: dict[str, dict[str, tuple[str, ...]]] = {}
    """By release, its weights from the smallest sample to the largest. Each has those that it may
    replace, as found from who is in the samples, beyond what `Weight.within` declares."""
    release_years: dict[str, float] = {}
    """The years that each release's weights represent."""
    joint_releases: tuple[str, ...] = ()
    never_pooled: tuple[tuple[str, str], ...] = ()
    """Pairs of releases of which the second holds the people of the first, under other ids."""
    weighted_alone: dict[str, str] = {}
    """Releases whose weights combine with no other's, each with the reason."""
    is_weighted: bool = True
    """False if only strata or clusters are known. Every weight is then 1."""

    @property
    def repeats(self) -> dict[str, str]:
        """For a release that holds all the people of another again, that other."""
        return {second: first for first, second in self.never_pooled}

    def weight_for(self, columns: Iterable[str], release: str) -> str:
        """The weight of the smallest sample that the columns were measured in, if it suits all."""
        listed, found = self.weight_of.get(release, {}), self.stands_for.get(release, {})
        called = {listed.get(column, self.default_weight): column for column in columns}
        by_depth = sorted(called, key=lambda weight: -len(self.samples_around(weight)))
        by_size = [weight for weight in found if weight in called]
        for weight in (ordered := by_size + by_depth):
            if called.keys() <= {*self.samples_around(weight), *found.get(weight, ())}:
                return weight
        if not called:
            return self.default_weight
        first = ordered[0]
        suited = {*self.samples_around(first), *found.get(first, ())}
        other = next(weight for weight in ordered if weight not in suited)
        raise BiobankError(
            f"No valid weight exists for {called[first]!r} ({first}) together with "
            f"{called[other]!r} ({other}): in {release}, they are from separate subsamples, and "
            "neither lies within the other. Analyse them apart."
        )

    def pooled(
        self, weights: Mapping[str, str], design: pl.DataFrame, releases: pl.Series
    ) -> pl.Series:
        """The weight named for each release, scaled by its share of the years. Others get zero."""
        pooled = pl.zeros(len(releases), eager=True)
        for name, (column, share) in self.shares(weights, design, releases).items():
            scaled = design[column].fill_null(0) * share
            pooled = scaled.cast(pl.Float64).zip_with(releases == name, pooled)
        return pooled.alias("weight")

    def shares(
        self, weights: Mapping[str, str], design: pl.DataFrame, releases: pl.Series
    ) -> dict[str, tuple[str, float]]:
        """For each release, the column that stands for its weight, and its share of the years."""
        self._refuse_unpoolable(weights)
        years = {name: self.release_years.get(name, 1.0) for name in weights}
        joint = self.joint_releases if set(self.joint_releases) <= set(weights) else ()
        shares = {}
        for name, weight in weights.items():
            column = self.weights[weight].joint if name in joint else weight
            here = releases == name
            if (
                column is None
                or column not in design
                or not (design[column].filter(here) > 0).any()
            ):
                together = (
                    f" for {' and '.join(joint)} together" if name in joint else " of its own"
                )
                raise BiobankError(
                    f"No valid weight exists: {name} has no {weight}{together}. "
                    "Choose other releases."
                )
            span = sum(years[other] for other in joint) if name in joint else years[name]
            shares[name] = column, span / sum(years.values())
        return shares

    def samples_around(self, weight: str) -> list[str]:
        """The weight, then those of the ever wider samples that hold its people."""
        wider = self.weights[weight].within
        return [weight, *(self.samples_around(wider) if wider else ())]

    def _refuse_unpoolable(self, releases: Collection[str]) -> None:
        for first, second in self.never_pooled:
            if first in releases and second in releases:
                raise BiobankError(
                    f"No valid weight exists for {first} together with {second}: they hold the "
                    "same people. Analyse only one of them."
                )
        for name, reason in self.weighted_alone.items():
            if name in releases and len(releases) > 1:
                other = next(release for release in releases if release != name)
                raise BiobankError(
                    f"No valid weight exists for {name} together with {other}: {reason}. "
                    "Analyse it alone."
                )
