"""Real NHANES releases, read once for all the tests that need them."""

import re
from functools import cache

from biobank_assets.cohort.cohort import concat_releases
from biobank_assets.sources.nhanes.cohort import to_cohort
from biobank_assets.sources.nhanes.harmonise import harmonise
from biobank_assets.sources.nhanes.mapping import load_mapping
from biobank_assets.sources.nhanes.mortality import link, read_mortality
from biobank_assets.sources.nhanes.releases import RELEASES

FOLDERS = ("nhanes", "nhanes_more")
STORED = tuple(name for name in RELEASES if name < "2021")


@cache
def nhanes_paths(shared_data):
    """By name without `.xpt` or `.dat`. A codebook keeps its suffix."""
    paths = (path for name in FOLDERS for path in (shared_data / name).glob("*/*.gz"))
    return {re.sub(r"(\.xpt|\.dat)?\.gz$", "", path.name): path for path in paths}


def linked_source(folder, shared_data, *patterns):
    """A source with links to the stored files whose names match, and to their codebooks."""
    folder.mkdir(parents=True)
    for name, path in nhanes_paths(shared_data).items():
        if any(re.fullmatch(pattern, name.removesuffix(".htm")) for pattern in patterns):
            (folder / path.name).symlink_to(path.resolve())
    return str(folder)


@cache
def harmonised(shared_data, release):
    return harmonise(RELEASES[release], nhanes_paths(shared_data), load_mapping({}))


def linkage(shared_data, release):
    path = nhanes_paths(shared_data).get(f"NHANES_{release.replace('-', '_')}_MORT_2019_PUBLIC")
    people = harmonised(shared_data, release).people.select("participant_id")
    return link(people, read_mortality(path), release) if path else None


def nhanes_cohort(shared_data, *releases):
    """The named releases, or all that are stored, as one cohort."""
    return concat_releases([_cohort(shared_data, release) for release in releases or STORED])


@cache
def _cohort(shared_data, release):
    read, linked = harmonised(shared_data, release), linkage(shared_data, release)
    return to_cohort("nhanes", read.people, read.design, linked, load_mapping({}))
