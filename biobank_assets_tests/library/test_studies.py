import doctest
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import biobank_assets as ba
from biobank_assets_tests.clinic import STUDIES, clinic_config, clinic_people, clinic_settings
from biobank_assets_tests.commands import biobank
from biobank_assets_tests.conftest import write_config
from biobank_assets_tests.manual.pages import blocks

pytestmark = pytest.mark.filterwarnings("ignore:No result for")
PEOPLE = clinic_people()


@pytest.fixture(scope="module")
def clinic():
    return ba.Cohort.from_frames(**clinic_settings(frame=PEOPLE))


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    write_config(folder, clinic_config(folder, STUDIES))
    biobank("run", "-p", folder)
    return ba.open_project(folder)


@pytest.mark.whole
@pytest.mark.parametrize("kind", STUDIES)
def test_a_study_gives_the_commands_numbers(project, clinic, kind, tmp_path):
    result = ba.run_study(STUDIES[kind], {"clinic": clinic}, name=kind)
    own = [name for name, rows in result.items() if "study" in rows.columns and rows.height]
    assert len(own) >= 4
    for name in set(own) - {"meta.models"}:
        published = project.sql(f"FROM {name} WHERE study = '{kind}'")
        assert_frame_equal(result[name], published, check_dtypes=False, rel_tol=1e-4, abs_tol=1e-6)
    title, chart = next(iter(result.figures.items()))
    assert result.finding and chart.to_dict()["title"]["text"] == title and chart.datasets["rows"]
    if result.model:
        biobank(
            "apply",
            kind,
            project.folder / "people.csv",
            "-p",
            project.folder,
            "-o",
            tmp_path / "s.parquet",
        )
        result.model.save(tmp_path / "saved.model")
        for model in (result.model, ba.load_model(tmp_path / "saved.model"), project.model(kind)):
            expected = pl.read_parquet(tmp_path / "s.parquet")
            assert_frame_equal(
                model.apply(PEOPLE.to_pandas()), expected, rel_tol=1e-4, abs_tol=1e-4
            )


@pytest.mark.whole
def test_a_project_runs_and_lends_its_cohort(project):
    assert project.run() == [] and set(project.status()["state"]) == {"current"}
    older = ba.run_study(
        STUDIES["survival"] | {"where": "age > 55"}, {"clinic": project.cohort("clinic")}
    )
    assert older["survival.metrics"]["n"][0] == (PEOPLE["age"] > 55).sum()


@pytest.mark.whole
def test_a_project_raises_what_failed_and_lends_no_stale_cohort(tmp_path):
    write_config(
        tmp_path, clinic_config(tmp_path, {"s": STUDIES["survival"] | {"exposures": "cpr"}})
    )
    project = ba.open_project(tmp_path)
    with pytest.raises(ba.BiobankError, match="not up to date"):
        project.cohort("clinic")
    with pytest.raises(ba.BiobankError, match="no modality or column 'cpr'"):
        project.run()
    assert project.sql("FROM survival.metrics").height == 2
    with pytest.raises(ba.BiobankError, match="does not exist"):
        project.sql("FROM nowhere")


@pytest.mark.whole
def test_a_cohort_in_releases_keeps_them(tmp_path, build):
    for release, rows in {"a": PEOPLE[:300].drop("c"), "b": PEOPLE[250:]}.items():
        rows.write_csv(tmp_path / f"{release}.csv")
    study = STUDIES["survival"] | {"releases": "a"}
    settings = clinic_settings(path="{release}.csv")
    settings["modalities"]["panel"] = {"path": "{release}.csv", "matching": "^[abc]$"}
    built = build(
        tmp_path,
        {"cohorts": {"clinic": settings}, "studies": {"study": study}},
    )
    result = ba.run_study(study, {"clinic": ba.open_project(tmp_path).cohort("clinic")})
    for table in ("survival.metrics", "survival.associations"):
        assert_frame_equal(result[table], built.sql(f"FROM {table}"))


@pytest.mark.whole
def test_the_manual_goes_from_frames_to_a_verdict_and_a_figure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(blocks("python.md", "python")[0], names := {})
    assert names["verdicts"]["disease"].to_list() == ["death"]
    assert "Gain in C" in (tmp_path / "gain.svg").read_text()
    assert names["scores"]["lambda"].count() == 100
    assert any("gwas_catalog" in notice for notice in names["result"].notices)


