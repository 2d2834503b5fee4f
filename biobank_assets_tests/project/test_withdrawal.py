"""A withdrawal from a UK Biobank cohort, from its list to the models and the warehouse."""

import duckdb
import numpy as np
import polars as pl

from biobank_assets.app.scoring import Scorer
from biobank_assets.warehouse import Warehouse

PEOPLE = 600
GONE = [str(7_100_000 + n) for n in range(PEOPLE // 3)]
CONFIG = {
    "cohorts": {
        "ukb": {
            "kind": "ukb",
            "participants": "ukb.csv",
            "follow_up_until": "2020-01-01",
            "withdrawn": "w.csv",
        }
    },
    "studies": {"future": {"kind": "risk", "cohort": "ukb", "inputs": "nmr", "horizons": [5]}},
}


def write_export(folder):
    rng = np.random.default_rng(0)
    marker = rng.normal(5, 1, PEOPLE)
    days = rng.exponential(6000 * np.exp(5 - marker)).clip(1, 6000).astype(int)
    export = {
        "eid": 7_100_000 + np.arange(PEOPLE),
        "p31": rng.integers(0, 2, PEOPLE),
        "p21003_i0": rng.integers(40, 70, PEOPLE),
        "p53_i0": "2008-01-01",
        "p23400_i0": marker.round(3),
        "p40000_i0": np.datetime64("2008-01-01") + days,
    }
    pl.DataFrame(export).write_csv(folder / "ukb.csv")


def holders(data):
    """The files and warehouse tables in which any of the withdrawn ids stands."""
    frames = {path: pl.read_parquet(path, glob=False) for path in data.rglob("*.parquet")}
    for path in data.glob("warehouses/**/*.duckdb"):
        with duckdb.connect(path, read_only=True) as connection:
            names = connection.sql("SELECT schema_name || '.' || table_name FROM duckdb_tables()")
            frames |= {name: connection.table(name).pl() for (name,) in names.fetchall()}
    return {
        name
        for name, frame in frames.items()
        for column in frame.select(pl.selectors.string(), pl.selectors.integer())
        if column.cast(pl.String).is_in(GONE).any()
    }


def test_withdrawn_people_leave_every_table_old_warehouse_and_model(tmp_path, build):
    after, never = tmp_path / "after", tmp_path / "never"
    for folder, listed in {after: [], never: GONE}.items():
        folder.mkdir()
        write_export(folder)
        (folder / "w.csv").write_text("\n".join(listed))

    def risks(built):
        scorer = Scorer.load(built.run.project, "future", promoted=False)
        return scorer.score_file(after / "ukb.csv").results

    before = risks(build(after, CONFIG))
    assert "risk.predictions" in holders(after / "data")
    with duckdb.connect(Warehouse(after / "data").link) as connection:
        connection.sql("CREATE TABLE mine AS FROM cohorts.samples")

    (after / "w.csv").write_text("\n".join(GONE))
    built = build(after)
    assert holders(after / "data") == {"main.mine"}
    assert len(Warehouse(after / "data").numbers()) == 1
    assert any("have withdrawn" in notice and "mine" in notice for notice in built.notices)
    assert risks(built).equals(risks(build(never, CONFIG)))
    assert not risks(built).equals(before)
