"""A withdrawal takes effect, however the list is kept and whatever else fails."""

import time

import polars as pl
import pytest

from biobank_assets.errors import BiobankError
from biobank_assets_tests.warehouse.test_marts import write_sql

CLINIC = {
    "id": "id",
    "withdrawn": "w.csv",
    "modalities": {"clinical": {"path": "people.csv", "columns": ["age"], "values": "counts"}},
    "outcomes": {"death": {"path": "people.csv", "time": "t", "event": "e", "unit": "days"}},
}
COHORT = "cohorts/clinic/cohort [all]"
PEOPLE = "id,x\n" + "".join(f"0{100 + n},{n}\n" for n in range(8))


def export(folder, people=400, more=""):
    rows = "".join(f"PT{7000 + n},{n},{n + 1},1\n" for n in range(people))
    (folder / "people.csv").write_text("id,age,t,e\n" + rows + more)


def withdraw(folder, text):
    (folder / "w.csv").write_text(text)


def ids(built):
    return set(built.sql("FROM cohorts.samples")["participant_id"])


def is_stored(folder, person):
    frames = (pl.read_parquet(path, glob=False) for path in folder.glob("data/**/*.parquet"))
    return any(person in str(frame.rows()) for frame in frames)


@pytest.fixture
def clinic(tmp_path, build):
    export(tmp_path)
    withdraw(tmp_path, "")
    build(tmp_path, {"cohorts": {"clinic": CLINIC}})
    assert is_stored(tmp_path, "PT7007")
    return tmp_path


@pytest.mark.parametrize(
    "listed",
    [
        "0104,2024-01-05\n0106,2024-03-01",
        "0104;5.1.2024\r\n106;1.3.2024\r\n",
        "0104\nid\n0106",
        "id\n0104\n\nid\n0106",
        "Participant\n0104\nParticipant\n0106",
        "id,date\n0104,2024-01-05\ndate,id\n2024-03-01,0106",
        "People who have withdrawn\n\nreason,ID\nmoved,0104\n,0106.0",
        "1,0104\n2,0106",
        "Withdrawn\n1.,,0104\n2.,,\n3.,,0106",
        "0;0104;2024-01-05\n1;106;2024-03-01",
        "\uff10\uff11\uff10\uff14\n0106",
        "\ufeff0104, by phone\n 0106 \n0104",
    ],
)
def test_every_id_of_a_list_is_taken(read, listed):
    release = read({"a.csv": PEOPLE, "w.csv": listed}, withdrawn="w.csv")
    assert set(release.cohort.select("x")["x"]) == {0, 1, 2, 3, 5, 7}
    assert release.notices == ["2 people have withdrawn, and are left out."]


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_a_list_may_be_a_workbook_or_a_typed_file(read, tmp_path, suffix):
    listed = pl.DataFrame({"note": ["a", None], "id": [104, 106]})
    (listed.write_excel if suffix == "xlsx" else listed.write_parquet)(tmp_path / f"w.{suffix}")
    assert len(read({"a.csv": PEOPLE}, withdrawn=f"w.{suffix}").cohort) == 6


def test_a_list_may_be_some_rows_of_a_table(read):
    files = {"a.csv": PEOPLE, "w.csv": "id,consent\n0104,no\n0105,yes"}
    assert len(read(files, withdrawn={"path": "w.csv", "keep": {"consent": "no"}}).cohort) == 7


def test_a_mistyped_id_is_counted(read):
    release = read({"a.csv": PEOPLE, "w.csv": "0104\n0160"}, withdrawn="w.csv")
    assert len(release.cohort) == 7
    assert release.notices[1].startswith("1 ids on the withdrawal list match nobody")


