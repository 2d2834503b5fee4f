"""Each warehouse table, declared once. The modules here group them by schema."""

from biobank_assets.tables.declaration import Column, Table

__all__ = ["Column", "Table"]
