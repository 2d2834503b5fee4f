"""Publishing, with analysts connected."""

import subprocess
import sys
from contextlib import contextmanager
from itertools import count

import duckdb
import pytest

from biobank_assets.warehouse import sql
from biobank_assets_tests.manual.pages import text
from biobank_assets_tests.toy import write_release

OWN_WORK = """
    CREATE SCHEMA mine;
    CREATE TYPE mood AS ENUM ('good', 'bad');
    CREATE SEQUENCE serial;
    CREATE TABLE mine.notes (n INTEGER PRIMARY KEY DEFAULT nextval('serial'), mood mood);
    INSERT INTO mine.notes (mood) VALUES ('good'), ('bad');
    COMMENT ON TABLE mine.notes IS 'Mine.';
    CREATE TABLE toy.copy AS FROM toy.rows;
    CREATE INDEX by_id ON toy.copy (id);
    CREATE MACRO twice(x) AS 2 * x;
    CREATE VIEW people AS SELECT twice(count(*)) AS n FROM toy.rows;
"""
ANALYST = """
import duckdb, sys
connection = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == "read")
connection.execute(sys.argv[3]).fetchall()
print("connected", flush=True)
sys.stdin.read()
print(connection.sql("SELECT count(*) FROM toy.rows").fetchall()[0][0])
"""
_people = count(10)


@contextmanager
def analyst(project, mode, statements="SELECT 1"):
    command = [sys.executable, "-c", ANALYST, project / "data/warehouse.duckdb", mode, statements]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as it:
        assert it.stdout.readline() == "connected\n"
        yield it


def connect(project):
    return duckdb.connect(project / "data/warehouse.duckdb")


def add_a_person(project):
    number = next(_people)
    write_release(project, f"r{number}", [(f"p{number}", "gout", 1)])


def versions(project):
    return len(list((project / "data/warehouses").iterdir()))


def assert_own_work_is_whole(project, people):
    with connect(project) as connection:
        connection.execute("INSERT INTO mine.notes (mood) VALUES ('good')")
        assert connection.sql("SELECT count(DISTINCT n) FROM mine.notes").fetchall() == [(3,)]
        assert connection.sql("SELECT count(*) FROM toy.copy").fetchall() == [(5,)]
        assert connection.sql("FROM people").fetchall() == [(2 * people,)]
        comments = connection.sql("SELECT comment FROM duckdb_tables() WHERE table_name = 'notes'")
        assert comments.fetchall() == [("Mine.",)]
        with pytest.raises(duckdb.ConstraintException):
            connection.execute("INSERT INTO mine.notes VALUES (1, 'bad')")


def test_every_table_and_column_has_a_comment(toy_project, build):
    comments = build(toy_project).sql(
        "SELECT comment FROM duckdb_tables() UNION ALL "
        "SELECT comment FROM duckdb_columns() WHERE NOT internal"
    )["comment"]
    assert len(comments) > 20
    assert all(comments)


def test_what_an_analyst_made_is_carried_from_version_to_version(toy_project, build):
    build(toy_project)
    with connect(toy_project) as connection:
        connection.execute(OWN_WORK)
    for _ in range(2):
        add_a_person(toy_project)
        assert build(toy_project).notices == []
    assert_own_work_is_whole(toy_project, people=7)
    assert versions(toy_project) == 1


def test_a_reader_keeps_the_old_data_while_new_connections_see_the_new(toy_project, build):
    build(toy_project)
    with analyst(toy_project, "read") as reader:
        add_a_person(toy_project)
        assert build(toy_project).sql("FROM toy.rows").height == 6
        assert reader.communicate()[0] == "5\n"
    assert versions(toy_project) == 1


@pytest.mark.parametrize("crashes", [False, True])
def test_a_writer_blocks_nothing_and_loses_nothing(toy_project, build, crashes):
    built = build(toy_project)
    with analyst(toy_project, "write", OWN_WORK) as writer:
        assert built.sql("FROM toy.rows").height == 5
        add_a_person(toy_project)
        assert "open for writing" in build(toy_project).notices[0]
        with connect(toy_project) as connection:
            assert connection.sql("SELECT count(*) FROM toy.rows").fetchall() == [(6,)]
        if crashes:
            writer.kill()
    build(toy_project)
    assert_own_work_is_whole(toy_project, people=6)
    assert versions(toy_project) == 1


def test_the_file_has_the_format_of_the_oldest_client_that_the_manual_names(toy_project, build):
    tags = "SELECT tags['storage_version'] FROM duckdb_databases() WHERE path IS NOT NULL"
    assert build(toy_project).sql(tags).item() == "v1.2.0+"
    assert "client from version 1.2." in text("how-to/query.md")