def test_pandas_frames_are_read_as_files_are(clinic):
    frame = PEOPLE.to_pandas().set_index("id").astype({"crp": object, "sex": "category"})
    frame.iloc[0, frame.columns.get_loc("crp")] = "<0.1"
    read = ba.Cohort.from_frames(**clinic_settings(frame=frame))
    assert read.select("crp")["crp"][0] == 0.1
    assert_frame_equal(read.select("clinical", "panel")[1:], clinic.select("clinical", "panel")[1:])


def test_pandas_types_that_no_file_has_and_an_index_of_row_names():
    frame = pd.DataFrame({"x": pd.arrays.SparseArray([0.0, 2.0])}, ["s1", "s2"])
    frame = frame.assign(
        band=pd.cut([1, 9], [0, 5, 10]), year=pd.period_range("2001", periods=2, freq="M")
    )
    read = ba.Cohort.from_frames(id="id", modalities={"m": frame}, withdrawn=["s1"])
    assert read.select("x", "band")["participant_id", "x", "band"].rows() == [("s2", 2, "(5, 10]")]
    taxa = pd.DataFrame({"s1": [3, 4], "s2": [5, 6]}, ["Prevotella", "Blautia"])
    turned = ba.Cohort.from_frames(id="id", modalities={"m": {"frame": taxa, "samples": "columns"}})
    assert turned.select("m")["participant_id", "Blautia"].rows() == [("s1", 4), ("s2", 6)]


@pytest.mark.whole
def test_scores_keep_the_index_of_people_without_ids(project):
    people = PEOPLE.drop("id").to_pandas().iloc[[7, 3, 5]].copy()
    people.loc[3, ["a", "b", "c"]] = None
    with pytest.warns(UserWarning, match="No result for 1 of 3"):
        scores = project.model("risk").apply(people)
    assert scores["participant_id"].to_list() == ["7", "3", "5"]


def test_a_frames_outcome_is_never_one_of_its_inputs():
    settings = clinic_settings(frame=PEOPLE) | {"modalities": {"all": PEOPLE}}
    assert not {"years", "died", "group"} & set(ba.Cohort.from_frames(**settings).columns["all"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"id": "patient"}, "The frame of 'clinical' has no column 'patient'"),
        ({"modalities": {"x": {"frame": PEOPLE.to_numpy()}}}, "data frame, not a ndarray"),
        (
            {"modalities": {"x": {"frame": PEOPLE, "colums": "a"}}},
            "at modalities.x.colums: .*'columns'",
        ),
    ],
)
def test_a_mistake_in_a_cohort_is_named(change, message):
    with pytest.raises(ba.BiobankError, match=message):
        ba.Cohort.from_frames(**clinic_settings(frame=PEOPLE) | change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kind": "survivl"}, "Did you mean 'survival'"),
        ({"cohort": "clinc"}, "Did you mean 'clinic'"),
        ({"arms": {"full": "panl"}}, "Did you mean 'panel'"),
    ],
)
def test_a_mistake_in_a_study_is_named_and_nothing_is_left(
    clinic, change, message, tmp_path, monkeypatch
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ba.BiobankError, match=message):
        ba.run_study(STUDIES["survival"] | change, {"clinic": clinic})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("content", [b"", b"id,age\n1,2\n", b"PK\x03\x04 cut off"])
def test_a_file_that_is_no_model_is_refused(tmp_path, content):
    (tmp_path / "x.model").write_bytes(content)
    with pytest.raises(ba.BiobankError, match="damaged, or is not a model"):
        ba.load_model(tmp_path / "x.model")


@pytest.mark.whole
def test_a_notebook_shows_progress_without_dagster():
    from jupyter_client.manager import run_kernel

    code = f"""
import sys, biobank_assets as ba
sys.path.append({str(Path(ba.__file__).parents[1])!r})
from biobank_assets_tests.clinic import *
clinic = ba.Cohort.from_frames(**clinic_settings(frame=clinic_people()))
ba.run_study(STUDIES["survival"], {{"clinic": clinic}})
assert "dagster" not in sys.modules
"""
    messages = []
    with run_kernel() as kernel:
        reply = kernel.execute_interactive(code, output_hook=messages.append, timeout=120)
    assert reply["content"]["status"] == "ok", reply["content"]
    updates = [m["content"]["data"] for m in messages if m["msg_type"] == "update_display_data"]
    assert {"text/plain": "studies/study/scan: 1 of 1 diseases"} in updates


def test_the_package_imports_nothing_heavy():
    check = "import sys, biobank_assets.cli; assert not {'polars', 'pydantic'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


@pytest.mark.parametrize("module", ["survival.cox", "survival.comparison", "library.cohorts"])
def test_the_examples_in_docstrings(module):
    failed, tried = doctest.testmod(import_module(f"biobank_assets.{module}"))
    assert tried and not failed
