"""Reads the pages on which CDC lists its files."""

from pathlib import PurePosixPath
from typing import TypedDict
from urllib.parse import urlsplit

from lxml import html

from biobank_assets.errors import BiobankError

COMPONENTS = ("Demographics", "Examination", "Laboratory", "Questionnaire", "Dietary")
WITHDRAWN = "withdrawn"

_HEADINGS = {"Years", "Data File", "Date Published"}


class Listed(TypedDict):
    years: str
    path: str | None
    """None if the file has been withdrawn."""
    published: str


def parse_listing(page: bytes) -> dict[str, Listed]:
    """The XPT files of a component's page, by upper-case name without extension.

    Rows that offer no XPT file are passed over: restricted data, zip archives, FTP sites and notes.
    """
    is_whole = b"</table>" in page.lower().partition(b"gridview1")[2]
    rows = html.fromstring(page).xpath("//table[@id='GridView1']//tr") if is_whole else []
    headings = [_text(cell) for row in rows[:1] for cell in row.xpath("th|td")]
    if not set(headings) >= _HEADINGS:
        raise BiobankError("the page holds no whole table of files")
    listed: dict[str, Listed] = {}
    for row in rows[1:]:
        cells = dict(zip(headings, row.xpath("th|td"), strict=False))
        if not cells.keys() >= _HEADINGS:
            continue
        years, published = _text(cells["Years"]), _text(cells["Date Published"])
        if WITHDRAWN in published.lower():
            for name in _text(cells.get("Doc File", cells["Data File"])).upper().split()[:1]:
                listed.setdefault(name, Listed(years=years, path=None, published=published))
            continue
        for link in cells["Data File"].xpath(".//a/@href"):
            url = urlsplit(link.strip())
            path = PurePosixPath(url.path)
            if path.suffix.lower() == ".xpt" and url.scheme != "ftp":
                listed[path.stem.upper()] = Listed(years=years, path=url.path, published=published)
    return listed


def _text(cell: html.HtmlElement) -> str:
    return " ".join(cell.text_content().split())
