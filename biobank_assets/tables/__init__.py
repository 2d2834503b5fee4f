"""How a warehouse table is declared, and the tables and columns that everything shares."""

from biobank_assets.tables.declaration import (
    Column,
    Table,
    count,
    declare,
    figure,
    flag,
    number,
    share,
    text,
)

__all__ = ["Column", "Table", "count", "declare", "figure", "flag", "number", "share", "text"]
