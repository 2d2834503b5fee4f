import datetime
import zipfile
from io import BytesIO
from xml.etree import ElementTree

import fastexcel
import polars as pl
import pytest

from biobank_assets.report import workbook
from biobank_assets.report.results import read_results
from biobank_assets.report.xlsx import xlsx
from biobank_assets_tests.report.invented import DECLARED, FORMULAS, SECRET, invent, published


def written(project):
    with read_results(project) as results:
        return workbook.workbook(results)


def sheet(book, table):
    reader = fastexcel.read_excel(book)
    contents = reader.load_sheet("Contents").to_polars()
    return reader.load_sheet(contents.filter(name=table)["sheet"].item()).to_polars()


@pytest.fixture(scope="module")
def book(whole):
    return written(whole)


def test_it_has_every_table_of_results_and_none_of_people(book):
    listed = set(fastexcel.read_excel(book).load_sheet("Contents").to_polars()["name"])
    of_people = {name for name, table in DECLARED.items() if table.is_person_level}
    assert of_people and not listed & of_people
    assert listed >= {n for n in DECLARED if n not in of_people and not n.startswith("meta.")}
    with zipfile.ZipFile(BytesIO(book)) as parts:
        assert not any(SECRET.encode() in parts.read(name) for name in parts.namelist())


def test_numbers_are_exact_and_text_stays_text(book):
    expected, rows = invent(DECLARED["classify.abundance"]), sheet(book, "classify.abundance")
    assert rows["taxon"].to_list() == expected["taxon"].to_list()
    assert set(rows["taxon"]) == set(FORMULAS)
    assert rows["q_value"].to_list() == pytest.approx(expected["q_value"].to_list(), rel=1e-15)
    assert rows["is_simulated"].all()
    with zipfile.ZipFile(BytesIO(book)) as parts:
        sheets = b"".join(parts.read(name) for name in parts.namelist() if "sheets/" in name)
    assert b"<f>" not in sheets and b"<f " not in sheets and b"<hyperlink" not in sheets


def test_columns_are_described(book):
    columns = fastexcel.read_excel(book).load_sheet("Columns").to_polars()
    meaning = columns.filter(name="survival.metrics", column_name="c_index")["meaning"].item()
    assert meaning == DECLARED["survival.metrics"].describe("c_index")


def test_any_type_is_written_and_a_long_table_is_listed_with_its_command(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_ROWS", 1)
    odd = pl.DataFrame({"=day": [datetime.date(2020, 1, 2)], "*": [[1, 2]], "far": [float("inf")]})
    frames = {"marts.evidence": odd, "survival.metrics": invent(DECLARED["survival.metrics"])}
    book = written(published(tmp_path, frames))
    assert sheet(book, "marts.evidence").row(0)[:2] == ("2020-01-02", "[1, 2]")
    contents = fastexcel.read_excel(book).load_sheet("Contents").to_polars()
    assert "biobank sql --format csv" in contents.filter(name="survival.metrics")["sheet"].item()


def test_odd_text_gaps_and_many_columns_come_back_as_they_were():
    texts = [" a & <b> ", "_x0041_", "bell\x07", "two\r\nlines", "{} é😀", None]
    numbers = {f"^{n}.*$": [n / 3, None, -1e-300, 1e21, 0.1 + 0.2, 5.0] for n in range(30)}
    rows = pl.DataFrame({"row": texts, "yes": [True, False, None] * 2, **numbers})
    far = pl.DataFrame({"far": [float("inf"), None, float("nan"), 1.0]})
    book = xlsx({"a & b": rows, "none": rows.clear(), "far": far})
    reader = fastexcel.read_excel(book)
    assert reader.load_sheet("a & b").to_polars().to_dict(as_series=False) == rows.to_dict(
        as_series=False
    )
    assert reader.load_sheet("none").height == 0
    with zipfile.ZipFile(BytesIO(book)) as parts:
        assert all(ElementTree.fromstring(parts.read(name)).tag for name in parts.namelist())
        assert parts.read("xl/worksheets/sheet3.xml").count(b"#NUM!") == 2
