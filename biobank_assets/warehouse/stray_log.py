"""DuckDB 1.2 to 1.4 keep their write-ahead log beside the link, and not beside its target.

After a crash, newer clients would miss what it holds, and older ones would replay it on whichever
version the link has moved to.
"""

from collections.abc import Callable
from pathlib import Path

import duckdb

from biobank_assets.warehouse import sql
from biobank_assets.warehouse.versions import DATABASE, Warehouse


def is_abandoned(warehouse: Warehouse) -> bool:
    """Whether there is such a log, and nobody who could still be writing to it."""
    if not (warehouse.link.is_symlink() and _log(warehouse.link).exists()):
        return False
    errors = filter(None, map(_error, _databases(warehouse)))
    return not any(map(sql.is_lock_conflict, errors))


def settle(warehouse: Warehouse, notice: Callable[[str], None]) -> None:
    """Moves an abandoned log to the version that it was written for.

    It does not say which. An earlier one remains only if it was open for writing, so it goes first.
    """
    if not is_abandoned(warehouse):
        return
    stray = _log(warehouse.link)
    for database in _databases(warehouse):
        if _log(database).exists():  # of a newer client, which a checkpoint takes in
            _error(database, read_only=False)
        if not _log(database).exists():
            stray.rename(_log(database))
            if _error(database) is None:
                return
            _log(database).rename(stray)
    kept = stray.rename(warehouse.root / f"kept-{warehouse.current_number()}-older-{stray.name}")
    notice(f"An older DuckDB client left a log that cannot be replayed. It is in {kept}.")


def _log(database: Path) -> Path:
    return database.with_name(f"{database.name}.wal")


def _databases(warehouse: Warehouse) -> list[Path]:
    files = (warehouse.folder(number) / DATABASE for number in warehouse.numbers())
    return [file for file in files if file.exists()]


def _error(database: Path, *, read_only: bool = True) -> duckdb.Error | None:
    try:
        sql.connect(database, read_only=read_only).close()
    except duckdb.Error as error:
        return error
    return None
