"""What is known of a source file, wherever it comes from."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

CountRows = Callable[[Path], int]
"""Counts a file's rows, and raises `BiobankError` unless it is a whole file of its format."""


class Watcher(Protocol):
    """The step that looks at a source."""

    may_fetch: bool
    """If false, no data file is downloaded and the cache is left as it is."""

    def checksum(self, path: Path) -> str: ...
    def notice(self, text: str) -> None: ...
    def progress(self, done: int, total: int, unit: str = "") -> None: ...


@dataclass(frozen=True)
class SourceFile:
    """A row of meta.files. A failed file has a checksum if an earlier copy is still in use."""

    name: str
    status: str
    sha256: str | None = None
    rows: int | None = None
    location: str | None = None
    detail: str | None = None
