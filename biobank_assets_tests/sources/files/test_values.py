"""Limits of detection, codes for missing values, dates and diagnosis codes."""

import datetime
import io
import zoneinfo

import polars as pl
import pytest

from biobank_assets.errors import BiobankError


def column(read, values, cohort=None, **settings):
    text = "id,x\n" + "".join(f"p{at:03},{value}\n" for at, value in enumerate(values))
    modalities = {"m": {"path": "d.csv", **settings}}
    return (
        read({"d.csv": text}, modalities=modalities, **cohort or {})
        .cohort.select("x")["x"]
        .to_list()
    )


@pytest.mark.parametrize(
    ("values", "settings", "expected"),
    [
        ([2, 4, "<LOD"], {}, 2),
        ([2, 4, "not detected"], {}, 2),
        ([2, 4, "ND"], {"undetected": "ND"}, 2),
        ([2, -9, "< LLOQ"], {"missing": -9}, 2),
        ([2, 4, ">ULOQ"], {}, 4),
        ([2, 4, "<LOD"], {"below_limit": "half"}, 1),
        ([2, 4, "<LOD"], {"below_limit": "missing"}, None),
        ([-1.6, 0.4, "<LOD"], {"below_limit": "half"}, -1.6),
        ([-1.6, 0.4, "<-2"], {"below_limit": "zero"}, -2),
    ],
)
def test_below_a_limit_is_low(read, values, settings, expected):
    assert column(read, values, **settings)[-1] == expected


def test_many_nd_among_concentrations_are_asked_about(read):
    with pytest.raises(BiobankError, match="`undetected` or `missing`"):
        column(read, [1.5, 2.5, "ND"] * 9)


@pytest.mark.parametrize(
    "levels", [["<65", ">=65"], ["<18.5", "18.5-25", "≥25"], ["<1", "1", "2", ">2"]]
)
def test_bands_are_categories(read, levels):
    assert column(read, levels * 10)[: len(levels)] == levels


BMI = [20 + at / 4 for at in range(60)]


@pytest.mark.parametrize(
    "values",
    [
        [*BMI, -9],
        [*BMI, 999],
        [*BMI, 99, 99],
        [*BMI, 777, 999, -1, -1, -1],
        [*[1, 2] * 20, 9, 9, 7],
        [*(at / 10 - 3.05 for at in range(60)), -99],
    ],
)
def test_a_code_far_outside_stops_until_it_is_declared(read, values):
    with pytest.raises(BiobankError, match="far outside"):
        column(read, values)
    codes = [-1, -9, -99, 7, 9, 99, 777, 999]
    assert column(read, values, missing=codes)[-1] is None
    assert column(read, values, {"plausible": {"x": [-99, 999]}})[-1] == values[-1]


@pytest.mark.parametrize(
    "values",
    [
        [*range(40, 97), 99, 99],
        [-1, 0, 1] * 9,
        [*range(-1, 20)] * 3,
        [*range(10)] * 3,
        [*range(5, 900, 9), 999],
    ],
)
def test_real_values_that_look_like_codes_pass(read, values):
    assert column(read, values) == values


PEOPLE = "id,age,seen\n" + "".join(f"p{at},50,2010-01-01\n" for at in range(1, 7))


def events(read, records, name="r.csv", until="2020-01-01", more=None, **outcome):
    files = {"people.csv": PEOPLE, name: records, **(more or {})}
    outcomes = {"d": {"path": name, "date": "day", **outcome}}
    return read(files, date="seen", follow_up_until=until, outcomes=outcomes).cohort.events()


def test_a_two_digit_year_is_never_in_the_future(read):
    found = events(read, "id,day\np1,15/06/62\np2,25/09/85\np3,14/02/15\n", date_format="%d/%m/%y")
    assert found["is_prevalent"].to_list() == [True, True, False]


def test_a_placeholder_date_is_never_follow_up(read):
    records = "id,day,e\np1,9999-12-31,0\np2,2015-01-01,1\n"
    assert events(read, records, event="e")["time_years"].round().to_list() == [10, 5]
    assert events(read, records)["is_event"].to_list() == [True]
    for day in ("9999-12-31", "2062-01-01", "1900-01-01"):
        with pytest.raises(BiobankError, match="cannot be a real date"):
            events(read, records.replace("9999-12-31", day), until=None, event="e")


def test_the_day_is_the_one_on_the_clock(read):
    moment = datetime.datetime(2010, 1, 2, 1, tzinfo=zoneinfo.ZoneInfo("Australia/Sydney"))
    pl.DataFrame({"id": ["p1"], "day": [moment]}).write_parquet(stream := io.BytesIO())
    for name, records in {
        "r.parquet": stream.getvalue(),
        "r.csv": f"id,day\np1,{moment}\n",
    }.items():
        assert events(read, records, name)["time_years"].to_list() == [1 / 365.25]


def counted(read, rows, codes, header="code", more=None):
    lines = "".join(f"p{at},2015-01-01,{row}\n" for at, row in enumerate(rows, 1))
    found = events(read, f"id,day,{header}\n{lines}", code="code", codes=codes, more=more)
    return dict(found.filter("is_event")["disease"].value_counts().rows())


@pytest.mark.parametrize(
    "entry", ["I60.x-I69.x", "I60-69", "I6x", "I6*", "I6%", "I60.-, I63.X, I64", "I60.0–I69.9"]
)
def test_wildcards_in_code_lists(read, entry):
    assert counted(read, ["I60.9", "I639", "I640", "I70"], {"stroke": entry}) == {"stroke": 3}


def test_a_wildcard_inside_a_code_and_whole_concepts(read):
    codes = {"type_2": "250.x0", "snomed": "44054006"}
    rows = ["250.00", "250.01", "250.40", "44054006", "440540061"]
    assert counted(read, rows, codes) == {"type_2": 2, "snomed": 1}


def test_icd_9_is_not_taken_for_icd_10(read):
    codes = {"metabolic": "E70-E90", "diabetes": ["E11", "250"], "falls": "ICD9:E880-E888"}
    right = {"metabolic": 1, "diabetes": 1, "falls": 1}
    assert counted(read, ["E885.9", "E78.5", "250.00"], codes) == right
    assert counted(read, ["E8859,9", "E785,10", "25000,9"], codes, "code,icd_version") == right
    with pytest.raises(BiobankError, match="mixes ICD-9 with ICD-10"):
        counted(read, ["E8859", "E785", "25000"], codes)


def test_a_phecode_map_rolls_up_and_excludes(read):
    more = {
        "map.csv": "icd10cm,phecode,phecode_str,exclude_range\nE11,250.2,Type 2,249-250.99\n"
        "E11.2,250.22,Renal,249-250.99\nE10,250.1,Type 1,249-250.99\nI10,401.1,Pressure,\n"
    }
    records = "id,day,code\np1,2015-01-01,E11.21\np2,2015-01-01,E11.9\np3,2005-01-01,E10\n"
    found = events(read, records, code="code", codes="map.csv", more=more).filter(disease="250.2")
    assert found.select("is_event", "is_prevalent").rows() == [(True, False)] * 2 + [(False, True)]
