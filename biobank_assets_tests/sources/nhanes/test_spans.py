import pytest

from biobank_assets.cohort.population import population
from biobank_assets.errors import BiobankError
from biobank_assets.project.loading import read_project
from biobank_assets_tests.real_nhanes import nhanes_cohort

TRANSFER = "kind: transfer, source: nhanes, target: nhanes, inputs: clinical, panel: caffeine"


def study(tmp_path, settings):
    text = f"cohorts: {{nhanes: {{kind: nhanes}}}}\nstudies:\n  s: {{{TRANSFER}, {settings}}}"
    return read_project(tmp_path, text.encode()).config.studies["s"]


@pytest.mark.parametrize(
    ("given", "first_years"),
    [
        ("2005-2014", [2005, 2007, 2009, 2011, 2013]),
        ("[-2002, 2009-2010]", [1999, 2001, 2009]),
        ("2015-2018", [2015, 2017]),
        ("2017-2020", [2017]),
        ("2025-2026", [2025]),
    ],
)
def test_a_span_stands_for_its_releases(tmp_path, given, first_years):
    assert [int(name[:4]) for name in study(tmp_path, f"releases: {given}").releases] == first_years


def test_mistaken_spans_are_refused(tmp_path):
    with pytest.raises(BiobankError, match="2005-2015 is not a span of whole releases"):
        study(tmp_path, "releases: 2005-2015")
    with pytest.raises(BiobankError, match="2011-2012 is in both"):
        study(tmp_path, "train_releases: 2009-2012, test_releases: 2011-2014")


@pytest.mark.parametrize(("followed", "last"), [(False, "2017-2020"), (True, "2017-2018")])
def test_a_span_holds_the_people_of_2017_2018_once(tmp_path, shared_data, followed, last):
    cohort = nhanes_cohort(shared_data, "2015-2016", "2017-2018", "2017-2020")
    people = population(
        cohort, None, study(tmp_path, "releases: 2015-2020").releases, followed=followed
    )
    assert set(people.select("cycle").to_series()) == {"2015-2016", last}
