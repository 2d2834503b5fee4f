"""The same small table in every format and every ordinary kind of mess."""

import datetime
import gzip
import io
import re

import polars as pl
import pyreadstat
import pytest
import xlsxwriter

from biobank_assets.errors import BiobankError
from biobank_assets.settings.file import File
from biobank_assets.sources.files.formats import limits
from biobank_assets.sources.files.table import Folder

CLEAN = """\
id,seen,age,sex,smoker,crp,cells,site,died,last
001,2010-03-04,90,female,1,0.5,251000,Zürich,1,2015-06-21
002,2010-11-25,48,male,0,5.125,1250,Leeds,0,2020-01-31
010,2011-01-02,55,female,0,,98000,Leeds,0,2020-02-03
"""
EXPECTED = [
    ("001", 90, "female", 1, 0.5, 251000, "Zürich", 1935, True),
    ("002", 48, "male", 0, 5.125, 1250, "Leeds", 3354, False),
    ("010", 55, "female", 0, None, 98000, "Leeds", 3319, False),
]
HEADER, *LINES = CLEAN.splitlines()
TYPED = pl.read_csv(io.StringIO(CLEAN), try_parse_dates=True, schema_overrides={"id": pl.String})


@pytest.fixture
def load(read):
    def load(content, name="t.csv", **options):
        file = {"path": name, **options}
        cohort = read(
            {} if content is None else {name: content},
            date="seen",
            modalities={"m": file | {"columns": ["age", "sex", "smoker", "crp", "cells", "site"]}},
            outcomes={"death": file | {"date": "last", "event": "died"}},
        ).cohort
        events = cohort.events().select((pl.col("time_years") * 365.25).round(), "is_event")
        return pl.DataFrame([cohort.samples["sample_id"], *cohort.select("m"), *events]).rows()

    return load


def with_dates(spelling, text=CLEAN):
    def respell(match):
        return '"' + datetime.date.fromisoformat(match[0]).strftime(spelling) + '"'

    return re.sub(r"\d{4}-\d\d-\d\d", respell, text)


def with_column(at, *values):
    rows = [line.split(",") for line in LINES]
    lines = [",".join([*r[:at], v, *r[at + 1 :]]) for r, v in zip(rows, values, strict=True)]
    return "\n".join([HEADER, *lines])


