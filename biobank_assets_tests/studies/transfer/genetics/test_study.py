import numpy as np
import polars as pl
import pytest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from biobank_assets.project.assembly import build_graph
from biobank_assets.project.loading import load_project
from biobank_assets.studies.transfer.genetics import demo as catalogue
from biobank_assets_tests.conftest import write_config
from biobank_assets_tests.sources.gwas.genotypes import needs_plink2, planted, unpack
from biobank_assets_tests.studies.transfer.genetics.catalogs import at, row, write_catalog

ANALYTES = ["marker", "lipid", "unknown_303"]


def curve(x):
    return x + 0.6 * np.abs(x)


def write_project(folder, *, outcomes=True, **explaining):
    """`marker` follows smoking and, as the disease does, a curve in `x`. Only visit 0 has it."""
    rng = np.random.default_rng(0)
    x, z, noise = rng.normal(size=(3, 600))
    smoking = rng.choice(["never", "current"], 600, p=[0.7, 0.3])
    deep = pl.DataFrame({"id": range(600), "x": x, "z": z, "smoking": smoking}).with_columns(
        person=pl.col("id") % 300,
        visit=pl.col("id") // 300,
        x=pl.Series(np.tile(x[:300], 2)) + pl.col("id") // 300 * 0.3 * pl.col("x"),
    )
    deep.write_csv(folder / "deep.csv")
    panel = {
        "marker": curve(x) + (smoking == "current") + 0.5 * noise,
        "lipid": z,
        "unknown_303": noise,
    }
    pl.DataFrame({"id": range(600), **panel}).head(300).write_csv(folder / "panel.csv")
    x, z = rng.normal(size=(2, 3000))
    onset, leaving = rng.exponential(20 * np.exp(-0.6 * curve(x))), rng.uniform(2, 8.4, 3000)
    followed = {"years": np.minimum(onset, leaving), "ill": onset < leaving}
    pl.DataFrame({"id": range(3000), "X": x, "Z": z, **followed}).write_csv(folder / "wide.csv")

    toy = catalogue.write(folder, ANALYTES, "marker")
    illness = {"path": "wide.csv", "time": "years", "event": "ill", "unit": "years"}
    modalities = {"clinical": {"path": "deep.csv"}, "panel": {"path": "panel.csv"}}
    study = {"kind": "transfer", "source": "deep", "target": "wide", "inputs": ["x", "z"]}
    study |= {"panel": "panel", "explaining": toy["explaining"] | explaining}
    return {
        "sources": toy["sources"],
        "cohorts": {
            "deep": {"id": "id", "person": "person", "visit": "visit", "modalities": modalities},
            "wide": {
                "id": "id",
                "modalities": {"clinical": {"path": "wide.csv", "columns": ["X", "Z"]}},
                "outcomes": {"illness": illness} if outcomes else {},
            },
        },
        "studies": {"s": study},
    }


