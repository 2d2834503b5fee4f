"""The main job on real NHANES, from a faulty stand-in for CDC, then kept current by the daemon."""

import pytest
import yaml

from biobank_assets.engine.store.partitions import Store
from biobank_assets.project.loading import load_project
from biobank_assets.warehouse import Warehouse
from biobank_assets_tests.commands import biobank, browser_page, eventually, serving
from biobank_assets_tests.conftest import write_config
from biobank_assets_tests.manual.pages import blocks, queries, text
from biobank_assets_tests.stand_in import StandIn
from biobank_assets_tests.stored import size

LATE = "2015-2016"
RECIPES = queries(blocks("how-to/query.md", "sql")[0])
ALL_CAUSE = """
    SELECT n, c_index FROM survival.metrics
    WHERE disease = 'all_cause' AND arm = 'inputs' AND population = 'all'
"""


class Lab:
    """A project that was built without 2015-2016, and has been left to the daemon since."""

    def __init__(self, folder):
        self.folder = folder

    def sql(self, query):
        with Warehouse(self.folder / "data").connect() as connection:
            return connection.sql(query).pl()

    def trained_at(self):
        store = Store(self.folder / "data")
        return store.records("studies/fatty_acids/methods/lightgbm")[""].stored_at

    def imputed_in_late_release(self):
        return self.sql(f"SELECT count(*) FROM imputed.fatty_acids WHERE cycle = '{LATE}'").item()


@pytest.fixture(scope="module")
def lab(tmp_path_factory, shared_data):
    lab = Lab(tmp_path_factory.mktemp("lab"))
    study = load_project(lab.folder).config.studies["fatty_acids"]
    catalog = shared_data / "genetics/catalog/associations_2020-03-08_rebuilt.tsv.gz"
    with StandIn(shared_data / "nhanes", catalog, withheld=[LATE]) as cdc:
        config = {
            "cohorts": {"nhanes": {"kind": "nhanes"}},
            "studies": {"fatty_acids": yaml.safe_load(study.model_dump_json(exclude_unset=True))},
            "sources": {"nhanes": cdc.url, "gwas": cdc.url},
            "ui": {"check_services_cron": "* * * * *"},
        }
        write_config(lab.folder, config)
        faults = {"DEMO_G.xpt": "html", "FAS_G.xpt": 429, "BIOPRO_H.xpt": 500, "CBC_G.xpt": "cut"}
        for name, fault in faults.items():
            cdc.fail(name, fault)
        biobank("run", "-p", lab.folder)
        lab.second_run = biobank("run", "-p", lab.folder)
        lab.size = size(lab.folder / "data/store", lab.folder / "data/warehouses")
        lab.before = lab.imputed_in_late_release(), lab.sql(ALL_CAUSE)["n"][0], lab.trained_at()

        cdc.withheld.clear()
        with serving("ui", "-p", lab.folder) as lab.url:
            eventually(lab.imputed_in_late_release, seconds=1200)
            yield lab


def test_a_second_run_does_nothing(lab):
    assert lab.second_run.startswith("Everything is up to date.")


def test_the_results_take_little_disk(lab):
    assert lab.size < 240e6


def test_a_late_release_reaches_the_results_without_retraining(lab):
    imputed, scanned, trained_at = lab.before
    assert (imputed, lab.imputed_in_late_release() > 5000) == (0, True)
    assert lab.sql(ALL_CAUSE)["n"][0] > scanned + 4000
    assert lab.trained_at() == trained_at
    assert lab.sql("FROM meta.status WHERE state <> 'current'").is_empty()
    assert lab.sql("FROM meta.changes WHERE publish = 2 AND name = 'DEMO_I.xpt'").height == 1


def test_the_readme_quotes_the_clearest_corrected_ratio(lab):
    analyte, *figures = lab.sql("""
        SELECT analyte, hazard_ratio, ci_low, ci_high, measured_n, n FROM survival.associations
        WHERE study = 'fatty_acids' AND origin = 'corrected' ORDER BY p_value
    """).row(0)
    quote = " ".join(line[2:] for line in text("../README.md").splitlines() if line[:1] == ">")
    assert analyte.partition("_")[0] in quote
    assert "{:.2f} (95% CI {:.2f} to {:.2f})".format(*figures) in quote
    assert "{3:,} measured people of {4:,}".format(*figures) in quote


def test_the_control_totals_hold(lab):
    pooled = "SELECT count(*), count_if(has_pancreatic_cancer)::INT FROM nhanes.pooled"
    assert lab.sql(pooled).row(0) == (107_622, 19)
    linked = """
        SELECT count(*), count_if(is_eligible)::INT, count_if(is_dead)::INT
        FROM nhanes.mortality_cohort
    """
    assert lab.sql(linked).row(0) == (101_316, 59_064, 9_249)
    assert lab.sql("FROM meta.files WHERE status = 'failed'").is_empty()


def test_the_results_reach_the_baselines(lab):
    accuracy = """
        SELECT count(*), median(r2) FROM imputation.scores
        WHERE method = 'lightgbm' AND split = '2013-2014' AND sex = 'all'
            AND analyte IN (SELECT analyte FROM imputation.scores WHERE split = '2003-2004')
    """
    acids, median_r2 = lab.sql(accuracy).row(0)
    assert acids == 23
    assert median_r2 >= 0.51
    assert lab.sql(ALL_CAUSE)["c_index"][0] >= 0.865
    assert not lab.sql("""
        FROM genetics.phewas WHERE analyte LIKE 'arachidonic%' AND gene = 'FADS1'
            AND trait ILIKE 'red%cell distribution width'
    """).is_empty()


@pytest.mark.parametrize("recipe", RECIPES, ids=range(1, len(RECIPES) + 1))
def test_each_documented_recipe_gives_rows(lab, recipe):
    assert not lab.sql(recipe).is_empty()


def test_the_ui_shows_the_lineage(lab):
    with browser_page() as page:
        page.set_default_timeout(120_000)
        page.goto(f"{lab.url}/assets/survival/metrics?view=lineage&lineageScope=neighbors")
        page.get_by_text("scan", exact=True).first.wait_for()
        page.goto(f"{lab.url}/assets/survival/metrics")
        page.get_by_text("c_index", exact=True).first.wait_for()
        page.goto(f"{lab.url}/assets/survival/metrics?view=checks")
        page.get_by_text("survival_metrics_schema").first.wait_for()
        page.goto(f"{lab.url}/runs")
        page.get_by_text("biobank_run").first.wait_for()
