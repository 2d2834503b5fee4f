import pytest

from biobank_assets.errors import BiobankError
from biobank_assets.sources.nhanes.added.locating import further_files
from biobank_assets.sources.nhanes.harmonise import harmonise
from biobank_assets.sources.nhanes.ingest.variable_list import VariableList
from biobank_assets.sources.nhanes.mapping import load_mapping
from biobank_assets.sources.nhanes.releases import RELEASES
from biobank_assets.sources.nhanes.settings import NhanesCohort, NhanesVariable
from biobank_assets_tests.small_nhanes import defined, read_release, write_codebook, write_release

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


def test_only_the_files_that_have_a_variable_are_wanted():
    rows = [("LBXBPB", "LAB06", 1999, 2000), ("LBXBPB", "PBCD_J", 2017, 2018)]
    rows += [("LBXBPB", "L06_2_B", 2001, 2002), ("SSBNP", "SSBNP_A", 1999, 2004)]
    rows += [("LBXBPB", "../../PBCD_D", 2005, 2006)]
    listed = VariableList([[name, "", file, "", str(a), str(b)] for name, file, a, b in rows])
    variables = {"lead": "LBXBPB", "bnp": "SSBNP", "sleep_hours": SLEEP}
    settings = NhanesCohort(kind="nhanes", variables=variables).variables
    wanted = {name: further_files(settings, listed, release) for name, release in RELEASES.items()}
    assert wanted["1999-2000"] == ["LAB06", "SSBNP_A"]
    assert wanted["2001-2002"] == ["SSBNP_A"]
    assert wanted["2005-2006"] == ["SLQ_D"]
    assert (wanted["2017-2018"], wanted["2017-2020"]) == (["PBCD_J", "SLQ_J"], ["P_SLQ"])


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
    columns = {"WTSA2YR": [5, 6], "WTSX2YR": [7, 0], "VALUE": [1, 2]}
    with pytest.raises(BiobankError, match=r"several weights \(WTSA2YR, WTSX2YR\)"):
        added(tmp_path, columns)
    with pytest.raises(BiobankError, match="Did you mean 'WTSX2YR'"):
        added(tmp_path, columns, weight="WTSX2Y")
    for weight, name in {"WTSX2YR": "wtsx2yr_weight", "WTMEC2YR": "exam_weight"}.items():
        read = added(tmp_path, columns, weight=weight)
        assert read.design.weight_for(["mine"], "2011-2012") == name


@pytest.mark.parametrize(("values", "weight"), [([1, 2], "interview"), ([1, None], "exam")])
def test_the_weight_is_the_interview_s_if_the_unexamined_have_values(tmp_path, values, weight):
    files = {"DEMO": {"WTMEC2YR": [100, 0], "RIDSTATR": [2, 1]}, "OWN": {"VALUE": values}}
    read = read_release(tmp_path, "2011-2012", files, {"mine": "VALUE"})
    assert read.design.weight_for(["mine"], "2011-2012") == f"{weight}_weight"


def test_several_rows_a_person_must_agree_or_be_summarised(tmp_path):
    rows = {"SEQN": [201100, 201100, 201101], "VALUE": [1, 2, 77], "SAME": [5, 5, 6]}
    with pytest.raises(BiobankError, match=r"summary: max\(VALUE\)"):
        added(tmp_path, rows)
    assert added(tmp_path, rows, variable="SAME").people["mine"].to_list() == [5, 6, None]
    summed = {"variable": {}, "summary": "sum(value)"}
    with pytest.raises(BiobankError, match="has 77 in OWN_G, which look like codes"):
        added(tmp_path, rows, **summed)
    assert added(tmp_path, rows, **summed, missing=[77]).people["mine"].to_list() == [3, None, None]
    for sql, problem in {"VALUE": "must summarise", "(FROM 'x.csv')": "one expression"}.items():
        with pytest.raises(BiobankError, match=problem):
            added(tmp_path, rows, variable={}, summary=sql)


@pytest.mark.parametrize("name", ["hba1c_pct", "clinical", "is_dead", "exam_weight", "cancer"])
def test_a_taken_name_is_refused(name):
    with pytest.raises(BiobankError, match="Give it another"):
        load_mapping({name: NhanesVariable(variable="B")})


YES_NO = {1: "Yes", 2: "No", 7: "Refused", 9: "Don't know"}
ASKED = "In the past 30 days, have you had a cough?"
AGE = {(1, 80): "Range of Values", 666: "Less than 1 year", 999: "Don't know"}


def in_two_releases(folder, old, new, settings="Q", values=(1, 2)):
    """The values in the later one, and its definition there. None is no codebook."""
    paths = {}
    for name, entry in {"2011-2012": old, "2013-2014": new}.items():
        release, own = write_release(folder, name, {"OWN": {"Q": list(values)}})
        file = release.file_name("OWN")
        paths[release] = own | (
            {f"{file}.htm": write_codebook(folder, file, Q=entry)} if entry else {}
        )
    mapping = defined(paths, {"mine": settings})[release]
    return harmonise(release, paths[release], mapping).people["mine"].to_list(), mapping["mine"]


