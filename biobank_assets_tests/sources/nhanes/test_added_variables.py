import pytest

from biobank_assets.errors import BiobankError
from biobank_assets.sources.nhanes.mapping import wanted_files
from biobank_assets.sources.nhanes.settings import NhanesVariable
from biobank_assets_tests.small_nhanes import read_release

SLEEP = {"file": "slq", "variable": {"2005-2014": "SLD010H", "2015-": "sld012"}}


def added(tmp_path, columns, release="2011-2012", **settings):
    variables = {"mine": {"file": "OWN", "variable": "VALUE"} | settings}
    return read_release(tmp_path, release, {"OWN": columns}, variables)


@pytest.mark.parametrize(("release", "name"), [("2011-2012", "SLD010H"), ("2017-2020", "SLD012")])
def test_a_variable_may_change_its_name(tmp_path, release, name):
    variables = {"sleep_hours": SLEEP | {"missing": [77, 99]}}
    read = read_release(tmp_path, release, {"SLQ": {name: [7, 9, 77, 99]}}, variables)
    assert read.people["sleep_hours"].to_list() == [7, 9, None, None]
    assert read.why_missing["sleep_hours"].to_list() == [None, None, "refused", "dont_know"]


def test_files_are_wanted_only_where_they_apply():
    variables = {
        "sleep_hours": NhanesVariable(**SLEEP),
        "lead": NhanesVariable(file="PBCD_J", variable="LBXBPB"),
    }
    assert {"SLQ_J", "PBCD_J"} <= set(wanted_files("DEMO_J", "2017-2018", variables))
    assert wanted_files("DEMO_C", "2003-2004", variables) == wanted_files("DEMO_C", "2003-2004", {})


@pytest.mark.parametrize("values", [[1, 2, 7, 9], [6.5, 7, 12, 99], [150, 9999]])
def test_codes_that_nobody_declared_are_refused(tmp_path, values):
    with pytest.raises(BiobankError, match="look like codes for a missing answer"):
        added(tmp_path, {"VALUE": values})
    assert added(tmp_path, {"VALUE": values}, missing=[]).people["mine"].to_list() == values


@pytest.mark.parametrize("values", [[6, 7, 8, 9], [77, 99, 120], [0.3, 2.5, 9]])
def test_values_that_only_resemble_codes_are_kept(tmp_path, values):
    assert added(tmp_path, {"VALUE": values}).people["mine"].to_list() == values


def test_categories(tmp_path):
    answers, meanings = {"VALUE": [1, 2, 9]}, {1: True, 2: False}
    read = added(tmp_path, answers, values=meanings, missing=[9])
    assert read.people["mine"].to_list() == [True, False, None]
    with pytest.raises(BiobankError, match="List each under `values` or `missing`"):
        added(tmp_path, answers, values=meanings)


def test_the_weight_in_the_file_is_found(tmp_path):
    columns = {"WTSB2YR": [300, None], "WTSB4YR": [150, None], "WTSB01": [1, 1], "VALUE": [1, 2]}
    read = added(tmp_path, columns, "2001-2002")
    assert read.design.weight_for(["mine", "sex"], "2001-2002") == "wtsb2yr_weight"
    assert read.people.select("wtsb2yr_weight", "wtsb2yr_weight_4yr").rows() == [(300, 150), (0, 0)]


def test_of_several_weights_the_user_chooses(tmp_path):
    diet = {"WTDRD1": [5, 6], "WTDR2D": [7, 0], "VALUE": [1, 2]}
    with pytest.raises(BiobankError, match=r"several weights \(WTDRD1, WTDR2D\)"):
        added(tmp_path, diet)
    with pytest.raises(BiobankError, match="Did you mean 'WTDRD1'"):
        added(tmp_path, diet, weight="WTDRD2")
    for weight, name in {"WTDRD1": "wtdrd1_weight", "WTMEC2YR": "exam_weight"}.items():
        assert added(tmp_path, diet, weight=weight).design.weight_for(["mine"], "2011-2012") == name


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"SEQN": [201100, 201100], "VALUE": [1, 2]}, "several rows for a person"),
        ({"VALUE": ["a", "b"]}, "holds text"),
    ],
)
def test_what_one_column_cannot_hold_is_refused(tmp_path, columns, message):
    with pytest.raises(BiobankError, match=message):
        added(tmp_path, columns)


@pytest.mark.parametrize("name", ["hba1c_pct", "clinical", "is_dead", "exam_weight", "cancer"])
def test_a_taken_name_is_refused(name):
    with pytest.raises(BiobankError, match="Give it another"):
        wanted_files("DEMO", "1999-2000", {name: NhanesVariable(file="A", variable="B")})
