"""The releases in a local copy of CDC's files."""

from pathlib import Path

from biobank_assets.errors import BiobankError
from biobank_assets.sources.downloads.files import Watcher
from biobank_assets.sources.downloads.folder import Folder
from biobank_assets.sources.nhanes.ingest import names
from biobank_assets.sources.nhanes.releases import RELEASES

_MAPPED = {release.demographics: release.name for release in RELEASES.values()}


def find_files(source: Path, cache: Path, wanted: names.Wanted, watcher: Watcher) -> names.Files:
    """A release is there if its DEMO file is."""
    folder = Folder(source, cache, watcher)
    stems = {name.removesuffix(".xpt"): name for name in folder.copies if name.endswith(".xpt")}
    releases = {
        _release(stem.upper(), folder.copies[name][0]): stem.upper()
        for stem, name in stems.items()
        if names.DEMOGRAPHICS.fullmatch(stem)
    }
    if not releases:
        raise BiobankError(
            f"{source} holds no NHANES release. Each needs its DEMO file, such as DEMO_J.xpt."
        )
    vintages = names.newest_vintages(" ".join(folder.copies))
    files: names.Files = {}
    for release, demographics in sorted(releases.items()):
        mortality = names.mortality_file(release, vintages.get(release, names.FIRST_VINTAGE))
        files[release] = [
            folder.examine(name, folder.copies.get(name.lower(), []), names.count_rows)
            for name in (*names.data_files(wanted, demographics, release), mortality)
        ]
        watcher.progress(len(files), len(releases), "releases")
    folder.remember()
    return files


def _release(demographics: str, path: Path) -> str:
    """An unmapped release takes its folder's name, or else the two years of its letter."""
    if demographics in _MAPPED:
        return _MAPPED[demographics]
    if names.YEARS.fullmatch(path.parent.name) and path.parent.name not in RELEASES:
        return path.parent.name
    first_year = 1999 + 2 * (ord(demographics[-1]) - ord("A"))
    return f"{first_year}-{first_year + 1}"
