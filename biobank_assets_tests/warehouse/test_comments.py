import polars as pl

from biobank_assets.engine.parts import Part
from biobank_assets.tables import Column, Table
from biobank_assets.warehouse import sql


def test_the_columns_of_a_very_wide_table_share_the_tables_comment(tmp_path):
    table = Table("s.wide", "Wide.", (Column("id", pl.Int64, "An id."),), other_columns="A level.")
    names = ["id", "a", "A", *(f"x{i}" for i in range(1000))]
    pl.DataFrame({name: [1] for name in names}).write_parquet(tmp_path / "wide.parquet")
    with sql.connect() as connection:
        in_sql = sql.create(connection, "TABLE", table.name, [Part(tmp_path / "wide.parquet")])
        sql.comment(connection, table, table.description, in_sql)
        [(whole,)] = connection.sql("SELECT comment FROM duckdb_tables()").fetchall()
        own = connection.sql("SELECT comment FROM duckdb_columns() WHERE comment != ''").fetchall()
    assert whole == "Wide. Each column without a comment: A level."
    assert own == [("An id.",), ("A level. Its name in the data is A.",)]
