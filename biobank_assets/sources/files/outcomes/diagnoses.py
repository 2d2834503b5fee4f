"""Diagnosis codes, rolled up to three-character ICD-10 or to the user's code lists."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.sources.files.cells import Cells
from biobank_assets.sources.files.formats.layout import letters
from biobank_assets.sources.files.outcomes.at_risk import sex_of_code
from biobank_assets.sources.files.outcomes.code_lists import Diseases
from biobank_assets.sources.files.table import Header

ICD_10 = r"[A-Z]\d[0-9A-Z][0-9A-Z]{0,4}"

_CODING_COLUMNS = (
    *("vocabulary", "vocabularyid", "icdversion", "version", "codetype", "codesystem", "system"),
    *("codingsystem", "coding", "dxtype", "icdflag", "icdtype", "icdrevision"),
)
_CONCEPT_DIGITS = 6
"""A number this long is a concept, as SNOMED's are, and no prefix of it means anything."""


def read_codes(cells: Cells) -> pl.Series:
    """For each cell, its list of codes, in capitals and without dots or the titles after them."""
    text = cells.text()
    distinct = text.drop_nulls().unique()
    # A title may hold commas, so one parts codes only after a bare code or a closing quote.
    is_bare = distinct.str.contains(r"^\[?\s*[^\s,;]+\s*[,;]")
    parted = distinct.str.replace_all("[,;]", "|").zip_with(is_bare, distinct)
    parted = parted.str.replace_all(r"""["']\s*,\s*["']""", "|")
    code = pl.element().str.extract(r"""^[\s"'\[]*([^\s"'\[\]]+)""").str.replace_all("[.*+†]", "")
    codes = parted.str.split("|").list.eval(code.str.to_uppercase().replace("", None).drop_nulls())
    places = text.replace_strict(
        distinct, range(len(distinct)), default=None, return_dtype=pl.UInt32
    )
    return codes.gather(places)


def check_icd_10(cells: Cells, codes: pl.Series, remedy: str) -> None:
    is_other = codes.list.eval(~pl.element().str.contains(f"^{ICD_10}$")).list.any()
    cells.refuse(is_other, f"is not an ICD-10 code. {remedy}")


def coding_column(file: Header) -> str | None:
    """The column in which a file of records may declare each code's revision."""
    return next((column for column in file.columns if letters(column) in _CODING_COLUMNS), None)


def read_revisions(codes: Cells, declared: Cells | None) -> pl.Series:
    """True for a row in ICD-9 and false for one in ICD-10, where the file or the dot says so."""
    text = pl.lit(codes.text())
    by_dot = (
        pl.when(text.str.contains(r"^[Ee]\d{3}\."))
        .then(True)
        .when(text.str.contains(r"^[Ee]\d\d\."))
        .then(False)
    )
    said = pl.lit(declared.text()) if declared else pl.lit(None, pl.String)
    revision = said.str.extract(r"(?i)(?:^|icd\W?|icd_)0?(9|10)(?:\D|$)")
    return pl.select(pl.coalesce(revision == "9", by_dot)).to_series()


def roll_up(records: pl.DataFrame, diseases: Diseases | None, file: str) -> pl.DataFrame:
    """The records with `disease` in place of `code` and `is_icd_9`.

    One code may count for several diseases. `is_related` marks the record of a condition that a
    disease excludes.
    """
    if diseases is None:
        named = records.with_columns(disease=pl.col("code").str.head(3), is_related=False)
        return named.drop("code", "is_icd_9")
    codes = _with_revisions(records.select("code", "is_icd_9").unique())
    revisions = set(codes["is_ninth"].drop_nulls())
    own = _Index(diseases.entries, revisions, diseases.is_map)
    others = _Index(diseases.excluded, revisions, is_map=False)
    excluded_by = defaultdict(set)
    for disease, excluded in diseases.related.items():
        for other in excluded:
            excluded_by[other].add(disease)
    members = []
    for code, declared, is_ninth in codes.sort("code").rows():
        found = own.find(code, bool(is_ninth))
        if is_ninth is None and len(revisions) > 1 and found != own.find(code, True):
            raise BiobankError(
                f"{file} mixes ICD-9 with ICD-10, and {code} is a code of both. Add a column "
                "`vocabulary` that says which each row is in, or part them by `keep`."
            )
        related = others.find(code, bool(is_ninth)).union(*(excluded_by[d] for d in found))
        members += [(code, declared, name, name not in found) for name in sorted(found | related)]
    schema = {"code": str, "is_icd_9": bool, "disease": str, "is_related": bool}
    pairs = pl.DataFrame(members, schema, orient="row")
    return records.join(pairs, on=["code", "is_icd_9"], nulls_equal=True).drop("code", "is_icd_9")


