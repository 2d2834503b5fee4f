"""Total-sum scaling: counts become counts per million, so that no model learns sequencing depth."""

from collections.abc import Collection, Iterable

import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.errors import BiobankError

Libraries = tuple[tuple[str, ...], ...]
"""For each modality of counts, the columns whose sum is a sample's library size."""


def normalised(
    cohort: Cohort, names: str | Iterable[str], predicts: Collection[str] = ()
) -> pl.DataFrame:
    """What `Cohort.select` gives, with counts per million."""
    names = [names] if isinstance(names, str) else list(names)
    values, located = cohort.select(names), cohort.locate(names)
    for modality, taxa in libraries_of(cohort, names, predicts).items():
        scaled = per_million(cohort.select(modality), (taxa,))
        values = values.with_columns(c for c in scaled if located.get(c.name) == modality)
    return values


def libraries_of(
    cohort: Cohort, names: Iterable[str], predicts: Collection[str] = ()
) -> dict[str, tuple[str, ...]]:
    """The taxa whose sum is the library size, by modality of counts among those named.

    A predicted taxon is left out, or the total would leak it.
    """
    used, predicted = set(cohort.locate(names).values()), set(predicts)
    found = {
        modality: tuple(taxon for taxon in cohort.columns[modality] if taxon not in predicted)
        for modality in cohort.info.counts
        if modality in used
    }
    return {modality: taxa for modality, taxa in found.items() if len(taxa) > 1}


def per_million(values: pl.DataFrame, libraries: Libraries) -> pl.DataFrame:
    """Scales each library to a million reads. A sample with none gets nulls."""
    for taxa in libraries:
        counts = [values[taxon].cast(pl.Float64).fill_nan(None) for taxon in taxa]
        if wrong := next((c.name for c in counts if ((c < 0) | c.is_infinite()).any()), None):
            raise BiobankError(
                f"{wrong!r} has a negative or infinite count. Give raw counts or relative "
                "abundances, or remove `values: counts` from the modality."
            )
        depth = pl.DataFrame(counts).sum_horizontal().replace(0.0, None)
        values = values.with_columns([column / depth * 1e6 for column in counts])
    return values
