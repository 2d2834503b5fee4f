import polars as pl
import pytest

from biobank_assets.errors import BiobankError
from biobank_assets.settings.file import File
from biobank_assets.sources.files.reference import read_features, read_known_ions
from biobank_assets.studies.transfer.explaining.annotation import annotate

IONS = """\
name,adduct,mz,ccs
near,[M-H]-,200.0002,151
Near,[M-H]-,200.0002,152
far in ccs,[M-H]-,200.0000,154
no ccs,[M-H],200.0000,
beyond in ccs,[M-H]-,200.0000,155
beyond in mz,[M-H]-,200.0021,150
cation,[M+H]+,200.0000,150
"""


@pytest.fixture
def candidates(tmp_path):
    (tmp_path / "ions.csv").write_text(IONS)

    def candidates(features, reference="ions.csv"):
        (tmp_path / "features.csv").write_text(features)
        unknown = read_features(tmp_path, File(path="features.csv"))
        return annotate(unknown, read_known_ions(tmp_path, File(path=str(reference))), 10, 3)

    return candidates


def test_candidates_within_both_tolerances_are_ranked(candidates):
    found = candidates("analyte,mz,ccs,polarity\nf1,200,150,-\n,,,\nf2,300,150,+\n")
    assert found.select("analyte", "rank", "name", "entries").rows() == [
        ("f1", 1, "near", 2),
        ("f1", 2, "far in ccs", 1),
        ("f1", 3, "no ccs", 1),
        ("f2", None, None, None),
    ]
    errors = found.select("ppm_error", "ccs_error_percent").row(0)
    assert errors == pytest.approx((-1, -100 / 151), abs=1e-5)


@pytest.mark.parametrize("total", ["Total,500,300", "TOTAL:,500,300", "Mean,250,150", "Total,,"])
def test_a_row_of_totals_is_no_feature(candidates, total):
    clean = "analyte,mz,ccs\nf1,200,150\nTotal bile acids,300,150\n"
    found = candidates(clean + total)
    assert found.equals(candidates(clean))
    assert found["analyte"].n_unique() == 2


def test_a_row_of_totals_is_no_known_ion(candidates, tmp_path):
    (tmp_path / "summed.csv").write_text("name,mz\na,100\nb,100\nTotal,200\n")
    assert candidates("analyte,mz\nf1,200\n", "summed.csv")["name"].to_list() == [None]


def test_without_ccs_or_polarity_only_mz_decides(candidates):
    found = candidates("Feature,m/z\nf1,200\n")
    assert set(found["name"]) == {"Near", "far in ccs", "no ccs", "beyond in ccs", "cation"}


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ("analyte,mass\nf1,200\n", "has no column 'mz'"),
        ("analyte,mz\nf1,200\nf1,201\n", "row 3: 'f1' needs its own name"),
        ("analyte,mz\nf1,200\nf2,\n", "row 3: '' is missing"),
        ("analyte,mz\n", "has no values in column 'analyte'"),
        ("analyte,mz,ccs\nf1,200,0\n", "must be above 0"),
        ("analyte,mz,polarity\nf1,200,both\n", "'both' is no polarity"),
    ],
)
def test_bad_features_are_refused(candidates, features, message):
    with pytest.raises(BiobankError, match=message):
        candidates(features)


@pytest.mark.parametrize("table", ["ccsbase.tsv.gz", "unified_ccs_compendium.csv.gz"])
def test_real_tables_give_arachidonic_acid_and_keep_isomers(candidates, shared_data, table):
    features = "analyte,mz,ccs\nacid,303.2324,183\nxanthine,181.072,135\n"
    found = candidates(features, shared_data / "annotation" / table)
    names = found.with_columns(pl.col("name").str.to_lowercase())
    assert "theobromine" in names.filter(analyte="xanthine")["name"]
    assert names.filter(analyte="xanthine").height >= 3
    assert "arachidonic acid" in names.filter(analyte="acid")["name"][0]
