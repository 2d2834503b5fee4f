import shutil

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


def test_an_empty_folder_gives_no_project_unasked(tmp_path, capsys):
    init(tmp_path / "new")
    assert list(load_project(tmp_path / "new").config.cohorts) == []
    assert "No table of samples was found" in capsys.readouterr().out
    assert (tmp_path / "new/biobank.schema.json").is_file()


def drafted(folder, files):
    for name, rows in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("\n".join(rows))
    init(folder)
    cohorts = load_project(folder).config.cohorts
    return [read_release(name, settings, folder).cohort for name, settings in cohorts.items()]


def test_train_and_test_are_stacked_and_never_joined_on_the_row_number(tmp_path):
    files = {}
    for part in ("train", "test"):
        files[f"X{part}.csv"] = [",Sample,a", *(f"{at},{part}{at},{at}.5" for at in PEOPLE)]
        files[f"y{part}.csv"] = [
            ",OS,OS_State,Sample",
            *(f"{at},{at},{at % 2},{part}{at}" for at in PEOPLE),
        ]
    [cohort] = drafted(tmp_path, files)
    assert (len(cohort), cohort.columns, cohort.events().height) == (16, {"x": ["a"]}, 16)


def test_studies_that_both_count_from_one_stay_apart(tmp_path):
    files = {
        "heart.csv": ["id,age,ldl", *(f"{at},{30 + 5 * at},1.5" for at in PEOPLE)],
        "lung.csv": ["id,age,fev", *(f"{at},{80 - 5 * at},2.5" for at in PEOPLE)],
    }
    assert [c.columns["clinical"] for c in drafted(tmp_path, files)] == [
        ["age", "ldl"],
        ["age", "fev"],
    ]


def test_an_annotation_table_is_no_table_of_samples(tmp_path, capsys):
    files = {
        "peaks.csv": ["sample,m1,m2,m3,m4", *(f"s{at},1.5,2,3,{at}" for at in PEOPLE)],
        "map.csv": ["compound,mz,HMDB", *(f"m{at},{at}00.1,HMDB{at}" for at in range(1, 5))],
    }
    [cohort] = drafted(tmp_path, files)
    assert (len(cohort), cohort.columns) == (8, {"peaks": ["m1", "m2", "m3", "m4"]})
    assert "describes the columns of peaks.csv" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "sizes", "modalities", "outcomes"),
    [
        ("race_sepsis", [247], 3, ["death"]),
        ("nightingale_simulated", [1887], 2, ["incident_diabetes"]),
        ("lung_adc", [192, 180], 2, []),
        ("ccle", [939], 2, []),
        ("olink_synthetic", [156], 2, []),
    ],
)
def test_open_data_sets_are_drafted_as_published(
    shared_data, tmp_path, name, sizes, modalities, outcomes
):
    shutil.copytree(shared_data / "cohorts" / name, tmp_path / name)
    cohorts = drafted(tmp_path / name, {})
    assert [len(cohort) for cohort in cohorts] == sizes
    assert len(cohorts[0].columns) == modalities
    assert cohorts[0].events()["disease"].unique().to_list() == outcomes
    studies = load_project(tmp_path / name).config.studies.values()
    assert not any("Adenocarcnoma" in (getattr(s, "classes", None) or ()) for s in studies)
    assert len(studies) == len(cohorts)
