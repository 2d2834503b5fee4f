"""Each way of giving outcomes, against times worked out by hand."""

import pytest

from biobank_assets.errors import BiobankError
from biobank_assets.settings.study import Endpoints
from biobank_assets.survival.endpoints import follow_up

PEOPLE = """\
id,seen,age,last,years,died_on
1,2000-01-01,50,2012-01-01,12,
2,2000-01-01,60,2012-01-01,12,2004-01-01
3,2000-01-01,70,2008-01-01,8,
"""
CLINICAL = {"m": {"path": "p.csv", "columns": "age"}}
BY_DATES = {
    "date": "seen",
    "follow_up": {"path": "p.csv", "date": "last"},
    "modalities": CLINICAL,
}
DEATH = {"death": {"path": "p.csv", "date": "died_on"}}


def at_risk(release, disease):
    """As studies see it: each sample's years and event, or None if it is not at risk."""
    found = follow_up(release.cohort, [disease], Endpoints())
    rows = zip(found.time[:, 0], found.event[:, 0], found.at_risk[:, 0], strict=True)
    return [(round(float(time), 6), bool(event)) if risk else None for time, event, risk in rows]


@pytest.mark.parametrize(
    ("rows", "settings"),
    [
        ("1,4,1\n2,8,0", {"time": "t", "unit": "years", "event": "e"}),
        ("1,1461,yes\n2,2922,no", {"time": "t", "unit": "days", "event": "e"}),
        ("1,48,2\n2,96,1", {"time": "t", "unit": "months", "event": "e", "event_is": 2}),
        ("1,4,\n2,8,", {"time": "t", "unit": "years", "censored_at": 8}),
        ("1,2004-01-01,1\n2,2008-01-01,0", {"date": "t", "event": "e"}),
        ("1,54,1\n2,68,0", {"age": "t", "event": "e"}),
    ],
)
def test_times_dates_and_ages_agree(read, rows, settings):
    files = {"p.csv": PEOPLE, "o.csv": "id,t,e\n" + rows}
    release = read(
        files, date="seen", modalities=CLINICAL, outcomes={"x": {"path": "o.csv", **settings}}
    )
    assert at_risk(release, "x") == [(4, True), (8, False), None]


def test_diagnosis_records_are_rolled_up_and_censored_by_death_and_the_end_of_follow_up(read):
    records = """id,icd,on
        1,E11.9,2008-01-01
        1,e113,2004-01-01
        2,E11,1999-06-01
        2,E11,2002-01-01
        2,I21.0; I25.1,2006-01-01
        3,I251 Atherosclerotic heart disease,2000-01-01
        3,E11,2009-01-01
        1,I20,2008-01-01"""
    files, outcome = (
        {"p.csv": PEOPLE, "d.csv": records},
        {"path": "d.csv", "code": "icd", "date": "on"},
    )
    release = read(files, outcomes={"any": outcome, **DEATH}, **BY_DATES)
    assert at_risk(release, "E11") == [(4, True), None, (8, False)]
    assert at_risk(release, "I21") == [(12, False), (4, False), (8, False)]
    assert at_risk(release, "I25") == [(12, False), (4, False), None]
    assert at_risk(release, "death") == [(12, False), (4, True), (8, False)]
    assert release.cohort.info.all_cause_death == "death"
    assert "3 events came after death or the end of follow-up" in release.notices[0]

    codes = {"heart's": ["I20-I25"], "E11.3": "E11.3", "none": "Q99"}
    release = read(files, outcomes={"any": outcome | {"codes": codes}, **DEATH}, **BY_DATES)
    assert at_risk(release, "heart's") == [(8, True), (4, False), None]
    assert at_risk(release, "E11.3") == [(4, True), (4, False), (8, False)]
    assert at_risk(release, "none") == [(12, False), (4, False), (8, False)]