GERMAN = CLEAN.replace(",", ";").replace(".", ",")
MESSY = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": GERMAN,
    "thousands with points": GERMAN.replace("251000", "251.000").replace("1250", "1.250"),
    "thousands with commas": with_column(6, '"251,000"', '"1,250"', '"98,000"'),
    "quoted decimal commas": with_column(5, '"0,5"', '"5,125"', ""),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title": 'Export of "study 5", May\n\nsep=,\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,,,,,\n"),
    "header case and spaces": CLEAN.replace(HEADER, HEADER.upper().replace(",", " , ")),
    "spaces in cells": CLEAN.replace(",", " , "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "row names of R": "\n".join([HEADER, *(f"r{at},{x}" for at, x in enumerate(LINES))]),
    "Excel's CSV": CLEAN.encode("cp1252"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "other order": "\n".join([HEADER, *reversed(LINES)]),
    "repeated row": CLEAN + LINES[0],
    "totals": CLEAN + "Total,,193,,1,5.625,350250,,1,",
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "bounds": with_column(2, ">90", "48", "55").replace("0.5", "< 0.5"),
    **{
        f"missing as {x}": with_column(5, "0.5", "5.125", x) for x in ["NA", "n/a", ".", "-", "NaN"]
    },
    "yes and no": with_column(4, "Yes", "no", "N"),
    "true and false": with_column(8, "TRUE", "False", "false"),
    "dead and alive": with_column(8, "Dead", "Alive", "alive"),
    "sex as letters": with_column(3, "F", "m", "Female"),
    **{
        f"dates as {spelling}": with_dates(spelling)
        for spelling in [
            "%d/%m/%Y",
            "%m/%d/%Y",
            "%d.%m.%Y",
            "%Y/%m/%d",
            "%Y%m%d",
            "%d %b %Y",
            "%d%b%Y",
            "%B %d, %Y",
        ]
    },
    "timestamps": with_dates("%Y-%m-%dT23:59:00Z"),
}


@pytest.mark.parametrize("mess", MESSY)
def test_ordinary_mess_gives_the_clean_result(load, mess):
    assert load(MESSY[mess]) == EXPECTED


UNCLEAR = with_column(1, "03/04/2010", "05/11/2010", "02/01/2011")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (UNCLEAR, "t.csv, column 'seen', row 2: '03/04/2010' .* `date_format`"),
        (with_column(1, "13/04/2010", "11/25/2010", ""), "row 3: '11/25/2010' .* `date_format`"),
        (with_dates("%d/%m/%y"), "row 2: '04/03/10' .* `date_format`"),
        (with_column(8, "2", "1", "1"), "column 'died', row 2: '2' .* `event_is`"),
        (
            with_column(5, "0.5", "haemolysed", "1"),
            "column 'crp', row 3: 'haemolysed' .* `missing`",
        ),
        ("Title\n\n" + with_column(5, "1", "2", "inf"), "row 6: 'inf' is not finite"),
        (
            with_column(7, "Leeds", "leeds", "York"),
            "row 3: 'leeds' is another spelling .* `recode`",
        ),
        (
            GERMAN.replace("0,5", "1"),
            "column 'crp', row 3: '5,125' may be in thousands .* `decimal`",
        ),
        (GERMAN.replace(";;", ";1,5;").replace("5,125", "5.1"), "row 3: '5.1' has another decimal"),
        (CLEAN.encode("utf-16-le"), "row 1 is not .* text, .* `encoding`"),
        (CLEAN.replace("48,", "48,5,"), "row 3 has 11 cells, and the header has 10"),
        (CLEAN[:-25], "row 4 has 7 cells, and the header has 10"),
        (CLEAN.replace("Leeds", '"Leeds', 1), "row 3 has a quote that is not closed"),
        (CLEAN + LINES[0].replace("90", "91"), "column 'id', row 5: '001' repeats .* `duplicates`"),
        (CLEAN.replace("crp", "cpr"), "no column 'crp'. Did you mean 'cpr'"),
        (HEADER + "\n", "has no rows"),
        ("", "t.csv is empty"),
    ],
)
def test_what_is_unclear_stops_and_names_the_cause(load, content, message):
    with pytest.raises(BiobankError, match=message):
        load(content)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (with_dates("%d/%m/%y"), {"date_format": "%d/%m/%y"}),
        (with_column(1, "40241", "40507", "40545"), {"date_format": "excel"}),
        (with_column(5, "0.5", "5.125", "-9"), {"missing": -9}),
        (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        (CLEAN + LINES[0].replace("90", "91"), {"duplicates": "first"}),
        (CLEAN.replace(",", " "), {"separator": " "}),
        (HEADER + "\n" + CLEAN, {"header_row": 2}),
    ],
)
def test_the_setting_that_a_message_names_settles_it(load, content, options):
    assert load(content, **options) == EXPECTED


def test_gzip_parquet_and_sas(load, tmp_path):
    assert load(gzip.compress(CLEAN.encode()), "t.tsv.gz") == EXPECTED
    TYPED.write_parquet(tmp_path / "t[1].parquet")
    assert load(None, "t[1].parquet") == EXPECTED
    pyreadstat.write_xport(TYPED, tmp_path / "t.XPT")
    assert load(None, "t.XPT") == EXPECTED


def test_stata_gives_its_value_labels(load, tmp_path):
    coded = TYPED.with_columns(sex=pl.Series([2, 1, 2]))
    labels = {"sex": {1: "Male", 2: "Female"}, "age": {90: "90 or more"}}
    pyreadstat.write_dta(coded, tmp_path / "t.dta", variable_value_labels=labels)
    assert load(None, "t.dta") == EXPECTED


