"""Vendors' layouts, further formats, and what is no data in a table."""

import gzip
import io
import json
import zipfile

import h5py
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import rdata
import xlsxwriter

from biobank_assets.errors import BiobankError


def tabs(text):
    return text.replace(",", "\t")


def workbook(**sheets):
    with xlsxwriter.Workbook(stream := io.BytesIO(), {"strings_to_numbers": True}) as book:
        for name, text in sheets.items():
            sheet = book.add_worksheet(name)
            for at, line in enumerate(text.split("\n")):
                sheet.write_row(at, 0, line.split(","))
    return stream.getvalue()


def zipped(**members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def hdf5():
    with h5py.File(stream := io.BytesIO(), "w") as file:
        file["observation/ids"], file["sample/ids"] = ["A", "B"], ["s1", "s2"]
        for part, values in {
            "data": [1, 3, 2, 4],
            "indices": [0, 1, 0, 1],
            "indptr": [0, 2, 4],
        }.items():
            file[f"observation/matrix/{part}"] = values
    return stream.getvalue()


ADAT = tabs(
    '^HEADER\n!Title,A "study\n^COL_DATA\n!Name,SeqId\n^ROW_DATA\n!Name,PlateId\n^TABLE_BEGIN\n'
    ",,,,SeqId,1-1,2-2,3-3\n,,,,Target,A,B,Spuriomer\n,,,,UniProt,P1,P2,\n"
    ",,,,Type,Protein,Protein,Spuriomer\nPlateId,SampleId,SampleType,RowCheck,,,,\n"
    "p,s1,Sample,PASS,,1,2,9\np,q,QC,PASS,,5,5,9\np,s3,Sample,FLAG,,5,5,9\np,s2,Sample,PASS,,3,4,9\n"
)
OLINK_WIDE = (
    "Study,NPX Signature\nNPX data\nPanel,X,X,X,X,X\nAssay,A,B,Inc Ctrl 1,Plate ID,QC Warning\n"
    "Uniprot ID,P1,P2,-\nOlinkID,OID1,OID2,OID9\n\ns1,1,2,0,p,Pass\ns2,3,4,0,p,Warning\n"
    "CONTROL_SAMPLE_AS,5,5,0,p,Pass\n\nLOD,0.5,0.5\nMissing Data freq.,0%,3%\nNormalization,IPC,IPC"
)
OLINK_LONG = "SampleID,Sample_Type,PlateID,OlinkID,UniProt,Assay,NPX,SampleQC\n" + "".join(
    f"{sample},{kind},p,OID{at},P{at},{assay},{start + at},{check}\n"
    for sample, kind, start, check in [
        ("s1", "SAMPLE", 0, "PASS"),
        ("s2", "SAMPLE", 2, "WARN"),
        ("s3", "SAMPLE", 5, "FAIL"),
        ("c", "PLATE_CONTROL", 5, "PASS"),
    ]
    for at, assay in enumerate(["A", "B", "Extension control 1"], 1)
)
MWTAB = tabs(
    "#METABOLOMICS WORKBENCH\nVERSION,1\nMS_METABOLITE_DATA:UNITS,uM\nMS_METABOLITE_DATA_START\n"
    "Samples,s1,s2\nFactors,Group:a | Sex:F,Group:b | Sex:M\nA,1,3\nB,2,4\nMS_METABOLITE_DATA_END\n"
    "METABOLITES_START\nmetabolite_name,kegg_id\nB,C2\nA,C1\nMETABOLITES_END\n#END\n"
)
METABOLON = {
    "Chemical Annotation": "CHEM_ID,CHEMICAL_NAME,HMDB\n35,B,H2\n50,A,H1",
    "Sample Meta Data": "PARENT_SAMPLE_NAME,CLIENT_IDENTIFIER,BOX_NUMBER\nM2,s2,p\nM1,s1,p",
    "Peak Area Data": "PARENT_SAMPLE_NAME,50,35\nM1,9,9\nM2,9,9",
    "Batch-normalized Data": "PARENT_SAMPLE_NAME,50,35\nM1,1,2\nM2,3,4",
}
ORIGINAL = (
    ",,,SAMPLE NAME,M1,M2\n,,,CLIENT IDENTIFIER,s1,s2\nORDER,BIOCHEMICAL,COMP_ID,Group HMDB,g,g\n"
)
BIOM = {
    "rows": [{"id": "A", "metadata": None}, {"id": "B", "metadata": None}],
    "columns": [{"id": "s1"}, {"id": "s2"}],
    "matrix_type": "sparse",
    "data": [[0, 0, 1], [1, 0, 2], [0, 1, 3], [1, 1, 4]],
}
MAF = "database_identifier,metabolite_identification,charge,s1,s2\nHMDB1,A,1,1,3\n,B,1,2,4"
DELIVERIES = {
    "x.adat": ("somascan", ADAT, {"uniprot": "P1", "unit": "RFU"}),
    "wide.csv": ("olink", OLINK_WIDE, {"uniprot": "P1"}),
    "wide.xlsx": ("olink", workbook(NPX=OLINK_WIDE), {"uniprot": "P1"}),
    "long.csv": ("olink", OLINK_LONG, {"uniprot": "P1"}),
    "long.zip": ("olink", zipped(**{"npx.csv": OLINK_LONG, "README.txt": "x"}), {"unit": "NPX"}),
    "st.txt": ("mwtab", MWTAB, {"kegg": "C1", "unit": "uM"}),
    "tables.xlsx": ("metabolon", workbook(**METABOLON), {"hmdb": "H1"}),
    "cdt.xlsx": (
        "metabolon",
        workbook(
            ScaledImpData=ORIGINAL + "1,A,7,H1,9,9", OrigScale=ORIGINAL + "1,A,7,H1,1,3\n2,B,8,,2,4"
        ),
        {"hmdb": "H1"},
    ),
    "m_maf.tsv": ("metabolights", tabs(MAF), {"hmdb": "HMDB1"}),
    "otu.tsv": (
        "biom",
        tabs("# From biom\n#OTU ID,s1,s2,taxonomy\nA,1,3,k__B\nB,2,4,k__B"),
        {"taxonomy": "k__B"},
    ),
    "json.biom": ("biom", json.dumps(BIOM), {}),
    "table.qza": ("qiime2", zipped(**{"u/data/feature-table.biom": hdf5()}), {}),
    "merged.txt": ("metaphlan", tabs("#mpa\nclade_name,NCBI_tax_id,s1,s2\nA,2,1,3\nB,22,2,4"), {}),
}
RIGHT = [("s1", 1, 2), ("s2", 3, 4)]


def values(release):
    return release.cohort.samples.select("sample_id").hstack(release.cohort.select("m")).rows()


@pytest.mark.parametrize("name", DELIVERIES)
def test_a_delivery_is_read_as_it_comes(read, name):
    vendor, content, facts = DELIVERIES[name]
    release = read({name: content}, modalities={"m": {"path": name, "vendor": vendor}})
    assert (release.cohort.columns["m"], values(release)) == (["A", "B"], RIGHT)
    assert facts.items() <= release.cohort.info.annotations.get("A", {}).items()
    assert bool(release.cohort.info.counts) == (vendor in ("biom", "qiime2", "metaphlan"))
    if vendor in ("somascan", "olink") or name == "tables.xlsx":
        assert release.cohort.select("m_plate")["m_plate"].to_list() == ["p", "p"]


def test_a_nightingale_workbook_gives_the_samples_alone(read):
    results = "Title\n,,Total cholesterol,Glucose\nSample id,Low protein,Total-C,Glucose\n"
    results += "Unit,,mmol/l,mmol/l\nSuccess %,,1,0.5\nGroup,,Lipids,Sugar\ns1,0,1,2\ns2,1,3,4"
    book = workbook(Results=results, **{"Tags per biomarker": "Sample id,Total-C,Glucose\ns1,x,x"})
    release = read({"r.xlsx": book}, modalities={"m": {"path": "r.xlsx", "vendor": "nightingale"}})
    assert (values(release), release.cohort.info.units["Total_C"]) == (RIGHT, "mmol/l")


def test_people_named_control_stay(read):
    text = (
        "SampleID,OlinkID,Assay,NPX\nCase_1,OID1,A,1\nControl_1,OID1,A,2\nCONTROL_SAMPLE,OID1,A,3"
    )
    release = read({"n.csv": text}, modalities={"m": {"path": "n.csv", "vendor": "olink"}})
    assert values(release) == [("Case_1", 1), ("Control_1", 2)]


def test_a_factor_of_mwtab_is_a_label(read):
    release = read({"st.txt": MWTAB}, labels={"group": {"path": "st.txt", "column": "Group"}})
    assert release.cohort.label("group").to_list() == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("Unnamed: 0,id,A,B\n0,s1,1,2\n1,s2,3,4", {}),
        ("id,A,B\nunits,mmol/L,%\n#q2:types,numeric,numeric\ns1,1,2\ns2,3,4", {}),
        ("id,A,B\nno.,mg/dL,kg\ns1,1,2\ns2,3,4", {}),
        (
            "name,m/z,RT,note,s1,s2\nA,180.1,2.5,sugar,1,3\nB,90.1,1.5,acid,2,4",
            {"samples": "columns"},
        ),
        ("s2,s1,name\n3,1,A\n4,2,B\n , , \n7,3,Total", {"samples": "columns"}),
        ("id,t,n\ns1,A,1\ns1,B,2\ns2,A,3\ns2,B,4", {"long": {"name": "t", "value": "n"}}),
    ],
)
def test_what_is_no_data_is_left_out(read, text, settings):
    assert values(read({"t.csv": text}, modalities={"m": {"path": "t.csv", **settings}})) == RIGHT


