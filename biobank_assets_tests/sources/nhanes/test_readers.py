import gzip
import io
import sys

import polars as pl
import pyreadstat
import pytest

from biobank_assets.errors import BiobankError
from biobank_assets.sources.nhanes.mortality import link, outcomes, read_mortality
from biobank_assets.sources.xpt import count_rows, read_xpt
from biobank_assets_tests.real_nhanes import nhanes_paths
from biobank_assets_tests.small_nhanes import mortality_line, write_mortality, write_xpt


@pytest.fixture(params=["polars-readstat", "as on ARM"])
def either_library(request, monkeypatch):
    if request.param == "as on ARM":
        monkeypatch.setitem(sys.modules, "polars_readstat", None)


@pytest.mark.usefixtures("either_library")
@pytest.mark.parametrize("rows", [1, 4, 5, 6, 10])
def test_zeros_stay_zeros_and_padding_is_no_row(tmp_path, rows):
    path = write_xpt(tmp_path / "A.xpt", SEQN=range(1, rows + 1), weight=[0] * rows)
    assert read_xpt(path)["weight"].to_list() == [0.0] * rows
    assert count_rows(path) == rows


def test_a_cut_is_refused_unless_it_falls_on_both_a_row_and_a_record(tmp_path):
    whole = write_xpt(tmp_path / "A.xpt", SEQN=range(1, 31), A=[2] * 30, B=[3] * 30).read_bytes()
    cut, accepted = tmp_path / "cut.xpt", []
    for length in range(0, len(whole), 8):
        cut.write_bytes(whole[:length])
        try:
            accepted.append(count_rows(cut))
        except BiobankError as error:
            assert "cut.xpt" in str(error)
    assert accepted == [10, 20]


@pytest.mark.usefixtures("either_library")
def test_a_web_page_and_a_damaged_header_are_refused(tmp_path):
    path = write_xpt(tmp_path / "A.xpt", SEQN=[1, 2])
    whole = path.read_bytes()
    path.write_bytes(whole[:240] + b"\xff" * 400 + whole[640:])
    with pytest.raises(BiobankError, match=r"A\.xpt is damaged"):
        read_xpt(path)
    path.write_text("<!DOCTYPE html><title>Page Not Found</title>")
    with pytest.raises(BiobankError, match="not a SAS transport file"):
        read_xpt(path)


@pytest.mark.usefixtures("either_library")
@pytest.mark.parametrize("name", ["BIOPRO_E", "P_INS", "LAB10AM", "FAS_G"])
def test_real_files_read_as_readstat_reads_them(shared_data, name):
    path = nhanes_paths(shared_data)[name]
    content = io.BytesIO(gzip.decompress(path.read_bytes()))
    expected, _ = pyreadstat.read_xport(content, encoding="cp1252", output_format="polars")
    assert read_xpt(path).equals(expected)


def test_deaths_are_timed_from_the_examination_and_other_causes_censor(tmp_path):
    lines = [
        mortality_line(1, months=6),
        mortality_line(2, dead=1, cause=5, months=120),
        mortality_line(3, dead=1, months=0),
        mortality_line(4, eligible=2),
    ]
    linkage = read_mortality(write_mortality(tmp_path, "2005-2006", lines))
    assert linkage["is_dead"].to_list() == [False, True, True, None]
    events = outcomes(linkage, "participant_id")
    stroke = events.filter(disease="cerebrovascular").select("time_years", "is_event")
    assert stroke.rows() == [(0.5, False), (10.0, True), (0.0, False)]
    assert events.filter("is_event")["disease"].to_list() == [*["all_cause"] * 2, "cerebrovascular"]


def test_a_file_that_lumps_causes_has_no_other_deaths(tmp_path):
    lines = [mortality_line(1, dead=1, cause=10), mortality_line(2, dead=1, cause=1)]
    linkage = read_mortality(write_mortality(tmp_path, "2015-2016", lines))
    assert linkage["cause"].to_list() == ["not_heart_disease_or_cancer", "heart_disease"]
    diseases = set(outcomes(linkage, "participant_id")["disease"])
    assert diseases == {"all_cause", "heart_disease", "cancer"}


@pytest.mark.parametrize(
    "second",
    [
        mortality_line(2)[:30],
        mortality_line(2, eligible=2)[:44],
        "<html>",
        mortality_line(1),
        mortality_line(2, dead=1, cause=11),
    ],
)
def test_a_bad_line_is_named(tmp_path, second):
    with pytest.raises(BiobankError, match="Line 2 of NHANES_2005_2006"):
        read_mortality(write_mortality(tmp_path, "2005-2006", [mortality_line(1), second]))


def test_a_mortality_file_cut_between_lines_is_refused(tmp_path):
    linkage = read_mortality(write_mortality(tmp_path, "2005-2006", [mortality_line(1)]))
    with pytest.raises(BiobankError, match="lacks 1 of its 2 participants"):
        link(pl.DataFrame({"participant_id": [1, 2]}), linkage, "2005-2006")
