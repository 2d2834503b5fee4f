"""What a source file holds, however it is compressed."""

import gzip
import hashlib
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from biobank_assets.errors import BiobankError


@contextmanager
def open_content(path: Path) -> Iterator[IO[bytes] | Any]:
    """The bytes of a plain file, a gzipped one, or the only member of a zip archive."""
    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                members = [member for member in archive.infolist() if not member.is_dir()]
                if len(members) != 1:
                    raise BiobankError(f"{path.name} holds {len(members)} files. It must hold one.")
                with archive.open(members[0]) as stream:
                    yield stream
        else:
            with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
                yield stream
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
        raise BiobankError(f"{path.name} is cut off or damaged ({error}). Replace it.") from error


def content_checksum(path: Path) -> str:
    """The SHA-256 of a file, once decompressed."""
    with open_content(path) as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[arg-type]
