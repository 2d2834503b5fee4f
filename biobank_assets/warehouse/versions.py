"""The versions of the warehouse on disk, and the link that names the current one.

Each version is a numbered folder with the database, an `edition.json`, and hard links to (or
copies of) the Parquet files that it was loaded from. Those answer queries while an analyst locks
the database.
"""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
from pydantic import BaseModel

from biobank_assets.engine.parts import Part
from biobank_assets.engine.rows import Rows
from biobank_assets.engine.store.atomic import is_disk_full
from biobank_assets.engine.store.partitions import check_format
from biobank_assets.errors import BiobankError
from biobank_assets.tables.cells import Disclosure
from biobank_assets.tables.view import View

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

DATABASE = "warehouse.duckdb"
EDITION = "edition.json"


class Published(BaseModel):
    """A table of one version."""

    digest: str
    rows: int
    columns: set[str]
    files: list[str]
    flags: dict[str, dict[str, bool]] = {}
    """By file, as in `Part`."""
    disclosure: Disclosure | None = None
    definition: View | None = None
    """In place of files."""


class Edition(BaseModel):
    """What a version holds."""

    number: int
    fingerprint: str
    published_at: float
    tables: dict[str, Published]
    absorbed: list[int] = []
    """Earlier versions whose analysts' objects are all in this one, so that they can go."""


class Warehouse:
    def __init__(self, data: Path) -> None:
        check_format(data)
        self.link = data / DATABASE
        self.root = data / "warehouses"

    def folder(self, number: int) -> Path:
        return self.root / f"{number:06d}"

    def numbers(self) -> list[int]:
        return sorted(int(path.name) for path in self.root.glob("*") if path.name.isdigit())

    def current_number(self) -> int | None:
        """None if there is no link, as in a new project or a copy that made a file of it."""
        name = self.link.readlink().parent.name if self.link.is_symlink() else ""
        return int(name) if name.isdigit() and self.link.exists() else None

    def check_links(self) -> None:
        """A new version replaces the last in one move, by a symbolic link."""
        if self.link.is_symlink():
            return
        probe = self.link.with_name("link-probe")
        try:
            probe.unlink(missing_ok=True)
            probe.symlink_to(DATABASE)
            probe.unlink()
        except OSError as error:
            if is_disk_full(error):
                raise
            raise BiobankError(
                f"No symbolic link can be made in {probe.parent} ({error.strerror}), and the "
                "warehouse needs one. Keep the project on a local disk: the files that it reads "
                "may stay where they are."
            ) from error

    def edition(self) -> Edition | None:
        """The last one published."""
        current = self.current_number()
        numbers = [current] if current else reversed(self.numbers())
        return next(filter(None, map(self.edition_of, numbers)), None)

    def edition_of(self, number: int) -> Edition | None:
        with suppress(FileNotFoundError, ValueError):
            return Edition.model_validate_json((self.folder(number) / EDITION).read_bytes())
        return None

    def rows(self, edition: Edition, table: str) -> Rows:
        published, folder = edition.tables[table], self.folder(edition.number)
        if view := published.definition:
            return Rows(view=view, sources={name: self.rows(edition, name) for name in view.reads})
        return Rows([Part(folder / f, published.flags.get(f, {})) for f in published.files])

    def read(self, edition: Edition | None, table: str) -> pl.DataFrame | None:
        """A published table, unless there is none or its files are damaged."""
        if edition is not None and table in edition.tables:
            with suppress(OSError, pl.exceptions.PolarsError, BiobankError):
                return self.rows(edition, table).read()
        return None

    def connect(self) -> "DuckDBPyConnection":
        """A read-only connection. While an analyst locks the file, it has our tables alone."""
        import duckdb

        from biobank_assets.warehouse import sql

        if not self.link.exists():
            raise BiobankError(f"There is no warehouse at {self.link}. `biobank run` builds it.")
        try:
            return sql.connect(self.link, read_only=True)
        except duckdb.Error as error:
            edition = self.edition()
            if edition is None or not sql.is_lock_conflict(error):
                raise BiobankError(
                    f"{self.link} cannot be opened ({error}). `biobank run` rebuilds it."
                ) from error
        connection = sql.connect()
        for name in edition.tables:
            rows = self.rows(edition, name)
            sql.create(connection, "VIEW", name, rows.view or rows.parts)
        return connection
