"""Finds a frozen model's inputs in a cohort, without the cohort that trained it."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from unicodedata import normalize

import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.counts import Libraries
from biobank_assets.cohort.matching import (
    Pairing,
    may_be_opposite_sexes,
    partners_in,
    refuse_differences,
)
from biobank_assets.cohort.population import satisfies
from biobank_assets.errors import BiobankError, some
from biobank_assets.studies.card import Input
from biobank_assets.studies.manifest import Manifest
from biobank_assets.studies.plausibility import other_coding, other_unit
from biobank_assets.studies.trace import Trace


def pair_model_inputs(
    manifest: Manifest, libraries: Libraries, cohort: Cohort, modalities: Iterable[str] = ()
) -> Pairing:
    """Pairs a model's inputs with a cohort's columns, preferring those of `modalities`."""
    origin, inputs = manifest.origin, manifest.card.inputs
    preferred = [*modalities, *(origin.inputs if origin else ())]
    asked = dict.fromkeys([*(item.name for item in inputs), *(t for ts in libraries for t in ts)])
    found = pair_columns(list(asked), cohort, preferred, origin.roles if origin else {})
    counted = tuple(filter(None, (tuple(t for t in taxa if t in found) for taxa in libraries)))
    undetected = undetected_taxa(inputs, libraries, found)
    derived = {code.indicator for name, code in manifest.top_codes.items() if name in found}
    own = {item.name: found[item.name] for item in inputs if item.name in found}
    absent = [i.name for i in inputs if i.name not in {*own, *undetected, *derived}]
    if len(absent) > len(own):
        raise BiobankError(
            f"Cohort {cohort.name!r} lacks {len(absent):,} of the model's {len(inputs):,} inputs: "
            f"{some(absent)}. Make their names agree with `rename`."
        )
    for name in (name for name in absent if origin and name in origin.terms):
        raise BiobankError(
            f"The model's input {name!r} is a term: {origin.terms[name] if origin else ''}. Give "
            f"cohort {cohort.name!r} such a column, or a `validate` study the same `terms`."
        )
    return Pairing(
        categories={i.name: i.categories for i in inputs if i.categories and i.name in own},
        in_source={name: name for name in own},
        in_target=own,
        libraries=counted,
        counted={taxon: (taxon, found[taxon]) for taxa in counted for taxon in taxa},
        absent=tuple(absent),
        undetected=undetected,
        top_codes={name: code for name, code in manifest.top_codes.items() if name in own},
    )


def pair_columns(
    names: Sequence[str], cohort: Cohort, preferred: Sequence[str], roles: Mapping[str, str]
) -> dict[str, str]:
    """For each name that the cohort has a column for, what selects that column."""
    holders, modalities = cohort.holders, [name.partition(".")[0] for name in preferred]
    found = {}
    for name, column in partners_in(cohort, list(names), roles).items():
        chosen = next((modality for modality in modalities if modality in holders[column]), None)
        if chosen is None and len(holders[column]) > 1:
            first, *others = (cohort.select(f"{m}.{column}") for m in holders[column])
            if not all(map(first.equals, others)):
                raise BiobankError(
                    f"In cohort {cohort.name!r}, {some(holders[column])} each have {column!r}. "
                    "Name the one that is meant in the study's `inputs` or `panel`."
                )
        found[name] = cohort.selector(column, chosen)
    return {name: found[name] for name in names if name in found}


def undetected_taxa(
    inputs: Iterable[Input], libraries: Libraries, present: Collection[str]
) -> dict[str, str]:
    """A table lists only the taxa that were found, so an absent one that is usually zero is zero.

    Each is given with a taxon of its library that is present.
    """
    common = {item.name for item in inputs if item.usual and item.usual[1] > 0}
    return {
        taxon: beside
        for taxa in libraries
        if (beside := next((t for t in taxa if t in present), None))
        for taxon in taxa
        if taxon not in present and taxon not in common
    }


def shifts(items: Sequence[Input], values: pl.DataFrame, libraries: Libraries) -> dict[str, str]:
    """The columns that look like another unit or coding, each with the reason."""
    taxa, found = {taxon for taxa in libraries for taxon in taxa}, {}
    for item in (item for item in items if item.name not in taxa and item.name in values):
        column = values[item.name]
        if item.categories is None and column.dtype == pl.String:
            raise BiobankError(f"{item.name!r} is text, and the model takes a number. `recode` it.")
        if why := other_coding(column, item):
            found[item.name] = f"looks like another coding: {why}"
        elif item.categories is None and (why := other_unit(column, item, len(items))):
            found[item.name] = f"looks like another unit: {why}"
    return found


def refuse_shifts(
    shifted: Mapping[str, str], pairing: Pairing, cohort: Cohort, accept: Iterable[str]
) -> None:
    """`accept` has the model's names for columns, or the cohort's columns and modalities."""
    accept = list(accept)
    accepted = cohort.locate(name for name in accept if name not in pairing.in_target)
    found = [
        f"{name!r} {why}"
        for name, why in shifted.items()
        if name not in accept and not cohort.locate(pairing.in_target[name]).keys() <= {*accepted}
    ]
    refuse_differences(f"Cohort {cohort.name!r} differs from the model's training data", found)


def other_units(items: Iterable[Input], pairing: Pairing, cohort: Cohort) -> dict[str, str]:
    """The columns whose declared unit is not the model's."""

    def plain(unit: str) -> str:
        folded = normalize("NFKC", unit).casefold().replace("μ", "u")
        return re.sub(r"[\s^]|s$", "", folded)

    found = {}
    for item in (item for item in items if item.unit and item.name in pairing.in_target):
        [column] = cohort.locate(pairing.in_target[item.name])
        if (unit := cohort.info.units.get(column)) and plain(unit) != plain(str(item.unit)):
            found[item.name] = f"is in {unit}, and the model takes {item.unit}"
    return found


