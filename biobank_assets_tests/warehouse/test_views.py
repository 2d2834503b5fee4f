"""Tables that take no space of their own: views, and gathered tables of people."""

import os
import shutil
from dataclasses import replace

import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from biobank_assets.engine import Need, Step
from biobank_assets.project import assembly
from biobank_assets.tables import Table
from biobank_assets.tables.common import STUDY
from biobank_assets.warehouse import Warehouse
from biobank_assets_tests import toy
from biobank_assets_tests.project.test_privacy import unsupported
from biobank_assets_tests.stored import size
from biobank_assets_tests.warehouse.test_marts import write_sql

DOUBLED = """-- One row is a person, doubled.
-- key: id
-- headline: twice
-- materialized: view
SELECT id, 2 * value AS twice -- Twice the value.
FROM toy.rows;"""
OWN = replace(toy.PEOPLE, name="toy.own", columns=(STUDY, *toy.PEOPLE.columns))
SEEN = Table("toy.seen", "One row is a table.", (), other_columns="What a step read.", cells=())


@pytest.fixture
def project(toy_project):
    write_sql(toy_project, "doubled.sql", DOUBLED)
    write_sql(toy_project, "a_few.sql", "-- materialized: view\nFROM marts.doubled WHERE twice > 6")
    write_sql(toy_project, "total.sql", "SELECT sum(twice)::INT AS total FROM marts.a_few")
    return toy_project


def test_a_view_stores_no_rows_and_follows_its_tables(project, build):
    assert build(project).sql("FROM marts.total").item() == 18
    assert not list(project.glob("data/**/marts.doubled*.parquet"))
    toy.write_release(project, "b", [("p4", "gout", 4), ("p5", "asthma", 6), ("p6", "gout", 7)])
    built = build(project)
    assert built.sql("FROM marts.total").item() == 34
    assert built.sql("SELECT rows FROM meta.tables WHERE name = 'marts.a_few'").item() == 3
    moved = "SELECT subject, before, after FROM meta.changes WHERE subject ^@ 'twice'"
    assert built.sql(moved).rows() == [("twice of p5", "10", "12")]


def test_a_copy_of_the_file_has_the_views_and_their_comments(project, build, tmp_path):
    build(project)
    shutil.copyfile(project / "data/warehouse.duckdb", tmp_path / "alone.duckdb")
    shutil.rmtree(project)
    with duckdb.connect() as own:
        own.execute(f"ATTACH '{tmp_path / 'alone.duckdb'}' AS theirs (READ_ONLY)")
        assert own.sql("FROM theirs.marts.a_few").fetchall() == [("p4", 8), ("p5", 10)]
        comments = own.sql(
            "SELECT comment FROM duckdb_views() WHERE view_name = 'doubled' UNION ALL "
            "SELECT comment FROM duckdb_columns() WHERE table_name = 'doubled'"
        )
        assert comments.fetchall() == [
            ("One row is a person, doubled.",),
            ("Who.",),
            ("Twice the value.",),
        ]


def test_an_analysts_work_outlasts_a_table_that_becomes_a_view(project, build):
    write_sql(project, "doubled.sql", DOUBLED.replace(": view", ": table"))
    build(project)
    with duckdb.connect(project / "data/warehouse.duckdb") as analyst:
        analyst.execute(
            "CREATE VIEW mine AS FROM marts.doubled; CREATE TABLE kept AS FROM marts.a_few"
        )
    write_sql(project, "doubled.sql", DOUBLED)
    build(project)
    (project / "withdrawn.txt").write_text("p5")
    built = build(project)
    assert built.sql("SELECT id FROM mine ORDER BY id")["id"].to_list() == ["p1", "p2", "p3", "p4"]
    assert built.sql("FROM kept").height == 2
    assert any("main.kept" in notice for notice in built.notices)


def test_a_view_is_checked_and_one_that_no_longer_fits_is_left_out(project, build):
    rows = pl.read_csv(project / "exports/a.csv", glob=False)
    rows.with_columns(extra=1).write_csv(project / "exports/a.csv")
    write_sql(project, "extra.sql", "-- materialized: view\nSELECT id, extra FROM toy.rows")
    build(project)
    rows.write_csv(project / "exports/a.csv")
    write_sql(project, "doubled.sql", DOUBLED.replace("SELECT id", "SELECT disease AS id"))
    toy.write_release(project, "c", [("p6", "gout", 7)])
    built = build(project, may_fail=True)
    assert "rows repeat the same id" in built.failures["marts/doubled"]
    assert "dbt_like_sql/extra.sql" in built.failures["marts/extra"]
    listed = built.sql("SELECT name, rows, is_stale FROM meta.tables WHERE name ^@ 'marts'").rows()
    assert listed == [
        ("marts.a_few", 3, True),
        ("marts.doubled", 6, True),
        ("marts.total", 1, True),
    ]
    assert built.sql("FROM marts.doubled WHERE id = 'p6'").rows() == [("p6", 14)]


@pytest.mark.parametrize("selected", ["id, small", "id, * EXCLUDE (id)"])
def test_a_view_that_fails_on_new_rows_stops_nothing_else(project, build, selected):
    rows = "SELECT id, (25 * value)::TINYINT AS small, (20 * value)::TINYINT AS more FROM toy.rows"
    heading = "-- key: id\n-- headline: small\n" * ("small" in selected) + "-- materialized: view"
    write_sql(project, "small.sql", f"{heading}\nSELECT {selected} FROM ({rows})")
    build(project)
    toy.write_release(project, "c", [("p6", "gout", 7)])
    built = build(project, may_fail=True)
    assert list(built.failures) == ["marts/small"] and "175" in built.failures["marts/small"]
    assert built.sql("FROM marts.total").item() == 32
    assert built.sql("FROM meta.tables WHERE name = 'marts.small'").is_empty()


