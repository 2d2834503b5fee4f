"""A project's own SQL files."""

import duckdb
import pytest

from biobank_assets.errors import BiobankError
from biobank_assets_tests.toy import write_release


def write_sql(project, name, text):
    path = project / "dbt_like_sql" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


@pytest.fixture
def project(toy_project):
    write_sql(
        toy_project,
        "large.sql",
        "\ufeff-- One row is a large sum.\r\n-- key: disease\r\n-- headline: size\r\n"
        "WITH sums AS (FROM Toy.Sums)\r\n"
        "SELECT disease,\r\n"
        "  if(total > 7, 'large', 'small') AS size -- In a word.\r\nFROM sums;\r\n",
    )
    write_sql(toy_project, "lab/Count me.sql", "SELECT count(*) AS n FROM marts.large")
    write_sql(toy_project, "people.sql", "FROM toy.rows")
    return toy_project


def test_files_become_described_tables(project, build):
    built = build(project)
    assert built.sql("FROM lab.count_me").item() == 2
    comments = built.sql("SELECT comment FROM duckdb_columns() WHERE table_name = 'large'")
    assert comments["comment"].to_list() == ["The outcome's name.", "In a word."]
    listed = built.sql("SELECT description, is_person_level FROM meta.tables WHERE name ^@ 'marts'")
    assert listed.rows()[0] == ("One row is a large sum.", False)
    assert listed.rows()[1][1]


def test_a_changed_file_rebuilds_only_its_descendants(project, build):
    build(project)
    write_sql(project, "large.sql", "FROM toy.sums WHERE total > 7")
    built = build(project)
    assert built.computed == {"marts/large", "lab/count_me"}
    assert built.sql("FROM lab.count_me").item() == 1


def test_a_headline_that_flips_is_listed(project, build):
    build(project)
    write_release(project, "c", [("p6", "gout", 10)])
    flips = build(project).sql(
        "SELECT subject, before, after FROM meta.changes "
        "WHERE name = 'marts.large' AND kind = 'result'"
    )
    assert flips.rows() == [("size of gout", "small", "large")]


def test_a_removed_file_leaves_the_warehouse(project, build):
    build(project)
    with duckdb.connect(project / "data/warehouse.duckdb") as connection:
        connection.execute("CREATE TABLE mine AS SELECT 1")
    (project / "dbt_like_sql/lab/Count me.sql").unlink()
    assert build(project).sql("FROM duckdb_schemas() WHERE schema_name = 'lab'").is_empty()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("FROM toy.sum", "Did you mean 'toy.sums'?"),
        ("FROM lab.count_me", "depends on it in turn"),
        ("FROM read_parquet('x.parquet')", "Read tables only"),
        ("FROM 'x.csv'", "Read tables only"),
        ("FROM toy.sums, LATERAL read_text('x.txt')", "Read tables only"),
        ("SELECT INTERVAL 1 DAY AS wait", "Use date_diff"),
        ("-- headline: total\nSELECT total FROM toy.sums", "needs a `key`"),
        ("DROP TABLE toy.sums", "exactly one SELECT"),
        ("SELECT 1; SELECT 2", "exactly one SELECT"),
        ("SELECT (1", "Line 1"),
        ("SELECT totl FROM toy.sums", "totl"),
    ],
)
def test_a_mistake_fails_its_own_table_and_keeps_the_old_rows(project, build, text, cause):
    build(project)
    write_sql(project, "large.sql", text)
    built = build(project, may_fail=True)
    assert cause in built.failures["marts/large"]
    assert built.failures["marts/large"].startswith("dbt_like_sql/large.sql")
    assert built.sql(
        "SELECT rows, is_stale FROM meta.tables WHERE name = 'marts.large'"
    ).rows() == [(2, True)]


@pytest.mark.parametrize("text", ["FROM toy.row", "SELECT (1"])
def test_a_broken_files_old_rows_stay_private_and_leave_with_a_withdrawal(project, build, text):
    build(project)
    write_sql(project, "people.sql", text)
    listed = "SELECT is_person_level FROM meta.tables WHERE name = 'marts.people'"
    assert build(project, may_fail=True).sql(listed).item()
    (project / "withdrawn.txt").write_text("p2")
    assert build(project, may_fail=True).sql(listed).is_empty()


def test_a_key_and_a_headline_may_have_any_name_and_change_their_type(project, build):
    heading = "-- key: value\n-- headline: before\n"
    write_sql(project, "moved.sql", heading + "SELECT 1 AS value, 'none' AS before")
    build(project)
    write_sql(project, "moved.sql", heading + "SELECT '1' AS value, 2 AS before")
    moves = build(project).sql("SELECT subject, before, after FROM meta.changes WHERE kind ^@ 'r'")
    assert moves.rows() == [("before of 1", "none", "2")]


def test_letter_case_lateral_joins_and_editors_copies_are_no_mistakes(project, build):
    joins = "LATERAL (SELECT total + 1 AS more), LATERAL unnest([1]) AS t(x)"
    write_sql(project, "cased.sql", f"SELECT Disease FROM toy.sums, {joins}")
    write_sql(project, ".ipynb_checkpoints/cased-checkpoint.sql", "SELECT (")
    assert build(project).sql("FROM marts.cased").to_dict(as_series=False) == {
        "Disease": ["asthma", "gout"]
    }


@pytest.mark.parametrize("name", ["toy/sums.sql", "meta/status.sql", "temp/mine.sql"])
def test_a_name_that_is_taken_is_refused(project, build, name):
    write_sql(project, name, "SELECT 1 AS n")
    with pytest.raises(BiobankError, match=f"dbt_like_sql/{name} would make"):
        build(project)
