"""Real NHANES releases, read once for all the tests that need them."""

from functools import cache

from biobank_assets.cohort.cohort import concat_releases
from biobank_assets.sources.nhanes.cohort import to_cohort
from biobank_assets.sources.nhanes.harmonise import harmonise
from biobank_assets.sources.nhanes.mapping import load_mapping
from biobank_assets.sources.nhanes.mortality import link, read_mortality
from biobank_assets.sources.nhanes.releases import RELEASES

STORED = tuple(name for name in RELEASES if name < "2021")


@cache
def nhanes_paths(shared_data):
    return {path.name.split(".")[0]: path for path in (shared_data / "nhanes").glob("*/*.gz")}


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
