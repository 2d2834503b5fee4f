"""Reads SAS transport files, of version 5 or 8."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from polars_readstat import ScanReadstat, scan_readstat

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
    reader, rows = _whole(path, may_be_empty)
    if not len(rows):
        return pl.DataFrame(schema={c["name"]: pl.String for c in reader.metadata["columns"]})
    columns, start, texts = reader.metadata["columns"], 0, []
    for column in columns:  # the library takes all text for UTF-8
        cells = rows[:, start : (start := start + column["storage_width"])]
        if column["type"] == "Character" and is_wanted(column["name"]):
            padded = np.ascontiguousarray(cells).view(f"S{cells.shape[1]}").ravel()
            text = np.strings.decode(np.strings.rstrip(padded, b" "), encoding)
            texts.append(pl.Series(column["name"], text))
    wanted = [column["name"] for column in columns if is_wanted(column["name"])]
    with _refusing(path):
        return scan_readstat(_FORMAT, reader=reader).select(wanted).collect().with_columns(texts)


def read_labels(path: Path) -> dict[str, Labelled]:
    """Each variable, by its name in upper case. Only the file's header is read."""
    header = b""
    with open_content(path) as stream:
        while not _LAST_HEADER.search(header) and (more := stream.read(_HEADER_CHUNK)):
            header += more
            if not _FIRST_HEADER.match(header):
                raise BiobankError(f"{path.name} is not a SAS transport file. Replace it with one.")
    if not (found := _NAMES_HEADER.search(header)) or not _LAST_HEADER.search(header):
        raise BiobankError(f"{path.name} is cut off. Replace it with a whole copy.")
    start, name = found.start() + _RECORD, slice(88, 120) if b"V8" in found[1] else slice(8, 16)
    count = int(found[2])
    entries = (header[at : at + _ENTRY] for at in range(start, start + count * _ENTRY, _ENTRY))
    return {
        _text(entry[name]).upper(): Labelled(_text(entry[16:56]), is_text=entry[1:2] == b"\2")
        for entry in entries
    }


def _text(padded: bytes) -> str:
    try:
        return padded.decode().strip(" \0")
    except UnicodeDecodeError:
        return padded.decode("cp1252", "replace").strip(" \0")


def count_rows(path: Path) -> int:
    """The number of rows of a whole file."""
    return len(_whole(path)[1])


def _whole(path: Path, may_be_empty: bool = False) -> tuple[ScanReadstat, np.ndarray]:
    """The format states no row count, but a whole file has whole rows, then blank padding."""
    with open_content(path) as stream:
        content = stream.read()
    if not _FIRST_HEADER.match(content):
        raise BiobankError(f"{path.name} is not a SAS transport file. Replace it with one.")
    if (header := _LAST_HEADER.search(content)) and len(content) % _RECORD == 0:
        with _refusing(path):
            reader = ScanReadstat(_FORMAT, data=content, threads=1, preserve_order=True)
            width = reader.metadata["row_length"]
        body = memoryview(content)[header.start() + _RECORD :]
        padding = _RECORD - len(bytes(body[-_RECORD:]).rstrip(b" "))
        rows = -((padding - len(body)) // width)
        if may_be_empty and not body:
            return reader, np.empty((0, width), np.uint8)
        if rows > 0 and rows * width <= len(body):
            return reader, np.frombuffer(body, np.uint8, rows * width).reshape(rows, width)
    raise BiobankError(f"{path.name} is cut off. Replace it with a whole copy.")


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError, ValueError, pl.exceptions.PolarsError) as error:
        cause = str(error).splitlines()[0]
        raise BiobankError(f"{path.name} is damaged ({cause}). Replace it.") from error
