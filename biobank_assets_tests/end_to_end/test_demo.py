"""`biobank demo`, from the command to the report."""

import json
from pathlib import Path

import lxml.html
import pytest

from biobank_assets.project.dictionary import all_tables
from biobank_assets.studies.demo import write_demo
from biobank_assets.tables.dictionary import data_dictionary
from biobank_assets_tests.commands import biobank, browser_page


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    with pytest.MonkeyPatch.context() as patch:
        # A simulated project keeps its toy catalogue, whatever the user's other projects read.
        patch.setenv("BIOBANK_GWAS_SOURCE", str(folder / "absent"))
        biobank("demo", "-p", folder)
    return folder


def rows(folder, query):
    return [
        tuple(row.values())
        for row in json.loads(biobank("sql", "-p", folder, query, "--format", "json"))
    ]


def test_the_planted_truths_are_found(demo):
    verdicts = dict(
        rows(
            demo, "SELECT disease, verdict FROM marts.verdicts WHERE study = 'shared_to_metabolome'"
        )
    )
    assert verdicts.pop("planted_gain") == "improves"
    assert verdicts.pop("planted_curvature") == "explained by non-linearity"
    assert verdicts.pop("rare") == "too few events"
    assert "improves" not in verdicts.values()


def test_every_table_is_described_and_marked_as_simulated(demo):
    assert (
        rows(demo, "FROM duckdb_columns() WHERE NOT internal AND coalesce(comment, '') = ''") == []
    )
    unmarked = rows(demo, "SELECT name FROM meta.tables WHERE NOT is_simulated")
    assert unmarked == [("meta.changes",), ("meta.status",), ("meta.tables",)]


def test_a_second_demo_does_nothing_and_another_project_is_left_alone(demo, tmp_path):
    assert "Everything is up to date." in biobank("demo", "-p", demo)
    (tmp_path / "biobank.yaml").write_text("cohorts: {}")
    assert "holds another project" in biobank("demo", "-p", tmp_path, expect=1)


def test_one_cohort_can_be_run_and_reported_before_any_study(tmp_path):
    write_demo(tmp_path, "small")
    assert "Still out of date" in biobank("run", "deep", "-p", tmp_path)
    assert (tmp_path / "data/report.html").exists()


def test_the_report_draws_every_figure(demo):
    with browser_page() as page:
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto((demo / "data/report.html").as_uri())
        for fold in page.locator(".more > summary").all():
            fold.click()
        charts = page.locator(".chart:visible").all()
        for chart in charts:
            chart.scroll_into_view_if_needed()
            chart.locator("svg").first.wait_for()
        assert len(charts) > 30
        assert errors == []


def test_the_data_dictionary_is_current():
    page = Path(__file__).parents[2] / "docs/tables.md"
    assert page.read_text(encoding="utf-8") == data_dictionary(all_tables()), "Run `make docs`."


def test_the_methods_say_where_the_variants_came_from(demo):
    text = lxml.html.parse(demo / "data/report.html").getroot().text_content()
    sources = dict(rows(demo, "SELECT DISTINCT evidence, true FROM genetics.variants"))
    assert "catalog" in sources and "came from the NHGRI-EBI GWAS Catalog" in text
    assert ("PLINK 2" in text) == ("genotypes" in sources)
