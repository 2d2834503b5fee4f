"""The files that a table's rows are in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl


@dataclass(frozen=True)
class Part:
    path: Path
    flags: Mapping[str, bool] = field(default_factory=dict)
    """Columns that the file lacks, with the value that all its rows have."""

    def scan(self) -> pl.LazyFrame:
        rows = pl.scan_parquet(self.path, glob=False, hive_partitioning=False)
        return rows.with_columns(**self.flags) if self.flags else rows


@dataclass(frozen=True)
class Gathered:
    """An output whose rows are all in other steps' files, which the store links to."""

    rows: pl.DataFrame
    """Those to check together. A lone part has been checked already, and gives only its columns."""
    parts: Sequence[Part]
