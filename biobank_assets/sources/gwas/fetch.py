"""Gets the GWAS Catalog's bulk file of associations, from EBI or from a local copy."""

import json
import re
from pathlib import Path

from biobank_assets.errors import BiobankError
from biobank_assets.sources.content import open_content
from biobank_assets.sources.downloads.cache import CachedFile
from biobank_assets.sources.downloads.files import SourceFile, Watcher
from biobank_assets.sources.downloads.folder import LocalCopy
from biobank_assets.sources.downloads.service import Remote, Service
from biobank_assets.sources.gwas.parse import column_names

FILE_HOST = "https://ftp.ebi.ac.uk"
API_HOST = "https://www.ebi.ac.uk"
BULK_FILE = "gwas-catalog-associations_ontology-annotated-full.zip"
BULK_FOLDER = "/pub/databases/gwas/releases/latest/"
METADATA = "/gwas/rest/api/v2/metadata"

_LOCAL_NAME = re.compile(r".*associations.*\.(tsv|zip)")
_DATE = re.compile(r"\d{4}[-/]\d\d[-/]\d\d")


def fetch_catalog(base: str | None, cache: Path, watcher: Watcher) -> tuple[str, SourceFile]:
    """The date of the release, and its file.

    The file can follow the announcement by days. Its headers then tell when it has come.
    """
    service = Service("the GWAS Catalog", cache, watcher)
    try:
        announced = service.announcement("release", (base or API_HOST) + METADATA, _release_date)
    except BiobankError:
        announced = None
    url = (base or FILE_HOST) + BULK_FOLDER + BULK_FILE
    file = service.update([Remote(BULK_FILE, url, count_rows, announced)])[BULK_FILE]
    record = CachedFile(cache, BULK_FILE).record()
    return (record and record.first_announced) or "latest", file


def find_catalog(source: Path, cache: Path, watcher: Watcher) -> tuple[str, SourceFile]:
    """A local file, or of those in a folder the one with the latest date in its path."""
    folder = LocalCopy(source, cache, watcher)
    path = _latest(folder, source) if source.is_dir() else source
    file = folder.examine(path.name, [path], count_rows)
    folder.remember()
    return "local", file


def count_rows(path: Path) -> int:
    """The lines of associations in a whole file."""
    with open_content(path) as stream:
        header, lines, last = stream.readline(), 0, b""
        if "SNPS" not in column_names(header):
            raise BiobankError(
                f"{path.name} is not the GWAS Catalog's table of associations. Replace it."
            )
        while block := stream.read(1 << 22):
            lines += block.count(b"\n")
            last = (last + block).rpartition(b"\n")[2]
    if last and last.count(b"\t") < header.count(b"\t"):
        raise BiobankError(f"{path.name} is cut off. Replace it with a whole copy.")
    return lines + bool(last)


def _latest(folder: LocalCopy, source: Path) -> Path:
    dates = {
        path: [
            date.replace("/", "-") for date in _DATE.findall(path.relative_to(source).as_posix())
        ]
        for name, copies in folder.copies.items()
        if _LOCAL_NAME.fullmatch(name)
        for path in copies
    }
    latest = [path for path in dates if dates[path] == max(dates.values())]
    if len(latest) != 1:
        raise BiobankError(
            f"{source} holds {len(latest) or 'no'} files that could be the GWAS Catalog's latest "
            "associations. Set the source to the file itself."
        )
    return latest[0]


def _release_date(reply: bytes) -> str:
    try:
        return str(json.loads(reply)["data_release_date"])
    except (ValueError, KeyError, TypeError) as error:
        raise BiobankError("its metadata holds no release date") from error
