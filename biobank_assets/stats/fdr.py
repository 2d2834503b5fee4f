"""Control of the false discovery rate."""

import polars as pl


def q_values(p_value: str | pl.Expr, *family: str) -> pl.Expr:
    """Benjamini-Hochberg q-values within each family. A null or NaN p-value is not a test."""
    p = (pl.col(p_value) if isinstance(p_value, str) else p_value).fill_nan(None)
    scaled = p * p.count() / p.rank("max")
    least_above = scaled.cum_min().over(partition_by=family or pl.lit(0), order_by=-p)
    return least_above.clip(upper_bound=1).alias("q_value")
