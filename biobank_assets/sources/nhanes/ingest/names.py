"""Which files a release needs, and how CDC names them."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from biobank_assets.sources import xpt
from biobank_assets.sources.downloads.files import SourceFile
from biobank_assets.sources.nhanes.codebook import CODEBOOK, read_codebook
from biobank_assets.sources.nhanes.ingest.variable_list import VariableList
from biobank_assets.sources.nhanes.mortality import read_mortality
from biobank_assets.sources.nhanes.releases import Release

Wanted = Callable[[str, str], Iterable[str]]
"""From the name of a release's DEMO file and the release, the files to get, without extension."""

Further = Callable[[VariableList, Release], Iterable[str]]
"""The files to get for the user's variables, without extension. Their codebooks come too."""

Files = dict[str, list[SourceFile]]
"""By release."""

DEMOGRAPHICS = re.compile(r"(P_)?DEMO(_[A-Z])?", re.IGNORECASE)
YEARS = re.compile(r"\d{4}-\d{4}")
MORTALITY = re.compile(r"NHANES_(\d{4})_(\d{4})_MORT_(\d{4})_PUBLIC\.dat", re.IGNORECASE)
FIRST_VINTAGE = 2019


def data_files(wanted: Wanted, demographics: str, release: str, further: list[str]) -> list[str]:
    stems = dict.fromkeys([demographics, *wanted(demographics, release), *further])
    return [*(f"{stem}.xpt" for stem in stems), *(stem + CODEBOOK for stem in further)]


def mortality_file(release: str, vintage: int) -> str:
    return f"NHANES_{release.replace('-', '_')}_MORT_{vintage}_PUBLIC.dat"


def newest_vintages(text: str) -> dict[str, int]:
    """By release, the last year of follow-up among the mortality files that a text names."""
    named = sorted(MORTALITY.findall(text))
    return {f"{first}-{last}": int(vintage) for first, last, vintage in named}


def count_rows(path: Path) -> int:
    """The rows of a whole data or mortality file, or the variables of a codebook."""
    if CODEBOOK in path.name.lower():
        return len(read_codebook(path))
    return read_mortality(path).height if MORTALITY.match(path.name) else xpt.count_rows(path)
