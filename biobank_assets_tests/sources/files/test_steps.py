"""Users' cohorts in the graph: releases, changes, withdrawals and the warehouse."""

import polars as pl

CLINIC = {
    "id": "id",
    "modalities": {"clinical": "people.csv", "nmr": "exports/{release}/nmr.csv"},
    "labels": {'it\'s/a "label"': {"path": "people.csv", "column": "group"}},
    "outcomes": {"../death": {"path": "people.csv", "time": "t", "event": "e", "unit": "years"}},
    "withdrawn": "withdrawn.txt",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def test_a_cohort_is_kept_current_release_by_release(tmp_path, build):
    people = "id,age,group,t,e\n" + "".join(
        f"p{at},{50 + at},g{at % 2},{at},1\n" for at in range(1, 7)
    )
    first = 'id,ALT,alt,"β ""x"""\np1,1,2,3\np2,4,5,6\np2,4,5,6\np3,1,1,1'
    write(tmp_path, {"people.csv": people, "exports/2024/nmr.csv": first, "withdrawn.txt": ""})
    built = build(tmp_path, {"cohorts": {"clinic": CLINIC}})
    assert built.sql("FROM measured.clinic__nmr").row(0) == ("2024", "p1", 1, 2, 3)
    labels = built.sql("SELECT label, value FROM cohorts.labels WHERE participant_id = 'p2'")
    assert labels.rows() == [('it\'s/a "label"', "g0")]
    outcomes = built.sql("SELECT disease, sum(time_years) FROM cohorts.outcomes GROUP BY ALL")
    assert outcomes.rows() == [("../death", 6)]
    problems = built.sql("SELECT part, participant_id, problem FROM cohorts.id_problems")
    assert problems.rows() == [("modalities.nmr", "p2", "duplicate")]
    assert any("1 rows repeat an id" in notice for notice in built.notices)

    write(tmp_path, {"exports/2025/nmr.csv": "id,ALT\np4,7\np5,8"})
    built = build(tmp_path)
    assert "cohorts/clinic/cohort [2025]" in built.computed
    assert "cohorts/clinic/cohort [2024]" not in built.computed
    counts = built.sql("SELECT release, count(*) FROM cohorts.samples GROUP BY ALL ORDER BY ALL")
    assert counts.rows() == [("2024", 3), ("2025", 2)]

    write(tmp_path, {"withdrawn.txt": "p2\np3"})
    built = build(tmp_path)
    for table in ["cohorts.samples", "cohorts.outcomes", "measured.clinic__nmr"]:
        assert set(built.sql(f"FROM {table}")["participant_id"]) == {"p1", "p4", "p5"}
    for path in (tmp_path / "data").rglob("*.parquet"):
        assert "'p2'" not in str(pl.read_parquet(path, glob=False).rows())


def test_a_missing_file_is_named(tmp_path, build):
    config = {"cohorts": {"clinic": {"id": "id", "modalities": {"m": "gone.csv"}}}}
    built = build(tmp_path, config, may_fail=True)
    assert "There is no file gone.csv" in built.failures["cohorts/clinic/cohort [all]"]
    assert built.sql("SELECT name, status FROM meta.files").rows() == [("gone.csv", "failed")]


def test_a_uk_biobank_export_is_published(tmp_path, build):
    export = "eid,p31,p53_i0,p23400_i0,p130708\n1,0,2008-01-01,4.5,2012-01-01\n2,1,2008-01-01,5,"
    write(tmp_path, {"ukb.csv": export})
    cohort = {"kind": "ukb", "participants": "ukb.csv", "follow_up_until": "2020-01-01"}
    built = build(tmp_path, {"cohorts": {"ukb": cohort}})
    query = """SELECT Total_C, disease, coalesce(time_years, follow_up_years)
        FROM measured.ukb__nmr JOIN cohorts.samples USING (participant_id)
        LEFT JOIN cohorts.outcomes USING (participant_id) ORDER BY ALL"""
    assert built.sql(query).rows() == [(4.5, "E11", 4), (5, None, 12)]
