"""How far each column moves from one release to the next."""

import polars as pl

from biobank_assets.ordering import natural_order
from biobank_assets.stats.summaries import NORMAL_IQR

LARGE_SHIFT = 0.5
"""In standard deviations."""
BEYOND_CHANCE = 5
"""In standard errors of a mean; a median's are a quarter larger."""

_COLUMN = ["modality", "column_name"]
_LEAST_SHARE_SD = 0.1


def drift(columns: pl.DataFrame, shares: pl.DataFrame) -> pl.DataFrame:
    """Numbers are compared by median and quartiles, and each category of a text by its share."""
    in_order = pl.col("release").cast(pl.Enum(sorted(set(columns["release"]), key=natural_order)))
    measured = columns.filter(pl.col("measured") > 1).sort(in_order, maintain_order=True)
    pairs = measured.with_columns(
        pl.exclude(_COLUMN).shift().over(_COLUMN).name.prefix("previous_")
    )
    pairs = pairs.drop_nulls("previous_release")
    moves = pl.concat([_of_numbers(pairs), _of_categories(pairs, shares)], how="diagonal")
    size = pl.col("shift").abs()
    chance = (1 / pl.col("measured") + 1 / pl.col("previous_measured")).sqrt()
    return (
        moves.filter(pl.col("shift").is_finite())
        .sort(*_COLUMN, "release", -size, "category")
        .unique([*_COLUMN, "release"], keep="first", maintain_order=True)
        .select(
            "release",
            *_COLUMN,
            "previous_release",
            "category",
            "shift",
            has_drifted=(size > LARGE_SHIFT) & (size > BEYOND_CHANCE * chance),
        )
    )


def _of_numbers(pairs: pl.DataFrame) -> pl.DataFrame:
    """The standardised difference of medians, or of means where most values are equal."""
    now, before = (
        (pl.col(f"{when}upper_quartile") - pl.col(f"{when}lower_quartile")) / NORMAL_IQR
        for when in ("", "previous_")
    )
    has_spread = (pl.col("lower_quartile") < pl.col("median")) & (
        pl.col("median") < pl.col("upper_quartile")
    )
    robust = _shift(pl.col("median") - pl.col("previous_median"), now, before)
    plain = _shift(pl.col("mean") - pl.col("previous_mean"), pl.col("sd"), pl.col("previous_sd"))
    return pairs.with_columns(shift=pl.when(has_spread).then(robust).otherwise(plain).fill_nan(0))


def _of_categories(pairs: pl.DataFrame, shares: pl.DataFrame) -> pl.DataFrame:
    """The standardised difference of each share. A category that a release lacks has 0."""
    keys = [*_COLUMN, "category"]
    earlier = shares.rename({"release": "previous_release", "share": "previous_share"})
    both = (
        pairs.join(shares.select(keys).unique(), _COLUMN)
        .join(shares, [*keys, "release"], "left")
        .join(earlier, [*keys, "previous_release"], "left")
    )
    now, before = pl.col("share").fill_null(0), pl.col("previous_share").fill_null(0)
    sds = ((p * (1 - p)).sqrt().clip(_LEAST_SHARE_SD) for p in (now, before))
    return both.with_columns(shift=_shift(now - before, *sds))


def _shift(move: pl.Expr, sd: pl.Expr, previous_sd: pl.Expr) -> pl.Expr:
    return move / ((sd**2 + previous_sd**2) / 2).sqrt()
