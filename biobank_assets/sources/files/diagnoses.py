"""Diagnosis codes, rolled up to three-character ICD-10 or to the user's code lists."""

import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.sources.files.cells import Cells
from biobank_assets.sources.files.file_settings import CodeLists

ICD_10 = r"[A-Z]\d[0-9A-Z][0-9A-Z]{0,4}"


def read_codes(cells: Cells) -> pl.Series:
    """For each cell, its list of codes, in capitals and without dots or the titles after them."""
    text = cells.text()
    distinct = text.drop_nulls().unique()
    # A title may hold commas, so one parts codes only after a bare code or a closing quote.
    is_bare = distinct.str.contains(r"^\[?\s*[^\s,;]+\s*[,;]")
    parted = distinct.str.replace_all("[,;]", "|").zip_with(is_bare, distinct)
    parted = parted.str.replace_all(r"""["']\s*,\s*["']""", "|")
    code = pl.element().str.extract(r"""^[\s"'\[]*([^\s"'\[\]]+)""").str.replace_all("[.*+†]", "")
    codes = parted.str.split("|").list.eval(code.str.to_uppercase().drop_nulls())
    places = text.replace_strict(
        distinct, range(len(distinct)), default=None, return_dtype=pl.UInt32
    )
    return codes.gather(places)


def check_icd_10(cells: Cells, codes: pl.Series, remedy: str) -> None:
    is_other = codes.list.eval(~pl.element().str.contains(f"^{ICD_10}$")).list.any()
    cells.refuse(is_other, f"is not an ICD-10 code. {remedy}")


def roll_up(records: pl.DataFrame, lists: CodeLists | None) -> pl.DataFrame:
    """The records with `disease` in place of `code`. One code may count for several diseases."""
    if lists is None:
        return records.with_columns(disease=pl.col("code").str.head(3)).drop("code")
    codes = records.select("code").unique()
    members = [
        codes.filter(pl.any_horizontal(False, *map(_covers, entries))).with_columns(
            disease=pl.lit(name)
        )
        for name, entries in lists.items()
    ]
    return records.join(pl.concat(members), on="code").drop("code")


def _covers(entry: str) -> pl.Expr:
    """A prefix such as `I21`, or a range of them such as `I20-I25`."""
    low, _, high = entry.upper().replace(".", "").replace(" ", "").replace("–", "-").partition("-")
    high = high or low
    if not (low + high).isalnum() or low[: len(high)] > high or not low:
        raise BiobankError(f"{entry!r} in `codes` is not a code, or a range such as I20-I25.")
    code = pl.col("code")
    return (code >= low) & (code.str.head(len(high)) <= high)
