"""Suppresses a table's small cells, and those from which they could be worked out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

import duckdb
import numpy as np
import polars as pl
import polars.selectors as cs

from biobank_assets.cohort.syntax import sandbox
from biobank_assets.tables.cells import Disclosure
from biobank_assets.tables.sentences import without_small_cells

SUPPRESSED = "suppressed"
"""The status of a row that had a result."""
RARE_LEVEL = "(suppressed)"
OWNERS = ("study", "cohort")


@dataclass(frozen=True)
class Suppressed:
    rows: pl.DataFrame
    blanked: pl.DataFrame
    """The keys of the rows that lost all their numbers."""
    touched: pl.DataFrame
    """The owners of the rows that lost any."""


def suppress(
    rows: pl.DataFrame,
    table: Disclosure,
    smallest: int,
    is_public: pl.Series,
    blanked_elsewhere: pl.DataFrame | None = None,
) -> Suppressed:
    """`blanked_elsewhere` is `blanked` of the table that this one rests on."""
    size_of = cache(partial(_sizes, rows, smallest))
    is_guarded = ~is_public.to_numpy()
    owners = [name for name in OWNERS if name in rows.columns][:1]
    rare = {
        name: _is_rare(rows, [*owners, name], size_of(count), smallest) & is_guarded
        for name, count in table.levels.items()
        if name in rows.columns
    }
    is_blank = np.any([_is_among(rows, blanked_elsewhere), *rare.values()], axis=0)
    is_blank, hidden, least = _small_cells(rows, table, size_of, smallest, is_guarded, is_blank)
    touched = rows.filter(np.any([is_blank, *hidden.values()], axis=0))
    for name, tail in table.tails.items():
        hidden[name] = hidden.get(name, False) | (tail * least < smallest) & is_guarded
    for name in set(cs.expand_selector(rows, cs.numeric())) - set(table.key):
        hidden[name] = hidden.get(name, False) | is_blank

    shown = _without(rows, hidden, None)
    if "status" in rows.columns:
        had_result = is_blank & rows["status"].eq_missing("ok").to_numpy()
        shown = _without(shown, {"status": had_result}, SUPPRESSED)
    if is_guarded.any():
        texts = shown.select(cs.string() | cs.by_dtype(pl.List(pl.String)))
        shown = shown.with_columns(
            reworded.zip_with(~is_public, column)
            for column in texts
            if column.name not in table.key
            and (reworded := _reworded(column, smallest)) is not column
        )
    key = [name for name in table.key if name in rows.columns]
    if any(is_rare.any() for is_rare in rare.values()):
        shown = _without(shown, rare, RARE_LEVEL)
        shown = shown.filter(pl.Series(~is_blank) | pl.struct(key or pl.all()).is_first_distinct())
    blanked = rows.select(pl.col(name).filter(pl.Series(is_blank)) for name in key)
    touched = touched.select(*owners, is_touched=pl.repeat(True, pl.len()))
    return Suppressed(shown, blanked, touched.unique())


def _small_cells(
    rows: pl.DataFrame,
    table: Disclosure,
    size_of: Callable[[str], np.ndarray],
    smallest: int,
    is_guarded: np.ndarray,
    is_blank: np.ndarray,
) -> tuple[np.ndarray, dict[str, np.ndarray], np.ndarray]:
    """The rows to blank, what else to hide of each column, and each row's fewest people."""
    hidden: dict[str, np.ndarray] = {}
    least = np.full(rows.height, np.inf)
    for cell in table.cells if is_guarded.any() else ():
        size = size_of(cell.size)
        is_small = is_blank | (size > 0) & (size < smallest)
        if cell.along:
            is_small = _thinned(_lines(rows, table.key, cell.along), size, smallest)
        elif cell.across and (is_small & is_guarded).any():
            lines = [line for name in cell.across for line in _lines(rows, table.key, name)]
            is_small = _with_complements(is_small, lines, size, smallest)
        is_small &= is_guarded
        if cell.hides is None:
            is_blank, least = is_blank | is_small, np.fmin(least, size)
        hidden |= {name: hidden.get(name, False) | is_small for name in cell.hides or ()}
    return is_blank, hidden, np.nan_to_num(least)