@pytest.mark.parametrize("outlives_a_publish", [False, True])
def test_a_log_that_an_older_client_left_beside_the_link_is_replayed_once(
    toy_project, build, outlives_a_publish
):
    build(toy_project)
    stray = toy_project / "data/warehouse.duckdb.wal"
    with analyst(toy_project, "write", OWN_WORK) as writer:
        next(toy_project.glob("data/warehouses/*/*.wal")).rename(stray)
        if outlives_a_publish:
            add_a_person(toy_project)
            build(toy_project)
            assert stray.exists()
        writer.kill()
    build(toy_project)
    assert_own_work_is_whole(toy_project, people=5 + outlives_a_publish)
    assert versions(toy_project) == 1 and not stray.exists()


def test_two_tables_of_one_name_are_both_kept(toy_project, build):
    build(toy_project)
    with analyst(toy_project, "write", "CREATE TABLE notes AS SELECT 'older' AS text"):
        add_a_person(toy_project)
        build(toy_project)
        with connect(toy_project) as connection:
            connection.execute("CREATE TABLE notes AS SELECT 'newer' AS text")
    built = build(toy_project)
    assert "notes_from_version_1" in built.notices[0]
    both = built.sql("FROM notes UNION ALL FROM notes_from_version_1")
    assert both["text"].to_list() == ["newer", "older"]


def test_a_database_made_before_the_first_run_is_kept(toy_project, build):
    (toy_project / "data").mkdir()
    with connect(toy_project) as connection:
        connection.execute("CREATE TABLE early AS SELECT 1 AS n")
    assert build(toy_project).sql("FROM early").item() == 1


@pytest.mark.parametrize("harm", ["deleted", "overwritten"])
def test_a_lost_warehouse_is_rebuilt(toy_project, build, harm):
    build(toy_project)
    link = toy_project / "data/warehouse.duckdb"
    link.unlink() if harm == "deleted" else link.write_bytes(b"not a database" * 1000)
    assert build(toy_project).sql("FROM toy.rows").height == 5


def test_analysts_tables_that_hold_withdrawn_people_are_named(toy_project, build):
    build(toy_project)
    with connect(toy_project) as connection:
        connection.execute(OWN_WORK)
    (toy_project / "withdrawn.txt").write_text("p2")
    [notice] = build(toy_project).notices
    assert notice.endswith("Delete their rows: toy.copy.")


FOREIGN_KEYS = """
    CREATE TABLE family (
        id TEXT PRIMARY KEY, mother TEXT REFERENCES family (id), loud TEXT AS (upper(id)), mood mood
    );
    INSERT INTO family VALUES ('a', NULL, 'good');
    INSERT INTO family VALUES ('b', 'a', 'bad');
    COMMENT ON TABLE family IS 'Kin.';
    COMMENT ON COLUMN family.mother IS 'Hers.';
    CREATE INDEX by_mood ON family (mood);
    CREATE TABLE calls (id TEXT REFERENCES family (id));
    INSERT INTO calls VALUES ('b');
    ALTER TABLE toy.rows ADD PRIMARY KEY (id);
    CREATE TABLE toy."my flags" (id TEXT REFERENCES toy.rows (id), flag INTEGER NOT NULL);
    INSERT INTO toy."my flags" VALUES ('p1', 7);
"""
LEAVER = "a_person_who_withdraws"


def files_that_hold(project, text):
    files = (path for path in (project / "data/warehouses").rglob("*") if path.is_file())
    return [path.name for path in files if text.encode() in path.read_bytes()]


def test_foreign_keys_keep_no_withdrawn_person_and_cost_no_rows(toy_project, build):
    write_release(toy_project, "b", [(LEAVER, "gout", 4), ("p5", "asthma", 5)])
    build(toy_project)
    with connect(toy_project) as connection:
        connection.execute(OWN_WORK.replace("AS FROM toy.rows", "AS FROM range(5) AS t(id)"))
        connection.execute(FOREIGN_KEYS)
    assert files_that_hold(toy_project, LEAVER)
    (toy_project / "withdrawn.txt").write_text(LEAVER)
    built = build(toy_project)
    assert files_that_hold(toy_project, LEAVER) == []
    assert versions(toy_project) == 1
    assert [notice.split(" has lost")[0] for notice in built.notices] == [
        "main.family",
        "toy.my flags",
    ]
    assert_own_work_is_whole(toy_project, people=4)
    with connect(toy_project) as connection:
        for query, rows in {
            "FROM family": [("a", None, "A", "good"), ("b", "a", "B", "bad")],
            'FROM calls, toy."my flags"': [("b", "p1", 7)],
            "SELECT comment FROM duckdb_tables() WHERE table_name = 'family'": [("Kin.",)],
            "SELECT comment FROM duckdb_columns() WHERE column_name = 'mother'": [("Hers.",)],
            "SELECT index_name FROM duckdb_indexes() WHERE table_name = 'family'": [("by_mood",)],
        }.items():
            assert connection.sql(query).fetchall() == rows
        with pytest.raises(duckdb.ConstraintException):
            connection.execute("INSERT INTO calls VALUES ('nobody')")


