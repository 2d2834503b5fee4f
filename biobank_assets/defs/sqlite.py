"""Spares Dagster's SQLite files a new connection, and a sync to disk, for every statement."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path

import dagster as dg
import sqlalchemy

_BUSY_SECONDS = 60


@contextmanager
def kept_open(instance: dg.DagsterInstance) -> Iterator[None]:
    """SQLite syncs whenever a file's last connection closes, so one to each stays open."""
    home = Path(instance.root_directory)
    with ExitStack() as opened:
        for path in [*home.glob("*.db"), *home.glob("history/*.db")]:
            connection = opened.enter_context(closing(sqlite3.connect(path)))
            connection.execute("SELECT count(*) FROM sqlite_master").fetchall()
        opened.enter_context(_one_engine(instance))
        yield


@contextmanager
def _one_engine(instance: dg.DagsterInstance) -> Iterator[None]:
    """The consolidated event log makes an engine for each query, and so compiles each anew.

    A power cut may now lose the last events, which the mirror then adds again.
    """
    from dagster._core.storage.event_log import ConsolidatedSqliteEventLogStorage

    log = instance.event_log_storage
    if not isinstance(log, ConsolidatedSqliteEventLogStorage) or "_connect" in vars(log):
        yield
        return
    url = sqlalchemy.URL.create("sqlite", database=log.get_db_path())
    engine = sqlalchemy.create_engine(url, connect_args={"timeout": _BUSY_SECONDS})
    sqlalchemy.event.listen(engine, "connect", lambda c, _: c.execute("PRAGMA synchronous=NORMAL"))
    shortcuts = {"_connect": engine.begin, "has_table": cache(log.has_table)}
    vars(log).update(shortcuts)
    try:
        yield
    finally:
        for name in shortcuts:
            vars(log).pop(name, None)
        engine.dispose()


@contextmanager
def unsynced(folder: Path) -> Iterator[None]:
    """The databases that are made in a new folder are synced once each, at the end."""

    def connected(connection: object, _: object) -> None:
        if isinstance(connection, sqlite3.Connection):
            [(_, _, file)] = connection.execute("PRAGMA database_list")
            if Path(file).is_relative_to(folder.resolve()):
                connection.execute("PRAGMA synchronous=OFF")

    sqlalchemy.event.listen(sqlalchemy.Engine, "connect", connected)
    try:
        yield
    finally:
        sqlalchemy.event.remove(sqlalchemy.Engine, "connect", connected)
    for path in folder.rglob("*.db"):
        with path.open("rb") as file:
            os.fsync(file.fileno())
