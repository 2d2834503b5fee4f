"""Variables and tables found by name, at a stand-in for CDC and in a folder."""

import re

import polars as pl
import pytest
from typer.testing import CliRunner

import biobank_assets as ba
from benchmarks.nhanes_variables import REASONS, audit, reason
from biobank_assets.cli import app
from biobank_assets.errors import BiobankError
from biobank_assets.sources.nhanes.added.defining import define
from biobank_assets.sources.nhanes.added.source_files import SourceFiles
from biobank_assets.sources.nhanes.harmonise import harmonise
from biobank_assets.sources.nhanes.mapping import with_added
from biobank_assets.sources.nhanes.releases import RELEASES
from biobank_assets.sources.nhanes.settings import NhanesVariable
from biobank_assets_tests.conftest import write_config
from biobank_assets_tests.real_nhanes import linked_source, nhanes_paths
from biobank_assets_tests.stand_in import StandIn

FILES = "(DEMO|SLQ|DPQ|PBCD)_J", "DPQY_J_R", "PBY_J_R"
FOUND = """
    SELECT column_name, source_file, missing_codes, weight FROM nhanes.dictionary
    WHERE modality = 'extra' AND status = 'ok' ORDER BY 1
"""


@pytest.fixture
def cdc(shared_data):
    with StandIn(shared_data / "nhanes") as stand_in:
        stand_in.document(shared_data / "nhanes_more", *FILES)
        yield stand_in


@pytest.fixture(params=["server", "folder"])
def project(request, tmp_path, shared_data):
    if request.param == "server":
        source = request.getfixturevalue("cdc").url
    else:
        source = linked_source(tmp_path / "cdc", shared_data, *FILES)
    write_config(tmp_path / "p", {"sources": {"nhanes": source}})
    return tmp_path / "p"


def test_search_lists_variables_with_their_files_and_releases(project):
    printed = CliRunner().invoke(app, ["nhanes", "search", "SLEEP", "hours", "-p", project]).output
    assert re.search(r"SLD012 .*\n +Files: SLQ_J\n +Releases: 2017-2018\n", printed)
    found = ba.search_nhanes("depression screener", project=project)
    assert found.filter(variable="DPQ010")["files"].to_list() == [["DPQ_J"]]
    assert ba.search_nhanes("(.*", project=project).is_empty()


def test_get_writes_a_table_as_published(project, tmp_path):
    path = tmp_path / "out.csv"
    CliRunner().invoke(app, ["nhanes", "get", "dpq_j", "-o", path, "-p", project])
    frame = ba.read_nhanes("DPQ_J.xpt", project)
    assert frame.equals(pl.read_csv(path, schema=frame.schema))
    assert (frame.height, frame["DPQ010"].max()) == (5533, 9)
    for name, problem in {"DPQ_K": "Did you mean 'DPQ_J'", "../DPQ_J": "not the name"}.items():
        with pytest.raises(BiobankError, match=problem):
            ba.read_nhanes(name, project)


def test_a_name_is_enough_at_cdc_and_the_list_is_kept(build, cdc, tmp_path):
    cohort = {"kind": "nhanes", "variables": {"lead": "LBXBPB", "phq_1": "DPQ010"}}
    built = build(tmp_path, {"cohorts": {"nhanes": cohort}, "sources": {"nhanes": cdc.url}})
    assert built.sql(FOUND).rows() == [
        ("lead", "PBCD_J", None, "exam_weight"),
        ("phq_1", "DPQ_J", "DPQ010: 7, 9", "exam_weight"),
    ]
    assert built.sql("SELECT max(phq_1) FROM nhanes.harmonised").item() == 3
    assert "SLQ_J.xpt" not in cdc.downloads
    cdc.downloads.clear()
    assert (build(tmp_path).computed, cdc.downloads) == (set(), [])
    cdc.stop()
    with pytest.warns(match="Working from the cache"):
        assert "SLD012" in ba.search_nhanes("sleep", project=tmp_path)["variable"]


def test_a_mirror_without_the_list_serves_a_variable_whose_file_is_named(build, cdc, tmp_path):
    cdc.variables = None
    cohort = {"kind": "nhanes", "variables": {"lead": {"file": "PBCD", "variable": "LBXBPB"}}}
    built = build(tmp_path, {"cohorts": {"nhanes": cohort}, "sources": {"nhanes": cdc.url}})
    assert built.sql(FOUND)["source_file"].to_list() == ["PBCD_J"]
    assert "list of variables could not be fetched" in built.notices[0]


def test_a_damaged_file_is_not_taken_for_one_without_the_variable(build, shared_data, tmp_path):
    source = linked_source(tmp_path / "cdc", shared_data, "DEMO_[IJ]", "SLQ_J")
    (tmp_path / "cdc/SLQ_I.xpt").write_text("<html>Not found</html>")
    cohort = {"kind": "nhanes", "variables": {"hours": "SLD012"}}
    config = {"cohorts": {"nhanes": cohort}, "sources": {"nhanes": source}}
    built = build(tmp_path, config, "nhanes", may_fail=True)
    assert "not a SAS transport file" in built.failures["nhanes/harmonised [2015-2016]"]


def test_a_misspelt_drug_class_is_refused(shared_data):
    release, stored = RELEASES["2015-2016"], nhanes_paths(shared_data)
    paths = {name: stored[name] for name in ("DEMO_I", "RXQ_RX_I", "RXQ_DRUG")}
    for sql in ("list_contains(drug_classes, 'Antidepressants')", "RXDDCN1B = 'Antidepressants'"):
        settings = NhanesVariable(file="RXQ_RX", summary=f"bool_or({sql})")
        mapping = with_added([define("x", settings, SourceFiles({release: paths}))[release.name]])
        with pytest.raises(BiobankError, match="Did you mean 'ANTIDEPRESSANTS'"):
            harmonise(release, paths, mapping)


def test_every_variable_is_added_or_refused_and_keeps_no_refusal_code(shared_data):
    """Of the questionnaires of two releases. `benchmarks/nhanes_variables.py` takes every file."""
    stored = nhanes_paths(shared_data)
    chosen = r"(DEMO|ALQ|DIQ|DPQ|SLQ|SMQ|WHQ|PBCD)_[IJ](\.htm)?"
    found = audit({name: path for name, path in stored.items() if re.fullmatch(chosen, name)})
    assert found.faults == []
    assert found.codes_met > 5000
    assert set(map(reason, found.outcomes.values())) <= {"added", *REASONS.values()}
    assert list(found.outcomes.values()).count("added") > 200