@pytest.mark.parametrize("name", ["X", "index", "...1", "Row"])
def test_a_row_number_is_no_input(read, name):
    text = f"{name},id,a\n" + "".join(f"{at},p{at},{at % 2}\n" for at in range(1, 6))
    assert read({"t.csv": text}).cohort.columns["m"] == ["a"]


def test_each_analyte_of_a_long_table_is_read_for_itself(read):
    long = {"path": "t.csv", "long": {"name": "t", "value": "n"}}
    text = "id,t,n,unit\ns1,A,100,g\ns2,A,<LOD,g\ns1,B,2,mg\ns1,C,pos,\ns2,C,neg,"
    assert values(read({"t.csv": text}, modalities={"m": long})) == [
        ("s1", 100, 2, "pos"),
        ("s2", 100, None, "neg"),
    ]
    with pytest.raises(BiobankError, match="another spelling of an earlier analyte"):
        read({"t.csv": text + "\ns2,b,2,mg"}, modalities={"m": long})
    with pytest.raises(BiobankError, match="not the unit of that analyte"):
        read({"t.csv": text + "\ns2,B,2,g"}, modalities={"m": long})
    counts = read(
        {"t.csv": "id,t,n\ns1,A,1\ns2,B,4"}, modalities={"m": long | {"values": "counts"}}
    )
    assert values(counts) == [("s1", 1, 0), ("s2", 0, 4)]


