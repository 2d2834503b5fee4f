"""What a run recomputes, and what it keeps when things go wrong."""

import shutil
import threading
import time
from dataclasses import replace

import polars as pl
import pytest

from biobank_assets.engine import planner
from biobank_assets.engine.store import checksums
from biobank_assets.engine.task import State
from biobank_assets.errors import BiobankError
from biobank_assets.project.build import Build
from biobank_assets.project.loading import load_project
from biobank_assets.tables import Column
from biobank_assets_tests import toy
from biobank_assets_tests.toy import EVENTS, FILES, MODEL, ROWS, SUMS, UNLUCKY, write_release


def sums(built):
    return built.sql("SELECT disease, total, is_stale FROM toy.sums ORDER BY ALL").rows()


def test_a_touched_file_does_nothing(toy_project, build):
    assert sums(build(toy_project)) == [("asthma", 8, False), ("gout", 7, False)]
    published = (toy_project / "data/warehouse.duckdb").readlink()
    (toy_project / "exports/a.csv").touch()
    assert build(toy_project).computed == set()
    assert (toy_project / "data/warehouse.duckdb").readlink() == published


def test_a_new_release_recomputes_only_what_depends_on_it(toy_project, build):
    build(toy_project)
    write_release(toy_project, "c", [("p6", "gout", 10)])
    built = build(toy_project)
    gathered = {"meta/files", "toy/sums"}
    assert built.computed == {FILES, f"{ROWS} [c]", EVENTS, f"{SUMS} [gout]", *gathered}
    changes = built.sql(
        "SELECT kind, name, before, after, reason FROM meta.changes WHERE publish = 2"
    ).rows()
    assert ("result", "toy.sums", "7", "17", "c.csv changed") in changes
    assert ("table", "toy.rows", "5", "6", "c.csv changed") in changes
    assert [(name, before) for kind, name, before, *_ in changes if kind == "file"] == [
        ("c.csv", None)
    ]


def test_equal_outputs_stop_the_recomputation(toy_project, build):
    build(toy_project)
    path = toy_project / "exports/a.csv"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert build(toy_project).computed == {FILES, "meta/files", f"{ROWS} [a]"}


def test_a_preview_says_what_is_due_and_changes_nothing(toy_project, build):
    build(toy_project)
    write_release(toy_project, "b", [("p4", "gout", 40), ("p5", "asthma", 5)])
    before = {path: path.stat().st_mtime_ns for path in toy_project.rglob("*")}
    run = Build(load_project(toy_project))
    run.preview()
    tasks = {task.name: task for task in run.tasks}
    assert tasks[f"{ROWS} [b]"].causes == ["b.csv changed"]
    states = [tasks[name].state for name in (f"{ROWS} [b]", EVENTS, "toy/sums", MODEL)]
    assert states == [State.STALE, State.WAITING, State.WAITING, State.CURRENT]
    assert before == {path: path.stat().st_mtime_ns for path in toy_project.rglob("*")}


def test_a_removed_release_and_its_disease_disappear(toy_project, build):
    path = write_release(toy_project, "c", [("p6", "mumps", 1)])
    build(toy_project)
    path.unlink()
    built = build(toy_project)
    assert [disease for disease, *_ in sums(built)] == ["asthma", "gout"]
    assert built.sql("FROM toy.rows").height == 5
    assert not list(toy_project.rglob("*mumps*"))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([("p1", "gout", 1)], "shrank from 3 to 1 rows"),
        ([("p1", "gout", -1), ("p2", "gout", 2), ("p3", "gout", 3)], "failed its checks"),
        ([("p1", "gout", 1), ("p1", "gout", 2), ("p3", "gout", 3)], "repeat the same id"),
    ],
)
def test_a_bad_source_leaves_the_last_good_data(toy_project, build, rows, cause):
    good = sums(build(toy_project))
    write_release(toy_project, "a", rows)
    built = build(toy_project, may_fail=True)
    assert cause in built.failures[f"{ROWS} [a]"]
    assert sums(built) == good
    assert built.sql("SELECT asset FROM meta.status WHERE state <> 'current'").item() == ROWS