def coded_sexes(diseases: Diseases | None) -> dict[str, str]:
    """The diseases all of whose codes apply to one sex."""
    found = {}
    for name, entries in diseases.entries.items() if diseases else ():
        ends = (end for entry in _parsed(entries) for end in (entry.low, entry.high))
        if len(sexes := set(map(sex_of_code, ends))) == 1 and (sex := sexes.pop()):
            found[name] = sex
    return found


def _with_revisions(codes: pl.DataFrame) -> pl.DataFrame:
    """Adds `is_ninth`. E and V codes are in both revisions, and follow the other codes."""
    code = pl.col("code")
    by_form = (
        pl.when(code.str.contains(r"^\d{3,5}$"))
        .then(True)
        .when(code.str.contains(r"^[A-DF-UW-Z]\d|^E[1-7]|^E\d\d$"))
        .then(False)
    )
    known = pl.coalesce("is_icd_9", by_form)
    usual = pl.when(known.drop_nulls().n_unique() == 1).then(known.any())
    return codes.with_columns(is_ninth=known.fill_null(usual))


class _Entry(NamedTuple):
    """A prefix, or a range of them. `?` stands for any one character."""

    low: str
    high: str
    is_ninth: bool | None
    """Whether it is ICD-9. None if that is unknown, or does not matter."""


def _parsed(entries: Iterable[str]) -> Iterator[_Entry]:
    """`I21`, `I20-I25`, `I60-69`, `I21.x`, `I21*`, `250.x0` and `ICD9:V10`."""
    for text in entries:
        marked = re.match(r"(?i)icd-?(9|10)(?:-?cm)?\s*:", text)
        for entry in re.split(r"[,;|]", text[marked.end() if marked else 0 :]):
            bare = re.sub(r"\s|\.-(?!\w)", "", re.sub("[–—]", "-", entry))
            low, _, high = (_bound(part) for part in bare.partition("-"))
            if high[:1].isdigit() and low[:1].isalpha():
                high = low[0] + high
            high = high or low
            is_sound = re.fullmatch(r"[\w?]+", low + high) and (
                low == high or "?" not in low + high
            )
            if not (is_sound and low) or low[: len(high)] > high:
                raise BiobankError(f"{entry!r} in `codes` is no code, nor a range such as I20-I25.")
            yield _Entry(low, high, marked[1] == "9" if marked else _is_ninth(bare.upper()))


def _bound(code: str) -> str:
    if form := re.fullmatch(r"([A-Za-z]\d{2,3}|\d{3})\.?([\dxX*%?_]*)|([A-Za-z]?\d*)x+", code):
        code = form[3] or (form[1] or "") + re.sub(r"\D", "?", form[2] or "")
    return code.upper().replace(".", "").rstrip("?*%")


def _is_ninth(entry: str) -> bool | None:
    if re.match(r"E\d{3}\.", entry):
        return True
    return False if re.match(r"E\d\d(?!\d)|E[1-7]", entry) else None


class _Index:
    """Finds the diseases whose entries cover a code."""

    def __init__(self, lists: Mapping[str, list[str]], revisions: set[bool], is_map: bool) -> None:
        self._is_map = is_map
        self._prefixes: dict[str, list[tuple[str, _Entry]]] = defaultdict(list)
        self._spans: list[tuple[str, _Entry]] = []
        for name, entries in lists.items():
            for entry in _parsed(entries):
                if entry.is_ninth is None and is_map:
                    entry = entry._replace(is_ninth=False)
                if entry.is_ninth is None and entry.low[0] in "EV" and len(revisions) > 1:
                    raise BiobankError(
                        f"The records mix ICD-9 with ICD-10, and both have codes like {entry.low}. "
                        f"In `codes`, write ICD9:{entry.low} or ICD10:{entry.low}."
                    )
                is_prefix = entry.low == entry.high and "?" not in entry.low
                (self._prefixes[entry.low] if is_prefix else self._spans).append((name, entry))

    def find(self, code: str, is_ninth: bool) -> set[str]:
        def fitting(listed: Iterable[tuple[str, _Entry]]) -> set[str]:
            return {n for n, e in listed if code[0] not in "EV" or e.is_ninth in (None, is_ninth)}

        found = fitting(pair for pair in self._spans if _covers(pair[1], code))
        is_concept = code.isdigit() and len(code) >= _CONCEPT_DIGITS
        for length in [len(code)] if is_concept else range(len(code), 0, -1):
            found |= fitting(self._prefixes.get(code[:length], ()))
            if found and self._is_map:
                break
        return found


def _covers(entry: _Entry, code: str) -> bool:
    if "?" in entry.low:
        return fnmatchcase(code, entry.low + "*")
    return code >= entry.low and code[: len(entry.high)] <= entry.high
