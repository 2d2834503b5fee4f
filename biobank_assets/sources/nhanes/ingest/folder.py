"""The releases in a local copy of CDC's files."""

from pathlib import Path

from biobank_assets.errors import BiobankError
from biobank_assets.sources.downloads.files import Watcher
from biobank_assets.sources.downloads.folder import LocalCopy
from biobank_assets.sources.nhanes.codebook import CODEBOOK, read_title
from biobank_assets.sources.nhanes.ingest import names
from biobank_assets.sources.nhanes.ingest.variable_list import VariableList
from biobank_assets.sources.nhanes.releases import (
    RELEASES,
    demographics_of,
    release_of,
    releases_holding,
)
from biobank_assets.sources.xpt import read_labels, read_xpt

_MAPPED = {release.demographics: release.name for release in RELEASES.values()}


def find_files(
    source: Path, cache: Path, wanted: names.Wanted, further: names.Further | None, watcher: Watcher
) -> names.Files:
    """A release is there if its DEMO file is."""
    folder = LocalCopy(source, cache, watcher)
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
    variables = list_variables(folder) if further else VariableList([])
    files: names.Files = {}
    for release, demographics in sorted(releases.items()):
        mortality = names.mortality_file(release, vintages.get(release, names.FIRST_VINTAGE))
        added = list(further(variables, release_of(release, demographics))) if further else []
        files[release] = [
            folder.examine(name, folder.copies.get(name.lower(), []), names.count_rows)
            for name in (*names.data_files(wanted, demographics, release, added), mortality)
        ]
        watcher.progress(len(files), len(releases), "releases")
    folder.remember()
    return files


def list_variables(folder: LocalCopy, *, with_titles: bool = False) -> VariableList:
    """From the labels in its files. Their titles are in the codebooks, if it has those."""
    rows, unreadable = [], []
    for name, (path, *_) in folder.copies.items():
        if not name.endswith(".xpt"):
            continue
        file = name.removesuffix(".xpt").upper()
        codebooks = folder.copies.get(file.lower() + CODEBOOK, []) if with_titles else []
        try:
            labels, years = read_labels(path), _years(file, path)
            title = next(map(read_title, codebooks), "")
        except BiobankError:
            unreadable.append(file)
        else:
            rows += [[variable, of.label, file, title, *years] for variable, of in labels.items()]
    return VariableList(rows, unreadable)


def _years(file: str, path: Path) -> list[str]:
    """A file of stored specimens may span several releases, which only its people tell."""
    own = _release(demographics_of(file), path)
    held = [own]
    if file.startswith("SS") and own in RELEASES:
        ids = read_xpt(path, lambda name: name.upper() == "SEQN")
        held += [r for series in ids for r in releases_holding(series.min(), series.max())]
    return [min(held)[:4], max(held)[-4:]]


def _release(demographics: str, path: Path) -> str:
    """An unmapped release takes its folder's name, or else the two years of its letter."""
    if demographics in _MAPPED:
        return _MAPPED[demographics]
    if names.YEARS.fullmatch(path.parent.name) and path.parent.name not in RELEASES:
        return path.parent.name
    first_year = 1999 + 2 * (ord(demographics[-1]) - ord("A"))
    return f"{first_year}-{first_year + 1}"