@pytest.fixture(scope="module")
def built(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("explained")
    return build(folder, write_project(folder))


def test_the_planted_gene_and_trait_come_first_and_hold_in_the_cohort(built):
    first = built.sql("select disease, analyte, genes, trait from marts.explanations").row(0)
    assert first == ("illness", "marker", "SIM_PLANTED, SIM_1, SIM_2", catalogue.PLANTED_TRAIT)
    chains = built.sql("from genetics.phewas where analyte = 'marker' order by rank")
    assert chains.select("gene", "trait").row(0) == ("SIM_PLANTED", catalogue.PLANTED_TRAIT)
    assert chains.sort("neg_log10_p")["trait"][-1] == catalogue.COMMON_TRAIT
    [test] = built.sql("from genetics.validation where analyte = 'marker'").rows(named=True)
    assert (test["contrast"], test["n"]) == ("current against never", 300)
    assert test["q_value"] < 1e-4
    assert test["ci_low"] < 0.8 < test["ci_high"], "a shift of 1, where the SD is 1.26"


def test_what_matches_nothing_is_listed_and_annotated(built):
    unmatched = built.sql("from genetics.analytes where status = 'name matches nothing'")
    assert unmatched["analyte"].to_list() == ["unknown_303"]
    assert any("no term for 'unknown_303'" in notice for notice in built.notices)
    candidates = built.sql("from explaining.annotations order by rank")["name"]
    assert candidates.to_list() == [catalogue.PLANTED_ION, "simulated isomer"]


def test_risk_curves_equal_scikit_survivals(built):
    folder, start = built.run.project.folder, 180 / 365.25
    wide = pl.read_csv(folder / "wide.csv").filter(pl.col("years") > start)
    outcome = Surv.from_arrays(wide["ill"], wide["years"])
    model = CoxPHSurvivalAnalysis().fit(wide.select("X", "Z").to_numpy(), outcome)
    deep = pl.read_csv(folder / "deep.csv").select("x", "z").to_numpy()
    expected = np.array([1 - free([1, 5]) for free in model.predict_survival_function(deep)])
    curves = built.sql("from risk_curves.s order by participant_id::int")
    assert curves.select("risk_1y", "risk_5y").to_numpy() == pytest.approx(expected, abs=0.015)
    assert (curves["risk_8y"].count(), curves["risk_9y"].count()) == (600, 0)


def test_death_competes_in_risk_curves_though_the_study_does_not_scan_it(build, tmp_path):
    config, rng = write_project(tmp_path), np.random.default_rng(1)
    onset, death = rng.exponential([[10], [5]], (2, 3000))
    pl.read_csv(tmp_path / "wide.csv").with_columns(
        years=np.minimum(onset, death), ill=onset < death, lived=death, died=True
    ).write_csv(tmp_path / "wide.csv")
    died = {"path": "wide.csv", "time": "lived", "event": "died", "unit": "years"}
    config["cohorts"]["wide"]["outcomes"]["death"] = died
    config["studies"]["s"] |= {"outcomes": "illness", "endpoints": {"exclude_days": 0}}
    curves = build(tmp_path, config).sql("from risk_curves.s")
    assert curves.select("disease", "competing").unique().rows() == [("illness", "death")]
    # Were nobody to die first, it would be 0.63.
    assert curves["risk_10y"].mean() == pytest.approx((1 - np.exp(-3)) / 3, abs=0.025)


def test_a_panel_measured_once_is_set_against_the_risk_at_each_visit(built):
    found = built.sql("from explaining.correlations where analyte = 'marker' order by visit")
    assert found.select("visit", "n").rows() == [(0, 300), (1, 300)]
    assert 0.85 > found["partial_r"][0] > found["partial_r"][1] > 0.7
    assert built.sql("from marts.risk_markers")["analyte"][0] == "marker"


def test_the_catalogue_and_the_models_change_and_fail_apart(build, tmp_path):
    config = write_project(tmp_path)
    path = tmp_path / config["sources"]["gwas"]
    whole = path.read_text()
    path.write_text("<html>Down for maintenance</html>")
    broken = build(tmp_path, config, may_fail=True)
    assert {name.rpartition("/")[0] for name in broken.failures} == {"sources/gwas_catalog"}
    assert broken.sql("from explaining.influence")["analyte"][0] == "marker"

    path.write_text(whole)
    config["studies"]["s"]["explaining"]["genetics"]["terms"] = {"lipid": "simulated trait 1"}
    mended = build(tmp_path, config)
    assert {n for n in mended.computed if n.startswith("studies/")} == {"studies/s/genetics"}

    (tmp_path / "wide.csv").unlink()
    path.write_text(whole.replace("SIM_PLANTED", "SIM_RENAMED"))
    unscanned = build(tmp_path, may_fail=True)
    chains = unscanned.sql("from genetics.phewas where analyte = 'marker' and rank = 1")
    assert chains.select("gene", "is_stale").row(0) == ("SIM_RENAMED", False)


@pytest.mark.parametrize("change", ["genetics off", "no transfer study"])
def test_the_catalog_is_needed_only_for_a_look_up(tmp_path, change):
    config = write_project(tmp_path, genetics=change != "genetics off")
    write_config(tmp_path, config | ({} if change == "genetics off" else {"studies": {}}))
    names = [step.name for step in build_graph(load_project(tmp_path))]
    assert "cohorts/deep/cohort" in names
    assert not [name for name in names if "gwas" in name or "genetics" in name]


def test_summary_statistics_find_their_analytes_and_genes(build, tmp_path):
    genetics = {
        "summary_statistics": [{"path": "gwas/{analyte}.tsv"}],
        "genes": {"path": "genes.csv", "build": "GRCh37"},
        "terms": {"lipid": "EFO_0000000"},
    }
    config = write_project(tmp_path, outcomes=False, genetics=genetics)
    (tmp_path / "genes.csv").write_text("symbol,chr,start,end\nSIM_PLANTED,chr1,10,20\n,1,1,99\n")
    (tmp_path / "gwas").mkdir()
    for name in ("Marker", "lipid", "stranger"):
        (tmp_path / f"gwas/{name}.tsv").write_text("#CHROM\tPOS\tID\tP\n1\t15\t.\t1e-20\n")
    (tmp_path / "gwas/Marker.tsv-meta.yaml").write_text("genome_assembly: GRCh37")
    done = build(tmp_path, config)
    own = "where evidence = 'summary_statistics' order by analyte"
    assert done.sql(f"select analyte, variant, genes from genetics.variants {own}").rows() == [
        ("lipid", "1:15", None),
        ("marker", "1:15", "SIM_PLANTED"),
    ]
    assert done.sql(f"from genetics.phewas {own}, rank")["trait"][0] == catalogue.PLANTED_TRAIT
    for said in ("'stranger', which the panel lacks", "for 'gwas/lipid.tsv'", "'EFO_0000000'"):
        assert any(said in notice for notice in done.notices)

    (tmp_path / "gwas/lipid.tsv").write_text("ID\tscore\n")
    broken = build(tmp_path, may_fail=True)
    assert list(broken.failures) == ["studies/s/summary_statistics/hits"]
    stale = broken.sql("select distinct evidence from genetics.analytes where is_stale")
    assert stale["evidence"].to_list() == ["summary_statistics"]


@needs_plink2
def test_a_variant_planted_in_the_1000_genomes_leads_to_its_trait(build, shared_data, tmp_path):
    people = planted(shared_data, "rs4970383").rename({"analyte": "../planted analyte"})
    extra = {"age": np.arange(len(people)) % 50 + 20, "sex": ["F", "M"] * (len(people) // 2)}
    people.with_columns(**{name: pl.Series(v) for name, v in extra.items()}).write_csv(
        tmp_path / "p.csv"
    )
    lines = [row("gout", "PLANTED", "rs4970383", 903175), at(5, "asthma")]
    genetics = {"genotypes": {"path": unpack(shared_data, tmp_path).name, "build": "GRCh37"}}
    genetics["genotypes"]["principal_components"] = 0
    study = {"kind": "transfer", "source": "c", "target": "c", "inputs": "ancestral"}
    study |= {
        "panel": "../planted analyte",
        "methods": "ridge",
        "explaining": {"genetics": genetics},
    }
    config = {
        "sources": {"gwas": write_catalog(tmp_path / "catalog.tsv", lines).name},
        "cohorts": {"c": {"id": "id", "modalities": {"all": {"path": "p.csv"}}}},
        "studies": {"s": study},
    }
    chains = build(tmp_path, config).sql(
        "select evidence, variant, gene, trait from genetics.phewas"
    )
    assert chains.rows() == [("genotypes", "rs4970383", "PLANTED", "gout")]

    write_catalog(tmp_path / "catalog.tsv", [*lines, at(6, "asthma")])
    computed = build(tmp_path).computed
    assert "studies/s/genotypes/genetics" in computed
    assert "studies/s/genotypes/hits" not in computed