def test_a_sparse_long_table_equals_the_full_one(read):
    long = {"path": "o.csv", "disease": "d", "time": "t", "unit": "years"}
    full = "id,d,t,e\n1,a,3,1\n2,a,-1,1\n3,a,8,0\n1,A,12,0\n2,A,12,0\n3,A,0,1"
    sparse = "id,d,t\n1,a,3\n2,a,-1\n3,A,0"
    ends = {"path": "p.csv", "time": "years", "unit": "years"}
    for text, outcome in [(full, long | {"event": "e"}), (sparse, long)]:
        files = {"p.csv": PEOPLE, "o.csv": text}
        release = read(files, modalities=CLINICAL, outcomes={"all": outcome}, follow_up=ends)
        assert at_risk(release, "a") == [(3, True), None, (8, False)]
        assert at_risk(release, "A") == [(12, False), (12, False), (0, True)]


def test_someone_missing_from_a_full_outcome_is_not_censored_by_another_outcomes_follow_up(read):
    files = {"p.csv": PEOPLE, "o.csv": "id,t,e\n1,2,1\n3,,0"}
    outcomes = {"x": {"path": "o.csv", "time": "t", "event": "e", "unit": "years"}, **DEATH}
    release = read(files, outcomes=outcomes, follow_up_until="2004-01-01", **BY_DATES)
    assert at_risk(release, "x") == [(2, True), None, (4, False)]


def test_a_persons_outcome_is_timed_from_each_visit(read):
    visits = "id,year,t,e\n" + "".join(f"{p},{year},5,1\n" for p in "abc" for year in (1, 3, 7))
    settings = {
        "visit": "year",
        "visit_unit": "years",
        "modalities": {"m": {"path": "v.csv", "columns": "year"}},
    }
    outcome = {"path": "v.csv", "time": "t", "event": "e", "unit": "years"}
    with pytest.raises(BiobankError, match=r"same at each of a person's visits. Set `per: person`"):
        read({"v.csv": visits}, outcomes={"x": outcome}, **settings)
    release = read({"v.csv": visits}, outcomes={"x": outcome | {"per": "person"}}, **settings)
    assert at_risk(release, "x") == [(5, True), (3, True), None] * 3


def test_a_visit_in_a_later_release_is_timed_from_the_first_visit_of_all(read):
    files = {
        "wave2.csv": "id,year,x\na,3,1",
        "all.csv": "id,year\na,1\na,3",
        "o.csv": "id,t,e\na,5,1",
    }
    settings = {
        "release": "2",
        "visit": "year",
        "visit_unit": "years",
        "modalities": {"m": "wave{release}.csv"},
        "outcomes": {"x": {"path": "o.csv", "time": "t", "event": "e", "unit": "years"}},
    }
    assert at_risk(read(files, samples="all.csv", **settings), "x") == [(3, True)]
    with pytest.raises(BiobankError, match="may be in another release"):
        read(files, **settings)


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        ("1,-9,0", {"time": "t", "unit": "days", "event": "e"}, "row 2: '-9' is negative"),
        (
            "1,5,dead",
            {"time": "t", "unit": "days", "event": "e", "event_is": "deed"},
            "mean 'dead'",
        ),
        ("1,5,1", {"time": "t", "unit": "days"}, "needs `follow_up` or `follow_up_until`"),
        ("1,5,4019", {"time": "t", "unit": "days", "code": "e"}, "'4019' is not an ICD-10 code"),
        ("P1,5,1", {"time": "t", "unit": "days", "event": "e"}, "No id of o.csv is in the cohort"),
    ],
)
def test_unusable_outcomes_name_the_cause(read, rows, settings, message):
    files = {"p.csv": PEOPLE, "o.csv": "id,t,e\n" + rows}
    with pytest.raises(BiobankError, match=message):
        read(files, modalities=CLINICAL, outcomes={"x": {"path": "o.csv", **settings}})


def test_days_that_are_called_years_are_refused(read):
    death = {"path": "a.csv", "time": "t", "event": "e", "unit": "years"}
    with pytest.raises(BiobankError, match="row 3: '400' years is longer than any life"):
        read({"a.csv": "id,x,t,e\n1,1,90,1\n2,1,400,0"}, outcomes={"death": death})


def test_several_values_that_count_as_no_event_are_shown(read):
    death = {"path": "a.csv", "time": "t", "event": "e", "event_is": "Dead", "unit": "years"}
    files = {"a.csv": "id,x,t,e\n1,1,1,Dead\n2,1,1,Alive\n3,1,1,Unknown"}
    [notice] = read(files, outcomes={"death": death}).notices
    assert "'Alive', 'Unknown' all count as no event" in notice
