"""How a warehouse table is declared, and the tables and columns that everything shares."""

from biobank_assets.tables.declaration import Column, Table

__all__ = ["Column", "Table"]
