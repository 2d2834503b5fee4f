"""The settings in the docs read health records in the layout of Synthea's CSV export."""

import pytest

from biobank_assets.project.loading import load_project
from biobank_assets.sources.files.cohort import read_release
from biobank_assets_tests.manual.pages import example

FILES = {
    "patients.csv": "Id,BIRTHDATE,DEATHDATE,GENDER\na,1960-01-01,,F\nb,1950-01-01,2016-01-01,M",
    "observations.csv": """DATE,PATIENT,ENCOUNTER,CATEGORY,CODE,DESCRIPTION,VALUE,UNITS,TYPE
2010-01-01T09:30:00Z,a,e1,vital-signs,39156-5,Body mass index,27.5,kg/m2,numeric
2010-01-01T09:30:00Z,a,e1,survey,72166-2,Tobacco smoking status,Never smoked,,text
2010-01-01T09:30:00Z,a,,,QALY,QALY,49.2,a,numeric
2014-01-01T09:30:00Z,a,e2,laboratory,4548-4,Hemoglobin A1c,6.9,%,numeric
2010-01-01T11:00:00Z,b,e3,vital-signs,8480-6,Systolic Blood Pressure,140,mm[Hg],numeric""",
    "conditions.csv": """START,STOP,PATIENT,ENCOUNTER,SYSTEM,CODE,DESCRIPTION
2013-01-01,,a,e9,http://snomed.info/sct,44054006,Diabetes mellitus type 2 (disorder)
2011-01-01,2011-02-01,b,e8,http://snomed.info/sct,444814009,Viral sinusitis (disorder)""",
}


def test_synthea_becomes_a_cohort_by_configuration_alone(tmp_path):
    for name, text in (FILES | {"biobank.yaml": example("synthea")}).items():
        (tmp_path / name).write_text(text)
    cohort = read_release("c", load_project(tmp_path).config.cohorts["synthea"], tmp_path).cohort
    assert cohort.samples.select("person_id", "visit").rows() == [("a", 0), ("a", 1), ("b", 0)]
    assert cohort.select("age").to_series().round().to_list() == [50, 54, 60]
    assert cohort.select(["sex", "bmi"]).row(0) == ("female", 27.5)
    diabetes = cohort.events().filter(disease="diabetes")
    assert diabetes.select("is_event", "is_prevalent").rows() == [(True, False), (False, True)]
    assert cohort.follow_up_years().to_list() == pytest.approx([15, 11, 6], abs=0.01)