@pytest.mark.parametrize(
    ("listed", "message"),
    [
        ("0106\n0104 (by phone)", "w.csv, row 2 does not look like"),
        ("0104 (by phone)\n0106", "w.csv, row 1 does not look like"),
        ("id\n0106\nO104", "w.csv, row 3 does not look like"),
        ("0106\nthe second twin", "w.csv, row 2 does not look like"),
        ("0106\n#REF!", "w.csv, row 2 does not look like"),
        ("0104,0105,0106", "w.csv, row 1 has several cells"),
        ("no,participant\n0101,2007", "The header of w.csv has no column 'id'"),
    ],
)
def test_a_line_that_may_hide_someone_is_refused(read, listed, message):
    with pytest.raises(BiobankError, match=message):
        read({"a.csv": PEOPLE, "w.csv": listed}, withdrawn="w.csv")


def test_ids_that_differ_only_in_zeros_are_told_apart(read):
    release = read({"a.csv": "id,x\n01,1\n1,2\n2,3", "w.csv": "01"}, withdrawn="w.csv")
    assert set(release.cohort.select("x")["x"]) == {2, 3}


@pytest.mark.parametrize(
    ("people", "listed", "message"),
    [
        ("id,p,x\nS1,P1,1\nS2,P1,2\nS3,P2,3", "S1", "has the id of a sample"),
        ("id,p,x\nS1,01,1\nS2,001,2", "1", "could be several"),
        ("id,p,x\nSA,ABC,1\nSB,ABD,2", "ABC (by phone)", "does not look like"),
    ],
)
def test_a_line_that_is_not_one_persons_id_is_refused(read, people, listed, message):
    with pytest.raises(BiobankError, match=message):
        read({"a.csv": people, "w.csv": listed}, person="p", withdrawn="w.csv")


def test_a_later_export_is_no_new_withdrawal(clinic, build):
    export(clinic, more="pt7007,1,1,1")
    withdraw(clinic, "PT7007\npt7399")
    withdrawn_at = build(clinic).run.withdrawn_at
    export(clinic, 399, more="pt7007,1,1,1")
    built = build(clinic)
    assert built.run.withdrawn_at == withdrawn_at and "pt7007" in ids(built)


def test_ids_that_start_at_one_are_not_taken_for_row_numbers(read):
    files = {"a.csv": "id,x\n1,1\n2,2\n3,3", "w.csv": "1,2024-01-05\n2,5 Mar 2024"}
    assert set(read(files, withdrawn="w.csv").cohort.select("x")["x"]) == {3}
    with pytest.raises(BiobankError, match="row 1 has several cells"):
        read(files | {"w.csv": "1,3"}, withdrawn="w.csv")


@pytest.mark.parametrize("written", ['"1,000,001"', "1 000 001", "1.000.001", "1000001.0"])
def test_marks_between_thousands_do_not_hide_an_id(read, written):
    files = {"a.csv": "id,x\n1000001.0,1\n1000002.0,2", "w.csv": f"id,note\n{written},"}
    assert read(files, withdrawn="w.csv").cohort.samples["sample_id"].to_list() == ["1000002"]


@pytest.mark.parametrize("person", [None, "p"])
def test_conflicting_rows_of_someone_who_has_withdrawn_stop_nothing(read, person):
    rows = "id,p,x\nS1,P1,1\nS1,P1,2\nS2,P2,3\n"
    files = {"a.csv": rows, "w.csv": "P1" if person else "S1"}
    release = read(files, person=person, withdrawn="w.csv")
    assert len(release.cohort) == 1 and not any(map(len, release.roster.problems))
    with pytest.raises(BiobankError, match="row 5: 'S2' repeats an id"):
        read(files | {"a.csv": rows + "S2,P2,4"}, person=person, withdrawn="w.csv")


def test_only_someone_whom_the_cohort_has_held_counts_as_a_withdrawal(clinic, build):
    before = time.time()
    withdraw(clinic, "PT9999")
    assert build(clinic).run.withdrawn_at < before
    export(clinic, 399, more="PT9999,1,1,1")
    assert build(clinic).run.withdrawn_at < before
    assert not is_stored(clinic, "PT7399") and not is_stored(clinic, "PT9999")
    withdraw(clinic, "PT9999\npt7399")
    withdrawn_at = build(clinic).run.withdrawn_at
    assert withdrawn_at > before
    withdraw(clinic, "PT9999\npt7399\nPT9998")
    assert build(clinic).run.withdrawn_at == withdrawn_at


