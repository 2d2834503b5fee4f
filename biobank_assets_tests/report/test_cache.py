"""Writing the report is part of every run, so it leaves out whatever is slow."""

import os
import subprocess
import sys

import pytest
import vl_convert

from biobank_assets.engine.store import user_cache
from biobank_assets.report import cache

WRITE = """
import sys
from pathlib import Path
from biobank_assets.project.loading import load_project
from biobank_assets.project.reporting import write_report
write_report(load_project(Path(sys.argv[1])), Path(sys.argv[2]))
print(*sorted({"altair", "vl_convert", "docx", "scipy", "numba"} & set(sys.modules)))
"""


@pytest.mark.whole
def test_a_report_imports_no_heavy_library(whole, tmp_path):
    cache.vega()
    command = [sys.executable, "-c", WRITE, whole.folder, tmp_path / "report.html"]
    assert subprocess.check_output(command, text=True).strip() == ""


def test_the_script_is_bundled_once_unless_it_is_cut_short_or_cannot_be_kept(tmp_path, monkeypatch):
    bundles, folder = iter(["first", "second", "third"]), tmp_path
    monkeypatch.setattr(vl_convert, "javascript_bundle", lambda: next(bundles))
    monkeypatch.setattr(user_cache, "folder", lambda: folder)
    vega = cache.vega.__wrapped__
    assert vega().startswith("first") and vega().startswith("first")
    next(tmp_path.iterdir()).write_text("fir")
    assert vega().startswith("second")
    folder = type(tmp_path)(os.devnull, "cache")
    assert vega().startswith("third") and cache.compiled_templates() is None
