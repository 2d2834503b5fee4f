"""Reads the pages on which CDC lists its files and variables."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import TypedDict
from urllib.parse import urlsplit

from lxml import html

from biobank_assets.errors import BiobankError
from biobank_assets.sources.nhanes.codebook import page_of, text_of

COMPONENTS = ("Demographics", "Examination", "Laboratory", "Questionnaire", "Dietary")
WITHDRAWN = "withdrawn"

_HEADINGS = {"Years", "Data File", "Date Published"}
_VARIABLE_HEADINGS = (
    *("Variable Name", "Variable Description", "Data File Name", "Data File Description"),
    *("Begin Year", "EndYear"),
)


class Listed(TypedDict):
    years: str
    path: str | None
    """None if the file has been withdrawn."""
    published: str


def parse_listing(page: bytes) -> dict[str, Listed]:
    """The XPT files of a component's page, by upper-case name without extension.

    Rows that offer no XPT file are passed over: restricted data, zip archives, FTP sites and notes.
    """
    listed: dict[str, Listed] = {}
    for cells in _rows(page, _HEADINGS, "files"):
        years, published = text_of(cells["Years"]), text_of(cells["Date Published"])
        if WITHDRAWN in published.lower():
            for name in text_of(cells.get("Doc File", cells["Data File"])).upper().split()[:1]:
                listed.setdefault(name, Listed(years=years, path=None, published=published))
            continue
        for link in cells["Data File"].xpath(".//a/@href"):
            url = urlsplit(link.strip())
            path = PurePosixPath(url.path)
            if path.suffix.lower() == ".xpt" and url.scheme != "ftp":
                listed[path.stem.upper()] = Listed(years=years, path=url.path, published=published)
    return listed


def parse_variables(page: bytes) -> list[list[str]]:
    """The public variables of a component's page, each with the values of `_VARIABLE_HEADINGS`."""
    return [
        [text_of(cells[heading]) for heading in _VARIABLE_HEADINGS]
        for cells in _rows(page, set(_VARIABLE_HEADINGS), "variables")
        if "Use Constraints" not in cells or "RDC" not in text_of(cells["Use Constraints"])
    ]


def _rows(page: bytes, needed: set[str], what: str) -> Iterator[dict[str, html.HtmlElement]]:
    """The rows that have the needed cells, by heading."""
    is_whole = b"</table>" in page.lower().partition(b"gridview1")[2]
    rows = page_of(page).xpath("//table[@id='GridView1']//tr") if is_whole else []
    headings = [text_of(cell) for row in rows[:1] for cell in row.iterchildren("th", "td")]
    if not set(headings) >= needed:
        raise BiobankError(f"the page holds no whole table of {what}")
    for row in rows[1:]:
        cells = dict(zip(headings, row.iterchildren("th", "td"), strict=False))
        if cells.keys() >= needed:
            yield cells