def test_a_workbook_with_notes_a_title_and_text_among_numbers(load, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "Read me")
        sheet = book.add_worksheet("Data")
        sheet.write(0, 1, "Table S1")
        TYPED.write_excel(book, sheet, position="B3")
        sheet.write("D4", ">90")
        sheet.write_column("G5", [1.23456789e-10, "NA"])
    tiny = (*EXPECTED[1][:4], 1.23456789e-10, *EXPECTED[1][5:])
    assert load(None, "t.xlsx") == [EXPECTED[0], tiny, EXPECTED[2]]
    with pytest.raises(BiobankError, match=r"no sheet 'data1'. Did you mean 'Data'"):
        load(None, "t.xlsx", sheet="data1")


def test_samples_in_columns(load):
    turned = zip(*(line.split(",") for line in CLEAN.splitlines()), strict=True)
    text = "\n".join(map("\t".join, turned))
    assert load(text, "t.txt", samples="columns") == EXPECTED
    assert load(f"{text}\nTotal \t70\t80\t90", "t.txt", samples="columns") == EXPECTED
    with pytest.raises(BiobankError, match="row 'age', column 3: 'x'"):
        load(text.replace("48", "x"), "t.txt", samples="columns")


@pytest.mark.parametrize("name", ["t.csv.gz", "t.parquet", "t.xlsx", "t.dta", "t.sas7bdat"])
def test_a_damaged_file_is_named(load, name):
    with pytest.raises(BiobankError, match=f"{name} (cannot be read|is cut off)"):
        load(gzip.compress(CLEAN.encode())[:60], name)


@pytest.mark.parametrize(
    ("last", "outcome"),
    [
        ("7", 7.0),
        ("n/a", None),
        (">9", 9.0),
        ("oops", "row 5002: 'oops'"),
        ("7,8", "row 5002 has 3"),
    ],
)
def test_mess_far_below_the_first_lines(read, last, outcome):
    text = "id,x\n" + "".join(f"a{at},{at}.5\n" for at in range(5000)) + f"z,{last}\n"
    if isinstance(outcome, str):
        with pytest.raises(BiobankError, match=outcome):
            read({"t.csv": text})
    else:
        assert read({"t.csv": text}).cohort.select("x")["x"][-1] == outcome


def test_columns_that_are_not_needed_are_not_read(read):
    modalities = {"m": {"path": "t.csv", "columns": "x"}}
    cohort = read({"t.csv": "id,junk,x\n1,5,1\n2,5,2\n3,five,3"}, modalities=modalities).cohort
    assert cohort.select("m").to_dict(as_series=False) == {"x": [1, 2, 3]}


def test_oversized_files_are_refused_from_their_start(read, tmp_path, monkeypatch):
    megabytes = gzip.compress(b"\n" * 10_000_000)
    with pytest.raises(BiobankError, match="rows, and the limit is 1,000,000,000"):
        read({"t.csv.gz": gzip.compress(b"id,x\n") + megabytes * 1000})
    with pytest.raises(BiobankError, match="300,001 columns, and the limit is 250,000"):
        read({"t.csv": "id" + ",x" * 300_000})
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "id"), sheet.write("XFD1048576", "stray")
    with pytest.raises(BiobankError, match="cells in a sheet"):
        read({}, modalities={"m": "t.xlsx"})
    monkeypatch.setitem(limits.LIMITS, "bytes when unpacked", 5_000_000)
    with pytest.raises(BiobankError, match="bytes when unpacked"):
        read({"t.csv.gz": megabytes * 10})


def test_an_xpt_file_keeps_its_accents_and_is_refused_if_cut_off(load, tmp_path):
    path = tmp_path / "t.xpt"
    pyreadstat.write_xport(pl.DataFrame({"id": ["1", "2"], "site": ["MalmX", "Oslo"]}), path)
    path.write_bytes(path.read_bytes().replace(b"MalmX", "Malmö".encode("cp1252")))
    folder, settings = Folder(tmp_path), File(path="t.xpt", encoding="cp1252")
    assert folder.rows(folder.open(settings), settings, ["site"]).frame["site"][0] == "Malmö"
    with pytest.raises(BiobankError, match="encoding"):
        Folder(tmp_path).open(File(path="t.xpt"))
    path.write_bytes(path.read_bytes()[:-75])
    with pytest.raises(BiobankError, match="cut off"):
        Folder(tmp_path).open(settings)
