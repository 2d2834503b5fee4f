"""How a warehouse table is declared, and the tables and columns that everything shares."""

from biobank_assets.tables.cells import Cell, over
from biobank_assets.tables.declaration import (
    Column,
    Table,
    count,
    declare,
    figure,
    flag,
    number,
    share,
    tally,
    text,
)

__all__ = [
    "Cell",
    "Column",
    "Table",
    "count",
    "declare",
    "figure",
    "flag",
    "number",
    "over",
    "share",
    "tally",
    "text",
]
