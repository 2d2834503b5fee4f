"""Pairs with a known truth."""

import numpy as np
import polars as pl

from biobank_assets.studies.transfer.method import FOLDS, Pairs


def planted_pairs(people=600, seed=0):
    """Analytes 0-3 follow factors of the inputs, 4 a square of one, 5 only age, and 6 nothing."""
    rng = np.random.default_rng(seed)
    factors, age = rng.normal(size=(people, 4)), rng.normal(size=people)
    inputs = np.tile(factors, 3) + age[:, None] + rng.normal(0, 0.2, (people, 12))
    signal = [*factors.T, factors[:, 0] ** 2, age, np.zeros(people)]
    panel = np.column_stack(signal) + rng.normal(0, 0.3, (people, 7))
    frame = pl.DataFrame(inputs, [f"x{i}" for i in range(12)]).with_columns(age=50 + 10 * age)
    person = np.arange(people)
    return Pairs(frame, (panel - panel.mean(0)) / panel.std(0), person % FOLDS, person, ("age",))


ANALYTES = ["a", "b", "c", "d", "square", "aged", "noise"]
