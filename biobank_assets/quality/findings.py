"""What each of the checks that only warn has found. No findings is a pass."""

import polars as pl

from biobank_assets.cohort import Cohort, CohortInfo
from biobank_assets.quality.columns import Description
from biobank_assets.quality.grades import LOW_COVERAGE
from biobank_assets.quality.labels import odd_outcomes
from biobank_assets.quality.tables import CHECKS_ACROSS_RELEASES, CHECKS_OF_A_RELEASE


def of_a_release(release: Cohort, described: Description) -> dict[str, list[str]]:
    columns = described.columns
    outside = _each(
        columns, pl.col("implausible") > 0, "{column_name}: {implausible:,} implausible"
    )
    is_coded = pl.col("suspect_code").is_not_null()
    codes = _each(columns, is_coded, "{column_name}: {suspect_code:g} may be a code for a gap")
    found = outside + codes, described.duplicates, odd_outcomes(release)
    return dict(zip(CHECKS_OF_A_RELEASE, found, strict=True))


def across_releases(
    columns: pl.DataFrame, labels: pl.DataFrame, drift: pl.DataFrame, info: CohortInfo
) -> dict[str, list[str]]:
    is_thin = pl.col("column_name").is_in(info.covariates) & (pl.col("coverage") < LOW_COVERAGE)
    seen = (
        labels.filter(pl.col("samples") > 0)
        .group_by("kind", "name", maintain_order=True)
        .agg(
            varies=pl.when(pl.first("kind") == "outcome")
            .then(pl.col("value").eq("event").any())
            .otherwise(
                pl.col("value").eq("known").any() | (pl.col("value").drop_nulls().n_unique() > 1)
            )
        )
    )
    found = (
        _each(columns, is_thin, "{column_name} is known for {coverage:.0%} in {release}"),
        _each(seen, ~pl.col("varies"), "{kind} {name} has no two classes to tell apart"),
        _each(drift, pl.col("has_drifted"), "{column_name} moves {shift:+.1f} SD in {release}"),
    )
    return dict(zip(CHECKS_ACROSS_RELEASES, found, strict=True))


def _each(rows: pl.DataFrame, is_finding: pl.Expr, sentence: str) -> list[str]:
    return [sentence.format(**row) for row in rows.filter(is_finding).iter_rows(named=True)]