def training_samples(manifest: Manifest, people: Cohort, inputs: pl.DataFrame) -> pl.Series:
    """Marks the samples that the model's checksums show to have trained it.

    Checksums are of runs of neighbours, so those who meet its `where` are also searched alone.
    """
    subsets = [pl.repeat(True, len(people), eager=True)]
    if manifest.where:
        with suppress(BiobankError):  # the cohort may lack its columns
            subsets.append(satisfies(people, manifest.where))
    trace = manifest.origin.trace if manifest.origin else Trace()
    found = {
        s
        for rows in subsets
        for s in trace.found_in(people.samples.filter(rows), inputs.filter(rows))
    }
    keys = people.samples.select("release", "sample_id").iter_rows()
    return pl.Series([key in found for key in keys], dtype=pl.Boolean)


def input_shifts(
    manifest: Manifest, pairing: Pairing, inputs: pl.DataFrame, libraries: Libraries, cohort: Cohort
) -> dict[str, str]:
    """`shifts`, `other_units`, and a mark of sex that may be the other way round."""
    found = shifts(
        [i for i in manifest.card.inputs if i.name in pairing.in_target], inputs, libraries
    )
    found |= other_units(manifest.card.inputs, pairing, cohort)
    sex = manifest.origin.roles.get("sex", "") if manifest.origin else ""
    theirs = pairing.in_target.get(sex)
    if theirs and may_be_opposite_sexes(sex, theirs) and inputs[sex].dtype != pl.String:
        found[sex] = f"and {theirs!r} may mark opposite sexes"
    return found


def remarks(manifest: Manifest, pairing: Pairing, cohort: str) -> list[str]:
    """What the user should know of the model, and of the inputs that the cohort lacks."""
    absent, undetected = pairing.absent, pairing.undetected
    said = {
        f"{cohort} lacks {len(absent):,} of the model's inputs, which are filled in as gaps were "
        f"in training: {some(absent)}.": bool(absent),
        f"{len(undetected):,} of the model's taxa are not listed in {cohort}, and count as "
        f"zero: {some(undetected)}.": bool(undetected),
        "the model was trained on simulated data.": manifest.is_simulated,
    }
    return [remark for remark, applies in said.items() if applies]
