import polars as pl
import pytest

from biobank_assets.errors import BiobankError
from biobank_assets.sources.files.people import read_people
from biobank_assets.sources.files.settings import FilesCohort

CLINICAL = {
    "path": "a.csv",
    "rename": {"Glc": "glucose"},
    "convert": {"glucose": 0.5},
    "missing": -9,
}
LONG = {"path": "b.csv", "long": {"name": "assay", "value": "npx"}}
SETTINGS = FilesCohort(id="pid", modalities={"clinical": CLINICAL, "proteins": LONG})


def people(tmp_path, text, columns, *args):
    (tmp_path / "new.csv").write_text(text)
    return read_people(tmp_path / "new.csv", columns, *args)


def test_new_people_get_the_values_that_the_cohort_would(tmp_path, read):
    text = "New samples\nPID;Sex;Glc;age\n007;F;10,5;>90\n008;M;-9;40\n"
    cohort = read({"a.csv": text}, id="pid", modalities={"m": CLINICAL}).cohort
    found = people(tmp_path, text, ["Sex", "glucose", "age", "bmi"], SETTINGS)
    assert found.values.equals(cohort.select("m"))
    assert found.values.row(0) == ("female", 5.25, 90)
    assert (found.ids.to_list(), found.missing) == (["007", "008"], ["bmi"])


@pytest.mark.parametrize(
    "text",
    ["pid,x,y\nb,1,2\na,3,4", ",b,a\nx,1,3\ny,2,4", "pid,assay,npx\nb,x,1\nb,y,2\na,y,4\na,x,3"],
)
def test_wide_turned_and_long_files_agree(tmp_path, text):
    found = people(tmp_path, text, ["y", "x"], SETTINGS)
    assert (found.ids.to_list(), found.values.rows()) == (["b", "a"], [(2, 1), (4, 3)])


def test_rows_with_no_id_are_numbered_and_roles_pair(tmp_path):
    found = people(tmp_path, "Age,gender\n50,F\n\n50,F", ["age_years", "sex"])
    assert (found.ids.to_list(), found.values.rows()) == (["1", "3"], [(50, "female")] * 2)


def test_text_where_a_model_needs_a_number_is_refused(tmp_path):
    with pytest.raises(BiobankError, match="column 'x', row 2: 'high' is not a number"):
        people(tmp_path, "id,x,site\n1,high,7", ["x", "site"], None, ["site"])


def test_a_mark_of_women_does_not_stand_in_for_a_mark_of_men(tmp_path):
    assert people(tmp_path, "id,age,female\n1,50,1", ["age", "male"]).missing == ["male"]


def test_an_empty_row_of_a_typed_file_keeps_its_place(tmp_path):
    pl.DataFrame({"age": [50, None, 70]}).write_parquet(tmp_path / "new.parquet")
    found = read_people(tmp_path / "new.parquet", ["age"])
    assert (found.ids.to_list(), found.values["age"].to_list()) == (["1", "2", "3"], [50, None, 70])


def test_new_people_are_adjusted_for_their_plates_or_refused(tmp_path):
    modalities = {"m": {"path": "c.csv", "adjust_for": "plate"}}
    settings = FilesCohort(id="id", modalities=modalities)
    rows = "".join(f"p{at},P{at % 2},{at % 3 - 1 + 10 * (at % 2)}\n" for at in range(24))
    (tmp_path / "new.csv").write_text("id,plate,x\n" + rows)
    assert read_people(tmp_path / "new.csv", ["x"], settings).values["x"].std() < 1
    (tmp_path / "new.csv").write_text("id,x\np1,1.5")
    with pytest.raises(BiobankError, match="adjusted for 'plate'"):
        read_people(tmp_path / "new.csv", ["x"], settings)
