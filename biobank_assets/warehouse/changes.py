"""Compares what is about to be published with what was, for `meta.changes`."""

from datetime import UTC, datetime
from typing import Literal

import polars as pl

from biobank_assets.tables import Table, meta

NOTABLE_MOVE = 1e-4
"""A result that moves by less is not listed."""

WITHHELD = pl.lit("withheld")


def redacted(log: pl.DataFrame, withdrawn_at: float) -> pl.DataFrame:
    """Without the results from before a withdrawal, whose keys and values may be a person's."""
    moment = datetime.fromtimestamp(withdrawn_at, UTC).replace(tzinfo=None)
    return log.filter((pl.col("kind") != "result") | (pl.col("published_at") > moment))


def file_changes(before: pl.DataFrame, after: pl.DataFrame) -> pl.DataFrame:
    """Files that came, went, failed or changed in content."""

    def versions(files: pl.DataFrame) -> pl.DataFrame:
        version = pl.coalesce(pl.col("sha256").str.head(12), "status")
        return files.select(*meta.FILES.key, value=version)

    moved = _moves(versions(before), versions(after), meta.FILES.key)
    subject = pl.concat_str("source", "release", separator=" ")
    return moved.select("name", "before", "after", kind=pl.lit("file"), subject=subject)


def result_changes(table: Table, before: pl.DataFrame, after: pl.DataFrame) -> pl.DataFrame:
    """The rows of a table that are in both, and whose headline result moved."""
    # A user's SQL file may give its columns any name, and another type from one day to the next.
    key = {f"key_{n}": pl.col(name).cast(pl.String) for n, name in enumerate(table.key)}
    old, new = (rows.select(**key, value=table.headline) for rows in (before, after))
    is_number = old["value"].dtype.is_numeric() and new["value"].dtype.is_numeric()
    old, new = (rows.cast({"value": pl.Float64 if is_number else pl.String}) for rows in (old, new))
    moved = _moves(old, new, tuple(key), "inner")
    if is_number:
        distance = (pl.col("before") - pl.col("after")).abs()
        moved = moved.filter((distance >= NOTABLE_MOVE).fill_null(True))
        moved = moved.with_columns(pl.col("before", "after").round_sig_figs(5))
    subject = pl.concat_str(*key, separator=", ", ignore_nulls=True)
    return moved.select(
        pl.col("before", "after").cast(pl.String).str.strip_suffix(".0" if is_number else ""),
        kind=pl.lit("result"),
        name=pl.lit(table.name),
        subject=pl.lit(f"{table.headline} of ") + subject,
    )


def table_change(name: str, rows_before: int | None, rows_after: int | None) -> pl.DataFrame:
    """A table that came, went or has other content."""
    counts = {"before": [rows_before], "after": [rows_after]}
    row = {"kind": ["table"], "name": [name], "subject": ["rows"], **counts}
    return pl.DataFrame(row).cast(pl.String)


def _moves(
    before: pl.DataFrame,
    after: pl.DataFrame,
    key: tuple[str, ...],
    how: Literal["full", "inner"] = "full",
) -> pl.DataFrame:
    old, new = before.rename({"value": "before"}), after.rename({"value": "after"})
    both = old.join(new, key, how, coalesce=True, nulls_equal=True)
    return both.filter(pl.col("before").ne_missing(pl.col("after"))).sort(key)
