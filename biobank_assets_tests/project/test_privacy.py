"""What must not be seen, searched for in the bytes that the commands leave behind."""

import errno
import os
import shutil
import stat
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml

import biobank_assets
from biobank_assets.errors import BiobankError
from biobank_assets.library.projects import open_project
from biobank_assets_tests.conftest import write_config

SMALL = {"cohorts": {"c": {"id": "id", "modalities": {"m": "people.csv"}}}}


def copy_of(case, shared_data, folder):
    shutil.copytree(shared_data.parent / "cases/privacy" / case, folder, dirs_exist_ok=True)
    config = yaml.safe_load((folder / "biobank.yaml").read_text())
    write_config(folder, config)
    return config


def biobank(folder, *arguments):
    command = [sys.executable, "-m", "biobank_assets", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def holders(folder, text):
    return [p for p in folder.rglob("*") if p.is_file() and text.encode() in p.read_bytes()]


@pytest.fixture
def small(tmp_path):
    (tmp_path / "people.csv").write_text("id,x,is_stale\n1,2,7\n2,3,8")
    write_config(tmp_path, SMALL)
    return tmp_path


@pytest.mark.whole
def test_dagsters_history_forgets_someone_who_withdraws(tmp_path, shared_data):
    config = copy_of("one_person", shared_data, tmp_path)
    write_config(tmp_path, config | {"studies": {}, "ui": {"preview_people": True}})
    header, *rows = (tmp_path / "people.csv").read_text().splitlines(keepends=True)
    again = next(row for row in rows if row.startswith("PT7007"))
    people = "".join([header, again, *rows[-4:]])  # so that every preview shows them
    (tmp_path / "people.csv").write_text(people)
    assert biobank(tmp_path, "run").returncode == 0
    assert holders(tmp_path / "data/dagster", "Canaryville")
    (tmp_path / "people.csv").write_text(people + again.replace("Canaryville", "Leeds"))
    assert biobank(tmp_path, "run").returncode == 1
    assert holders(tmp_path / "data/dagster", "PT7007' repeats")

    (tmp_path / "people.csv").write_text(people)
    (tmp_path / "withdrawn.txt").write_text("PT7007")
    done = biobank(tmp_path, "run")
    assert done.returncode == 0, done.stderr
    assert not holders(tmp_path / "data", "PT7007")
    assert not holders(tmp_path / "data", "Canaryville")
    assert holders(tmp_path / "data/dagster", "ASSET_MATERIALIZATION")


@pytest.mark.whole
def test_names_reach_no_model_report_or_workbook(tmp_path, shared_data, build):
    config = copy_of("names_in_report", shared_data, tmp_path)
    assert "No model takes 'name'" in biobank(tmp_path, "run").stderr
    assert biobank(tmp_path, "report", "--output", "out/report.html").returncode == 0
    [workbook] = tmp_path.glob("out/*.xlsx")
    zipfile.ZipFile(workbook).extractall(tmp_path / "out/workbook")
    assert holders(tmp_path / "out", "ldl") and not holders(tmp_path / "out", "Jane Doe")

    config["studies"]["cl"]["inputs"] = ["age", "name"]
    failures = build(tmp_path, config, may_fail=True).failures.values()
    assert any("'name' of cohort 'c' cannot be an input" in reason for reason in failures)


def test_other_users_cannot_enter_the_data_folder(small, build):
    (small / "data").mkdir(mode=0o755)
    build(small)
    assert not (small / "data").stat().st_mode & stat.S_IRWXO


def test_a_users_column_may_be_named_is_stale(small, build):
    assert build(small).sql("SELECT sum(is_stale) FROM measured.c__m").item() == 15


def unsupported(*arguments, **options):
    raise OSError(errno.EPERM, os.strerror(errno.EPERM))


def test_without_hard_links_files_are_copied(small, build, monkeypatch):
    monkeypatch.setattr(os, "link", unsupported)
    assert build(small).sql("SELECT sum(x) FROM measured.c__m").item() == 5


def test_without_symbolic_links_no_work_is_begun(small, monkeypatch):
    monkeypatch.setattr(Path, "symlink_to", unsupported)
    with pytest.raises(BiobankError, match="No symbolic link can be made"):
        open_project(small).run()
    assert not list(small.glob("data/**/*.parquet"))


def test_every_kernel_is_cached_only_where_it_can_be():
    modules = Path(biobank_assets.__file__).parent.rglob("*.py")
    caching = [path.name for path in modules if "cache=True" in path.read_text(encoding="utf-8")]
    assert caching == ["compiling.py"]


def test_kernels_run_where_nothing_can_be_cached(tmp_path):
    (tmp_path / "__pycache__").touch()
    source = "from biobank_assets.compiling import compiled\n"
    (tmp_path / "kernel.py").write_text(source + "@compiled()\ndef f(): return 7\nprint(f())")
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], os.devnull)
    command = [sys.executable, tmp_path / "kernel.py"]
    assert subprocess.check_output(command, env=os.environ | nowhere, text=True) == "7\n"
