import zipfile

import pytest

from biobank_assets.errors import BiobankError
from biobank_assets.sources.gwas import parse
from biobank_assets.sources.gwas.fetch import count_rows
from biobank_assets.sources.gwas.parse import read_catalog
from biobank_assets_tests.studies.transfer.genetics.catalogs import at, row, write_catalog


@pytest.fixture
def read(tmp_path):
    return lambda *lines: read_catalog(write_catalog(tmp_path / "catalog.tsv", lines))


@pytest.mark.parametrize(
    ("cell", "genes"),
    [
        ("HLA-DRB1 - HLA-DQA1", ["HLA-DQA1", "HLA-DRB1"]),
        ("FADS2, FADS1, FADS2", ["FADS1", "FADS2"]),
        ("A - B; C, A", ["A", "B", "C"]),
        ("A – B", ["A", "B"]),
        ("No mapped genes", []),
        ("", []),
    ],
)
def test_genes_are_split_but_not_at_a_bare_hyphen(read, cell, genes):
    assert read(row("gout", cell)).genes["gene"].to_list() == genes


def test_p_values_below_the_range_of_a_float_keep_their_order(read):
    p_values = ["3E-917", "0", "5E-8", *["6E-8"] * 100]
    found = read(*(row("gout", "A", p_value=p) for p in p_values)).associations
    assert found["neg_log10_p"].to_list() == pytest.approx([916.523, 307.653, 7.301], abs=1e-3)


def test_whole_numbers_may_have_been_saved_as_floats(read):
    found = read(row("gout", "A", position="100.0", chromosome="9.0", pubmed_id="18311140.0"))
    [saved] = found.associations.select("pubmed_id", "chromosome", "position").rows()
    assert saved == ("18311140", "9", 100)


def test_a_haplotype_takes_its_first_position_and_an_interaction_is_left_out(read):
    found = read(
        row("gout", "A; B", "rs1; rs2", "100;200", chromosome="9;9"),
        row("gout", "C x D", "rs3 x rs4", "1 x 2", chromosome="3 x 2"),
    )
    assert found.associations.select("chromosome", "position").rows() == [("9", 100)]
    assert found.genes["gene"].to_list() == ["A", "B"]


def test_labels_with_commas_and_quotes_stay_with_their_terms(read):
    terms = read(
        row(["osteoarthritis, hip", "gout"], "A"),
        row("osteoarthritis, hip", "A"),
        row(["asthma", '"bad" mood'], "A", p_value="1E-6"),
    ).terms
    assert dict(terms.select("term", "label").rows()) == {
        "T_osteoarthritis_hip": "osteoarthritis, hip",
        "T_gout": None,
        "T_asthma": "asthma",
        'T_"bad"_mood': '"bad" mood',
    }


def test_a_name_that_covers_many_loci_is_no_gene(read):
    lines = [row("gout", f"Y_RNA - G{n}", f"rs{n}", chromosome=n) for n in (1, 2, 3)]
    assert read(*lines).genes["gene"].to_list() == ["G1", "G2", "G3"]


def test_a_zip_is_read_in_blocks_and_its_broken_lines_are_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(parse, "BLOCK_BYTES", 1000)
    lines = [at(n, "gout") for n in range(50)]
    lines[7] = at(7, "gout", reported_trait="a line\nbreak")
    lines[8] = at(8, "gout", reported_trait="Crohn?s")
    text = write_catalog(tmp_path / "catalog.tsv", lines).read_bytes()
    with zipfile.ZipFile(tmp_path / "catalog.zip", "w") as archive:
        archive.writestr("full.tsv", text.replace(b"?", b"\x92").replace(b"\n", b"\r\n"))
    parsed = read_catalog(tmp_path / "catalog.zip")
    assert parsed.associations["variant"].to_list() == [f"rs{n}" for n in range(50) if n != 7]
    assert parsed.bad_lines == 2
    assert parsed.terms["term"].to_list() == ["T_gout"]


@pytest.mark.parametrize("lines", [[], ["cut\toff"] * 5 + [row("gout", "A")]])
def test_a_file_of_few_whole_lines_is_refused(read, lines):
    with pytest.raises(BiobankError, match=r"significant associations and \d broken lines"):
        read(*lines)


def test_real_releases(shared_data):
    folder = shared_data / "genetics/catalog"
    old = read_catalog(folder / "associations_2015-07-08_verbatim.tsv.gz")
    assert old.associations.filter(variant="rs1801133")["genes"][0] == "MTHFR"
    few = read_catalog(folder / "associations_19_rows_verbatim.tsv.gz")
    first = few.associations.row(0, named=True)
    assert (first["variant"], first["chromosome"], first["position"]) == (
        "rs28383314",
        "6",
        32619436,
    )
    assert few.terms.filter(terms=first["terms"])["term"].item() == "EFO_0007991"
    with pytest.raises(BiobankError, match="has no column 'CHR_ID'"):
        read_catalog(folder / "associations_2023-11-08_five_columns.tsv.gz")


def test_a_file_that_r_wrote_back_with_every_cell_quoted(tmp_path):
    path = write_catalog(tmp_path / "catalog.tsv", [row("gout", "A")])
    before, lines = read_catalog(path), path.read_text().splitlines()
    lines[0] = lines[0].lower()
    path.write_text("".join('"' + line.replace("\t", '"\t"') + '"\r\n' for line in lines))
    assert count_rows(path) == 1
    assert read_catalog(path).associations.rows() == before.associations.rows()
