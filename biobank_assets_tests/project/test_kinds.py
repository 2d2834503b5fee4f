"""Kinds of study are apart from each other and from the rest. Tests edit a copy of the code."""

import re
import shutil
from pathlib import Path

import pytest

import biobank_assets
from biobank_assets_tests.clinic import STUDIES, clinic_config
from biobank_assets_tests.commands import biobank
from biobank_assets_tests.conftest import write_config

ROOT = Path(biobank_assets.__file__).parents[1]
pytestmark = pytest.mark.whole


@pytest.fixture
def code(tmp_path, monkeypatch):
    """The folder that commands import from."""
    for name in ("biobank_assets", "dbt_like_sql"):
        shutil.copytree(ROOT / name, tmp_path / "code" / name)
    monkeypatch.chdir(tmp_path / "code")
    return tmp_path / "code"


def install(folder, name, version, entry_points=""):
    (info := folder / f"{name}-{version}.dist-info").mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    (info / "entry_points.txt").write_text(entry_points)


def due(project):
    """The cohorts and studies that a run would compute."""
    plan = biobank("run", "--dry-run", "-p", project)
    return set(re.findall(r"(?m)^\w+/(\w+).* would run", plan))


@pytest.mark.parametrize("parent", ["biobank_assets/studies", "their_package"])
def test_the_kind_in_the_manual_works_as_a_folder_or_an_entry_point(code, tmp_path, parent):
    manual = (ROOT / "docs/architecture.md").read_text()
    (code / parent / "means").mkdir(parents=True)
    for name, source in re.findall(r"```python\n# (\S+)\n(.*?)```", manual, re.S):
        (code / parent / name).write_text(source)
    if parent == "their_package":
        install(code, parent, "1", f"[biobank_assets.studies]\nmeans = {parent}.means:KIND\n")
    study = {"kind": "means", "cohort": "clinic", "inputs": ["age", "bmi"]}
    write_config(project := tmp_path / "project", clinic_config(project, {"typical": study}))

    biobank("run", "-p", project)
    query = "SELECT study, name, mean::INTEGER AS mean FROM means.columns"
    rows = biobank("sql", "-p", project, "--format", "csv", query).split()[1:]
    assert rows == ["typical,age,60", "typical,bmi,27"]
    assert "Of each column." in (project / "data/report.html").read_text()

    with (code / parent / "means/tables.py").open("a") as file:
        file.write("# edited\n")
    assert due(project) == {"typical"}
    biobank("init", tmp_path / "new")
    assert "MeansStudy" in (tmp_path / "new/biobank.schema.json").read_text()


@pytest.fixture(scope="module")
def built(tmp_path_factory, build):
    folder = tmp_path_factory.mktemp("kinds")
    build(folder, clinic_config(folder, STUDIES))
    return folder


@pytest.mark.parametrize(
    ("edited", "recomputed"),
    [
        ("studies/classify/**/*.py", {"classify"}),
        ("studies/classify/kernel.py", {"classify"}),
        ("studies/risk/**/*.py", {"risk"}),
        ("studies/*/report.py", set()),
        ("sources/nhanes/**/*.*", set()),
        ("project/*.py", set()),
        ("survival/likelihood.py", {"survival", "transfer", "profile", "risk"}),
    ],
)
def test_an_edit_recomputes_only_what_the_code_computes(code, built, edited, recomputed):
    for path in (code / "biobank_assets").glob(edited):
        if "__pycache__" not in path.parts:
            path.write_text(path.read_text() + "# edited\n")
    assert due(built) == recomputed


def test_a_new_library_recomputes_what_uses_it(code, built):
    install(code, "xgboost", "99.0")
    assert due(built) == {"classify"}
