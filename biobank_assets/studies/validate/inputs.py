"""How a cohort's inputs differ from those that trained a model."""

from collections.abc import Collection

import polars as pl

from biobank_assets.cohort.counts import Libraries
from biobank_assets.cohort.matching import Pairing
from biobank_assets.stats.aggregates import FEWEST, middle
from biobank_assets.stats.preprocess import is_gap
from biobank_assets.studies.card import Input, ModelCard
from biobank_assets.studies.plausibility import shift_in_sds
from biobank_assets.studies.validate import tables
from biobank_assets.studies.validate.validation_set import Row, Rows


def describe(
    card: ModelCard,
    libraries: Libraries,
    pairing: Pairing,
    inputs: pl.DataFrame,
    shifted: Collection[str],
) -> Rows:
    statuses = dict.fromkeys(shifted, "shifted") | dict.fromkeys(pairing.absent, "absent")
    statuses |= dict.fromkeys(pairing.undetected, "undetected")
    # A model that scales its own counts has them on its card as reads, so they cannot be compared.
    as_reads = {taxon for taxa in set(libraries) - set(card.libraries) for taxon in taxa}
    for item in card.inputs:
        present = inputs[item.name].filter(~is_gap(inputs[item.name]))
        row = {
            "input": item.name,
            "column_name": pairing.in_target.get(item.name),
            "status": statuses.get(item.name, "ok"),
            "n": len(present),
            "missing_share": round(1 - len(present) / inputs.height, 2),
        }
        is_comparable = len(present) >= FEWEST and item.name not in as_reads
        yield tables.INPUTS, row | (_compared(present, item) if is_comparable else {})


def _compared(present: pl.Series, item: Input) -> Row:
    if item.categories is not None:
        return {"unusual_share": (~present.cast(pl.String).is_in(item.categories)).mean()}
    if item.usual is None:
        return {}
    values = present.cast(pl.Float64)
    return {
        "training_median": item.usual[1],
        "median": float(f"{middle(values.to_numpy()):.3g}"),
        "shift_sd": shift_in_sds(values, item),
        "unusual_share": (~values.is_between(item.usual[0], item.usual[2])).mean(),
    }
