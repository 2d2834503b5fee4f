"""The rows that studies analysed, as files for R and Stata. They hold people's ids and values."""

import re
from collections.abc import Iterable
from pathlib import Path

import polars as pl
import polars.selectors as cs

from biobank_assets.engine.store.atomic import replacing
from biobank_assets.spreadsheets import as_text_cells

_LONGEST_STATA_NAME, _LONGEST_STATA_LABEL, _LONGEST_FILE_NAME = 32, 80, 120
_RESERVED_IN_STATA = re.compile(r"byte|double|float|if|in|int|long|strL|str\d+|using|with|[\d_].*|")


def write_people(folder: Path, named: Iterable[tuple[str, pl.DataFrame]]) -> list[Path]:
    """Each as CSV and as Stata's file, with yes and no as 1 and 0. Returns the former's paths."""
    import pyreadstat

    folder.mkdir(mode=0o770, parents=True, exist_ok=True)
    stems: set[str] = set()
    paths = []
    for name, people in named:
        rows = people.with_columns(cs.boolean().cast(pl.Int32))
        stem = _unused(re.sub(r"[^\w-]", "_", name, flags=re.ASCII), _LONGEST_FILE_NAME, stems)
        paths.append(folder / f"{stem}.csv")
        with replacing(paths[-1]) as temporary:
            as_text_cells(rows).write_csv(temporary)
        labels: list[str | None] = [column[:_LONGEST_STATA_LABEL] for column in rows.columns]
        with replacing(folder / f"{stem}.dta") as temporary:
            pyreadstat.write_dta(_for_stata(rows), str(temporary), column_labels=labels)
    return paths


def _for_stata(rows: pl.DataFrame) -> pl.DataFrame:
    taken: set[str] = set()
    plain = (re.sub(r"\W", "_", name, flags=re.ASCII) for name in rows.columns)
    allowed = ("v_" * bool(_RESERVED_IN_STATA.fullmatch(name)) + name for name in plain)
    names = (_unused(name, _LONGEST_STATA_NAME, taken) for name in allowed)
    return pl.DataFrame([column.alias(name) for column, name in zip(rows, names, strict=True)])


def _unused(name: str, longest: int, taken: set[str]) -> str:
    found, number = name[:longest], 1
    while found.casefold() in taken:
        suffix = f"_{(number := number + 1)}"
        found = name[: longest - len(suffix)] + suffix
    taken.add(found.casefold())
    return found
