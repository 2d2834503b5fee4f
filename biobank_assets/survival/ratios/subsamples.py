"""What a features step stores for corrected hazard ratios: who stands for whom, by analyte."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.expressions import measurements_in
from biobank_assets.errors import BiobankError
from biobank_assets.stats.preprocess import is_gap
from biobank_assets.stats.survey.weights import choose_weights
from biobank_assets.storable import Storable
from biobank_assets.survival.ratios.settings import SubsampleSettings
from biobank_assets.survival.steps import inputs, shelf
from biobank_assets.survival.steps.inputs import PanelHeading

if TYPE_CHECKING:
    from biobank_assets.survival.ratios.selection import Balanced, Selectors

SUBSAMPLES, STAND_INS, SUBSAMPLE_WEIGHTS = "subsamples", "stand-ins", "subsample weights"
OF_CORRECTIONS = (SUBSAMPLES, STAND_INS, SUBSAMPLE_WEIGHTS)

NOT_MEASURED = "measured in nobody who is scanned"

_SAME_SAMPLE = 0.8
"""Analytes with this share of their people in common (Jaccard) differ only by failed assays."""

_Stored = dict[Any, pl.DataFrame | Storable]


class Subsample(PanelHeading):
    """Analytes that were measured in the same people, or that are refused for one reason."""

    selected_by: str | None = None
    left_out: str | None = None


class Subsamples(Storable):
    headings: tuple[Subsample, ...]


@dataclass(frozen=True)
class Corrections:
    """Every frame has a row for each of the cohort's samples."""

    cohort: Cohort
    covariates: pl.DataFrame
    inputs: pl.DataFrame
    """What the analytes are imputed from, under the cohort's names."""
    where: str | None
    settings: SubsampleSettings
    stands_for: np.ndarray
    """How many people each stands for, where only a share of their kind is scanned."""

    def added_to(
        self,
        scan: _Stored,
        analytes: Sequence[str],
        method: str,
        logged: Sequence[str],
        impute: Callable[[], pl.DataFrame],
    ) -> _Stored:
        """`scan_outputs`, with what the corrected ratios of these analytes need."""
        scan = scan | self._with_stated_weight(scan)
        headings, weights, measured = [], [], set()
        shared = {"origin": "corrected", "method": method}
        for heading, weight in (p for p in _panels(scan) if p[0].origin == "measured"):
            measured |= set(heading.analytes)
            for account, found in self._subsamples(heading, _values(scan, heading), weight):
                headings.append(Subsample.model_validate(heading.model_dump() | shared | account))
                both = {"everyone": found.weights, "assay": found.assay_weights} if found else {}
                weights.append(pl.DataFrame(both))
        if others := tuple(name for name in analytes if name not in measured):
            unmeasured = {"analytes": others, "logged": logged, "refusal": NOT_MEASURED}
            headings.append(Subsample.model_validate(shared | unmeasured))
        usable = {name for each in headings if not each.refusal for name in each.analytes}
        return scan | {
            SUBSAMPLES: Subsamples(headings=tuple(headings)),
            STAND_INS: pl.DataFrame([c for c in impute() if c.name in usable] if usable else []),
            SUBSAMPLE_WEIGHTS: shelf.joined(weights),
        }

    @cached_property
    def _selectors(self) -> "Selectors":
        from biobank_assets.survival.ratios.selection import Selectors

        cohort, known = self.cohort, self.cohort.select(self.settings.selected_by)
        columns = cohort.samples["release"], *self.inputs, *self.covariates, *known
        had_it = cohort.outcomes.filter(pl.col("is_event") | pl.col("is_prevalent"))
        return Selectors(
            pl.DataFrame(list({column.name: column for column in columns}.values())),
            replace(cohort, outcomes=had_it).events(),
            curved=[*self.covariates.columns, *known.columns],
            known=known.columns,
            labile=set(self.inputs.columns) - set(known.columns),
        )

    def _with_stated_weight(self, scan: _Stored) -> _Stored:
        """The measured ratios take the subsample's own weight too."""
        from biobank_assets.stats.survey.variance import Clusters

        if (name := self.settings.weight) is None:
            return {}
        panels, stated = cast(inputs.Panels, scan[inputs.PANELS]), self.cohort.select(name)
        if stated.width != 1 or not stated.dtypes[0].is_numeric():
            raise BiobankError(f"`subsample.weight` must name a column of numbers, not {name!r}.")
        own = stated.to_series().cast(pl.Float64).to_numpy()
        headings, weights = [], []
        for heading, weight in _panels(scan):
            if heading.origin == "measured" and not heading.refusal:
                values = _values(scan, heading)
                has_any = np.any([~is_gap(column).to_numpy() for column in values], axis=0)
                if lacking := np.count_nonzero(has_any & ~((own > 0) & np.isfinite(own))):
                    raise BiobankError(
                        f"{lacking:,} measured people have no positive {name!r}, the "
                        "`subsample.weight`. Give each the inverse of their chance of the assay."
                    )
                weight = np.where(has_any, own, 0) * (1 if weight is None else weight)
                named = ", ".join(filter(None, [heading.weight, name]))
                heading = heading.model_copy(update={"weight": named})
            headings.append(heading)
            weights.append(pl.DataFrame({} if weight is None else {"weight": weight}))
        return {
            inputs.PANELS: panels.model_copy(update={"headings": tuple(headings)}),
            inputs.WEIGHTS: shelf.joined(weights),
            inputs.CLUSTERS: scan.get(inputs.CLUSTERS) or Clusters.independent(len(self.cohort)),
        }

    def _subsamples(
        self, heading: PanelHeading, values: pl.DataFrame, weight: np.ndarray | None
    ) -> Iterator[tuple[dict[str, Any], "Balanced | None"]]:
        """Analytes whose weights come out alike are fitted together."""
        if heading.refusal:
            yield {"analytes": values.columns}, None
            return
        release = self.cohort.samples["release"]
        is_weighed = np.ones(len(release), bool) if weight is None else weight > 0
        alike: dict[Any, tuple[dict[str, Any], Balanced | None]] = {}
        for names, releases, is_measured in _samples(values, is_weighed, release):
            if not is_measured.any():
                yield {"analytes": names, "refusal": NOT_MEASURED}, None
                continue
            everyone, name = self._weights_of_everyone(releases, names[0], heading.weight)
            is_stated = weight is not None and name != heading.weight
            stated = weight * self.stands_for if is_stated else None
            found = self._selectors.balance(everyone * self.stands_for, is_measured, stated)
            is_as_drawn = not (found.selected_by or found.refusal)
            if is_as_drawn:
                as_drawn = found.weights if stated is None else stated * (found.weights > 0)
                found = replace(found, assay_weights=as_drawn)
            unmeasured = "releases that did not measure it"
            left_out = *[unmeasured] * (len(releases) < release.n_unique()), *found.left_out
            account: dict[str, Any] = {
                "analytes": [],
                "refusal": found.refusal,
                "selected_by": ", ".join(found.selected_by) or None,
                "left_out": "; ".join(left_out) or None,
            }
            key = (releases, name, left_out) if is_as_drawn else names[0]
            kept, _ = alike.setdefault(key, (account, None if found.refusal else found))
            kept["analytes"] += names
        yield from alike.values()

    def _weights_of_everyone(
        self, releases: tuple[str, ...], analyte: str, of_assay: str | None
    ) -> tuple[np.ndarray, str | None]:
        """And their name. Assays and populations drift, so other releases weigh nothing.

        In a survey they are those of the inputs' sample, if the assay's lies within it.
        """
        is_in, design = self.cohort.samples["release"].is_in(releases), self.cohort.info.design
        weights = is_in.cast(pl.Float64).to_numpy(writable=True)
        if design is None or not design.is_weighted:
            return weights, None
        cohort, read = self.cohort.filter(is_in), measurements_in(self.where)
        if len(design.weights) > 1:
            read += self.covariates.columns
            if _weight_name(cohort, [analyte, *read, *self.inputs.columns]) == of_assay:
                read += self.inputs.columns
        chosen = choose_weights(cohort, [], selected_by=read)
        weights[is_in.to_numpy()] = chosen.values.to_numpy()
        return weights, chosen.name