def test_the_log_forgets_someone_who_withdraws_after_leaving_the_export(clinic, build):
    query = "-- key: participant_id\n-- headline: age\nFROM measured.clinic__clinical SELECT "
    for age in ("age", "age + 1 AS age"):
        write_sql(clinic, "ages.sql", f"{query}participant_id, {age}")
        build(clinic)
    export(clinic, 399)
    build(clinic)
    assert is_stored(clinic, "PT7399")
    withdraw(clinic, "PT7399")
    build(clinic)
    assert not is_stored(clinic, "PT7399")


def test_the_checksum_of_the_list_is_not_published(clinic, build):
    withdraw(clinic, "PT7007")
    assert build(clinic).sql("FROM meta.files")["name"].to_list() == ["people.csv"]


FAULTS = {
    "a bad cell": (lambda folder: export(folder, more="PT9000,-4,1,1"), "is negative"),
    "a cut export": (lambda folder: export(folder, 150), "shrank from 399 to 149 rows"),
    "a lost file": (lambda folder: (folder / "people.csv").unlink(), "There is no file"),
    "a bad line": (lambda folder: withdraw(folder, "PT7007\nPT7008?"), "does not look like"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_withdrawal_takes_effect_whatever_else_fails(clinic, build, fault):
    cause, message = FAULTS[fault]
    withdraw(clinic, "PT7007")
    cause(clinic)
    built = build(clinic, may_fail=True)
    assert message in built.failures[COHORT]
    assert ids(built) == {f"PT{7000 + n}" for n in range(400) if n != 7}
    assert not is_stored(clinic, "PT7007")
    joined = "FROM measured.clinic__clinical JOIN cohorts.outcomes USING (participant_id)"
    rows = built.sql(f"SELECT participant_id, age, round(time_years * 365.25) {joined}").rows()
    assert set(rows) == {(f"PT{7000 + n}", n, n + 1) for n in range(400) if n != 7}


def test_a_withdrawal_takes_effect_in_a_run_of_another_cohort(clinic, build):
    other = {"id": "id", "modalities": {"m": "other.csv"}}
    (clinic / "other.csv").write_text(PEOPLE)
    withdraw(clinic, "PT7007")
    built = build(clinic, {"cohorts": {"clinic": CLINIC, "other": other}}, "other")
    assert not is_stored(clinic, "PT7007")
    listed = "SELECT rows, is_stale FROM meta.tables WHERE name = 'cohorts.samples'"
    assert built.sql(listed).row(0) == (8, True)
    assert build(clinic).sql(listed).row(0) == (407, False)


def test_withdrawals_alone_may_shrink_a_cohort_sharply(clinic, build):
    withdraw(clinic, "\n".join(f"pt{7000 + n}" for n in range(300)))
    assert len(ids(build(clinic))) == 100


def test_a_withdrawal_is_remembered_until_it_is_undone(clinic, build):
    withdraw(clinic, "PT7007\nPT7008")
    build(clinic)
    withdraw(clinic, "")
    built = build(clinic, force=True)
    assert len(ids(built)) == 398
    assert any("2 lines have left w.csv" in notice for notice in built.notices)
    assert not build(clinic).computed

    built = build(clinic, {"cohorts": {"clinic": CLINIC | {"reinstated": ["PT7008"]}}})
    assert len(ids(built)) == 399 and "PT7008" in ids(built)


def test_mending_a_files_id_problems_is_no_shrink(clinic, build):
    export(clinic, more="PT7001,1,2,1")
    assert build(clinic).sql("FROM cohorts.id_problems").height
    export(clinic)
    assert build(clinic).sql("FROM cohorts.id_problems").is_empty()
