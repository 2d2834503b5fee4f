"""Which files a release needs, and how CDC names them."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from biobank_assets.sources import xpt
from biobank_assets.sources.downloads.files import SourceFile
from biobank_assets.sources.nhanes.mortality import read_mortality

Wanted = Callable[[str, str], Iterable[str]]
"""From the name of a release's DEMO file and the release, the files to get, without extension."""

Files = dict[str, list[SourceFile]]
"""By release."""

DEMOGRAPHICS = re.compile(r"(P_)?DEMO(_[A-Z])?", re.IGNORECASE)
YEARS = re.compile(r"\d{4}-\d{4}")
MORTALITY = re.compile(r"NHANES_(\d{4})_(\d{4})_MORT_(\d{4})_PUBLIC\.dat", re.IGNORECASE)
FIRST_VINTAGE = 2019


def data_files(wanted: Wanted, demographics: str, release: str) -> list[str]:
    return [f"{stem}.xpt" for stem in dict.fromkeys([demographics, *wanted(demographics, release)])]


def mortality_file(release: str, vintage: int) -> str:
    return f"NHANES_{release.replace('-', '_')}_MORT_{vintage}_PUBLIC.dat"


def newest_vintages(text: str) -> dict[str, int]:
    """By release, the last year of follow-up among the mortality files that a text names."""
    named = sorted(MORTALITY.findall(text))
    return {f"{first}-{last}": int(vintage) for first, last, vintage in named}


def count_rows(path: Path) -> int:
    """The rows of a whole data or mortality file."""
    return read_mortality(path).height if MORTALITY.match(path.name) else xpt.count_rows(path)