@pytest.mark.parametrize(
    ("new", "change"),
    [
        ((ASKED, {1: "No", 2: "Yes"}), "its code 1 changes from “Yes” to “No”"),
        ((ASKED, YES_NO | {3: "Sometimes"}), "it gains the code 3"),
        (("In the past 12 months, have you had a cough?", YES_NO), "its wording changes"),
        (("Has a doctor ever told you of asthma?", YES_NO), "its wording changes"),
        ((ASKED, {(0, 30): "Range of Values"}), "an amount in one and a category in the other"),
    ],
)
def test_a_change_of_meaning_stops_until_it_is_accepted(tmp_path, new, change):
    with pytest.raises(BiobankError, match=change + ".*{variable: {2013-2014: Q}}.*accept_changes"):
        in_two_releases(tmp_path, (ASKED, YES_NO), new)
    for settings in ({"accept_changes": True}, {"file": "OWN"}):
        _, variable = in_two_releases(tmp_path, (ASKED, YES_NO), new, {"variable": "Q"} | settings)
        assert change in variable.change
    assert in_two_releases(tmp_path, (ASKED, YES_NO), new, {"variable": {"2013-": "Q"}})[0] == [
        1,
        2,
    ]


def test_a_new_unit_stops_and_a_new_spelling_does_not(tmp_path):
    amounts = {(0, 9): "Range of Values"}
    with pytest.raises(BiobankError, match="unit changes from ug/dL to ug/L"):
        in_two_releases(tmp_path, ("Lead (ug/dL)", amounts), ("Lead (ug/L)", amounts))
    _, lead = in_two_releases(tmp_path, ("Lead (ug/dL)", amounts), ("Blood lead (µg/dL)", amounts))
    reworded = "During the past month, {have you/has SP} had a cough?", YES_NO | {1: "YES,"}
    _, cough = in_two_releases(tmp_path, (ASKED, YES_NO), reworded)
    assert (lead.change, lead.unit, cough.change) == (None, "µg/dL", None)


def test_moved_codes_are_aligned_by_a_recode(tmp_path):
    settings = {"variable": "Q", "accept_changes": True, "recode": {"2013-": {1: 2, 2: 1}}}
    entries = (ASKED, YES_NO), (ASKED, {1: "No", 2: "Yes"})
    for values, expected in ({}, [2, 1]), ("labels", ["No", "Yes"]):
        assert in_two_releases(tmp_path, *entries, settings | {"values": values})[0] == expected


def test_a_code_among_amounts_must_be_given_a_meaning(tmp_path):
    entries, values = [("Age at diagnosis", AGE)] * 2, (9, 666, 999)
    with pytest.raises(BiobankError, match="666 means “Less than 1 year”"):
        in_two_releases(tmp_path, *entries, values=values)
    for given, young in ({"recode": {666: 0}}, 0), ({"missing": [666]}, None):
        found, _ = in_two_releases(tmp_path, *entries, {"variable": "Q"} | given, values)
        assert found == [9, young, None]


def test_a_release_without_a_codebook_takes_its_neighbour_s_codes(tmp_path):
    settings = {"variable": "Q", "values": "labels"}
    found, _ = in_two_releases(tmp_path, (ASKED, YES_NO), None, settings, (1, 2, 9))
    assert found == ["Yes", "No", None]


def test_a_code_that_the_codebook_lacks_is_refused(tmp_path):
    with pytest.raises(BiobankError, match="has 8 in OWN_H"):
        in_two_releases(tmp_path, (ASKED, YES_NO), (ASKED, YES_NO), values=(1, 8))


def test_a_name_in_two_files_needs_its_file(tmp_path):
    files = {"CBC": {"LBXHCT": [40]}, "COT": {"LBXHCT": [2]}}
    with pytest.raises(BiobankError, match=r"CBC_H and COT_H.*variable: LBXHCT, file: CBC"):
        read_release(tmp_path, "2013-2014", files, {"mine": "LBXHCT"})
    read = read_release(
        tmp_path, "2013-2014", files, {"mine": {"variable": "LBXHCT", "file": "COT"}}
    )
    assert read.people["mine"].to_list() == [2]


def test_another_file_s_variable_is_read_if_it_is_the_same_thing_and_named_if_not(tmp_path):
    labels = {"2009-2010": ("NEW", "Lead (ug/dL)"), "2011-2012": ("OLD", "Lead (ug/dL)")}
    labels["2013-2014"] = ("ODD", "Lead (ug/L)")
    paths = {}
    for name, (stem, label) in labels.items():
        release, own = write_release(tmp_path, name, {stem: {"Q": [1.5]}})
        file = release.file_name(stem)
        codebook = write_codebook(tmp_path, file, Q=(label, {(0, 5): "Range of Values"}))
        paths[release] = own | {f"{file}.htm": codebook}
    mappings = defined(paths, {"mine": {"variable": "Q", "file": "NEW"}})
    found = [harmonise(r, paths[r], mappings[r]).status["mine"] for r in paths]
    assert found == ["ok", "ok", "in_other_file"]
