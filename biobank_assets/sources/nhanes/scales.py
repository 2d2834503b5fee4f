"""A release's bridged columns, and those derived from them, on the scale of every release."""

from collections.abc import Mapping

import polars as pl

from biobank_assets.cohort.assay_scale import scaled_name
from biobank_assets.sources.nhanes import recode
from biobank_assets.sources.nhanes.mapping import FASTING, Variable
from biobank_assets.sources.nhanes.releases import NEWEST, RELEASES, Release


def scale_starts(mapping: Mapping[str, Variable]) -> dict[str, tuple[str, ...]]:
    """For each column that has several scales, the release with which each begins."""
    starts: dict[str, tuple[str, ...]] = {}
    for name, variable in mapping.items():
        if variable.is_derived:
            found = {s for read in recode.inputs(variable, NEWEST) for s in starts.get(read, ())}
        else:
            spans = [bridge.span for bridge in variable.bridges if bridge.back]
            found, last = set(), None
            for release in RELEASES.values() if spans else ():
                if last != (last := [release.pick({span: True}) for span in spans]):
                    found.add(release.name)
        if found:
            starts[name] = tuple(sorted(found))
    return starts


def on_every_scale(
    people: pl.DataFrame, release: Release, mapping: Mapping[str, Variable]
) -> list[pl.Series]:
    """Each bridged column that the release has, on each scale, under its `scaled_name`."""
    starts, scaled = scale_starts(mapping), dict[str, pl.Series]()

    def column(name: str, scale: str) -> pl.Series:
        key = scaled_name(name, starts[name], scale) if name in starts else name
        return scaled.get(key, people[name]).alias(name)

    for name in (name for name in starts if people[name].count()):
        variable = mapping[name]
        for scale in starts[name]:
            if variable.is_derived:
                inputs = pl.DataFrame([column(n, scale) for n in recode.inputs(variable, release)])
                values = inputs.select(recode.as_given(variable, release)).to_series()
            else:
                values = recode.bridged(
                    _measured(people, variable), variable, release, RELEASES[scale]
                )
            key = scaled_name(name, starts[name], scale)
            scaled[key] = values.alias(key)
    return list(scaled.values())


def _measured(people: pl.DataFrame, variable: Variable) -> pl.Series:
    """The tables hold a variable of the user's as CDC published it."""
    value = pl.col(variable.name if variable.is_added else f"{variable.name}_raw")
    if variable.weight == FASTING:
        value = pl.when(pl.col(FASTING) > 0).then(value)
    return people.select(value).to_series()