def _weight_name(cohort: Cohort, columns: Sequence[str]) -> str | None:
    try:
        return choose_weights(cohort, [], selected_by=columns).name
    except BiobankError:
        return None


_Panel = tuple[PanelHeading, np.ndarray | None]


def panels_of(panels: inputs.Panels, weights: pl.DataFrame) -> Iterator[_Panel]:
    """Each heading, with its part of the stored weights."""
    parts = shelf.parted(weights, len(panels.headings))
    for heading, weight in zip(panels.headings, parts, strict=True):
        yield heading, weight.to_series().to_numpy() if weight.width else None


def _panels(scan: Mapping[Any, Any]) -> Iterator[_Panel]:
    return panels_of(scan[inputs.PANELS], scan[inputs.WEIGHTS])


def _values(scan: _Stored, measured: PanelHeading) -> pl.DataFrame:
    values = cast(pl.DataFrame, shelf.shelf_of(scan, shelf.ANALYTES)(measured.key))
    return pl.DataFrame([values[name] for name in measured.analytes])


def _samples(
    values: pl.DataFrame, is_weighed: np.ndarray, release: pl.Series
) -> Iterator[tuple[list[str], tuple[str, ...], np.ndarray]]:
    """Analytes that were measured in much the same people, with the releases and those people."""
    present = {column.name: ~is_gap(column).to_numpy() & is_weighed for column in values}
    groups: dict[tuple[str, ...], list[tuple[np.ndarray, list[str]]]] = {}
    for name in sorted(present, key=lambda name: -np.count_nonzero(present[name])):
        releases = tuple(release.filter(present[name]).unique().sort())
        own, known = np.packbits(present[name]), groups.setdefault(releases, [])
        for first, names in known:
            both, either = (np.bitwise_count(bits).sum() for bits in (first & own, first | own))
            if both >= _SAME_SAMPLE * either:
                names.append(name)
                break
        else:
            known.append((own, [name]))
    for releases, known in groups.items():
        for _, names in known:
            yield names, releases, np.any([present[name] for name in names], axis=0)