def test_work_that_cannot_be_copied_whole_keeps_its_rows_and_no_withdrawn_person(
    toy_project, build
):
    write_release(toy_project, "b", [(LEAVER, "gout", 4), ("p5", "asthma", 5)])
    build(toy_project)
    work = "CREATE MACRO m() AS {0}; CREATE TABLE notes AS SELECT {0} AS n"
    with analyst(toy_project, "write", work.format(111)):
        add_a_person(toy_project)
        build(toy_project)
        with connect(toy_project) as connection:
            connection.execute(work.format(222))
    (toy_project / "withdrawn.txt").write_text(LEAVER)
    built = build(toy_project)
    assert files_that_hold(toy_project, LEAVER) == []
    assert built.sql("FROM notes, notes_from_version_1").row(0) == (222, 111)
    assert "main.definitions_from_version_1" in built.notices[0]
    definition = built.sql("SELECT definition FROM definitions_from_version_1 WHERE kind = 'MACRO'")
    assert "111" in definition.item()


def test_a_damaged_version_is_kept_and_named_at_a_withdrawal(toy_project, build):
    build(toy_project)
    (toy_project / "data/warehouse.duckdb").write_bytes(b"not a database" * 1000)
    build(toy_project)
    (toy_project / "withdrawn.txt").write_text("p2")
    [notice] = build(toy_project).notices
    assert "kept-1-warehouse.duckdb is damaged, so people who have withdrawn" in notice


def tables(built):
    return set(built.sql("SELECT table_name FROM duckdb_tables()")["table_name"])


@pytest.mark.parametrize(
    "edit",
    [
        "DROP TABLE meta.tables",
        "DELETE FROM meta.tables",
        "INSERT INTO meta.tables (name) VALUES ('main.mine')",
        "ALTER TABLE meta.tables DROP COLUMN name",
        "DROP TABLE toy.rows",
        "CREATE SCHEMA memory",
    ],
)
def test_edits_to_our_tables_neither_lose_nor_double_any(toy_project, build, edit):
    before = tables(build(toy_project))
    with connect(toy_project) as connection:
        connection.execute(f"CREATE TABLE mine AS SELECT 1; {edit}")
    add_a_person(toy_project)
    assert tables(build(toy_project)) == {*before, "mine"}


@pytest.mark.parametrize(
    "edit",
    [
        "ALTER TABLE toy.sums ADD COLUMN remark TEXT DEFAULT 'seen'",
        "CREATE OR REPLACE TABLE toy.sums AS SELECT 'seen' AS remark",
    ],
)
def test_what_an_analyst_put_into_one_of_our_tables_is_kept_beside_it(toy_project, build, edit):
    build(toy_project)
    with connect(toy_project) as connection:
        connection.execute(edit)
    add_a_person(toy_project)
    built = build(toy_project)
    assert built.sql("SELECT DISTINCT remark FROM toy.sums_from_version_1").item() == "seen"
    assert built.sql("SELECT sum(total) FROM toy.sums").item() == 16


def test_a_connection_of_the_publishing_process_loses_nothing(toy_project, build):
    build(toy_project)
    with connect(toy_project) as connection:
        add_a_person(toy_project)
        assert build(toy_project).sql("FROM toy.rows").height == 6
        connection.execute(OWN_WORK)
    build(toy_project)
    assert_own_work_is_whole(toy_project, people=6)


def test_a_damaged_block_is_not_taken_for_a_lock(toy_project, build):
    build(toy_project)
    link = toy_project / "data/warehouse.duckdb"
    headers = 3 * 4096
    link.write_bytes(link.read_bytes()[:headers].ljust(link.stat().st_size, b"x"))
    build(toy_project)
    with connect(toy_project) as connection:
        assert connection.sql("SELECT count(*) FROM toy.rows").fetchall() == [(5,)]


def test_a_table_too_wide_for_comments_is_still_known_as_ours(toy_project, build, monkeypatch):
    monkeypatch.setattr(sql, "_MOST_COMMENTS", 3)
    (toy_project / "exports/c.csv").write_text("id,disease,value,ldl\np6,gout,1,2\n")
    before = tables(build(toy_project))
    add_a_person(toy_project)
    assert tables(build(toy_project)) == before