@pytest.mark.parametrize(
    ("counts", "rank", "kept"),
    [("10,10,6,4", None, [2, 3]), ("10,10,6,4", "genus", [1]), ("1,2,60,40", None, [0, 1, 2, 3])],
)
def test_nested_ranks_are_never_summed(read, counts, rank, kept):
    taxa = ["k__B", "k__B|g__G", "k__B|g__G|s__S", "k__B|g__G|s__T"]
    modality = {"path": "t.csv", "values": "counts", "rank": rank}
    release = read({"t.csv": f"id,{','.join(taxa)}\ns1,{counts}"}, modalities={"m": modality})
    assert release.cohort.columns["m"] == [taxa[at] for at in kept]


def test_what_a_spreadsheet_damaged_is_named(read):
    with pytest.raises(BiobankError, match="spreadsheet has damaged"):
        read({"t.csv": "id,a\n2.01235E+11,1\n7,2"})
    [notice] = read({"t.csv": "id,TP53,1-Mar,2-Sep\ns1,1,2,3"}).notices
    assert "damaged '1-Mar', '2-Sep'" in notice


@pytest.mark.parametrize("path", [["b.csv", "a.tsv"], "*.*sv"])
def test_files_with_the_same_columns_stack(read, path):
    files = {"a.tsv": tabs("id,A,B\ns1,1,2"), "b.csv": "id,A,B\ns2,3,4"}
    assert values(read(files, modalities={"m": {"path": path}})) == RIGHT
    with pytest.raises(BiobankError, match="lacks 'B'"):
        read(files | {"b.csv": "id,A\ns2,3"}, modalities={"m": {"path": path}})


