"""Seeded splits by person. A person's part depends on their id, so new people move nobody."""

from collections.abc import Sequence
from zlib import crc32

import numpy as np
import polars as pl
from numpy.typing import NDArray

_GOLDEN_RATIO = 0x9E3779B97F4A7C15


def positions(person_ids: pl.Series, seed: int = 0) -> NDArray[np.float64]:
    """Each person's place in [0, 1): uniform, and the same on every machine."""
    mixed = np.array([crc32(person.encode()) for person in person_ids.cast(pl.String)], np.uint64)
    # SplitMix64, since checksums of neighbouring ids are related.
    mixed += np.uint64((seed + 1) * _GOLDEN_RATIO % 2**64)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    mixed ^= mixed >> np.uint64(31)
    return (mixed >> np.uint64(11)) / 2.0**53


def split(
    person_ids: pl.Series, shares: Sequence[float], seed: int = 0, strata: pl.Series | None = None
) -> NDArray[np.int64]:
    """The index of each row's part, for parts of the given shares, such as (0.7, 0.15, 0.15).

    With `strata`, the people of each stratum (that of their first row) are divided in those shares
    exactly. New people can then move others.
    """
    place = positions(person_ids, seed)
    if strata is not None:
        rows = pl.DataFrame({"person": person_ids, "stratum": strata, "place": place})
        people = rows.unique("person", keep="first", maintain_order=True).with_columns(
            place=((pl.col("place").rank("ordinal") - 0.5) / pl.len()).over("stratum")
        )
        placed = rows.select("person").join(people, "person", maintain_order="left")
        place = placed["place"].to_numpy()
    edges = np.cumsum(shares)[:-1] / np.sum(shares)
    return np.searchsorted(edges, place, side="right")


def folds(
    person_ids: pl.Series, count: int = 5, seed: int = 0, strata: pl.Series | None = None
) -> NDArray[np.int64]:
    """The fold of each row, from 0."""
    return split(person_ids, [1] * count, seed, strata)
