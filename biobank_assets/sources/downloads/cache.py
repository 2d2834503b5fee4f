"""Downloaded files. Each has a folder, with a record that points to its one good version.

A version is checked, then moved in, and only then named by the record. So an interruption at any
moment leaves the old version or the new one in use. Nothing here holds an absolute path.
"""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel

from biobank_assets.engine.store.atomic import write_text
from biobank_assets.errors import BiobankError
from biobank_assets.sources.content import content_checksum

_RECORD = "record.json"


class CacheRecord(BaseModel, frozen=True):
    """A cached file, and what its service said of it."""

    sha256: str
    rows: int
    location: str
    announced: str | None
    """The service's date for the file at the last download."""
    first_announced: str | None
    """Its date when this content first arrived."""
    headers: dict[str, str]
    """Those that change with the file."""
    stamp: tuple[int, int]
    """The size and time of the file when its checksum was taken."""


class CachedFile:
    def __init__(self, cache: Path, name: str) -> None:
        self._name, self._folder = name, cache / name

    def path(self, sha256: str) -> Path:
        return self._folder / sha256[:16] / self._name

    def record(self) -> CacheRecord | None:
        """None if the file was never fetched, or is lost or damaged."""
        with suppress(FileNotFoundError, ValueError, BiobankError):
            record = CacheRecord.model_validate_json((self._folder / _RECORD).read_bytes())
            path = self.path(record.sha256)
            if stamp(path) == record.stamp or content_checksum(path) == record.sha256:
                return record
        return None

    def seconds_unconfirmed(self) -> float:
        return time.time() - (self._folder / _RECORD).stat().st_mtime

    def confirm(self, record: CacheRecord) -> None:
        """Notes that the service has this version now, and drops any other."""
        path = self.path(record.sha256)
        current = record.model_copy(update={"stamp": stamp(path)})
        write_text(self._folder / _RECORD, current.model_dump_json())
        for version in self._folder.iterdir():
            if version.is_dir() and version != path.parent:
                shutil.rmtree(version)

    @contextmanager
    def incoming(self) -> Iterator[Path]:
        """Where to download to. Whatever has not been kept is removed."""
        path = self._folder / ".incoming" / self._name
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield path
        finally:
            shutil.rmtree(path.parent, ignore_errors=True)
            with suppress(OSError):
                self._folder.rmdir()

    def keep(self, download: Path, record: CacheRecord) -> None:
        self.path(record.sha256).parent.mkdir(exist_ok=True)
        download.replace(self.path(record.sha256))
        self.confirm(record)


def stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
