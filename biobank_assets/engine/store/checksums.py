"""Checksums of files, remembered for as long as a file is untouched."""

import hashlib
import json
import time
from contextlib import suppress
from pathlib import Path

from biobank_assets.engine.store.atomic import write_text
from biobank_assets.errors import StillCopying

QUIET_SECONDS = 2.0
"""How long a source file must stay unchanged before it is read."""

_STALLED_COPY_SECONDS = 600
"""A file changed this recently is also left alone while a program has it open for writing."""


class Checksums:
    """SHA-256 by path, with a cache that is keyed by size and times."""

    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._known: dict[str, list[str]] = {}
        self._has_news = False
        with suppress(FileNotFoundError, ValueError):
            self._known = json.loads(cache.read_bytes())

    def of(self, path: Path) -> str:
        stamp = _stamp(path)
        if self._known.get(str(path), [""])[0] != stamp:
            with path.open("rb") as file:
                self._known[str(path)] = [stamp, hashlib.file_digest(file, "sha256").hexdigest()]
            self._has_news = True
        return self._known[str(path)][1]

    def of_source(self, path: Path) -> str:
        """As `of`, but raises `StillCopying` for a file that is being written."""
        stamp = _stamp(path)
        if self._known.get(str(path), [""])[0] == stamp:
            return self.of(path)
        age = max(time.time() - path.stat().st_mtime, 0)
        time.sleep(max(QUIET_SECONDS - age, 0))
        if not (age < _STALLED_COPY_SECONDS and _is_open_for_writing(path)):
            checksum = self.of(path)
            if _stamp(path) == stamp:
                return checksum
            del self._known[str(path)]
        raise StillCopying(f"{path} is still being written. It will be read once it is closed.")

    def save(self) -> None:
        if self._has_news:
            existing = {path: known for path, known in self._known.items() if Path(path).exists()}
            write_text(self._cache, json.dumps(existing))
            self._has_news = False


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _is_open_for_writing(path: Path) -> bool:
    """Only Linux reports the mode in which a file was opened."""
    import psutil

    target = str(path.resolve())
    return any(
        file.path == target and getattr(file, "mode", "r") != "r"
        for process in psutil.process_iter(["open_files"])
        for file in process.info["open_files"] or ()
    )
