"""Makes new people's values into what a model was trained on, or says why they cannot be."""

import polars as pl

from biobank_assets.cohort.counts import per_million
from biobank_assets.cohort.info import top_coded
from biobank_assets.errors import BiobankError
from biobank_assets.studies.card import Input
from biobank_assets.studies.manifest import Manifest, expected_values

FAR_OUTSIDE = 1.0
"""A value is unusual if it lies outside the usual range by more than this many of its widths."""
SHIFT_RATIO, SHIFT_PEOPLE = 2.0, 10
"""So many people, with a median outside the usual range and so many times off, suggest a unit."""


def model_ready(values: pl.DataFrame, manifest: Manifest) -> pl.DataFrame:
    """Every input, typed, scaled and capped as in training. `values` has all that are asked for."""
    typed = pl.DataFrame({item.name: _typed(values[item.name], item) for item in manifest.asked})
    typed = per_million(typed, manifest.card.libraries)
    return top_coded(typed, manifest.top_codes)[[item.name for item in manifest.card.inputs]]


def unusual_inputs(inputs: pl.DataFrame, manifest: Manifest) -> pl.Series:
    """For each person, the names of the inputs that lie far from all that the model has seen."""
    flags = [pl.lit(None, pl.String)]
    for item in manifest.asked:
        if item.usual and item.usual[0] < item.usual[2]:
            low, _, high = item.usual
            margin, value = FAR_OUTSIDE * (high - low), pl.lit(inputs[item.name].alias("value"))
            is_far = ~value.is_between(
                max(low - margin, low / 3) if low > 0 else low - margin, high + margin
            )
            flags.append(pl.when(is_far).then(pl.lit(item.name)))
    names = pl.concat_str(flags, separator=", ", ignore_nulls=True).replace("", None)
    return inputs.with_columns(names.alias("unusual_inputs"))["unusual_inputs"]


def refuse_other_units(inputs: pl.DataFrame, manifest: Manifest) -> None:
    unitless = {taxon for taxa in manifest.card.libraries for taxon in taxa}
    for item in (item for item in manifest.asked if item.name not in unitless):
        values = inputs[item.name]
        if item.usual is None or item.usual[0] <= 0 or values.count() < SHIFT_PEOPLE:
            continue
        (low, trained, high), median = item.usual, values.quantile(0.5, "linear") or 0.0
        if not min(low, trained / SHIFT_RATIO) <= median <= max(high, trained * SHIFT_RATIO):
            raise BiobankError(
                f"{item.name!r} looks to be in another unit: its median is {median:g}, and in "
                f"training it was {expected_values(item)}. Convert it, or if the shift is real, "
                "accept it (--accept-shift)."
            )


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
    if (unknown := (column.is_not_null() & typed.is_null()).arg_true()).len():
        raise BiobankError(
            f"Person {unknown[0] + 1} has {column[unknown[0]]!r} for {item.name!r}, which the "
            f"model has never seen. It takes {expected_values(item)}."
        )
    return typed.cast(pl.Boolean if item.is_boolean else pl.String)
