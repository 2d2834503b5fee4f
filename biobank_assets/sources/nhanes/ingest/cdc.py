"""The releases at CDC, or at a server with the same paths."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path, PurePosixPath
from urllib.parse import urljoin

from biobank_assets.engine.fingerprints import digest
from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.sources.downloads.files import SourceFile, Watcher
from biobank_assets.sources.downloads.http import NoSuchFile
from biobank_assets.sources.downloads.service import Remote, Service
from biobank_assets.sources.nhanes.codebook import CODEBOOK
from biobank_assets.sources.nhanes.ingest import names
from biobank_assets.sources.nhanes.ingest.listing import (
    COMPONENTS,
    Listed,
    parse_listing,
    parse_variables,
)
from biobank_assets.sources.nhanes.ingest.variable_list import VariableList
from biobank_assets.sources.nhanes.releases import RELEASES, demographics_of, release_of

DATA_HOST = "https://wwwn.cdc.gov"
MORTALITY_HOST = "https://ftp.cdc.gov"
LISTING = "/nchs/nhanes/search/datapage.aspx"
VARIABLES = "/nchs/nhanes/search/variablelist.aspx"
MORTALITY_FOLDER = "/pub/Health_Statistics/NCHS/datalinkage/linked_mortality/"

_LINKED = {name: names.FIRST_VINTAGE for name in RELEASES if name <= "2017-2018"}
"""These exist, whatever the index of mortality files says."""


def fetch_files(
    base: str | None,
    cache: Path,
    wanted: names.Wanted,
    further: names.Further | None,
    watcher: Watcher,
) -> names.Files:
    """A release is there if its DEMO file is listed."""
    service = Service("CDC", cache, watcher)
    host, mortality_folder = base or DATA_HOST, (base or MORTALITY_HOST) + MORTALITY_FOLDER
    listed = _listing(service, host)
    variables = VariableList([])
    try:
        variables = _variables(service, host, listed) if further else variables
    except BiobankError as error:  # a mirror may lack it, and a variable's `file` does without it
        watcher.notice(f"{error} Only files that are named or built in are searched for variables.")
    vintages = _LINKED | _vintages(service, mortality_folder)
    needed: dict[str, list[str]] = {}
    remotes: dict[str, Remote] = {}
    for demographics, entry in listed.items():
        release, path = entry["years"], entry["path"]
        if not (path and names.DEMOGRAPHICS.fullmatch(demographics)):
            continue
        added = list(further(variables, release_of(release, demographics))) if further else []
        data_files = names.data_files(wanted, demographics, release, added)
        for name in data_files:
            if remote := _data_file(name, listed, host, PurePosixPath(path).parent):
                remotes[name] = remote
        mortality = names.mortality_file(release, vintages.get(release, names.FIRST_VINTAGE))
        if release in vintages:
            remotes[mortality] = Remote(mortality, mortality_folder + mortality, names.count_rows)
        needed[release] = [*data_files, mortality]
    files = service.update(list(remotes.values()))
    return {
        release: [files.get(name) or SourceFile(name, "not_published") for name in needed[release]]
        for release in sorted(needed)
    }


def fetch_variables(base: str | None, cache: Path, watcher: Watcher) -> VariableList:
    service, host = Service("CDC", cache, watcher), base or DATA_HOST
    return _variables(service, host, _listing(service, host))


def fetch_file(base: str | None, cache: Path, file: str, watcher: Watcher) -> SourceFile:
    """One data file, by its full name without extension."""
    service, host = Service("CDC", cache, watcher), base or DATA_HOST
    listed, name = _listing(service, host), f"{file}.xpt"
    release = listed.get(demographics_of(file))
    folder = PurePosixPath((release and release["path"]) or "/").parent
    if remote := _data_file(name, listed, host, folder):
        found = service.update([remote])[name]
        if found.status != "not_published":
            return found
    published = (other for other, entry in listed.items() if entry["path"])
    raise BiobankError(f"CDC publishes no file {file}. {did_you_mean(file, published)}")


def _variables(service: Service, host: str, listed: dict[str, Listed]) -> VariableList:
    """Its pages are long, so they are read again only once the list of files has changed."""
    version = digest(listed)

    def page(component: str) -> list[list[str]]:
        url = f"{host}{VARIABLES}?Component={component}"
        return service.reference(f"variables-{component.lower()}", url, parse_variables, version)

    try:
        with ThreadPoolExecutor() as pool:
            return VariableList([row for rows in pool.map(page, COMPONENTS) for row in rows])
    except BiobankError as error:
        raise BiobankError(f"CDC's list of variables could not be fetched: {error}.") from error


def _listing(service: Service, host: str) -> dict[str, Listed]:
    def page(component: str) -> dict[str, Listed]:
        parse = _parse_demographics if component == COMPONENTS[0] else parse_listing
        url = f"{host}{LISTING}?Component={component}"
        return service.announcement(f"listing-{component.lower()}", url, parse)

    try:
        with ThreadPoolExecutor() as pool:
            return {name: e for found in pool.map(page, COMPONENTS) for name, e in found.items()}
    except BiobankError as error:
        raise BiobankError(
            f"The list of NHANES files could not be fetched: {error}. Try again later, or set "
            "BIOBANK_NHANES_SOURCE to a folder of CDC's files."
        ) from error


def _parse_demographics(page: bytes) -> dict[str, Listed]:
    """A release is named by its years, which go on to name partitions and files."""
    listed = parse_listing(page)
    releases = {name: e for name, e in listed.items() if names.DEMOGRAPHICS.fullmatch(name)}
    if not releases or not all(names.YEARS.fullmatch(e["years"]) for e in releases.values()):
        raise BiobankError("the page does not name its releases")
    return listed


def _vintages(service: Service, folder: str) -> dict[str, int]:
    try:
        return service.announcement("mortality", folder, _parse_index)
    except BiobankError as error:
        service.could_not_check(BiobankError(f"for the index of mortality files, {error}"))
        return {}


def _parse_index(page: bytes) -> dict[str, int]:
    if vintages := names.newest_vintages(page.decode("latin-1")):
        return vintages
    raise NoSuchFile("the page names no mortality file")


def _data_file(
    name: str, listed: dict[str, Listed], host: str, release_folder: PurePosixPath
) -> Remote | None:
    """An unlisted file is asked for too: CDC lists some elsewhere, and listings can lose rows."""
    if name.endswith(CODEBOOK):
        data = _data_file(name.replace(CODEBOOK, ".xpt"), listed, host, release_folder)
        if data is None:
            return None
        url = data.url.rpartition(".")[0] + CODEBOOK
        return replace(data, name=name, url=url, is_promised=False, is_page=True)
    entry = listed.get(name.removesuffix(".xpt"))
    if entry is None:
        url = f"{host}{release_folder / name}"
        return Remote(name, url, names.count_rows, is_promised=False)
    if entry["path"] is None:
        return None
    return Remote(
        name, host + urljoin(LISTING, entry["path"]), names.count_rows, entry["published"]
    )
