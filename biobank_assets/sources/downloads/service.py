"""Keeps a cache level with a service, by its announcements and by its files' headers."""

import json
import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests

from biobank_assets.engine.store.atomic import write_text
from biobank_assets.errors import BiobankError
from biobank_assets.sources.content import content_checksum
from biobank_assets.sources.downloads.cache import CachedFile, CacheRecord, stamp
from biobank_assets.sources.downloads.files import CountRows, SourceFile, Watcher
from biobank_assets.sources.downloads.http import Client, NoSuchFile, Unreachable

AT_A_TIME = 4
RECHECK_SECONDS = 3.0
"""The time that a run gives to the headers of files confirmed lately, oldest first."""
OVERDUE_SECONDS = 20 * 3600
"""A file unconfirmed for this long is always asked about."""
REFERENCE_SECONDS = 7 * 24 * 3600

_VERSION_HEADERS = ("ETag", "Last-Modified", "Content-Length")
_MEGABYTE = 1 << 20
_ABSENT = "absent.json"


@dataclass(frozen=True)
class Remote:
    """A file to keep in the cache."""

    name: str
    url: str
    count_rows: CountRows
    announced: str | None = None
    """The service's date for the file. When it changes, the file is fetched again."""
    is_promised: bool = True
    """The service is known to have it, so its absence is a failure."""
    is_page: bool = False
    """It is a web page, so only `count_rows` can tell it from the page for a missing file."""


