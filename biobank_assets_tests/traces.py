"""Unpacks files, however deep, and searches them for one person."""

import base64
import io
import re
import sqlite3
import zipfile
import zlib
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property

import duckdb
import numpy as np
import polars as pl

_NUMBER = re.compile(r"(?<![\w.])\d+(?:,\d+)*(?:\.\d+)?(?:[eE][-+]?\d+)?(?!\w|\.\d)")
_BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{4}){50,}(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
_SINGLE_PRECISION = 2e-7


@dataclass(frozen=True)
class Person:
    """Their unmistakable cells, by column."""

    words: dict[str, str]
    numbers: dict[str, float]

    def found_in(self, parts):
        """The columns of theirs that any of these texts and arrays gives away."""
        parts = list(parts)
        text = "\n".join(part for part in parts if isinstance(part, str))
        written = {
            n for m in set(_NUMBER.findall(text)) for n in (m.replace(",", ""), *m.split(","))
        }
        arrays = (np.ravel(part) for part in parts if not isinstance(part, str))
        values = np.unique(abs(np.concatenate([list(map(float, written)), *arrays])))
        text = text.lower()
        return {name for name, word in self.words.items() if word.lower() in text} | {
            name
            for name, forms in self._forms.items()
            if np.isclose(values[:, None], forms, _SINGLE_PRECISION, atol=0).any()
        }

    @cached_property
    def _forms(self):
        """Each number, and each rounding or logarithm of it that could be nobody else's."""

        def forms(x):
            fewest_digits, logarithms = (3, [np.log(x)]) if x > 1e6 else (5, [])
            return [x, *logarithms, *(float(f"{x:.{n}g}") for n in range(fewest_digits, 8))]

        return {name: forms(abs(number)) for name, number in self.numbers.items()}


def parts_of(path):
    """A file's texts and arrays. A database's bytes count too, since they keep deleted rows."""
    content = path.read_bytes()
    if content[8:12] == b"DUCK":
        yield from _of_duckdb(path)
    elif content.startswith(b"SQLite format 3"):
        yield from _of_sqlite(path)
    yield from unpacked(content)


def unpacked(content):
    if content.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for name in archive.namelist():
                yield from unpacked(archive.read(name))
    elif content.startswith(b"\x93NUMPY"):
        array = np.load(io.BytesIO(content))
        if array.itemsize == 1:
            yield from unpacked(array.tobytes())
        else:
            yield array if array.dtype.kind == "f" else str(array.tolist())
    elif content.startswith(b"PAR1"):
        yield from _of_frame(pl.read_parquet(content))
        yield _printable(content)
    else:
        with suppress(zlib.error):
            content = zlib.decompress(content, wbits=zlib.MAX_WBITS | 32)
        text = _printable(content)
        yield _BASE64.sub(" ", text)
        for packed in _BASE64.findall(text):
            yield from unpacked(base64.b64decode(packed))


def _printable(content):
    return b" ".join(re.findall(rb"[ -~]{3,}", content.replace(b"\0" * 64, b" "))).decode()


def _of_frame(frame):
    for column in frame:
        if column.dtype.is_float():
            yield column.drop_nulls().to_numpy()
        else:
            yield " ".join(set(map(str, column.to_list())))


def _of_duckdb(path):
    with duckdb.connect(path, read_only=True) as database:
        listed = database.sql("SELECT table_schema, table_name FROM information_schema.tables")
        for schema, name in listed.fetchall():
            yield from _of_frame(database.sql(f'FROM "{schema}"."{name}"').pl())


def _of_sqlite(path):
    with closing(sqlite3.connect(path)) as database:
        for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
            for cell in {
                cell for row in database.execute(f'SELECT * FROM "{name}"') for cell in row
            }:
                yield from unpacked(cell if isinstance(cell, bytes) else str(cell).encode())
