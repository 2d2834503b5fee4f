"""Describes every column of a release, reading a block of columns at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.cohort import CYCLES, ROW
from biobank_assets.cohort.values import is_number, with_null_gaps
from biobank_assets.errors import BiobankError
from biobank_assets.quality.duplicates import Duplicates
from biobank_assets.quality.tables import COLUMNS, MISSINGNESS
from biobank_assets.stats.preprocess import MAX_CATEGORIES

BLOCK_CELLS = 4_000_000
CODES = [-9999, -999, -99, -9, *(int(d * n) for d in "789" for n in range(2, 7))]
CODE_DISTANCE = 3
"""How many interquartile ranges must lie between a code and the nearest other value."""
RARE = 5
"""A rarer category goes unnamed: it says little, and could be somebody's id."""

_AGE_LIMITS, _AGE_GROUPS = (40, 60), ("under 40", "40-59", "60 and over")
_SHARES = pl.Schema(
    {"modality": pl.String, "column_name": pl.String, "category": pl.String, "share": pl.Float64}
)


@dataclass(frozen=True)
class Description:
    """Of the studied samples, in frames that lack the cohort's name and the release."""

    columns: pl.DataFrame
    missingness: pl.DataFrame
    shares: pl.DataFrame
    """Of the categories of text columns."""
    duplicates: list[str]


def describe(release: Cohort) -> Description:
    """One pass over the values, in bounded memory."""
    people = release.filter(pl.col("is_studied"))
    groups, is_member = _subgroups(people)
    columns = [COLUMNS.empty().drop("cohort", "release")]
    missingness = [MISSINGNESS.empty().drop("cohort", "release")]
    shares, duplicates = [_SHARES.to_frame()], []
    for modality in people.columns if len(people) else ():
        if modality == CYCLES and people.info.has_cycles:
            continue
        repeats, of = Duplicates(people.samples["person_id"]), pl.lit(modality).alias("modality")
        for block in _blocks(people, modality):
            values = np.stack([_numbers(column) for column in block])
            summary = _summary(people, block, values).with_columns(of)
            columns.append(summary)
            missingness.append(_missingness(block, values, groups, is_member).with_columns(of))
            shares += [_shares(c).with_columns(of) for c in block if not is_number(c)]
            is_input = [name not in people.info.barred for name in block.columns]
            repeats.add(block.columns, values, summary["distinct"].to_numpy() * is_input)
        duplicates += [f"{modality}: {finding}" for finding in repeats.findings()]
    coverage = (pl.col("measured") / pl.col("samples")).alias("coverage")
    return Description(
        _stacked(columns).with_columns(coverage),
        _stacked(missingness).with_columns(coverage),
        _stacked(shares),
        duplicates,
    )


def _stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """In the columns and types of the first."""
    stacked = pl.concat(frames, how="diagonal_relaxed").select(frames[0].columns)
    return stacked.cast(frames[0].schema).fill_nan(None)


