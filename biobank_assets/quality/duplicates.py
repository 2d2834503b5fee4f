"""Finds measurements that were copied: to another person, or to another column."""

import zlib
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

_LEAST_BITS = 100
"""The least entropy at which two samples cannot agree by chance."""
CONTINUOUS_VALUES = 10
"""A column with fewer different values tells nothing of copies."""


class Duplicates:
    """Takes in one modality, a block of columns at a time."""

    def __init__(self, person_ids: pl.Series) -> None:
        self._person_ids = person_ids
        self._hashes = np.zeros(len(person_ids), np.uint64)
        self._bits = np.zeros(len(person_ids), np.float32)
        self._columns: dict[tuple[int, float], list[str]] = defaultdict(list)

    def add(self, names: Sequence[str], values: np.ndarray, distinct: np.ndarray) -> None:
        """`values` has a row for each column, and `distinct` counts its different numbers."""
        for row in np.flatnonzero(distinct >= CONTINUOUS_VALUES).tolist():
            column = values[row]
            bits = column.view(np.uint64)
            self._hashes ^= bits ^ (bits >> 32)
            self._hashes *= np.uint64(0x9E3779B97F4A7C15)
            self._bits += (np.abs(column) > 0) * np.log2(distinct[row], dtype=np.float32)
            self._columns[zlib.crc32(column.data), bits.sum()].append(names[row])

    def findings(self) -> list[str]:
        rows = pl.DataFrame({"hash": self._hashes, "person": self._person_ids})
        people = rows.filter(self._bits >= _LEAST_BITS).unique()
        copied = people["hash"].is_duplicated().sum()
        found = [f"{copied:,} people have exactly the values of another"] if copied else []
        return found + [" = ".join(names) for names in self._columns.values() if len(names) > 1]
