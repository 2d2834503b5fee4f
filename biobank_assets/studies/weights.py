"""A linear model as a table, in the layout that a term's `weights` reads."""

import numpy as np
import polars as pl

from biobank_assets.stats.preprocess import Feature, Preprocessor

INTERCEPT = "(intercept)"

_SCHEMA = {
    "column": pl.String,
    "transform": pl.String,
    **dict.fromkeys(("floor", "fill", "center", "sd"), pl.Float64),
}


def weight_rows(preprocessor: Preprocessor, coef: np.ndarray, **keys: str) -> pl.DataFrame:
    """The score is the sum of weight * (transform(max(x, floor)) - center) / sd."""
    features = pl.DataFrame(list(map(_described, preprocessor.features)), _SCHEMA, orient="row")
    return _keyed(features.insert_column(1, pl.Series("weight", coef, pl.Float64)), keys)


def constant_row(name: str, value: float, **keys: str) -> pl.DataFrame:
    row = pl.DataFrame([{"column": name}], _SCHEMA)
    return _keyed(row.insert_column(1, pl.Series("weight", [float(value)])), keys)


def _described(feature: Feature) -> tuple[str | float | None, ...]:
    transform = None if feature.log_floor is None else "log"
    return feature.name, transform, feature.log_floor, feature.median, feature.mean, feature.sd


def _keyed(rows: pl.DataFrame, keys: dict[str, str]) -> pl.DataFrame:
    return rows.select(*(pl.lit(value).alias(key) for key, value in keys.items()), pl.all())
