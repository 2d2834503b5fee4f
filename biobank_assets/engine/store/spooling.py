"""Writes an output that is too large to hold, a few rows at a time."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from biobank_assets.engine.fingerprints import digest, frame_digest


@dataclass(frozen=True)
class Spooled:
    """A Parquet file, ready to be moved into the store."""

    path: Path
    digest: str
    rows: int


def spool(parts: Iterable[pl.DataFrame], path: Path) -> Spooled:
    """There is at least one part, and all have the same columns."""
    from pyarrow.parquet import ParquetWriter

    digests, rows, writer = [], 0, None
    with ExitStack() as files:
        for part in parts:
            table = part.to_arrow()
            writer = writer or files.enter_context(
                ParquetWriter(path, table.schema, compression="lz4", use_dictionary=False)
            )
            writer.write_table(table)
            digests.append(frame_digest(part))
            rows += part.height
    return Spooled(path, digests[0] if len(digests) == 1 else digest(digests), rows)
