"""Reads SAS transport files."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
from polars_readstat import ScanReadstat, scan_readstat

from biobank_assets.errors import BiobankError
from biobank_assets.sources.content import open_content

_RECORD = 80
_FIRST_HEADER = b"HEADER RECORD*******LIBRARY HEADER RECORD"
_LAST_HEADER = b"HEADER RECORD*******OBS     HEADER RECORD"
_FORMAT = "content.xpt"  # the library tells the format from a name


def read_xpt(path: Path, is_wanted: Callable[[str], bool] = bool) -> pl.DataFrame:
    """The wanted variables of a whole file. Their names are made upper-case first."""
    reader, _ = _whole(path)
    names = [column["name"] for column in reader.metadata["columns"]]
    wanted = {name: name.upper() for name in names if is_wanted(name.upper())}
    with _refusing(path):
        rows = scan_readstat(_FORMAT, reader=reader).select(list(wanted)).collect()
    return rows.rename(wanted)


def count_rows(path: Path) -> int:
    """The number of rows of a whole file."""
    return _whole(path)[1]


def _whole(path: Path) -> tuple[ScanReadstat, int]:
    """The format states no row count, but a whole file has whole rows, then blank padding."""
    with open_content(path) as stream:
        content = stream.read()
    if not content.startswith(_FIRST_HEADER):
        raise BiobankError(f"{path.name} is not a SAS transport file. Replace it with CDC's file.")
    header = content.find(_LAST_HEADER)
    if header >= 0 and len(content) % _RECORD == 0:
        with _refusing(path):
            reader = ScanReadstat(_FORMAT, data=content, threads=1, preserve_order=True)
            width = reader.metadata["row_length"]
        body = memoryview(content)[header + _RECORD :]
        padding = _RECORD - len(bytes(body[-_RECORD:]).rstrip(b" "))
        rows = -((padding - len(body)) // width)
        if rows > 0 and rows * width <= len(body):
            return reader, rows
    raise BiobankError(f"{path.name} is cut off. Replace it with a whole copy.")


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError, ValueError, pl.exceptions.PolarsError) as error:
        cause = str(error).splitlines()[0]
        raise BiobankError(f"{path.name} is damaged ({cause}). Replace it.") from error