def _without(rows: pl.DataFrame, hidden: dict[str, np.ndarray], mark: str | None) -> pl.DataFrame:
    return rows.with_columns(
        pl.when(pl.Series(is_hidden)).then(pl.lit(mark)).otherwise(rows[name]).alias(name)
        for name, is_hidden in hidden.items()
        if name in rows.columns and is_hidden.any()
    )


def _sizes(rows: pl.DataFrame, smallest: int, size: str) -> np.ndarray:
    """NaN for no cell. Rows from an earlier version may lack the count, and are taken as small."""
    if size in rows.columns:
        return rows[size].cast(pl.Float64).to_numpy()
    with sandbox() as connection:
        named = [rows[name] for name in rows.columns if name in size]
        connection.register("cells", pl.DataFrame([pl.Series("place", range(rows.height)), *named]))
        try:
            sizes = connection.sql(f"SELECT ({size})::DOUBLE FROM cells ORDER BY place").pl()
        except duckdb.BinderException:
            return np.full(rows.height, smallest - 1.0)
    return sizes.to_series().to_numpy()


def _with_complements(
    is_small: np.ndarray, lines: list[np.ndarray], size: np.ndarray, smallest: int
) -> np.ndarray:
    """Until no line of known total has one hidden cell, or hidden cells that add up to few."""
    is_hidden, count = is_small.copy(), -1
    while count != (count := is_hidden.sum()):
        for line in lines:
            hidden, shown = line[is_hidden[line]], line[~is_hidden[line] & (size[line] > 0)]
            total = np.nansum(size[hidden])
            if total and len(shown) and (len(hidden) == 1 or total < smallest):
                is_hidden[shown[size[shown].argmin()]] = True
    return is_hidden


def _lines(rows: pl.DataFrame, key: Sequence[str], along: str) -> list[np.ndarray]:
    """The places of the rows that differ only in one key column, in its order."""
    others = [name for name in key if name != along and name in rows.columns]
    places = rows.select(*others, along).with_row_index("place").sort(along)
    lines = places.group_by(others or pl.lit(0), maintain_order=True).agg("place")["place"]
    return [line.to_numpy() for line in lines]


def _thinned(lines: list[np.ndarray], total: np.ndarray, smallest: int) -> np.ndarray:
    """Hides points of running totals, until those that remain are equal or far enough apart."""
    is_hidden = np.ones(len(total), bool)
    for line in lines:
        last = 0.0
        for place in line:
            steps = (total[place], abs(total[place] - last))
            if all(step == 0 or step >= smallest for step in steps):
                is_hidden[place], last = False, total[place]
    return is_hidden


def _is_rare(rows: pl.DataFrame, level: list[str], size: np.ndarray, smallest: int) -> np.ndarray:
    """A level that no row gives enough people could be one person's own value."""
    rows = rows.select(*level, pl.Series("size", size, nan_to_null=True))
    is_rare = (pl.max("size").over(level) < smallest) & pl.col(level[-1]).is_not_null()
    return rows.select(is_rare.fill_null(False)).to_series().to_numpy()


def _is_among(rows: pl.DataFrame, keys: pl.DataFrame | None) -> np.ndarray:
    is_among = np.zeros(rows.height, bool)
    if keys is not None and keys.height:
        shared = [name for name in keys.columns if name in rows.columns]
        places = rows.select(shared).with_row_index("place")
        is_among[places.join(keys, shared, "semi", nulls_equal=True)["place"].to_numpy()] = True
    return is_among


def _reworded(column: pl.Series, smallest: int) -> pl.Series:
    reword = cache(lambda text: text and without_small_cells(text, smallest))
    if column.dtype != pl.String:
        lists = [texts and list(map(reword, texts)) for texts in column.to_list()]
        return pl.Series(column.name, lists, column.dtype)
    changed = {text: reword(text) for text in column.unique() if reword(text) != text}
    return column.replace(changed) if changed else column
