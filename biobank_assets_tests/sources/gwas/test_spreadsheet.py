"""A Catalog that a spreadsheet has saved gives the same associations, or an error."""

import csv
import gzip

import pytest
from polars.testing import assert_frame_equal

from biobank_assets.errors import BiobankError
from biobank_assets.sources.gwas.parse import read_catalog
from biobank_assets_tests.studies.transfer.genetics.catalogs import at, row, write_catalog


@pytest.fixture
def read(tmp_path):
    return lambda *lines: read_catalog(write_catalog(tmp_path / "catalog.tsv", lines))


@pytest.mark.parametrize(
    "gene",
    ["1-Mar", "09-Sep", "Sep-09", "01. Mrz", "1-déc.", "3/1/2020", "2020-03-01 00:00:00", "43891"],
)
def test_a_gene_that_became_a_date_is_refused(read, gene):
    with pytest.raises(BiobankError, match=f"a date for a gene, '{gene}'.*as it was downloaded"):
        read(at(1, "gout"), row("gout", gene))


def test_genes_that_only_resemble_dates_are_read(read):
    genes = ["5S_rRNA", "7SK", "DEC1", "MARCH10", "MARK2P9", "NKX2-5", "SEPT11", "SEPTIN7-DT"]
    assert read(*(row("gout", gene) for gene in genes)).genes["gene"].to_list() == genes


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"position": "1.23E+08"}, "a reformatted position"),
        ({"position": '"43,883,789"'}, "a reformatted position"),
        ({"position": "43 883 789"}, "a reformatted position"),
        ({"position": "123.000"}, "a reformatted position"),
        ({"pubmed_id": "2.1E+07"}, "a reformatted PubMed id"),
        ({"p_value": "0.00E+00"}, "a rounded or reformatted p-value"),
        ({"p_value": "0", "neg_log10_p": "Infinity"}, "a rounded or reformatted p-value"),
        ({"p_value": "0.00000001"}, "a rounded or reformatted p-value"),
        ({"p_value": "2,00E-11", "neg_log10_p": "10,69897"}, "a rounded or reformatted p-value"),
    ],
)
def test_one_number_that_is_lost_is_refused(read, fields, problem):
    with pytest.raises(BiobankError, match=problem):
        read(*(at(n, "gout") for n in range(200)), row("gout", "A", **fields))


@pytest.mark.parametrize(
    ("p_value", "log"),
    [("5.00E-08", "7.30"), ("0.00", "7.3"), ("2E-11", "10698970004336"), ("0", "")],
)
def test_p_values_that_were_rounded_throughout_are_refused(read, p_value, log):
    with pytest.raises(BiobankError, match="5 p-values that PVALUE_MLOG does not bear out"):
        read(*(at(n, "gout", p_value=p_value, neg_log10_p=log) for n in range(5)))


def test_a_file_that_was_cut_to_the_length_of_a_sheet_is_refused(read):
    with pytest.raises(BiobankError, match="ends after 65,536 lines"):
        read(*[row("gout", "A")] * 65_535)


def test_what_a_spreadsheet_leaves_intact_is_read_as_before(shared_data, tmp_path):
    """Quoted cells, ten digits, and 0 for the smallest p-values."""
    source = shared_data / "genetics/catalog/associations_2020-04-30_sample.tsv.gz"
    with gzip.open(source, "rt", encoding="utf-8") as file:
        header, *lines = (line.rstrip("\n").split("\t") for line in file)
    p_value, log = header.index("P-VALUE"), header.index("PVALUE_MLOG")
    for cells in lines:
        cells[p_value], cells[log] = f"{float(cells[p_value]):.2E}", f"{float(cells[log]):.10g}"
    with (tmp_path / "saved.tsv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, "excel-tab").writerow(header)
        csv.writer(file, "excel-tab", quoting=csv.QUOTE_ALL).writerows(lines)
    clean, saved = read_catalog(source), read_catalog(tmp_path / "saved.tsv")
    for part in ("associations", "genes", "terms"):
        assert_frame_equal(getattr(clean, part), getattr(saved, part), check_row_order=False)
