"""Coded answers, read alike whether an export holds the codes or their meanings."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.settings.file import File
from biobank_assets.sources.files.cells import Cells, comparable
from biobank_assets.sources.files.formats.layout import find_name
from biobank_assets.sources.files.table import Folder
from biobank_assets.sources.ukb import fields

NONE_OF_THE_ABOVE, LESS_THAN_ONE = "-7", "-10"

Codings = list[dict[str, str]]
"""For each of UK Biobank's codings, the code of each meaning, in lower case."""

_IN_ANY_FIELD = {
    "none of the above": NONE_OF_THE_ABOVE,
    "do not know": "-1",
    "prefer not to answer": "-3",
}
_LESS_THAN_ONE = r"^less than (?:one|once|an?|1)\b"
_NO_ANSWER = (-1, -2, -3, -4, -6, -7, -11, -13, -17, -21, -27, -121, -313, -818)


def read_codings(folder: Folder, settings: File | None) -> Codings:
    """The Showcase's table of all codings, or the Research Analysis Platform's."""
    if settings is None:
        return []
    file = folder.open(settings, ["meaning"])
    names = [
        find_name(file.columns, *c)
        for c in (["coding_name", "coding"], ["code", "value"], ["meaning"])
    ]
    if None in names:
        raise BiobankError(f"{file.name} needs the columns Coding, Value and Meaning.")
    rows = folder.rows(file, settings, columns := list(map(str, names)))
    codings: dict[str, dict[str, str]] = defaultdict(dict)
    for coding, code, meaning in zip(*(comparable(rows[c].text()) for c in columns), strict=True):
        codings[coding][meaning] = code
    return list(codings.values())


def as_codes(text: pl.Series, field: int, codings: Codings) -> pl.Series:
    """Each meaning as its code. Where that is not known, the meaning stays, in lower case."""
    text = comparable(text).str.replace(r"^(?:−(\d+)|\((\d+)\)|(\d+)-)$", "-${1}${2}${3}")
    meanings = set(text.filter(~text.str.contains(r"^-?[\d.]+$")).unique())
    if not meanings:
        return text
    known = _IN_ANY_FIELD | {m.lower(): code for m, code in fields.answer_codes(field).items()}
    unknown = sorted(meanings - known.keys())
    readings = {
        tuple(map(coding.get, unknown)) for coding in codings if coding.keys() >= {*unknown}
    }
    if set(unknown) <= {"yes", "no"}:
        known |= {"yes": "1", "no": "0"}
    elif len(readings) == 1:
        known |= dict(zip(unknown, map(str, readings.pop()), strict=True))
    return text.replace(known)


def category(field: int, codings: Codings, cells: Cells) -> pl.Series:
    """Negative codes stand for no answer, apart from "none of the above" and "less than one"."""
    groups: Mapping[str, str] = fields.categories(field) or {}
    text = as_codes(cells.recoded(groups).text(), field, [] if groups else codings)
    words = {NONE_OF_THE_ABOVE: "none of the above", LESS_THAN_ONE: "less than one"}
    text = text if groups else text.replace(words)
    text = text.set(text.str.starts_with("-").fill_null(False), None)
    if groups:
        cells.refuse(~text.is_in(list(groups.values())), "is not a code of this field.")
    return text


def choices(field: int, codings: Codings, row: pl.Series, cells: Cells) -> pl.DataFrame:
    """`row` and `answer`, for each answer in each cell: `1|4`, `[1,4]` or `["Angina","Stroke"]`."""
    text = cells.text()
    is_list = text.str.contains(r"^\[[-\d, ]*\]$").fill_null(False)
    text = text.str.replace_all(",", "|").zip_with(is_list, text)
    parts = (
        text.str.replace_all(r"""["']\s*,\s*["']""", "|").str.strip_chars("[]\"'").str.split("|")
    )
    given = pl.DataFrame({"row": row, "answer": parts}).explode("answer")
    given = given.with_columns(pl.col("answer").str.strip_chars()).filter(pl.col("answer") != "")
    return given.with_columns(answer=as_codes(given["answer"], field, codings))


def number(field: int, codings: Codings, cells: Cells) -> pl.Series:
    """The numbers, with null for no answer and 0.5 for "less than one".

    A field that has other negative values is left as it is.
    """
    if cells.values.dtype == pl.String and cells.values.str.contains("[a-z]{2}").any():
        text = as_codes(cells.text(), field, codings)
        is_less = text.str.contains(_LESS_THAN_ONE).fill_null(False)
        cells = replace(cells, values=text.set(is_less, LESS_THAN_ONE))
    numbers = cells.numbers()
    is_code = numbers.is_in(list(map(float, _NO_ANSWER))).fill_null(False)
    is_less = (numbers == float(LESS_THAN_ONE)).fill_null(False)
    if ((numbers < 0) & ~is_code & ~is_less).any():
        return numbers
    cells.origin.tally("are codes for no answer, and are missing", cells.name, int(is_code.sum()))
    cells.origin.tally('mean "less than one", and are 0.5', cells.name, int(is_less.sum()))
    return numbers.set(is_code, None).set(is_less, 0.5)
