"""Builds a version of the warehouse beside the current one, then moves the link to it."""

import shutil
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import duckdb
import polars as pl

from biobank_assets.engine.parts import Part
from biobank_assets.engine.store.atomic import is_disk_full, link_or_copy, replacing, write_text
from biobank_assets.engine.store.partitions import safe_name
from biobank_assets.tables import Table
from biobank_assets.tables.view import View
from biobank_assets.warehouse import analysts, sql, stray_log
from biobank_assets.warehouse.versions import DATABASE, EDITION, Edition, Published, Warehouse

_SPILLED = "spilled"
_MOST_UNBOUNDED_CELLS = 100_000_000
_LEAST_BYTES, _BYTES_A_COLUMN = 1_000_000_000, 400_000


@dataclass(frozen=True)
class Content:
    """A table to publish."""

    table: Table
    comment: str
    digest: str
    rows: int
    held: Sequence[Part] | pl.DataFrame | View
    """A view comes after the tables that it reads."""


def publish(
    warehouse: Warehouse,
    contents: Sequence[Content],
    fingerprint: str,
    withdrawn: Collection[str],
    notice: Callable[[str], None],
) -> None:
    """Publishes the tables, with all that analysts made in earlier versions that can be read.

    Those versions stay attached until they are deleted, so nobody can add to them meanwhile.
    """
    _tidy(warehouse)
    stray_log.settle(warehouse, notice)
    earlier = warehouse.numbers()
    number = max(earlier, default=0) + 1
    building = warehouse.root / "building"
    building.mkdir(parents=True)
    try:
        with sql.connect(building / DATABASE) as connection:
            _bound_memory(connection, contents, warehouse.root / _SPILLED)
            with sql.transaction(connection):
                tables = {c.table.name: _load(connection, c, building) for c in contents}
            connection.execute("RESET memory_limit")
            absorbed = [n for n in reversed(earlier) if _absorb(connection, warehouse, n, notice)]
            if withdrawn and (holders := analysts.holders(connection, tables, list(withdrawn))):
                notice(
                    "These tables of analysts hold the ids of people who have withdrawn. "
                    f"Delete their rows: {', '.join(holders)}."
                )
            for kept in sorted(warehouse.root.glob("kept-*")) if withdrawn else ():
                notice(
                    f"{kept} is damaged, so people who have withdrawn cannot be taken out of it. "
                    "Delete it once you have recovered what you can."
                )
            connection.execute("USE memory.main; CHECKPOINT warehouse; DETACH warehouse")
            edition = Edition(
                number=number,
                fingerprint=fingerprint,
                published_at=time.time(),
                tables=tables,
                absorbed=absorbed,
            )
            write_text(building / EDITION, edition.model_dump_json())
            building.rename(warehouse.folder(number))
            _point_to(warehouse, number)
    finally:
        _tidy(warehouse)


def needs_repair(warehouse: Warehouse) -> bool:
    """Whether the current version cannot be opened, or an analyst has let go of work since."""
    current = warehouse.current_number()
    if current is None or stray_log.is_abandoned(warehouse):
        return True
    _tidy(warehouse)
    for number in warehouse.numbers():
        try:
            sql.connect(warehouse.folder(number) / DATABASE, read_only=True).close()
        except duckdb.Error as error:
            if number == current and not sql.is_lock_conflict(error):
                return True
        else:
            if number != current:
                return True
    return False


def _bound_memory(
    connection: duckdb.DuckDBPyConnection, contents: Sequence[Content], spilled: Path
) -> None:
    """DuckDB would keep all that it writes in memory. Each thread needs a block a column."""
    stored = ((c.rows, c.held) for c in contents if c.rows and isinstance(c.held, Sequence))
    shapes = [(rows, parts[0].scan().collect_schema().len()) for rows, parts in stored if parts]
    if sum(rows * columns for rows, columns in shapes) > _MOST_UNBOUNDED_CELLS:
        [(threads, most)] = connection.execute(
            "SELECT current_setting('threads'), "
            "parse_formatted_bytes(current_setting('memory_limit'))"
        ).fetchall()
        needed = _LEAST_BYTES + _BYTES_A_COLUMN * threads * max(columns for _, columns in shapes)
        connection.execute(f"SET temp_directory = {sql.literal(spilled)}")
        connection.execute(f"SET memory_limit = '{min(needed, most)} B'")


