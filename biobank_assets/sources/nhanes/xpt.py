"""Reads SAS transport files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
from polars_readstat import ScanReadstat, read_readstat

from biobank_assets.errors import BiobankError
from biobank_assets.sources.content import open_content

_RECORD = 80
_FIRST_HEADER = b"HEADER RECORD*******LIBRARY HEADER RECORD"
_LAST_HEADER = b"HEADER RECORD*******OBS     HEADER RECORD"
_FORMAT = "content.xpt"  # the library tells the format from a name


def read_xpt(path: Path) -> pl.DataFrame:
    """The rows of a whole file, with upper-case variable names."""
    content, _ = _whole(path)
    with _refusing(path):
        return read_readstat(_FORMAT, data=content, preserve_order=True).rename(str.upper)


def count_rows(path: Path) -> int:
    """The number of rows of a whole file."""
    return _whole(path)[1]


def _whole(path: Path) -> tuple[bytes, int]:
    """The format states no row count, but a whole file has whole rows, then blank padding."""
    with open_content(path) as stream:
        content = stream.read()
    if not content.startswith(_FIRST_HEADER):
        raise BiobankError(f"{path.name} is not a SAS transport file. Replace it with CDC's file.")
    header = content.find(_LAST_HEADER)
    if header >= 0 and len(content) % _RECORD == 0:
        with _refusing(path):
            width = ScanReadstat(_FORMAT, data=content).metadata["row_length"]
        body = memoryview(content)[header + _RECORD :]
        padding = _RECORD - len(bytes(body[-_RECORD:]).rstrip(b" "))
        rows = -((padding - len(body)) // width)
        if rows > 0 and rows * width <= len(body):
            return content, rows
    raise BiobankError(f"{path.name} is cut off. Replace it with a whole copy.")


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError, ValueError, pl.exceptions.PolarsError) as error:
        cause = str(error).splitlines()[0]
        raise BiobankError(f"{path.name} is damaged ({cause}). Replace it.") from error
