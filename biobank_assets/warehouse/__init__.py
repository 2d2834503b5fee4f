"""The published DuckDB database: `data/warehouse.duckdb`, a link to the newest whole version."""

from biobank_assets.warehouse.versions import Edition, Published, Warehouse

__all__ = ["Edition", "Published", "Warehouse"]
