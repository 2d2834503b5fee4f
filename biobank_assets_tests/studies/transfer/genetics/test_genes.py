import numpy as np
import polars as pl
import pytest

from biobank_assets.errors import BiobankError
from biobank_assets.sources.gwas.summary_statistics import read_hits
from biobank_assets.studies.transfer.genetics.genes import GeneTable, nearest_genes, place_variants
from biobank_assets.studies.transfer.genetics.loci import LOCUS_RADIUS, with_lead_variants
from biobank_assets_tests.studies.transfer.genetics.catalogs import at, catalog_of, real_catalog

GENES = pl.DataFrame(
    [
        ("LEFT", "1", 100, 200),
        ("WIDE", "1", 500, 900),
        ("INNER", "1", 600, 700),
        ("FAR", "2", 1, 9),
    ],
    ["gene", "chromosome", "start", "end"],
    orient="row",
)


def hits(*rows, build=None, chromosome="1"):
    """From (variant, position), strongest first."""
    table = pl.DataFrame(rows, {"variant": pl.String, "position": pl.Int64}, orient="row")
    return table.with_columns(
        analyte=pl.lit("urate"),
        file=pl.lit("urate.tsv"),
        chromosome=pl.lit(chromosome),
        neg_log10_p=1000.0 - pl.int_range(pl.len()),
        build=pl.lit(build, pl.String),
    )


@pytest.fixture
def catalog(tmp_path):
    return catalog_of(tmp_path, [at(n, "gout") for n in range(4)])


def test_leads_equal_those_of_plain_greedy_clumping():
    positions = np.random.default_rng(0).integers(1, 40_000_000, 300)
    leads, expected = {}, []
    for number, position in enumerate(positions):
        near = [name for name, at in leads.items() if abs(at - position) <= LOCUS_RADIUS]
        expected.append(near[0] if near else f"rs{number}")
        leads.setdefault(expected[-1], position)
    shuffled = hits(*((f"rs{n}", p) for n, p in enumerate(positions))).reverse()
    assert with_lead_variants(shuffled)["lead_variant"].to_list() == expected


def test_the_mhc_is_one_locus():
    found = with_lead_variants(hits(("rs1", 26_000_000), ("rs2", 33_000_000), chromosome="6"))
    assert found["lead_variant"].to_list() == ["rs1", "rs1"]


def test_a_place_gets_the_genes_that_cover_it_or_else_its_neighbours():
    places = pl.DataFrame({"chromosome": "1", "position": [50, 200, 300, 650, 950]})
    found = nearest_genes(places, GENES).sort("position")["genes"].to_list()
    assert found == [["LEFT"], ["LEFT"], ["LEFT", "WIDE"], ["INNER", "WIDE"], ["WIDE"]]


@pytest.mark.parametrize(
    ("build", "table_build", "genes"),
    [
        ("GRCh38", "GRCh38", [["LEFT"], ["G1"], ["G3"]]),
        ("GRCh37", "GRCh37", [["LEFT"], ["WIDE"], ["G3"]]),
        ("GRCh37", "GRCh38", [None, None, ["G3"]]),
        ("GRCh38", "GRCh37", [None, ["G1"], ["G3"]]),
        (None, "GRCh38", [None, None, ["G3"]]),
    ],
)
def test_positions_never_cross_builds_but_rsids_do(catalog, build, table_build, genes):
    variants = hits(("novel", 150), ("1:6000000", 6_000_000), ("rs3", 12_000_000), build=build)
    placed = place_variants(variants, catalog, GeneTable(GENES, table_build))
    assert placed["genes"].to_list() == genes


def test_only_the_lead_and_its_proxies_speak_for_a_locus(catalog):
    locus = hits(("novel", 10), ("rs1", 20), ("rs2", 30))
    placed = place_variants(locus.with_columns(neg_log10_p=pl.Series([50, 45, 20])), catalog, None)
    assert placed["is_used"].to_list() == [True, True, False]


@pytest.mark.parametrize(("build", "shift"), [("GRCh38", 232_472), ("GRCh37", 0)])
def test_a_wrongly_stated_build_is_refused(catalog, build, shift):
    variants = hits(*((f"rs{n}", (n + 1) * 3_000_000 + shift) for n in range(4)), build=build)
    with pytest.raises(BiobankError, match=f"urate.tsv is said to be {build}"):
        place_variants(variants, catalog, None)


def test_a_real_gwas_without_positions_finds_fads1_by_rsid(shared_data):
    found = read_hits(
        shared_data / "genetics/metabolite_gwas/charge_arachidonic_acid_subset.tsv.gz"
    )
    described = found.with_columns(
        analyte=pl.lit("AA"), file=pl.lit("charge"), build=pl.lit(None, pl.String)
    )
    used = place_variants(described, real_catalog(shared_data), None).filter("is_used")
    assert used["chromosome"][0] == "11"
    assert "FADS1" in used["genes"].explode()
