"""The SQL behind a figure or a sentence, as a reader could run it."""

import re
from dataclasses import dataclass
from textwrap import dedent
from typing import Self

import duckdb
import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.warehouse.sql import identifier, literal


@dataclass(frozen=True)
class Query:
    text: str
    tables: tuple[str, ...]
    """The warehouse tables that it reads."""

    @classmethod
    def of(cls, sql: str, owner: str) -> Self:
        """`$study` or `$cohort` stands for the owner's name: after a dot, as a table's name."""
        named = re.findall(r"\b(?:FROM|JOIN) (\w+\.\$?\w+)", sql)
        tables = dict.fromkeys(table.replace("$study", owner) for table in named)
        text = re.sub(
            r"(\.?)\$(?:study|cohort)\b",
            lambda match: f".{identifier(owner)}" if match[1] else literal(owner),
            dedent(sql).strip(),
        )
        return cls(text, tuple(tables))

    def run(self, connection: duckdb.DuckDBPyConnection) -> pl.DataFrame:
        try:
            return connection.sql(self.text).pl()
        except duckdb.BinderException as error:
            raise BiobankError(
                f"The report cannot read {', '.join(self.tables)} ({str(error).splitlines()[0]}). "
                "`biobank run` updates tables; SQL that replaces one must keep its columns."
            ) from error