class Service:
    """One look at a service. Once it has proved unreachable, nothing cached is asked about."""

    def __init__(self, title: str, cache: Path, watcher: Watcher) -> None:
        self._title, self._cache, self._watcher = title, cache, watcher
        self._client = Client()
        self._unreachable: dict[str, Unreachable] = {}
        self._has_noticed = False
        self._is_single = False

    def announcement(self, name: str, url: str, parse: Callable[[bytes], Any]) -> Any:
        """What `parse` makes of a page, as JSON values, or else what it made last time."""
        path = self._cache / f"{name}.json"
        last = None
        with suppress(FileNotFoundError, ValueError):
            last = json.loads(path.read_bytes())

        def read(response: requests.Response) -> Any:
            return parse(response.content)

        try:
            news = self._page(url, read, is_cached=last is not None)
        except BiobankError as error:
            if last is None:
                raise
            self.could_not_check(error)
            return last
        if self._watcher.may_fetch and news != last:
            write_text(path, json.dumps(news))
        return news

    def reference(self, name: str, url: str, parse: Callable[[bytes], Any], version: str) -> Any:
        """As `announcement`, for a long page. It is read again for a new version, or when old."""
        path = self._cache / f"{name}.json"
        with suppress(FileNotFoundError, ValueError):
            last = json.loads(path.read_bytes())
            if last["version"] == version and time.time() - last["read_at"] < REFERENCE_SECONDS:
                return last["content"]

        def read(page: bytes) -> dict[str, Any]:
            return {"version": version, "read_at": time.time(), "content": parse(page)}

        return self.announcement(name, url, read)["content"]

    def update(self, remotes: Sequence[Remote]) -> dict[str, SourceFile]:
        """Fetches the files that are new or revised, and tells the state of each."""
        cached = {remote.name: CachedFile(self._cache, remote.name) for remote in remotes}
        records = {name: file.record() for name, file in cached.items()}
        ages = {n: cached[n].seconds_unconfirmed() if r else math.inf for n, r in records.items()}
        deadline = time.monotonic() + RECHECK_SECONDS

        def update(remote: Remote) -> SourceFile:
            file, record = cached[remote.name], records[remote.name]
            if record and remote.announced in (None, record.announced):
                is_due = ages[remote.name] > OVERDUE_SECONDS or time.monotonic() < deadline
                if not (is_due and self._is_revised(remote, file, record)):
                    return _as_cached(remote, record)
            return self._fetch(remote, file, record)

        files: dict[str, SourceFile] = {}
        self._is_single = len(remotes) == 1
        with ThreadPoolExecutor(AT_A_TIME) as pool:
            for file in pool.map(update, sorted(remotes, key=lambda remote: -ages[remote.name])):
                files[file.name] = file
                self._watcher.progress(len(files), len(remotes), "files")
        absent = sorted(name for name, file in files.items() if file.status == "not_published")
        if self._watcher.may_fetch and any(not remote.is_promised for remote in remotes):
            known = sorted({*(self._absent() or ()), *absent})
            if known != self._absent():
                write_text(self._cache / _ABSENT, json.dumps(known))
        return files

    def _absent(self) -> list[str] | None:
        """The files that the service has itself said it lacks."""
        with suppress(FileNotFoundError, ValueError):
            return json.loads((self._cache / _ABSENT).read_bytes())
        return None

    def _was_absent(self, remote: Remote) -> bool:
        """A cache from before such answers were kept has only its listing to go by."""
        absent = self._absent()
        return absent is None or remote.name in absent

    def could_not_check(self, cause: BiobankError) -> None:
        if not self._has_noticed:
            self._has_noticed = True
            self._watcher.notice(
                f"Could not check {self._title} for updates: {cause}. Working from the cache."
            )

    def _glance(self, url: str, read: Callable[[requests.Response], Any], method: str) -> Any:
        host = urlsplit(url).netloc
        if host in self._unreachable:
            raise self._unreachable[host]
        try:
            return self._client.glance(url, read, method)
        except Unreachable as error:
            self._unreachable[host] = error
            raise

    def _page(self, url: str, read: Callable[[requests.Response], Any], *, is_cached: bool) -> Any:
        """With a cache, retries a server that answers badly, but not a network that is down."""
        if is_cached:
            try:
                return self._glance(url, read, "GET")
            except BiobankError as error:
                if isinstance(error, Unreachable):
                    raise
        return self._client.get(url, read, is_promised=False)

    def _is_revised(self, remote: Remote, file: CachedFile, record: CacheRecord) -> bool:
        try:
            headers = self._glance(remote.url, partial(_version, remote), "HEAD")
        except BiobankError as error:
            if isinstance(error, NoSuchFile) and not remote.is_promised:
                return True
            self.could_not_check(error)
            return False
        if any(record.headers.get(key, value) != value for key, value in headers.items()):
            return True
        if self._watcher.may_fetch:
            file.confirm(record)
        return False

    def _fetch(self, remote: Remote, file: CachedFile, record: CacheRecord | None) -> SourceFile:
        is_promised = remote.is_promised
        try:
            if outage := self._unreachable.get(urlsplit(remote.url).netloc):
                if record and not is_promised:
                    return _as_cached(remote, record)
                raise NoSuchFile if not is_promised and self._was_absent(remote) else outage
            if self._watcher.may_fetch:
                download = partial(self._download, remote, file, record)
                fetched = self._client.get(remote.url, download, is_promised=is_promised)
                return _as_cached(remote, fetched)
            if not is_promised:
                self._client.get(remote.url, partial(_version, remote), is_promised=False)
            return SourceFile(remote.name, "ok", detail="It would be fetched.")
        except BiobankError as error:
            if isinstance(error, NoSuchFile) and not is_promised:
                return SourceFile(remote.name, "not_published")
            moved = (
                f" It is no longer at {_public(remote.url)}."
                if isinstance(error, NoSuchFile)
                else ""
            )
            reason = str(error).split(". ")[0].rstrip(".")
            cause = f"{remote.name} could not be fetched: {reason}.{moved}"
            kept = _as_cached(remote, record) if record else SourceFile(remote.name, "failed")
            return replace(kept, status="failed", detail=cause)

    def _download(
        self,
        remote: Remote,
        file: CachedFile,
        before: CacheRecord | None,
        response: requests.Response,
    ) -> CacheRecord:
        headers = _version(remote, response)
        megabytes = int(headers.get("Content-Length", 0)) // _MEGABYTE
        with file.incoming() as path:
            with path.open("wb") as stream:
                for chunk in response.iter_content(_MEGABYTE):
                    stream.write(chunk)
                    if self._is_single and megabytes:
                        self._watcher.progress(stream.tell() // _MEGABYTE, megabytes, "MB")
            rows, sha256 = remote.count_rows(path), content_checksum(path)
            same = before if before and before.sha256 == sha256 else None
            record = CacheRecord(
                sha256=sha256,
                rows=rows,
                location=urlsplit(remote.url).path,
                announced=remote.announced,
                first_announced=same.first_announced if same else remote.announced,
                headers=headers,
                stamp=stamp(path),
            )
            file.keep(path, record)
        return record


def _public(url: str) -> str:
    """The URL without any name and password."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def _version(remote: Remote, response: requests.Response) -> dict[str, str]:
    """The headers that change with a file. A web page in its place is CDC's way to say 404."""
    if response.headers.get("Content-Type", "").startswith("text/html") and not remote.is_page:
        raise NoSuchFile("the server sent a web page in its place")
    return {key: response.headers[key] for key in _VERSION_HEADERS if key in response.headers}


def _as_cached(remote: Remote, record: CacheRecord) -> SourceFile:
    return SourceFile(remote.name, "ok", record.sha256, record.rows, record.location)