def test_force_accepts_a_shrink(toy_project, build):
    build(toy_project)
    write_release(toy_project, "a", [("p1", "gout", 1)])
    assert sums(build(toy_project, force=True)) == [("asthma", 5, False), ("gout", 5, False)]


def test_a_source_that_loses_most_of_its_releases_is_held_back(toy_project, build):
    good = sums(build(toy_project))
    shutil.rmtree(toy_project / "exports")
    built = build(toy_project, may_fail=True)
    assert "2 of its 2 releases are gone" in built.failures[f"{ROWS} [a]"]
    assert sums(built) == good


def test_results_are_never_first_built_without_a_release_that_failed(toy_project, build):
    write_release(toy_project, "b", [("p4", "gout", -4)])
    built = build(toy_project, may_fail=True)
    assert MODEL in built.computed
    assert built.sql("FROM toy.rows").height == 3
    assert sums(built) == []


def test_a_new_release_that_fails_holds_up_nothing_else(toy_project, build):
    build(toy_project)
    write_release(toy_project, "c", [("p6", "gout", -6)])
    write_release(toy_project, "b", [("p4", "gout", 40), ("p5", "asthma", 5)])
    assert sums(build(toy_project, may_fail=True)) == [("asthma", 8, False), ("gout", 43, False)]


def test_one_failing_disease_is_marked_and_leaves_the_others(toy_project, build):
    build(toy_project)
    write_release(toy_project, "b", [("p4", "gout", UNLUCKY), ("p5", "asthma", 50)])
    built = build(toy_project, may_fail=True)
    assert built.failures == {f"{SUMS} [gout]": "gout has an unlucky value."}
    assert sums(built) == [("asthma", 53, False), ("gout", 7, True)]
    comment = built.sql("SELECT comment FROM duckdb_tables() WHERE table_name = 'sums'").item()
    assert comment.startswith("OUT OF DATE")


def test_results_from_before_a_column_was_declared_are_published_without_it(
    toy_project, build, monkeypatch
):
    build(toy_project)
    added = Column("added", pl.Int64, "Of a later version.", nullable=True)
    monkeypatch.setattr(toy, "TOTALS", replace(toy.TOTALS, columns=(*toy.TOTALS.columns, added)))
    write_release(toy_project, "b", [("p4", "gout", UNLUCKY), ("p5", "asthma", UNLUCKY)])
    built = build(toy_project, may_fail=True)
    assert set(built.failures) == {f"{SUMS} [gout]", f"{SUMS} [asthma]"}
    assert built.sql("SELECT total, added FROM toy.sums ORDER BY 1").rows() == [
        (7, None),
        (8, None),
    ]


@pytest.mark.parametrize("pattern", ["toy.rows/a/toy.rows*", "toy.rows/a/record.json", "*/*/*.npz"])
def test_a_damaged_partition_is_rebuilt(toy_project, build, pattern):
    good = build(toy_project).sql("FROM toy.rows")
    [path] = (toy_project / "data/store/steps").glob(pattern)
    path.write_bytes(path.read_bytes()[:20])
    built = build(toy_project)
    assert built.notices == [f"{path} was damaged, and has been rebuilt."]
    assert built.sql("FROM toy.rows").equals(good)


def test_damage_that_cannot_be_rebuilt_is_never_published(toy_project, build):
    before = build(toy_project)
    [path] = (toy_project / "data/store/steps").glob("toy.rows/a/toy.rows*")
    path.unlink()
    write_release(toy_project, "a", [("p1", "gout", -1)])
    with pytest.raises(BiobankError, match="damaged and was not rebuilt"):
        build(toy_project, may_fail=True)
    assert before.sql("FROM toy.rows").height == 5


def test_a_file_that_is_open_for_writing_is_left_alone(toy_project, build):
    good = sums(build(toy_project))
    with (toy_project / "exports/c.csv").open("w") as copying:
        print("id,disease,value\np6,gout,1", end="", file=copying, flush=True)
        built = build(toy_project)
        assert sums(built) == good
        assert "still being written" in built.notices[0]
        print("00", file=copying)
    assert ("gout", 107, False) in sums(build(toy_project))