def _load(connection: duckdb.DuckDBPyConnection, content: Content, folder: Path) -> Published:
    table, held, view = content.table, content.held, None
    stem, parts = safe_name(table.name), []
    if isinstance(held, View):
        view = held
    elif isinstance(held, pl.DataFrame):
        parts.append(Part(folder / f"{stem}.0.parquet"))
        held.write_parquet(parts[0].path)
    else:
        for number, part in enumerate(held):
            parts.append(Part(folder / f"{stem}.{number}.parquet", part.flags))
            link_or_copy(part.path, parts[-1].path)
    kind: Literal["TABLE", "VIEW"] = "VIEW" if view else "TABLE"
    in_sql = sql.create(connection, kind, table.name, view or parts)
    sql.comment(connection, table, content.comment, in_sql, kind)
    return Published(
        digest=content.digest,
        rows=content.rows,
        columns=set(in_sql.values()),
        files=[part.path.name for part in parts],
        flags={part.path.name: dict(part.flags) for part in parts if part.flags},
        disclosure=table.disclosure,
        definition=view,
    )


def _absorb(
    connection: duckdb.DuckDBPyConnection,
    warehouse: Warehouse,
    number: int,
    notice: Callable[[str], None],
) -> bool:
    """Whether all that analysts made in an earlier version is now in the new one."""
    file, alias = warehouse.folder(number) / DATABASE, f"version_{number}"
    if not file.exists():
        return True
    try:
        connection.execute(f"ATTACH {sql.literal(file)} AS {alias} (READ_ONLY)")
        copy = warehouse.root / "building" / "carried.duckdb"
        edition = warehouse.edition_of(number)
        theirs = analysts.analysts_objects(connection, alias, edition.tables if edition else None)
        try:
            sentences = analysts.carry(connection, theirs, file, copy, number)
        except duckdb.Error as error:
            if is_disk_full(error):
                raise
            saved = analysts.salvage(connection, theirs, alias, number)
            sentences = [f"What analysts made could not be copied whole ({_cause(error)}). {saved}"]
        for sentence in sentences:
            notice(sentence)
    except duckdb.Error as error:
        if is_disk_full(error):
            raise
        if sql.is_lock_conflict(error):
            notice(
                f"An analyst has {file} open for writing. It stays until they close it, and the "
                "next run then brings their tables into the new version."
            )
        else:
            kept = file.rename(warehouse.root / f"kept-{number}-{DATABASE}")
            for log in file.parent.glob("*.wal"):
                log.rename(f"{kept}.wal")
            notice(f"What analysts made could not be read ({_cause(error)}). It is in {kept}.")
            return True
        return False
    return True


def _cause(error: duckdb.Error) -> str:
    return str(error).splitlines()[0]


def _point_to(warehouse: Warehouse, number: int) -> None:
    with replacing(warehouse.link) as temporary:
        target = warehouse.folder(number) / DATABASE
        temporary.symlink_to(target.relative_to(warehouse.link.parent))


def _tidy(warehouse: Warehouse) -> None:
    """Deletes versions that were absorbed or never finished, and adopts a plain database file."""
    for unfinished in ("building", _SPILLED):
        shutil.rmtree(warehouse.root / unfinished, ignore_errors=True)
    if warehouse.link.is_file() and not warehouse.link.is_symlink():
        _adopt(warehouse)
    current, edition = warehouse.current_number(), warehouse.edition()
    for number in warehouse.numbers():
        if current and edition and (number > current or number in edition.absorbed):
            (warehouse.folder(number) / DATABASE).unlink(missing_ok=True)
            shutil.rmtree(warehouse.folder(number))


def _adopt(warehouse: Warehouse) -> None:
    """A copy of the project, or a connection made before the first run, leaves such a file."""
    folder = warehouse.folder(max(warehouse.numbers(), default=0) + 1)
    folder.mkdir(parents=True)
    for path in warehouse.link.parent.glob(f"{DATABASE}*"):
        if path.name in (DATABASE, f"{DATABASE}.wal"):
            path.rename(folder / path.name)