def test_profiles_of_single_samples_stack(read):
    head = "#mpa_vJan21\n#clade_name,NCBI_tax_id,relative_abundance,additional_species\n"
    files = {"s1.txt": tabs(head + "A,2,100,"), "s2.txt": tabs(head + "B,3,100,")}
    release = read(files, modalities={"m": {"path": "*.txt", "vendor": "metaphlan"}})
    assert values(release) == [("s1", 100, 0), ("s2", 0, 100)]


@pytest.mark.parametrize("suffix", ["feather", "rds", "rda", "sav", "zip", "parquet.gz"])
def test_further_formats(read, tmp_path, suffix):
    frame, path = pl.DataFrame(RIGHT, ["id", "A", "B"], orient="row"), tmp_path / f"t.{suffix}"
    plain = pd.DataFrame({"id": pd.Categorical(frame["id"]), "A": [1.0, 3.0], "B": [2.0, 4.0]})
    {
        "feather": lambda: frame.write_ipc(path),
        "parquet.gz": lambda: path.write_bytes(gzip.compress(plain.to_parquet())),
        "rds": lambda: rdata.write_rds(path, plain),
        "rda": lambda: rdata.write_rda(path, {"people": plain}),
        "sav": lambda: pyreadstat.write_sav(frame, path),
        "zip": lambda: path.write_bytes(zipped(**{"t.csv": frame.write_csv()})),
    }[suffix]()
    assert values(read({}, modalities={"m": path.name})) == RIGHT


def test_missing_codes_in_labelled_columns(read, tmp_path):
    frame = pl.DataFrame({"id": list("abc"), "smokes": [1, 2, -9], "kg": [70, 80, 998]})
    labels = {"smokes": {1: "daily", 2: "never", -9: "Skipped"}, "kg": {998: "Don't know"}}
    pyreadstat.write_dta(frame, tmp_path / "t.dta", variable_value_labels=labels)
    release = read({}, modalities={"m": {"path": "t.dta", "missing": -9}})
    assert values(release) == [("a", "daily", 70), ("b", "never", 80), ("c", None, None)]


def test_a_typed_file_keeps_its_categories_order_and_durations(read, tmp_path):
    pl.DataFrame(
        {"id": ["p", "p"], "site": ["1", "2"], "when": ["late", "early"], "e": 1}
    ).with_columns(
        pl.col("site").cast(pl.Categorical),
        pl.col("when").cast(pl.Enum(["early", "late"])),
        t=pl.duration(days=1461),
    ).write_parquet(tmp_path / "t.parquet")
    outcomes = {"d": {"path": "t.parquet", "time": "t", "unit": "days", "event": "e"}}
    cohort = read({}, modalities={"m": "t.parquet"}, visit="when", outcomes=outcomes).cohort
    assert (cohort.select("site")["site"].to_list(), cohort.samples["visit"].to_list()) == (
        ["2", "1"],
        [0, 1],
    )
    assert cohort.events()["time_years"].to_list() == pytest.approx([4, 4])


def test_stray_spaces_change_no_delivery(read):
    for name in ("x.adat", "wide.csv", "long.csv", "st.txt", "m_maf.tsv"):
        vendor, content, _ = DELIVERIES[name]
        spaced = content.replace(",", ", ").replace("\n", " \n") + "\n  \n"
        release = read({name: spaced}, modalities={"m": {"path": name, "vendor": vendor}})
        assert (release.cohort.columns["m"], values(release)) == (["A", "B"], RIGHT)


def test_a_libreoffice_workbook(read):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    lines = ("".join(map(cell.format, row)) for row in [("id", "A", "B"), *RIGHT])
    rows = "".join(f"<table:table-row>{line}</table:table-row>" for line in lines)
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<body><table:table table:name="S">{rows}</table:table></body>',
    }
    assert values(read({"t.ods": zipped(**members)})) == RIGHT
