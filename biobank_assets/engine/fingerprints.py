"""Checksums of data, settings and source code."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import polars as pl
from pydantic_core import to_jsonable_python

_PACKAGE = Path(__file__).parents[1]
_MODULE_NAME = re.compile(r"biobank_assets((?:\.\w+)+)(?: import (\([^)]*\)|.*))?")


def digest(value: Any) -> str:
    """A checksum of settings objects and JSON values."""
    return hashlib.sha256(json.dumps(value, default=to_jsonable_python).encode()).hexdigest()


def frame_digest(frame: pl.DataFrame) -> str:
    """A checksum of a frame's columns and rows, however they are laid out in memory or on disk."""
    rows = frame.hash_rows().to_numpy().tobytes() if frame.width else b""
    return hashlib.sha256(str(frame.schema).encode() + rows).hexdigest()


def slice_digests(frame: pl.DataFrame, column: str) -> dict[str, str]:
    """The checksum of the rows that share each value of a column, in order of value."""
    slices = frame.partition_by(column, as_dict=True)
    return dict(sorted((str(value), frame_digest(rows)) for (value,), rows in slices.items()))


def code_version(function: Callable[..., Any]) -> str:
    """A checksum of the function's module, all of this package that it names, and their data."""
    while isinstance(function, partial):
        function = function.func
    return _module_version(Path(function.__code__.co_filename))


@cache
def _module_version(module: Path) -> str:
    reached, pending = {module}, [module]
    while pending:
        found = _read_module(pending.pop())[1] - reached
        reached |= found
        pending += found
    return digest(sorted(_read_module(path)[0] for path in reached))


@cache
def _read_module(path: Path) -> tuple[str, frozenset[Path]]:
    """A module's checksum, and the modules that it names, in imports or in strings."""
    source = path.read_text(encoding="utf-8")
    named = []
    for module, members in _MODULE_NAME.findall(source):
        base = _PACKAGE.joinpath(*module.split("."))
        for stem in (base, *(base / member for member in re.findall(r"\w+", members))):
            named += [stem.with_suffix(".py"), stem / "__init__.py"]
    return digest([source, _data_version(path.parent)]), frozenset(filter(Path.is_file, named))


@cache
def _data_version(package: Path) -> list[str]:
    """Checksums of a package's data files. Those of `project` are configuration, not code."""
    if package == _PACKAGE / "project" or not package.is_relative_to(_PACKAGE):
        return []
    return [hashlib.sha256(path.read_bytes()).hexdigest() for path in sorted(_data_files(package))]


def _data_files(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name.startswith((".", "__")) or path.name == "dbt_like_sql":
            continue
        if path.is_dir() and not (path / "__init__.py").exists():
            yield from _data_files(path)
        elif path.is_file() and path.suffix != ".py":
            yield path
