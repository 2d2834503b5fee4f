"""Faults under which no result of a release could be trusted."""

from collections.abc import Iterator

import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.cohort import ROW
from biobank_assets.cohort.expressions import evaluate

MOST_IMPLAUSIBLE = 0.2
"""A greater share of values outside a column's window means another unit or coding."""


def violations(release: Cohort, columns: pl.DataFrame) -> list[str]:
    """Each as a sentence with its remedy. `columns` is the release's description."""
    return [*_repeats(release), *_labels(release), *_design(release), *_windows(columns)]


def _repeats(release: Cohort) -> Iterator[str]:
    if count := len(release) - release.samples["sample_id"].n_unique():
        yield f"{count:,} samples repeat the id of another. Give each its own."
    outcomes = release.outcomes.select(
        repeated=pl.len() - pl.struct(ROW, "disease").n_unique(),
        negative=((pl.col("time_years") < 0) & ~pl.col("is_prevalent")).sum(),
    ).collect()
    if count := outcomes["repeated"].item():
        yield f"{count:,} outcomes repeat a sample and disease. Keep the first event of each."
    if count := outcomes["negative"].item():
        yield f"{count:,} outcomes have a negative time. Correct them, or mark them as prevalent."


def _labels(release: Cohort) -> Iterator[str]:
    for name, rule in release.info.label_rules.items():
        if name not in release.label_names:
            continue
        label, expected = release.label(name), evaluate(release, rule)
        is_text = pl.String in (label.dtype, expected.dtype)
        common = pl.String if is_text else pl.Float64
        if count := (label.cast(common) != expected.cast(common)).sum():
            yield (
                f"Label {name!r} disagrees with its source, {rule}, in {count:,} samples. "
                "Correct the label or the source."
            )


def _design(release: Cohort) -> Iterator[str]:
    if release.info.design is None:
        return
    design = release.select("design")
    if design["stratum"].has_nulls() or design["psu"].has_nulls():
        yield "Some samples have no stratum or PSU. Fetch the whole survey file again."
    elif (design.group_by("stratum").agg(pl.n_unique("psu"))["psu"] < 2).any():
        yield "A stratum has only one PSU, so rows are lost. Fetch the whole survey file again."
    for name in release.info.design.weights:
        if name in design and (design[name] < 0).any():
            yield f"{name} has negative values. Check the variable that it is read from."


def _windows(columns: pl.DataFrame) -> Iterator[str]:
    outside = columns.filter(
        pl.col("window_low").is_not_null(),
        pl.col("implausible") > MOST_IMPLAUSIBLE * pl.col("measured"),
        pl.col("implausible") > 1,
    )
    for row in outside.iter_rows(named=True):
        yield (
            "{implausible:,} of the {measured:,} values of {column_name!r} are outside its "
            "plausible window, {window_low:g} to {window_high:g}. Check its unit and its codes."
        ).format(**row)
