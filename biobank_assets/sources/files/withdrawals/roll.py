"""The roll of a cohort's past and present members. It tells a real withdrawal, which purges old
versions, from a listed id that was never anyone's."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import polars as pl
from pydantic import BaseModel

from biobank_assets.engine.step import WITHDRAWN
from biobank_assets.engine.store.atomic import replacing
from biobank_assets.sources.files.tables import ID_PROBLEMS
from biobank_assets.sources.files.withdrawals.withdrawn import checksums_of

_HELD = {"samples": ("person_id", "sample_id"), ID_PROBLEMS.name: ("participant_id",)}
_LISTED = {WITHDRAWN: ("sha256",), "entries": ("written", "plain")}
ID_COLUMNS = _HELD | _LISTED
"""The outputs of a cohort and of its withdrawal list that hold ids, or their checksums."""

_ROWS = pl.Schema({"id": pl.String, "sha256": pl.String, "is_listed": pl.Boolean})
"""An `id` while the cohort holds it, and once it has left, a `sha256` of each spelling."""


class _Heading(BaseModel):
    since: float
    """Whoever left before this is not on the roll."""
    withdrawn_at: float
    digest: str = ""


def last_withdrawal(
    path: Path, digest: str, listed_at: float, outputs: Sequence[tuple[str, Path]]
) -> float:
    """When someone withdrew whom the cohort had held. Brings the roll at `path` up to date.

    `outputs` are the stored ones that `ID_COLUMNS` names, and `digest` covers them. The list last
    changed at `listed_at`.
    """
    heading, before = _Heading(since=time.time(), withdrawn_at=listed_at), _ROWS.to_frame()
    with suppress(OSError, KeyError, ValueError, pl.exceptions.PolarsError):
        known = _Heading.model_validate_json(pl.read_parquet_metadata(path)["heading"])
        if known.digest == digest:
            return known.withdrawn_at
        heading, before = known, pl.read_parquet(path, glob=False)
    ids, listed = (_read(outputs, columns) for columns in (_HELD, _LISTED))
    held = before["id"].drop_nulls()
    left = checksums_of(held.filter(~held.is_in(ids.implode())))
    former = pl.concat([before["sha256"].drop_nulls(), *left]).unique().to_frame("sha256")
    former = former.with_columns(is_listed=pl.col("sha256").is_in(listed.implode()))
    if former.filter("is_listed").join(before.filter("is_listed"), "sha256", "anti").height:
        heading.withdrawn_at = time.time()
    elif listed_at > heading.since:
        heading.withdrawn_at = max(heading.withdrawn_at, heading.since)
    heading.digest = digest
    rows = pl.concat([_ROWS.to_frame(), ids.to_frame("id"), former], how="diagonal")
    with replacing(path) as temporary:
        rows.write_parquet(temporary, metadata={"heading": heading.model_dump_json()})
    return heading.withdrawn_at


def _read(outputs: Sequence[tuple[str, Path]], columns: dict[str, tuple[str, ...]]) -> pl.Series:
    frames = (
        pl.read_parquet(path, columns=list(columns[name]), glob=False)
        for name, path in outputs
        if name in columns
    )
    return pl.concat(column.cast(pl.String) for frame in frames for column in frame).unique()
