import numpy as np
import polars as pl
import pytest

from biobank_assets.studies.transfer.genetics.look_up import look_up
from biobank_assets_tests.studies.transfer.genetics.catalogs import (
    R_VALUES,
    at,
    catalog_of,
    real_catalog,
    row,
)


def chains(findings, **where):
    return set(findings.phewas.filter(**where).select("gene", "trait").rows())


def test_every_analyte_gets_a_status(tmp_path):
    catalog = catalog_of(
        tmp_path,
        [
            at(1, "urate measurement"),
            at(2, "serine measurement", p_value="1E-6"),
            row("glycine measurement", "", "probe7", "", chromosome=""),
        ],
    )
    found = look_up(["uric_acid_mg_dl", "Serine", "glycine", "^.*$"], catalog, {})
    assert found.analytes.select("status", "terms").rows() == [
        ("ok", "urate measurement"),
        ("no significant variant", "serine measurement"),
        ("no gene", "glycine measurement"),
        ("name matches nothing", None),
    ]
    assert found.phewas.is_empty()


def test_chosen_terms_replace_those_of_the_name(tmp_path):
    lines = [at(1, "urate measurement"), at(2, "serine measurement"), at(3, "glycine measurement")]
    chosen = {"urate": ["T_serine_measurement", "Glycine measurement"]}
    found = look_up(["urate"], catalog_of(tmp_path, lines), chosen)
    assert found.variants["genes"].to_list() == ["G2", "G3"]


def test_an_analyte_is_found_in_the_text_of_a_broad_term_but_not_in_an_interaction(tmp_path):
    broad = "blood metabolite measurement"
    lines = [
        at(1, broad, qualifier="(serine)"),
        at(2, broad, reported_trait="Metabolite levels (serine)"),
        at(3, [broad, "serine measurement"]),
        at(4, broad, qualifier="(serine/glycine)"),
        at(5, "asthma", qualifier="(serine)"),
        at(6, ["serine measurement", "vital capacity"]),
        at(1, "gout"),
        at(1, ["smoking status measurement", "systolic blood pressure"]),
    ]
    found = look_up(["serine"], catalog_of(tmp_path, lines), {})
    assert found.variants["genes"].to_list() == ["G1", "G2", "G3"]
    assert chains(found) == {("G1", "gout")}


def test_enrichment_equals_fishers_test_in_r_and_outranks_a_smaller_p(tmp_path):
    lines = [at(n, "urate measurement") for n in (1, 2, 3)]
    lines += [at(n, "gout") for n in (1, 2, 9)]
    lines += [at(n, "height", p_value="1E-300") for n in range(1, 31)]
    lines += [at(n, "asthma") for n in range(40, 45)]
    traits = look_up(["urate"], catalog_of(tmp_path, lines), {}).traits
    assert traits.select("trait", "trait_rank", "loci").rows() == [("gout", 1, 2), ("height", 2, 3)]
    assert traits["p_value"].to_list() == pytest.approx(R_VALUES["fisher"])
    assert traits["q_value"].to_list() == pytest.approx(R_VALUES["fisher_q"])
    assert traits["enrichment"][0] == pytest.approx(2 / (3 * 5 / 38))


def test_neighbouring_genes_are_one_locus(tmp_path):
    lines = [
        row(trait, f"G{n}", f"rs{n}", 1000 * n)
        for trait in ("urate measurement", "gout")
        for n in (1, 2, 3)
    ]
    found = look_up(["urate"], catalog_of(tmp_path, lines), {})
    assert (found.phewas.height, found.traits["loci"].item()) == (3, 1)


def test_nothing_is_enriched_where_traits_fall_at_random_on_genes_of_unequal_fame(tmp_path):
    rng = np.random.default_rng(0)
    fame = rng.lognormal(size=500)

    def scattered(label, genes):
        return [at(n, label) for n in rng.choice(500, genes, replace=False, p=fame / fame.sum())]

    analytes = [f"analyte {n}" for n in range(60)]
    lines = [line for name in analytes for line in scattered(name, 12)]
    lines += [line for n in range(100) for line in scattered(f"trait {n}", rng.integers(3, 120))]
    traits = look_up(analytes, catalog_of(tmp_path, lines), {}).traits
    assert (traits["p_value"] < 0.05).sum() < 0.05 * 60 * 159
    assert traits.filter(pl.col("q_value") < 0.05)["analyte"].n_unique() <= 3


@pytest.fixture(scope="module")
def real(shared_data):
    analytes = ["arachidonic_acid_umol_l", "paraxanthine_umol_l", "homocysteine_umol_l", "urate"]
    return look_up([*analytes, "DHA", "lycopene_ug_dl"], real_catalog(shared_data), {})


def test_arachidonic_acid_leads_through_fads1_to_red_cell_distribution_width(real):
    chain = real.phewas.filter(
        analyte="arachidonic_acid_umol_l", gene="FADS1", trait="red blood cell distribution width"
    )
    assert chain["variant"].item() == "rs174547"
    assert chain["neg_log10_p"].item() == pytest.approx(-np.log10(5e-185))


def test_caffeine_metabolites_lead_to_smoking_and_homocysteine_does_not(real):
    assert chains(real, analyte="paraxanthine_umol_l") >= {
        ("CYP2A6", "cigarettes per day measurement"),
        ("CYP2A6", "smoking cessation"),
    }
    assert real.phewas.filter(analyte="paraxanthine_umol_l")["is_group"].all()
    traits = real.phewas.filter(analyte="homocysteine_umol_l", gene="MTHFR")["trait"]
    assert "systolic blood pressure" in traits
    assert not traits.str.contains("smok|cigarette|nicotine").any()


def test_known_genes_and_traits_come_out(real):
    assert "ELOVL2" in real.variants.filter(analyte="DHA", variant="rs2236212")["genes"].item()
    assert "BCO1" in real.variants.filter(analyte="lycopene_ug_dl")["genes"][0]
    assert {"hyperuricemia", "gout"} <= set(real.traits.filter(analyte="urate")["trait"][:5])
