"""What a released version stored opens whole."""

import tarfile
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import biobank_assets as ba
from biobank_assets.engine.store.partitions import FORMAT
from biobank_assets_tests.released.make import PINNED


@pytest.fixture(params=sorted(Path(__file__).parent.glob("format_*.tar.xz")), ids=lambda p: p.name)
def released(request, tmp_path):
    with tarfile.open(request.param) as tar:
        tar.extractall(tmp_path, filter="data")
    return tmp_path


def assert_whole(folder):
    project = ba.open_project(folder)
    assert project.sql("FROM notes").rows() == [("kept",)]
    assert project.sql("SELECT count(*) FROM cohorts.samples").item() == 419
    for study in PINNED:
        [pin] = folder.glob(f"data/promoted/{study}.*.model")
        then = pl.read_parquet(folder / f"{study}.parquet")
        for model in (project.model(study, promoted=True), ba.load_model(pin)):
            now = model.apply(folder / "new.csv").drop("why_no_score")
            assert_frame_equal(now, then, rel_tol=1e-4, abs_tol=1e-4)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_analysts_tables_and_pins_are_there_before_and_after_a_run(released, build):
    """Its pins are older than its last withdrawal, which was of nobody whom they saw."""
    assert_whole(released)
    before = ba.open_project(released).sql("FROM survival.metrics ORDER BY arm")
    built = build(released)
    assert (released / "data/store/format").read_text() == f"{FORMAT}\n"
    assert built.sql("FROM meta.status WHERE state <> 'current'").is_empty()
    assert built.sql("FROM survival.metrics ORDER BY arm")["n"].equals(before["n"])
    assert_whole(released)


def test_the_first_run_still_refuses_a_source_that_has_shrunk(released, build):
    pl.read_csv(released / "people.csv").head(100).write_csv(released / "people.csv")
    [reason] = build(released, None, "clinic", may_fail=True).failures.values()
    assert "shrank from 419" in reason
