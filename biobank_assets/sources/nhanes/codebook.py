"""Reads CDC's codebooks: for each variable of a file, its wording and what its codes mean."""

import html as entities
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from biobank_assets.errors import BiobankError
from biobank_assets.sources.content import open_content

if TYPE_CHECKING:
    from lxml.html import HtmlElement

CODEBOOK = ".htm"
"""A codebook lies beside its data file, with this suffix."""

_NUMBER = r"-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_RANGE = re.compile(rf"({_NUMBER}) to ({_NUMBER})")
_NO_ANSWER = re.compile(r"(?i)refused?|(don.?t|do not) know(/not sure)?|dk|missing")
_NO_AMOUNT = re.compile(
    r"(?i)could not (obtain|determine)|no lab result|not done|unknown|blank but"
)
_AMOUNT = re.compile(
    r"(?i)(or|and) (more|older|over|above|greater|less|fewer|younger|under|below)|[<>≤≥]"
    r"|(more|greater|less|fewer) th[ae]n|detect|^(none|never)$"
)
_BELOW_DETECTION = re.compile(r"(?i)^(?!.*\babove\b).*(below|<|fill).*(detect|lod)")
_UNIT = re.compile(r"\(([^()]*[/%][^()]*|k?cal|[mk]?g|mcg|gm|[cm]m|pg|fL|lbs?|pounds|inches)\)\s*$")
_TITLE = re.compile(r'(?s)id="PageHeader".*?<h3[^>]*>(.*?)(\(\w+\))?\s*</h3>')


@dataclass(frozen=True)
class Code:
    value: float
    label: str
    count: int

    @property
    def names_itself(self) -> bool:
        return self.label == f"{self.value:g}"


@dataclass(frozen=True)
class Entry:
    """A variable in a codebook, or as much of it as a data file's label says."""

    label: str
    text: str = ""
    """The question as it was asked."""
    ranges: tuple[tuple[float, float], ...] = ()
    codes: tuple[Code, ...] = ()

    @cached_property
    def is_amount(self) -> bool:
        """False for a category. A rare amount has no range, but codes that name themselves."""
        named = sum(code.names_itself for code in self.codes)
        worded = sum(
            not re.search(r"\d", c.label) and not _NO_ANSWER.fullmatch(c.label) for c in self.codes
        )
        return bool(self.ranges) or (named > 0 and named >= worded)

    @property
    def unit(self) -> str | None:
        found = _UNIT.search(self.label)
        return found[1].strip() if found else None

    @property
    def missing(self) -> tuple[float, ...]:
        """The codes that stand for no answer or no result."""
        return tuple(code.value for code in self.codes if self._is_missing(code))

    @property
    def meanings(self) -> tuple[Code, ...]:
        """The other codes."""
        return tuple(code for code in self.codes if not self._is_missing(code))

    @property
    def special(self) -> tuple[Code, ...]:
        """The codes of an amount that are not amounts, as 666 for "Less than 1 year" is not."""
        return tuple(c for c in self.meanings if self.is_amount and not self._is_as_it_says(c))

    @property
    def below_detection(self) -> tuple[float, ...]:
        """Of a flag, the codes that say so. Of an amount, the values filled in for it."""
        return tuple(code.value for code in self.codes if _BELOW_DETECTION.search(code.label))

    def _is_missing(self, code: Code) -> bool:
        """Among categories, "Could not obtain" is one of them, unless its code is 9, 88 or such."""
        is_sentinel = re.fullmatch(r"9+|88+|77+", f"{code.value:.0f}") is not None
        if _NO_ANSWER.fullmatch(code.label) or (
            is_sentinel and code.names_itself and not self.is_amount
        ):
            return True
        return bool((self.is_amount or is_sentinel) and _NO_AMOUNT.match(code.label))

    def _is_as_it_says(self, code: Code) -> bool:
        if code.value in map(float, re.findall(_NUMBER, code.label)):
            return True
        highest = max((high for _, high in self.ranges), default=0)
        is_sentinel = code.value > highest and re.fullmatch(r"([5-9])\1+", f"{code.value:.0f}")
        return bool(_AMOUNT.search(code.label)) and not is_sentinel


def read_codebook(path: Path) -> dict[str, Entry]:
    """Each variable, by its name in upper case."""
    from biobank_assets.sources.downloads.http import NoSuchFile

    with open_content(path) as stream:
        content = stream.read()
    if b"</html>" not in content[-2000:].lower():
        raise BiobankError(f"{path.name} is cut off. Replace it with a whole copy.")
    page = page_of(content)
    if not page.xpath("//*[@id='Codebook' or @id='PageHeader']"):
        raise NoSuchFile(f"{path.name} is not one of CDC's codebooks. Replace or remove it.")
    entries = {}
    for facts in page.xpath("//*[@id='Codebook']//dl"):
        told: dict[str, str] = {}
        for term, value in zip(facts.iter("dt"), facts.iter("dd"), strict=False):
            told.setdefault(text_of(term).rstrip(": "), text_of(value))
        rows = [list(map(text_of, row.iter("td"))) for row in facts.getparent().iter("tr")]
        rows = [row for row in rows if len(row) > 2]
        spans = (_RANGE.fullmatch(row[0]) for row in rows)
        entries[told.get("Variable Name", "").upper()] = Entry(
            label=told.get("SAS Label", ""),
            text=told.get("English Text", ""),
            ranges=tuple((float(span[1]), float(span[2])) for span in spans if span),
            codes=tuple(
                Code(float(value), label, int(count) if count.isdecimal() else 0)
                for value, label, count, *_ in rows
                if re.fullmatch(_NUMBER, value)
            ),
        )
    return entries


def read_title(path: Path) -> str:
    """What a codebook calls its file."""
    with open_content(path) as stream:
        found = _TITLE.search(_decoded(stream.read()))
    return " ".join(entities.unescape(found[1]).split()) if found else ""


def page_of(content: bytes) -> "HtmlElement":
    from lxml import html

    return html.fromstring(re.sub(r"^\s*<\?xml.*?\?>", "", _decoded(content)))


def text_of(element: "HtmlElement") -> str:
    return " ".join(element.text_content().split())


def _decoded(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")
