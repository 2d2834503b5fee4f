"""Grades each column as an input, from all that the report has found."""

import polars as pl

from biobank_assets.cohort import CohortInfo
from biobank_assets.quality.tables import PROHIBITED, QUALIFIED, UNAVAILABLE, USABLE

LOW_COVERAGE = 0.8
UNEVEN_COVERAGE = 0.2
"""The difference in coverage between two subgroups that qualifies a column."""
SMALL_SUBGROUP = 100

_COLUMN = ["modality", "column_name"]


def grade(
    columns: pl.DataFrame, missingness: pl.DataFrame, drift: pl.DataFrame, info: CohortInfo
) -> pl.DataFrame:
    """One row for each column of any release."""
    releases, name = columns["release"].n_unique(), pl.col("column_name")
    drifted = (
        drift.filter("has_drifted").group_by(_COLUMN).agg(drifts=pl.col("release").str.join(", "))
    )
    facts = (
        _facts(columns)
        .join(drifted, _COLUMN, "left", maintain_order="left")
        .join(_uneven(missingness), _COLUMN, "left", maintain_order="left")
    )
    defines: dict[str, list[str]] = {}
    for target, sources in info.defined_by.items():
        for source in sources:
            defines.setdefault(source, []).append(target)
    qualifications = [
        _when(
            pl.col("releases") < releases, f"measured in {{}} of {releases} releases", "releases"
        ),
        _when(
            pl.col("coverage") < LOW_COVERAGE, "missing for {}%", _percent(1 - pl.col("coverage"))
        ),
        pl.format("missing unevenly by {}", "uneven"),
        _when(pl.col("implausible") > 0, "{} implausible values", "implausible"),
        pl.format("{} may be a code for a gap", "suspect_code"),
        pl.format("drifts in {}", "drifts"),
        pl.format("calls for {}", _narrow_weights(info)),
        pl.format(
            "cannot predict {}", _looked_up(name, {k: ", ".join(v) for k, v in defines.items()})
        ),
    ]
    verdicts = {
        PROHIBITED: _looked_up(name, info.barred),
        UNAVAILABLE: pl.when(pl.col("releases") == 0)
        .then(pl.lit("no studied sample has a value"))
        .when("is_constant")
        .then(pl.lit("every studied sample has the same value")),
        QUALIFIED: pl.concat_str(qualifications, separator="; ", ignore_nulls=True).replace(
            "", None
        ),
    }
    grades = [pl.when(reason.is_not_null()).then(pl.lit(g)) for g, reason in verdicts.items()]
    return facts.select(
        *_COLUMN,
        grade=pl.coalesce(*grades, pl.lit(USABLE)),
        reasons=pl.coalesce(*verdicts.values()),
        releases="releases",
        coverage="coverage",
        weight=pl.col("weights").list.join(", ").replace("", None),
    )


def _facts(columns: pl.DataFrame) -> pl.DataFrame:
    is_measured = pl.col("measured") > 0
    return columns.group_by(_COLUMN, maintain_order=True).agg(
        releases=is_measured.sum().cast(pl.Int64),
        coverage=(pl.sum("measured") / pl.col("samples").filter(is_measured).sum()).fill_nan(None),
        is_constant=pl.col("is_constant").filter(is_measured).all()
        & (pl.col("median").filter(is_measured).n_unique() == 1),
        implausible=pl.sum("implausible"),
        suspect_code=pl.max("suspect_code").cast(pl.Int64),
        weights=pl.col("weight").filter(is_measured).drop_nulls().unique().sort(),
    )


def _uneven(missingness: pl.DataFrame) -> pl.DataFrame:
    """The groupings by which a column's coverage differs, in the releases that measured it."""
    return (
        missingness.filter(pl.sum("measured").over(*_COLUMN, "release") > 0)
        .group_by(*_COLUMN, "grouping", "subgroup")
        .agg(pl.sum("samples"), coverage=pl.sum("measured") / pl.sum("samples"))
        .filter(pl.col("samples") >= SMALL_SUBGROUP)
        .group_by(*_COLUMN, "grouping")
        .agg(gap=pl.max("coverage") - pl.min("coverage"))
        .filter(pl.col("gap") > UNEVEN_COVERAGE)
        .group_by(_COLUMN)
        .agg(uneven=pl.col("grouping").sort().str.join(" and "))
    )


def _narrow_weights(info: CohortInfo) -> pl.Expr:
    """The weights of subsamples among a column's, or null."""
    wide = info.design.samples_around(info.design.default_weight) if info.design else []
    narrow = pl.col("weights").list.filter(~pl.element().is_in(wide))
    return narrow.list.join(", ").replace("", None)


def _when(condition: pl.Expr, text: str, value: str | pl.Expr) -> pl.Expr:
    return pl.when(condition).then(pl.format(text, value))


def _percent(share: pl.Expr) -> pl.Expr:
    return (100 * share).round().cast(pl.Int64)


def _looked_up(key: pl.Expr, texts: dict[str, str]) -> pl.Expr:
    return key.replace_strict(texts, default=None, return_dtype=pl.String)
