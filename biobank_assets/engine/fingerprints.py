"""Checksums of data and settings. They rest on the content alone, and on no library's hash."""

import hashlib
import json
from array import array
from collections.abc import Iterator
from typing import Any

import polars as pl
from pydantic_core import to_jsonable_python
from xxhash import xxh3_128

_WHOLE_NUMBERS = pl.Boolean, pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt32, pl.UInt64
_FEW_ROWS = 100
"""Below this, a query of Polars costs more than a loop."""


def digest(value: Any) -> str:
    """A checksum of settings objects and JSON values."""
    return hashlib.sha256(json.dumps(value, default=to_jsonable_python).encode()).hexdigest()


def frame_digest(frame: pl.DataFrame) -> str:
    """A checksum of a frame's columns and rows, however they are laid out in memory or on disk."""
    checksum = xxh3_128(repr((frame.height, frame.columns)).encode())
    for column in frame:
        for part in _content(column):
            checksum.update(part)
    return checksum.hexdigest()


def slice_digests(frame: pl.DataFrame, column: str) -> dict[str, str]:
    """The checksum of the rows that share each value of a column, in order of value."""
    slices = frame.partition_by(column, as_dict=True)
    return dict(sorted((str(value), frame_digest(rows)) for (value,), rows in slices.items()))


def _content(column: pl.Series) -> Iterator[Any]:
    """The type, where the nulls are, and the other values' bytes."""
    dtype = column.dtype
    yield type(dtype).__name__.encode()
    if column.has_nulls():
        yield (is_null := column.is_null()).to_numpy()
        column = column.filter(~is_null)
    if isinstance(dtype, pl.Struct):
        yield frame_digest(column.struct.unnest()).encode()
    elif dtype.is_float() or dtype.is_temporal() or dtype in _WHOLE_NUMBERS:
        yield f"{getattr(dtype, 'time_unit', '')} {getattr(dtype, 'time_zone', '')}".encode()
        yield (column.to_physical() if dtype.is_temporal() else column).to_numpy()
    elif dtype.is_nested() or dtype == pl.Binary:
        yield repr(column.to_list()).encode()
    elif len(column) < _FEW_ROWS:
        values = [value.encode() for value in column.cast(pl.String).to_list()]
        yield array("I", map(len, values))
        yield b"".join(values)
    else:
        text = column.cast(pl.String)
        yield text.str.len_bytes().to_numpy()
        yield text.str.join("").item().encode()