def _blocks(people: Cohort, modality: str) -> Iterator[pl.DataFrame]:
    names, width = list(people.locate(modality)), max(BLOCK_CELLS // len(people), 1)
    for start in range(0, len(names), width):
        block = pl.selectors.by_name(ROW, *names[start : start + width])
        narrowed = {modality: people.modalities[modality].select(block)}
        yield replace(people, modalities=narrowed).select(modality)


def _numbers(column: pl.Series) -> np.ndarray:
    """NaN for a gap. Text becomes arbitrary numbers that are equal where it is."""
    if not is_number(column):
        column = column.cast(pl.String).cast(pl.Categorical).to_physical()
    return column.cast(pl.Float64).to_numpy()


def _summary(people: Cohort, block: pl.DataFrame, values: np.ndarray) -> pl.DataFrame:
    """`values` has a row for each of the block's columns."""
    info, names = people.info, block.columns
    is_numeric = np.array([is_number(column) for column in block])
    low, high = np.array([info.plausible.get(name, (np.nan, np.nan)) for name in names], float).T
    is_infinite = np.isinf(values)
    is_implausible = is_infinite | (values < low[:, None]) | (values > high[:, None])
    ordered = np.where(is_infinite, np.nan, values)
    ordered.sort()
    finite = np.isfinite(ordered).sum(axis=1)
    least, lower, median, upper, greatest = (_quantile(ordered, finite, q / 4) for q in range(5))
    figures = {"median": median, "lower_quartile": lower, "upper_quartile": upper}
    figures["mean"], figures["sd"] = _moments(ordered, finite)
    figures["suspect_code"] = np.full(len(names), np.nan)
    for row in np.flatnonzero(np.isin(least, CODES) | np.isin(greatest, CODES)):
        figures["suspect_code"][row] = _code(ordered[row, : finite[row]], upper[row] - lower[row])
    weight_of = info.design.weight_of.get(people.samples["release"][0], {}) if info.design else {}
    default_weight = info.design.default_weight if info.design else None
    return pl.DataFrame(
        {
            "column_name": names,
            "samples": len(people),
            "measured": finite + is_infinite.sum(axis=1),
            "is_constant": least == greatest,
            "distinct": is_numeric * (1 + (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1)),
            "window_low": low,
            "window_high": high,
            "implausible": is_implausible.sum(axis=1) * is_numeric,
            "weight": [
                None if n in info.barred else weight_of.get(n, default_weight) for n in names
            ],
            **{name: np.where(is_numeric, figure, np.nan) for name, figure in figures.items()},
        }
    )


def _quantile(ordered: np.ndarray, counts: np.ndarray, share: float) -> np.ndarray:
    """Row-wise linear quantiles of sorted rows, whose first `counts` values are finite."""
    rows, place = np.arange(len(ordered)), share * np.maximum(counts - 1, 0)
    below, above = ordered[rows, place.astype(int)], ordered[rows, np.ceil(place).astype(int)]
    return below + (above - below) * (place % 1)


def _moments(ordered: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    is_known = np.isfinite(ordered)
    with np.errstate(all="ignore"):
        mean = ordered.sum(axis=1, where=is_known) / counts
        squares = np.square(ordered - mean[:, None]).sum(axis=1, where=is_known)
        return mean, np.sqrt(squares / np.where(counts > 1, counts - 1, np.nan))


def _code(ordered: np.ndarray, spread: float) -> float:
    """A sentinel such as 999 or -9 that recurs far from the real values, or else NaN."""
    real = ordered[~np.isin(ordered, CODES)]
    for extreme in (ordered[0], ordered[-1]) if len(real) else ():
        gulf = max(real[0] - extreme, extreme - real[-1])
        is_far = gulf > max(CODE_DISTANCE * min(spread, np.ptp(real)), np.ptp(real) / 2)
        if is_far and (ordered == extreme).sum() > 1:
            return float(extreme)
    return np.nan


def _subgroups(people: Cohort) -> tuple[pl.DataFrame, np.ndarray]:
    """Their names and sizes, and a (samples, subgroups) matrix of who is in which."""
    names, members = [], [np.zeros((len(people), 0), np.float32)]
    for role in ("sex", "age", "ethnicity"):
        try:
            column = people.role(role)
        except BiobankError:  # two modalities disagree on it
            continue
        if column is None:
            continue
        if role == "age" and column.dtype.is_numeric():
            age = with_null_gaps(column)
            column = pl.Series(_AGE_GROUPS).gather(sum((age >= a).cast(int) for a in _AGE_LIMITS))
        text = column.cast(pl.String)
        for subgroup in _shares(text)["category"]:
            is_member = text.eq_missing(subgroup)
            names.append((role, subgroup, is_member.sum()))
            members.append(is_member.to_numpy().astype(np.float32))
    schema = {"grouping": pl.String, "subgroup": pl.String, "samples": pl.Int64}
    return pl.DataFrame(names, schema, orient="row"), np.column_stack(members)


def _missingness(
    block: pl.DataFrame, values: np.ndarray, groups: pl.DataFrame, is_member: np.ndarray
) -> pl.DataFrame:
    measured = (~np.isnan(values)).astype(np.float32) @ is_member
    pairs = pl.DataFrame({"column_name": block.columns}).join(
        groups, how="cross", maintain_order="left_right"
    )
    return pairs.with_columns(measured=measured.ravel().astype(np.int64))


def _shares(column: pl.Series) -> pl.DataFrame:
    counts = column.cast(pl.String).drop_nulls().alias("category").value_counts()
    shares = counts.with_columns(
        share=pl.col("count") / pl.sum("count"), column_name=pl.lit(column.name)
    )
    return shares.filter(pl.col("count") >= RARE, counts.height <= MAX_CATEGORIES).sort("category")
