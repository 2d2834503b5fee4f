"""The releases of NHANES, and the spans of years by which a mapping names them."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from biobank_assets.errors import BiobankError

T = TypeVar("T")

_LAST_IDS = (9965, 21004, 31126, 41474, 51623, 62160, 71916, 83731, 93702, 102956)
_SPAN = re.compile(r"(\d{4})?-(\d{4})?")
_OWN_NAME = re.compile(r"P_\w+|\w+_[A-Z]")


@dataclass(frozen=True)
class Release:
    """One publication of the survey."""

    name: str
    demographics: str
    """The name of its DEMO file, which shows how its other files are named."""
    is_in_pooled: bool = False
    years: float = 2.0
    """The years that its weights represent."""

    @property
    def first_year(self) -> int:
        return int(self.name[:4])

    @property
    def last_year(self) -> int:
        return int(self.name[-4:])

    def file_name(self, stem: str) -> str:
        """CDC's name for a file: `BMX` gives `BMX_J` or `P_BMX`. A full name stays as it is."""
        return stem if is_full_name(stem) else self.demographics.replace("DEMO", stem)

    def owns(self, stem: str) -> bool:
        """False for the full name of another release's file."""
        return not is_full_name(stem) or demographics_of(stem) == self.demographics

    def pick(self, by_span: Mapping[str, T]) -> T | None:
        """The entry of the narrowest span that holds the release, such as `2005-2010`."""
        span = _narrowest(self.name, tuple(by_span))
        return None if span is None else by_span[span]


@cache
def _narrowest(release: str, spans: tuple[str, ...]) -> str | None:
    held = [span for span in spans if set(_years(release)) <= set(_years(span))]
    return min(held, key=lambda span: len(_years(span)), default=None)


def _years(span: str) -> range:
    first, _, last = span.partition("-")
    return range(int(first or 1999), int(last or 2100) + 1)


RELEASES = {
    release.name: release
    for release in (
        Release("1999-2000", "DEMO", is_in_pooled=True),
        Release("2001-2002", "DEMO_B", is_in_pooled=True),
        Release("2003-2004", "DEMO_C", is_in_pooled=True),
        Release("2005-2006", "DEMO_D", is_in_pooled=True),
        Release("2007-2008", "DEMO_E", is_in_pooled=True),
        Release("2009-2010", "DEMO_F", is_in_pooled=True),
        Release("2011-2012", "DEMO_G", is_in_pooled=True),
        Release("2013-2014", "DEMO_H", is_in_pooled=True),
        Release("2015-2016", "DEMO_I", is_in_pooled=True),
        Release("2017-2018", "DEMO_J"),
        Release("2017-2020", "P_DEMO", is_in_pooled=True, years=3.2),
        Release("2021-2023", "DEMO_L"),
    )
}
NEWEST = RELEASES[max(RELEASES)]
SAME_PEOPLE = ("2017-2018", "2017-2020")
"""The second holds everyone in the first, under new ids."""
FOUR_YEAR = ("1999-2000", "2001-2002")
"""Their two-year weights rest on different censuses, so together they take four-year weights."""
FIRST_YEAR_AFTER_GAP = 2021
"""Fieldwork stopped in March 2020, and resumed in August 2021 with another design."""


def releases_in(name: str) -> tuple[str, ...]:
    """The mapped releases of a span of years. Any other name, mapped or not, stands for itself."""
    span = _SPAN.fullmatch(name)
    if name in RELEASES or not span or _years(name).start > NEWEST.last_year:
        return (name,)
    firsts = sorted({release.first_year for release in RELEASES.values()})
    lasts = sorted({release.last_year for release in RELEASES.values()})
    held = tuple(release for release in RELEASES if _narrowest(release, (name,)))
    if not held or int(span[1] or firsts[0]) not in firsts or int(span[2] or lasts[0]) not in lasts:
        raise BiobankError(
            f"{name} is not a span of whole releases. Start it in an odd year in which one starts, "
            f"and end it where one ends, as in 2005-2014. The last three are "
            f"{', '.join(list(RELEASES)[-3:])}."
        )
    return held


def pooled_once(names: Iterable[str]) -> tuple[str, ...]:
    """The releases, without one whose people another of them repeats."""
    names = tuple(names)
    return tuple(name for name in names if name != SAME_PEOPLE[0] or SAME_PEOPLE[1] not in names)


def is_full_name(file: str) -> bool:
    """Whether a file's name has a release's letter."""
    return _OWN_NAME.fullmatch(file) is not None


def demographics_of(file: str) -> str:
    """The DEMO file of the release that a file's full name marks."""
    if not is_full_name(file):
        return "DEMO"
    return "P_DEMO" if file.startswith("P_") else f"DEMO{file[-2:]}".removesuffix("_A")


def stem_of(file: str) -> str:
    """A file's name without the release's letter."""
    return re.sub(r"^P_|_[A-Z]$", "", file)


def releases_holding(lowest: Any, highest: Any) -> list[str]:
    """The releases, up to 2017-2018, whose ids lie between two of those."""
    if not 0 < lowest <= highest <= _LAST_IDS[-1]:
        return []
    return list(RELEASES)[bisect_left(_LAST_IDS, lowest) : bisect_left(_LAST_IDS, highest) + 1]


def release_of(name: str, demographics: str) -> Release:
    """A mapped release, or else a newer one, to which the open-ended spans apply."""
    return RELEASES.get(name) or Release(name, demographics)
