"""A user's table, joined on the participant's id."""

import polars as pl
import pytest

from biobank_assets.errors import BiobankError
from biobank_assets.sources.nhanes.added.own_tables import read_table
from biobank_assets.sources.nhanes.settings import OwnTable
from biobank_assets_tests.small_nhanes import write_release

IDS = pl.DataFrame({"SEQN": [1, 2, 3], "release": ["1999-2000", "1999-2000", "2001-2002"]})


def read(tmp_path, text, **settings):
    (tmp_path / "mine.csv").write_text(text, encoding="utf-8")
    notices = []
    rows, _ = read_table(
        tmp_path, "mine", OwnTable(path="mine.csv", **settings), IDS, notices.append
    )
    return rows, notices


def test_ids_may_be_written_as_decimals_and_strangers_are_counted(tmp_path):
    rows, notices = read(tmp_path, "seqn;Clock Age;\n1.0;50.5;\n3;61;\n3;61;\n77;1;\n")
    assert rows.rows() == [(1, 50.5, "1999-2000"), (3, 61, "2001-2002")]
    assert notices == ["mine.csv: 1 of 3 ids are no participant's, and are left out."]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("SEQN,x\n1,2\n1,3\n", "row 3: '1' is in an earlier row too"),
        ("SEQN,x\nP1,2\n", "is not one of CDC's ids"),
        ("SEQN,x\n900,2\n", "No SEQN of mine.csv is a participant's"),
        ("person,x\n1,2\n", "no column 'SEQN'"),
        ("SEQN,a b,a-b\n1,2,3\n", "needs a `rename`"),
        ("SEQN,x\n" + "".join(f"{i},{i}\n" for i in range(1, 20)) + "20,-999\n", "as a code"),
    ],
)
def test_a_faulty_table_is_refused(tmp_path, text, problem):
    with pytest.raises(BiobankError, match=problem):
        read(tmp_path, text)


def test_a_table_keeps_the_design_or_brings_its_own_weight(build, tmp_path):
    for release in ("2013-2014", "2015-2016"):
        write_release(tmp_path / "cdc", release, {"DEMO": {"WTMEC2YR": [100, 300, 100, 100]}})
    (tmp_path / "a.csv").write_text("SEQN,score,kind\n201500,1,x\n201501,5,y\n")
    (tmp_path / "b.csv").write_text("SEQN,clock,w\n201500,1,30\n201501,5,10\n")
    tables = {"design_free": "a.csv", "clocks": {"path": "b.csv", "weight": "w"}}
    means = {name: {"of": name} for name in ("score", "clock")}
    cohort = {"kind": "nhanes", "tables": tables, "estimates": {"means": means}}
    config = {"cohorts": {"nhanes": cohort}, "sources": {"nhanes": "cdc"}}
    query = "SELECT measure, cycle, mean, weight FROM nhanes.means WHERE sex = 'all' ORDER BY 1"
    built = build(tmp_path, config)
    assert built.sql(query).rows() == [
        ("clock", "2015-2016", 2, "wt_clocks_table_weight"),
        ("score", "2015-2016", 4, "exam_weight"),
    ]
    assert built.sql("SELECT count(kind), count(*) FROM nhanes.pooled").row(0) == (2, 8)

    (tmp_path / "a.csv").write_text("SEQN,score,kind\n201500,5,x\n201501,9,y\n")
    built = build(tmp_path)
    assert built.sql(query)["mean"].to_list() == [2, 8]
    assert "nhanes/harmonised [2013-2014]" not in built.computed

    (tmp_path / "a.csv").write_text("SEQN,score,sex\n201500,5,x\n201501,9,y\n")
    failures = build(tmp_path, may_fail=True).failures
    assert "'sex' has a name that is taken" in failures["cohorts/nhanes/variables"]