def test_a_file_being_written_is_not_read_when_its_step_is_due_anyway(
    toy_project, build, monkeypatch
):
    good = sums(build(toy_project))
    monkeypatch.setattr(planner, "_settings", lambda step: "changed")
    with (toy_project / "exports/a.csv").open("w") as copying:
        print("id,disease,value\np1,gout,1", file=copying, flush=True)
        assert sums(build(toy_project)) == [(*row[:2], True) for row in good]
        print("p2,gout,2\np3,asthma,3", file=copying)
    assert sums(build(toy_project)) == good


def test_a_file_that_is_still_growing_is_left_alone(toy_project, build, monkeypatch):
    good = sums(build(toy_project))
    path = write_release(toy_project, "c", [("p6", "gout", 1)])
    monkeypatch.setattr(checksums.time, "sleep", lambda _: path.write_text("id,disease,value\n"))
    assert sums(build(toy_project)) == good


def test_two_runs_at_once_take_turns(toy_project, build):
    results = []
    runs = [threading.Thread(target=lambda: results.append(build(toy_project))) for _ in range(2)]
    for run in runs:
        run.start()
    for run in runs:
        run.join()
    assert sorted(bool(built.computed) for built in results) == [False, True]
    assert results[0].sql("SELECT max(publish) FROM meta.changes").item() == 1


@pytest.mark.parametrize("copy_links", [True, False])
def test_a_moved_or_copied_project_is_still_current(toy_project, build, tmp_path, copy_links):
    good = sums(build(toy_project))
    moved = shutil.copytree(toy_project, tmp_path / "another place", symlinks=copy_links)
    shutil.rmtree(toy_project)
    built = build(moved)
    assert built.computed == set()
    assert sums(built) == good
    assert len(list((moved / "data/warehouses").iterdir())) == 1


def test_a_newer_store_is_refused(toy_project, build):
    build(toy_project)
    (toy_project / "data/store/format").write_text("99")
    with pytest.raises(BiobankError, match="newer than this version reads"):
        build(toy_project)


def test_users_text_stays_inside_the_data_folder(toy_project, build, tmp_path):
    names = ["../../../../../up", "Gout", "gout", 'it\'s "x"; --', "痛风", ".", "a" * 400]
    write_release(toy_project, "c", [(f"q{n}", name, 1) for n, name in enumerate(names)])
    assert {disease for disease, *_ in sums(build(toy_project))} == {*names, "asthma"}
    assert list(tmp_path.iterdir()) == [toy_project]
    assert len(list(toy_project.glob("data/store/steps/studies.toy.sums/*/record.json"))) == 8


def test_columns_that_differ_only_in_case_keep_their_values(toy_project, build):
    header = 'id,disease,value,ldl,LDL,a "b".c,^.*$'
    (toy_project / "exports/c.csv").write_text(f"{header}\np6,gout,1,2,3,4,5\n")
    row = build(toy_project).sql("FROM toy.rows WHERE id = 'p6'").row(0, named=True)
    assert list(row.items())[3:] == [("ldl", 2), ("LDL_1", 3), ('a "b".c', 4), ("^.*$", 5)]


def test_withdrawn_people_leave_every_stored_table(toy_project, build):
    write_release(toy_project, "c", [("p6", "gout", 6)])
    build(toy_project)
    # The gout partition now fails, and would otherwise keep its earlier list of ids.
    write_release(toy_project, "c", [("p6", "gout", UNLUCKY)])
    time.sleep(0.01)
    (toy_project / "withdrawn.txt").write_text("p1 p3")
    built = build(toy_project, may_fail=True)
    assert set(built.failures) == {f"{SUMS} [gout]"}
    assert MODEL in built.computed
    for path in toy_project.glob("data/**/*.parquet"):
        ids = pl.read_parquet(path, glob=False).get_column("id", default=pl.Series([]))
        assert not {"p1", "p3"} & set(ids), path
