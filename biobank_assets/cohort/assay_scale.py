"""Puts the columns whose assay has changed between releases on the scale of one release."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import polars as pl

from biobank_assets.cohort.cohort import ROW, Cohort
from biobank_assets.storable import Storable


class AssayScale(Storable):
    """How a study reads its cohort: on the scale of this release."""

    release: str
    levels: dict[str, dict[str, str]] = {}
    """The coded categories that it models, and so reads by these labels."""


def scaled_name(column: str, starts: Iterable[str], release: str) -> str:
    """In `Cohort.on_scales`, the name of a column on a release's scale."""
    return f"{column}@{max(start for start in starts if start <= release)}"


def with_levels(cohort: Cohort, levels: Mapping[str, Mapping[str, str]]) -> Cohort:
    """With labels in place of these columns' codes, and true and false for yes and no."""

    def labelled(column: str) -> pl.Expr:
        labels = {float(code): label for code, label in levels[column].items()}
        code = pl.col(column).cast(pl.Float64)
        text = code.replace_strict(labels, default=code.cast(pl.String), return_dtype=pl.String)
        is_yes_no = {label.lower() for label in labels.values()} == {"yes", "no"}
        return text.str.to_lowercase() == "yes" if is_yes_no else text

    modalities = dict(cohort.modalities)
    for modality, columns in cohort.columns.items():
        if coded := [column for column in columns if column in levels]:
            modalities[modality] = modalities[modality].with_columns(map(labelled, coded))
    return replace(cohort, modalities=modalities)


def on_scale(cohort: Cohort, release: str) -> Cohort:
    """The cohort as if every assay had been done by the method of that release."""
    if cohort.on_scales is None:
        return cohort
    held, modalities = set(cohort.on_scales.collect_schema()), dict(cohort.modalities)
    scaled = {c: scaled_name(c, starts, release) for c, starts in cohort.info.assay_scales.items()}
    for modality, columns in cohort.columns.items():
        if changed := [column for column in columns if scaled.get(column) in held]:
            values = cohort.on_scales.select(ROW, *(pl.col(scaled[c]).alias(c) for c in changed))
            others = modalities[modality].drop(changed)
            joined = others.join(values, ROW, "left", maintain_order="left")
            modalities[modality] = joined.select(ROW, *columns)
    info = cohort.info.model_copy(update={"assay_scale": release})
    return replace(cohort, modalities=modalities, info=info)
