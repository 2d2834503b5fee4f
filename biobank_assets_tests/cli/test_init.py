import pytest

from biobank_assets.cli.init import init
from biobank_assets.errors import BiobankError
from biobank_assets.project.loading import load_project
from biobank_assets.sources.files.cohort import read_release

PEOPLE = range(1, 9)
FILES = {
    "visits.csv": "Cohort of 2020\npatient_id;Age;sex;name;group;followup_days;died;death_cause\n"
    + "".join(
        f"{at:03};{50 + at};{'MF'[at % 2]};N{at % 9};g{at % 2};{at}00;{at % 2};c\n" for at in PEOPLE
    ),
    "lab/it's: nmr.tsv": "sample\tno\t'q'\n" + "".join(f"{at}\t1.5\t{at}\n" for at in PEOPLE),
    "taxa.csv": "taxon," + ",".join(f"{at:03}" for at in PEOPLE) + "\ng__Dorea" + ",1" * 8,
    "notes.txt": "code,meaning\na,first\nb,second",
    "broken.xlsx": "not a workbook",
}


def test_init_drafts_a_project_that_loads(tmp_path, capsys):
    (tmp_path / "lab").mkdir()
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    init(tmp_path)
    config = load_project(tmp_path).config
    cohort = read_release("c", config.cohorts["cohort"], tmp_path).cohort
    assert cohort.columns["it_s_nmr"] == ["no", "'q'"]
    assert {"Age", "sex"} <= set(cohort.columns["clinical"]) <= {"Age", "sex", "name"}
    assert (len(cohort), cohort.label_names, cohort.info.counts) == (8, ["group"], ("taxa",))
    assert cohort.events().row(0)[:3] == ("death", pytest.approx(100 / 365.25), True)
    assert config.studies["survival"].kind == "survival"
    told = capsys.readouterr().out
    assert all(name in told for name in ["broken.xlsx", "notes.txt", "death_cause", "in days?"])
    with pytest.raises(BiobankError, match="exists"):
        init(tmp_path)


def test_init_knows_a_uk_biobank_export(tmp_path):
    (tmp_path / "main.csv").write_text("eid,p31,p53_i0\n1,0,2008-01-01")
    (tmp_path / "d.txt").write_text("eid\tdate_of_death\n1\t2012-01-01")
    (tmp_path / "w1234_20240101.csv").write_text("7\n8\n")
    init(tmp_path)
    ukb = load_project(tmp_path).config.cohorts["ukb"]
    assert (ukb.death.path, ukb.withdrawn.path) == ("d.txt", "w1234_20240101.csv")


def test_an_empty_folder_starts_as_the_built_in_project(tmp_path):
    init(tmp_path / "new")
    assert list(load_project(tmp_path / "new").config.cohorts) == ["nhanes"]
    assert (tmp_path / "new/biobank.schema.json").is_file()
