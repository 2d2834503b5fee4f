import datetime
import json

import jsonschema
import pytest
import yaml

from biobank_assets.errors import BiobankError
from biobank_assets.project.loading import load_project
from biobank_assets.project.schema import schema_text

PROJECT = """\
cohorts:
  nhanes: {kind: nhanes}
  clinic:
    id: sample_id
    modalities:
      clinical:   {path: visits.csv, columns: [age, sex, bmi]}
      metabolome: {path: metabolites.xlsx}
      gut:        {path: counts.tsv, samples: columns, values: counts}
    outcomes:
      death: {path: visits.csv, time: followup, event: died, unit: days}
    labels:
      diagnosis: {path: visits.csv, column: group}
studies:
  lipids: {kind: transfer, source: clinic, target: nhanes, inputs: clinical, panel: metabolome}
  bugs: {kind: classify, cohort: clinic, inputs: gut, label: diagnosis}
  scan: {kind: survival, cohort: clinic, arms: {base: [clinical], full: [clinical, metabolome]}}
  future: {kind: risk, cohort: nhanes, inputs: clinical, horizons: [1, 3, 5]}
"""


def load(folder, text):
    (folder / "biobank.yaml").write_text(text, encoding="utf-8")
    return load_project(folder).config


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("studies:", "studys:", "line 13, at studys: .* Did you mean 'studies'"),
        ("modalities:", "modalites:", "line 5, .* Did you mean 'modalities'"),
        (
            "columns: [",
            "colums: [",
            r"line 6, at cohorts\.clinic\.modalities\.clinical\.colums: .*'columns'",
        ),
        ("label: diag", "lable: diag", "line 15, .* Did you mean 'label'"),
        ("label: diag", "endpoints: {cap: 1}, label: diag", "line 15, .* 'cap_years'"),
        ("kind: classify", "kind: clasify", "line 15, .* Did you mean 'classify'"),
        ("kind: classify, ", "", "line 15, at studies.bugs: `kind` is missing. Choose from"),
        ("values: counts", "values: count", "line 8, .* Did you mean 'counts'"),
        (
            "cohort: clinic",
            "cohort: clinik",
            "line 15, .* no cohort 'clinik'. Did you mean 'clinic'",
        ),
        ("  nhanes: {kind: nhanes}\n", "", "line 13, .* Add `nhanes: {kind: nhanes}`"),
        ("    id: sample_id\n", "", "line 3, at cohorts.clinic: `id` is missing"),
        (", unit: days", "", "line 10, .* `time` goes with a `unit`"),
        ("  bugs:", "  lipids:", "line 15: 'lipids' is given twice, first on line 14"),
        ("  bugs:", "  Lipids:", "line 15, .* differs from 'lipids' only in letter case"),
        ("  bugs:", "  ../bugs:", "line 15, .* only letters, digits"),
        ("    id:", "\tid:", "line 4: .* Indent with spaces"),
        ("metabolites.xlsx", "in/{release}/m.csv", "line 7: .* in quotes"),
        ("metabolites.xlsx", '"C:\\data\\m.csv"', "line 7: .* single quotes"),
        ("sex, bmi]}", "sex, bmi]", "line 7: .* from line 6 on"),
        (
            "sample_id",
            "sample_id\n    simulated: maybe",
            "line 5, .* true or false, but found 'maybe'",
        ),
        ("sample_id", "", "line 4, at cohorts.clinic.id: .* found nothing"),
        (PROJECT, "", "line 1: expected `cohorts:`"),
    ],
)
def test_a_mistake_gets_its_line_and_a_remedy(tmp_path, right, wrong, message):
    with pytest.raises(BiobankError, match=message) as raised:
        load(tmp_path, PROJECT.replace(right, wrong))
    assert "\n" not in str(raised.value)


def test_text_that_yaml_would_change_stays_as_typed(tmp_path):
    text = PROJECT.replace("[age, sex, bmi]", "[no, 007, 1.10, 2024-01-31, 1e3, 12:30, 0x1F, 5]")
    text = text.replace("column: group", "column: group, recode: {yes: 01, on: null, 2: true}")
    text = text.replace(
        "sample_id", "x\n    date: d\n    follow_up_until: 2022-10-31\n    enriched: yes"
    )
    clinic = load(tmp_path, text).cohorts["clinic"]
    columns = clinic.modalities["clinical"].columns
    assert columns == ("no", "007", "1.10", "2024-01-31", "1e3", "12:30", "0x1F", "5")
    assert clinic.labels["diagnosis"].recode == {"yes": "01", "on": None, "2": True}
    assert (clinic.follow_up_until, clinic.enriched) == (datetime.date(2022, 10, 31), True)


def test_anchors_share_settings(tmp_path):
    text = PROJECT.replace("  bugs: {", "  bugs: &bugs {")
    text += "  again: &again {<<: *bugs, inputs: clinical}\n  more: {<<: *again, seed: 1}\n"
    more = load(tmp_path, text).studies["more"]
    assert (more.label, more.inputs, more.seed) == ("diagnosis", ("clinical",), 1)


def test_a_file_with_no_cohorts_or_studies_adjusts_the_built_in_project(tmp_path):
    built_in = load_project(tmp_path).config
    adjusted = load(tmp_path, "sources: {nhanes: mirror}")
    assert (adjusted.cohorts, adjusted.studies) == (built_in.cohorts, built_in.studies)
    assert adjusted.sources.nhanes == "mirror"


def test_a_wrong_folder_or_file_name_does_not_start_the_built_in_project(tmp_path):
    with pytest.raises(BiobankError, match="There is no folder"):
        load_project(tmp_path / "typo")
    (tmp_path / "biobank.yml").write_text(PROJECT)
    with pytest.raises(BiobankError, match=r"Name it biobank\.yaml"):
        load_project(tmp_path)


def test_the_schema_accepts_a_project_and_marks_a_mistake():
    validator = jsonschema.Draft202012Validator(json.loads(schema_text()))
    assert validator.is_valid(yaml.safe_load(PROJECT))
    assert validator.is_valid(yaml.safe_load(PROJECT.replace("{path: metabolites.xlsx}", "m.csv")))
    assert not validator.is_valid(yaml.safe_load(PROJECT.replace("columns: [", "colums: [")))
