"""The rows of a paper's first table: the people analysed, overall and by level of exposure."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from biobank_assets.stats.survey.means import weighted_mean, weighted_sd
from biobank_assets.studies.survival.levels import Levels, categories, is_categorical
from biobank_assets.studies.survival.sample import Sample


def baseline(sample: Sample, variables: pl.DataFrame, levels: Levels) -> Iterator[dict[str, Any]]:
    """Means of numbers and percentages of categories, with the follow-up and the events."""
    outcome = pl.Series("(follow-up years)", sample.time), pl.Series("(event)", sample.event)
    columns = [column for variable in (*variables, *outcome) for column in _numbers(variable)]
    groups = {name: levels.of_row == level for level, name in enumerate(levels.names)}
    for level, rows in ((None, np.ones(len(sample.rows), bool)), *groups.items()):
        weights, clusters = sample.weights[rows], sample.clusters.take(rows)
        for variable, category, values in columns:
            mean = weighted_mean(values[rows], weights, clusters)
            is_number = category is None
            scale = 1 if is_number else 100
            yield {
                "exposure_level": level,
                "variable": variable,
                "category": category,
                "statistic": "mean" if is_number else "percent",
                "estimate": scale * mean.value,
                "se": scale * mean.se if mean.degrees_of_freedom else None,
                "sd": weighted_sd(values[rows], weights) if is_number and mean.n > 1 else None,
                "n": mean.n if is_number else int(values[rows].sum()),
            }


def _numbers(variable: pl.Series) -> Iterator[tuple[str, str | None, np.ndarray]]:
    """The variable itself, or an indicator of each of its categories."""
    if not is_categorical(variable):
        yield variable.name, None, variable.cast(pl.Float64).to_numpy()
        return
    levels = categories(variable)
    for level, name in enumerate(levels.names):
        yield variable.name, name, (levels.of_row == level).astype(float)
