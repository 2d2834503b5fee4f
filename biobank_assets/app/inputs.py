"""Makes new people's values into what a model was trained on, or says why they cannot be."""

from collections.abc import Collection
from math import isfinite

import numpy as np
import polars as pl

from biobank_assets.cohort.counts import per_million
from biobank_assets.cohort.info import top_coded
from biobank_assets.errors import BiobankError
from biobank_assets.sources.files.roles import role_of
from biobank_assets.studies.card import Input
from biobank_assets.studies.manifest import Manifest, expected_values
from biobank_assets.studies.plausibility import (
    OLDEST,
    other_unit,
    plausible_ages,
    plausible_range,
    usual_range,
)

FAR_OUTSIDE = 1.0
"""A value is unusual if it lies outside the usual range by more than this many of its widths."""
SHIFT_PEOPLE = 10
"""A file of so many, with an input in another unit, is refused as a whole."""
_INPUTS_FOR_AN_OUTLIER = 100
"""In a wide panel most people have a wild value or two, which say nothing of units."""


def model_ready(values: pl.DataFrame, manifest: Manifest) -> pl.DataFrame:
    """Every input, typed, scaled and capped as in training. `values` has all that are asked for."""
    typed = pl.DataFrame({item.name: _typed(values[item.name], item) for item in manifest.asked})
    typed = per_million(typed, manifest.card.libraries)
    return top_coded(typed, manifest.top_codes)[[item.name for item in manifest.card.inputs]]


def unusual_inputs(inputs: pl.DataFrame, manifest: Manifest) -> pl.Series:
    """For each person, the names of the inputs that lie far from all that the model has seen."""
    flags = [pl.lit(None, pl.String)]
    for item in (item for item in manifest.asked if item.name in inputs):
        value = pl.lit(inputs[item.name].alias("value"))
        if item.categories is not None:
            flags.append(pl.when(~value.is_in(item.categories)).then(pl.lit(item.name)))
        elif (usual := usual_range(item)) and usual[0] < usual[2]:
            low, _, high = usual
            margin = FAR_OUTSIDE * (high - low)
            least = max(low - margin, low / 3) if low > 0 else low - margin
            flags.append(pl.when(~value.is_between(least, high + margin)).then(pl.lit(item.name)))
    names = pl.concat_str(flags, separator=", ", ignore_nulls=True).replace("", None)
    return inputs.with_columns(names.alias("unusual_inputs"))["unusual_inputs"]


def implausible(
    values: pl.DataFrame, manifest: Manifest, taxa: Collection[str], *, accept_shift: bool
) -> pl.Series:
    """For each person, why their values cannot be what the model was trained on; or null."""
    items = [
        item
        for item in manifest.asked
        if item.categories is None and not item.is_boolean and item.name not in taxa
    ]
    faults: dict[int, list[str]] = {}
    is_refused, outliers = np.zeros(values.height, bool), np.zeros(values.height, int)
    for item in items:
        column = values[item.name].cast(pl.Float64)
        (low, high), is_firm = _limits(item, manifest, accept_shift)
        numbers = column.to_numpy()
        is_outside = (numbers < low) | (numbers > high)
        outliers += is_outside
        is_refused |= is_outside & is_firm
        for row in np.flatnonzero(is_outside):
            faults.setdefault(int(row), []).append(
                f"{item.name} is {numbers[row]:g}, and in training it was {expected_values(item)}"
            )
        if not accept_shift and (why := other_unit(column, item, len(items))):
            if column.count() >= SHIFT_PEOPLE:
                raise BiobankError(
                    f"{item.name!r} looks to be in another unit: {why}. Convert it, or if the "
                    "shift is real, accept it (--accept-shift)."
                )
            is_refused |= ~np.isnan(numbers)
            for row in np.flatnonzero(~np.isnan(numbers) & ~is_outside):
                faults.setdefault(int(row), []).append(f"{item.name} may be in another unit: {why}")
    is_refused |= outliers > len(items) // _INPUTS_FOR_AN_OUTLIER
    reasons = [_reason(faults[row]) if is_refused[row] else None for row in range(values.height)]
    return pl.Series(reasons, dtype=pl.String)


def _limits(
    item: Input, manifest: Manifest, accept_shift: bool
) -> tuple[tuple[float, float], bool]:
    """The plausible values, and whether they are known rather than judged from training."""
    origin = manifest.origin
    roles = {column: role for role, column in origin.roles.items()} if origin else {}
    role = roles.get(item.name) if origin else role_of(item.name)
    is_in_years = item.usual is not None and item.usual[0] >= 0 and item.usual[2] <= OLDEST
    if role == "age" and is_in_years:
        return (0, OLDEST) if accept_shift else plausible_ages(item), True
    if accept_shift:
        return (-np.inf, np.inf), False
    if role == "sex" and item.usual and item.usual[2] - item.usual[0] == 1:
        return (item.usual[0], item.usual[2]), True
    judged = plausible_range(item)
    if origin and (window := origin.plausible.get(item.name)):
        low, high = (own if isfinite(own) else end for own, end in zip(window, judged, strict=True))
        return (low, high), True
    return judged, False


def _reason(faults: list[str]) -> str:
    more = f"; and {len(faults) - 3:,} more" * (len(faults) > 3)
    return f"implausible: {'; '.join(faults[:3])}{more}"


def _typed(column: pl.Series, item: Input) -> pl.Series:
    column = column.alias("value")  # Polars takes a name such as ^a$ for a pattern.
    if item.categories is None and not item.is_boolean:
        return column.cast(pl.Float64)
    if item.categories is None:
        typed = column.cast(pl.Float64).replace_strict({0.0: False, 1.0: True}, default=None)
    else:
        # Codes that differ only in case are told apart; otherwise case does not matter.
        text, spelled = column.cast(pl.String), {c.lower(): c for c in item.categories}
        respelled = text.str.to_lowercase().replace_strict(spelled, default=None)
        typed = text.zip_with(
            text.is_in(item.categories).fill_null(False), respelled.cast(pl.String)
        )
        # Where rare ones went unnamed, a few unknown ones are taken for those.
        if item.has_rare_categories and (typed.count() or not item.categories):
            typed = typed.fill_null(text)
    if (unknown := (column.is_not_null() & typed.is_null()).arg_true()).len():
        raise BiobankError(
            f"Person {unknown[0] + 1} has {column[unknown[0]]!r} for {item.name!r}, which the "
            f"model has never seen. It takes {expected_values(item)}."
        )
    return typed.cast(pl.Boolean if item.is_boolean else pl.String)
