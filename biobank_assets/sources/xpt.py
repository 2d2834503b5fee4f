"""Reads SAS transport files, of version 5 or 8."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.sources.content import open_content

_RECORD = 80
_FIRST_HEADER = re.compile(rb"HEADER RECORD\*{7}(LIBRARY|LIBV8  ) HEADER RECORD")
_LAST_HEADER = re.compile(rb"HEADER RECORD\*{7}(OBS    |OBSV8  ) HEADER RECORD")
_NAMES_HEADER = re.compile(rb"HEADER RECORD\*{7}(NAMESTR|NAMSTV8) HEADER RECORD!{7}(\d{10})")
_ENTRY, _HEADER_CHUNK = 140, 1 << 14
_FORMAT = "content.xpt"  # the library tells the format from a name


class Labelled(NamedTuple):
    """A variable, as a file's header describes it."""

    label: str
    is_text: bool


def read_xpt(
    path: Path,
    is_wanted: Callable[[str], bool] = bool,
    encoding: str = "cp1252",
    *,
    may_be_empty: bool = False,
) -> pl.DataFrame:
    """The wanted variables of a whole file."""
    content, rows = _whole(path, may_be_empty)
    entries, start, texts = _entries(content), 0, []
    if not len(rows):
        return pl.DataFrame(schema=dict.fromkeys(entries, pl.String))
    for name, entry in entries.items():  # the libraries take all text for UTF-8, or for Latin-1
        cells = rows[:, start : (start := start + _width(entry))]
        if _is_text(entry) and is_wanted(name):
            padded = np.ascontiguousarray(cells).view(f"S{cells.shape[1]}").ravel()
            texts.append(
                pl.Series(name, np.strings.decode(np.strings.rstrip(padded, b" "), encoding))
            )
    with _refusing(path):
        return _decoded(content, list(filter(is_wanted, entries))).with_columns(texts)


def _decoded(content: bytes, wanted: list[str]) -> pl.DataFrame:
    """polars-readstat is the faster, but has no build for Linux on ARM."""
    try:
        from polars_readstat import ScanReadstat, scan_readstat
    except ModuleNotFoundError:
        import pyreadstat

        options: dict[str, Any] = {"encoding": "latin1", "output_format": "polars"}
        try:
            rows = pyreadstat.read_xport(BytesIO(content), usecols=wanted, **options)[0]
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
            raise ValueError(error) from error
        return pl.DataFrame(rows).select(wanted)
    reader = ScanReadstat(_FORMAT, data=content, threads=1, preserve_order=True)
    return scan_readstat(_FORMAT, reader=reader).select(wanted).collect()


def read_labels(path: Path) -> dict[str, Labelled]:
    """Each variable, by its name in upper case. Only the file's header is read."""
    header = b""
    with open_content(path) as stream:
        while not _LAST_HEADER.search(header) and (more := stream.read(_HEADER_CHUNK)):
            header += more
            if not _FIRST_HEADER.match(header):
                raise BiobankError(f"{path.name} is not a SAS transport file. Replace it with one.")
    if not (_NAMES_HEADER.search(header) and _LAST_HEADER.search(header)):
        raise BiobankError(f"{path.name} is cut off. Replace it with a whole copy.")
    entries = _entries(header).items()
    return {name.upper(): Labelled(_text(entry[16:56]), _is_text(entry)) for name, entry in entries}


def _entries(header: bytes) -> dict[str, bytes]:
    """The header's record of each variable. None are found in a damaged one."""
    if not (found := _NAMES_HEADER.search(header)):
        return {}
    start, name = found.start() + _RECORD, slice(88, 120) if b"V8" in found[1] else slice(8, 16)
    places = range(start, start + int(found[2]) * _ENTRY, _ENTRY)
    return {_text(entry[name]): entry for entry in (header[at : at + _ENTRY] for at in places)}


def _is_text(entry: bytes) -> bool:
    return entry[1:2] == b"\2"


def _width(entry: bytes) -> int:
    return int.from_bytes(entry[4:6])


def _text(padded: bytes) -> str:
    try:
        return padded.decode().strip(" \0")
    except UnicodeDecodeError:
        return padded.decode("cp1252", "replace").strip(" \0")


def count_rows(path: Path) -> int:
    """The number of rows of a whole file."""
    return len(_whole(path)[1])


def _whole(path: Path, may_be_empty: bool = False) -> tuple[bytes, np.ndarray]:
    """The format states no row count, but a whole file has whole rows, then blank padding."""
    with open_content(path) as stream:
        content = stream.read()
    if not _FIRST_HEADER.match(content):
        raise BiobankError(f"{path.name} is not a SAS transport file. Replace it with one.")
    if (header := _LAST_HEADER.search(content)) and len(content) % _RECORD == 0:
        if not (width := sum(map(_width, _entries(content).values()))):
            raise BiobankError(f"{path.name} is damaged (it lists no variable). Replace it.")
        body = memoryview(content)[header.start() + _RECORD :]
        padding = _RECORD - len(bytes(body[-_RECORD:]).rstrip(b" "))
        rows = -((padding - len(body)) // width)
        if may_be_empty and not body:
            return content, np.empty((0, width), np.uint8)
        if rows > 0 and rows * width <= len(body):
            return content, np.frombuffer(body, np.uint8, rows * width).reshape(rows, width)
    raise BiobankError(f"{path.name} is cut off. Replace it with a whole copy.")


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError, ValueError, pl.exceptions.PolarsError) as error:
        cause = str(error).splitlines()[0]
        raise BiobankError(f"{path.name} is damaged ({cause}). Replace it.") from error
