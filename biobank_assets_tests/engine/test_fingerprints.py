import subprocess
import sys
from datetime import date
from decimal import Decimal

import polars as pl
import pytest

from biobank_assets.engine.fingerprints import frame_digest
from biobank_assets.stats.splits import folds

FRAME = pl.DataFrame(
    {
        "number": [1.5, None, 3.0],
        "text": ["ab", "", None],
        "flag": [True, None, False],
        "day": [date(2020, 1, 2)] * 3,
        "list": [[1], [], None],
        "struct": [{"a": 1}, {"a": None}, None],
        "decimal": [Decimal("1.10")] * 3,
        "level": pl.Series(["x", "y", "x"], dtype=pl.Categorical),
        "nothing": [None] * 3,
    }
)


def test_digests_and_folds_are_the_same_in_every_version_of_polars():
    assert frame_digest(FRAME) == "b8df16e603e7306ba0922b1da6009293"
    assert folds(pl.Series(["a", "b", "c", "1"])).tolist() == [0, 1, 4, 0]


def test_a_digest_ignores_the_layout_in_memory_and_on_disk(tmp_path):
    FRAME.write_parquet(tmp_path / "a.parquet")
    chunked = pl.concat([FRAME[:1], pl.concat([FRAME, FRAME])[4:]], rechunk=False)
    assert frame_digest(pl.read_parquet(tmp_path / "a.parquet")) == frame_digest(FRAME)
    assert frame_digest(chunked) == frame_digest(FRAME)


@pytest.mark.parametrize(
    "changed",
    [
        pl.Series("number", [1.5, 3.0, None]),
        pl.Series("number", [1.5, 0.0, 3.0]),
        pl.Series("number", [1.5, None, 3.0], pl.Float32),
        pl.Series("text", ["a", "b", None]),
        pl.Series("text", ["ab", None, ""]),
        pl.Series("list", [[], [1], None]),
        pl.Series("struct", [{"a": 2}, {"a": None}, None]),
        pl.Series("level", ["y", "x", "y"], pl.Categorical),
    ],
)
def test_any_change_of_a_value_changes_the_digest(changed):
    assert frame_digest(FRAME.with_columns(changed)) != frame_digest(FRAME)


@pytest.mark.parametrize("edited", "abcd")
def test_a_steps_code_is_found_however_it_is_imported(tmp_path, edited):
    (package := tmp_path / "theirs").mkdir()
    for name in ("__init__", *"abcd"):
        (package / f"{name}.py").touch()
    source = "from . import (  # (x)\n a, b as e,  # x\n c)\nimport os, theirs.d\ndef step(): ..."
    (package / "steps.py").write_text(source)
    script = "import theirs.steps as s, biobank_assets.engine.code_version as c;"
    script += "print(c.code_version(s.step))"
    before = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    assert before == subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    (package / f"{edited}.py").write_text("# edited")
    assert before != subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