def test_the_log_of_changes_keeps_nothing_of_someone_who_withdraws(project, build):
    most = (
        "-- key: whose\n-- headline: most\nSELECT 'all' AS whose, max(value) AS most FROM toy.rows"
    )
    write_sql(project, "most.sql", most)
    build(project)
    toy.write_release(project, "b", [("p4", "gout", 4), ("p5", "asthma", 77)])
    results = "SELECT subject, before, after FROM meta.changes WHERE kind = 'result' ORDER BY ALL"
    assert ("twice of p5", "10", "154") in build(project).sql(results).rows()
    (project / "withdrawn.txt").write_text("p5")
    built = build(project)
    assert built.sql(results).rows() == [
        ("most of all", "withheld", "4"),
        ("total of toy, asthma", "80", "3"),
    ]
    assert built.sql("SELECT DISTINCT publish FROM meta.changes").height == 3


def _own(job):
    rows = job.frame(toy.ROWS, toy.PEOPLE)
    if toy.UNLUCKY in rows["value"]:
        raise ValueError("unlucky")
    return {OWN: rows.with_columns(study=pl.lit("toy"), further=0.5)}


def _seen(job):
    [path] = job.paths("toy/own", OWN)
    assert_frame_equal(pl.read_parquet(path, glob=False), job.frame("toy/own", OWN))
    return {SEEN: job.frame("toy/own", OWN)}


@pytest.fixture
def gathered(toy_project, monkeypatch):
    needs = (Need(toy.ROWS, (toy.PEOPLE,)),)
    own = Step("studies/toy/own", "People.", _own, needs, tables=(OWN,), over=toy.ROWS)
    steps = [*assembly.configured_steps(), own]
    monkeypatch.setattr(assembly, "configured_steps", lambda *_: steps)
    seen = Step("toy/seen", "A later step.", _seen, (Need("toy/own"),), tables=(SEEN,))
    gather = assembly.gather_steps
    monkeypatch.setattr(assembly, "gather_steps", lambda *given: [*gather(*given), seen])
    return toy_project


def test_a_moved_copy_without_hard_links_outlives_the_versions_before_it(
    gathered, project, build, tmp_path, monkeypatch
):
    monkeypatch.setattr(os, "link", unsupported)
    queries = "FROM toy.own", "FROM marts.a_few"
    before = list(map(build(project).sql, queries))
    moved = project.rename(tmp_path / "moved")
    assert not build(moved).computed - {toy.FILES}
    toy.write_release(moved, "c", [("p6", "gout", 7)])
    built = build(moved)
    assert Warehouse(moved / "data").numbers() == [2]
    with duckdb.connect(moved / "data/warehouse.duckdb"):  # so that they are read from Parquet
        for query, rows in zip(queries, before, strict=True):
            assert_frame_equal(built.sql(f"{query} WHERE id < 'p6'"), rows)
            assert built.sql(query).height == rows.height + 1


def test_a_gathered_table_of_people_is_stored_once_and_reads_the_same_everywhere(gathered, build):
    build(gathered)
    toy.write_release(gathered, "b", [("p4", "gout", toy.UNLUCKY), ("p5", "asthma", 5)])
    built = build(gathered, may_fail=True)
    rows = built.sql("FROM toy.own")
    assert rows.columns[-3:] == ["is_simulated", "is_stale", "further"]
    assert rows["is_stale"].to_list() == [False] * 3 + [True] * 2
    assert_frame_equal(built.sql("FROM toy.seen"), rows)
    with duckdb.connect(gathered / "data/warehouse.duckdb"):
        assert_frame_equal(built.sql("FROM toy.own"), rows)

    steps = gathered / "data/store/steps"
    given = {path.stat().st_ino for path in steps.glob("studies.toy.own/*/*.parquet")}
    files = [path for path in steps.glob("toy.own/*/*.parquet") if path.stat().st_ino not in given]
    assert [pl.read_parquet(file, glob=False).height for file in files] == [0]


def test_a_damaged_part_is_rebuilt_and_a_withdrawal_reaches_every_link(gathered, build):
    build(gathered)
    next(gathered.glob("data/store/steps/toy.own/*/*.0.parquet")).write_bytes(b"damaged")
    assert {"studies/toy/own [a]", "toy/own"} <= build(gathered).computed
    (gathered / "withdrawn.txt").write_text("p1")
    assert build(gathered).sql("FROM toy.own").height == 4
    held = (pl.read_parquet(file, glob=False) for file in gathered.glob("data/**/*.parquet"))
    assert not any("p1" in rows["id"] for rows in held if "id" in rows)


def test_changes_leave_one_version_on_the_disk(project, build):
    build(project)
    first = size(project / "data")
    with Warehouse(project / "data").connect():
        for value in (6, 7):
            toy.write_release(project, "b", [("p4", "gout", 4), ("p5", "asthma", value)])
            build(project)
    assert Warehouse(project / "data").numbers() == [3]
    assert size(project / "data") < 1.1 * first
