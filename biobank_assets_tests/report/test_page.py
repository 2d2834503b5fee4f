import io
import json
import re
import unicodedata
import xml.etree.ElementTree as ElementTree
from functools import partial

import altair
import lxml.html
import polars as pl
import pytest
import vl_convert
from pypdf import PdfReader

from biobank_assets.errors import BiobankError
from biobank_assets.project.reporting import sections, write_report
from biobank_assets.report.charts import dots
from biobank_assets.report.figure import Figure
from biobank_assets.report.labels import Labels
from biobank_assets.report.query import Query
from biobank_assets.tables import meta
from biobank_assets.warehouse import Warehouse
from biobank_assets.warehouse.sql import connect
from biobank_assets_tests.commands import biobank, browser_page
from biobank_assets_tests.report.invented import (
    CURVES,
    DECLARED,
    MARKUP,
    PROJECT,
    SECRET,
    invent,
    published,
)

SECTIONS = sections(PROJECT).values()
FIGURES = list(dict.fromkeys(figure for section in SECTIONS for figure in section.figures))
METRICS = DECLARED["survival.metrics"]
BLEMISHES = """charts => charts.flatMap(chart => {
    const all = selector => [...chart.querySelectorAll(selector)];
    const box = text => text.getBoundingClientRect(), frame = box(chart.querySelector("svg"));
    const isOutside = ({ left, right, top, bottom }) => 2 < Math.max(
        frame.left - left, right - frame.right, frame.top - top, bottom - frame.bottom
    );
    const faults = {
        "an empty entry": all(".role-legend-label text").filter(text => !text.textContent.trim()),
        "a cut label": all("text").filter(
            text => text.textContent.endsWith("…") || (box(text).width && isOutside(box(text)))
        ),
    };
    const title = chart.closest("figure").querySelector(".title").textContent;
    return Object.keys(faults).filter(name => faults[name].length).map(name => `${title}: ${name}`);
})"""


@pytest.fixture(scope="module")
def report(whole):
    write_report(whole, whole.report)
    return whole.report


def written(project, **options):
    write_report(project, project.report, **options)
    return lxml.html.parse(project.report).getroot()


def marks(page, owner):
    """The marks of a study's heading, then those of each of its figures."""
    headings = page.xpath(f"//section[@id='study-{owner}']//*[self::h3 or self::h4]")
    return [[mark.text for mark in heading.find_class("mark")] for heading in headings]


def test_every_figure_has_rows_in_a_warehouse_of_the_declared_tables(report):
    captions = set(lxml.html.parse(report).xpath("//figcaption/p/text()"))
    assert [figure.title for figure in FIGURES if figure.caption not in captions] == []


def test_every_chart_is_valid_and_plots_only_what_its_sql_selects(report):
    for figure in FIGURES:
        if figure.chart:
            altair.Chart.from_dict(figure.spec)
    computed = {"value", "place", "best", "rank", "analyte_y", "gene_y", "trait_y", "drawn"}
    computed |= {"low", "high"}
    for script in lxml.html.parse(report).xpath("//figure/script/text()"):
        figure = json.loads(script)
        fields = set(re.findall(r'"field": "(\w+)"', json.dumps(figure["spec"])))
        assert fields and fields - computed <= set(figure["views"][0]["columns"])


def test_the_page_draws_offline_and_keeps_names_as_text(report):
    with browser_page() as page:
        complaints, requests = [], []
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report.as_uri())
        charts, drawn = page.locator(".chart"), page.locator(".chart[data-state=drawn]")
        assert page.locator(".chart[data-state]").count() < 5 < charts.count()

        first = page.locator("figure").first
        first.scroll_into_view_if_needed()
        first.locator(".mark-symbol.role-mark path").last.hover(force=True)
        assert "Hazard ratio" in page.locator("#vg-tooltip-element").inner_text()

        page.evaluate("window.print = () => document.body.classList.add('printed')")
        page.locator("#print").click()
        page.locator("body.printed").wait_for(timeout=120_000)
        assert drawn.count() == charts.count()
        assert page.locator(".chart:not(:has(.role-mark > *))").count() == 0
        assert charts.evaluate_all(BLEMISHES) == []

        forest = page.locator("figure", has_text="measured, imputed and shuffled")
        before = forest.locator(".chart").inner_html()
        forest.locator("select").select_option(index=1)
        page.wait_for_function("!document.querySelector('[data-state=drawing]')")
        assert forest.locator(".chart").inner_html() != before

        table = page.locator("figure", has_text="Who was analysed")
        table.locator("select").select_option(index=2)
        assert table.locator(".view").nth(2).is_visible()
        assert table.locator("table:visible").count() == 1

        with page.expect_download() as saved:
            page.locator("figure", has_text="Confusion matrix").locator("button.svg").click()
        words = " ".join(ElementTree.parse(saved.value.path()).getroot().itertext())
        assert "Confusion matrix" in words and "SIMULATED DATA" in words and "<img" in words

        with page.expect_download() as saved:
            page.locator("#workbook").click()
        assert (
            saved.value.path().read_bytes() == report.with_name("report-tables.xlsx").read_bytes()
        )

        assert page.locator("img").count() == 0 and page.title() == "a <b> project: results"
        assert MARKUP in page.locator("#study-carry-over table").first.inner_text()
        assert MARKUP in page.locator(".method").first.inner_text()
        assert complaints == []
        assert [url for url in requests if not url.startswith("blob:")] == [report.as_uri()]


def test_each_study_leads_with_one_figure_and_folds_the_rest(report):
    page = lxml.html.parse(report).getroot()
    leads = [s.xpath("./figure//*[@class='title']/text()") for s in page.xpath("//section")]
    assert leads[0] == ["Corrected hazard ratios"] and max(map(len, leads)) == 1
    assert page.xpath("//details[@class='more']") and not page.xpath("//*[@class='more'][@open]")


def test_age_bands_are_in_order(tmp_path):
    bands = {"grouped_by": ["age"], "subgroup": ["60 and over", "under 40", "40 to 59"]}
    names = "imputation.scores", "imputation.subgroups"
    page = written(published(tmp_path, {name: invent(DECLARED[name], **bands) for name in names}))
    [script] = page.xpath("//figure[.//*[text()='Accuracy in subgroups']]/script/text()")
    drawn = dict.fromkeys(json.loads(script)["views"][0]["columns"]["subgroup"])
    assert list(drawn) == ["all", "age under 40", "age 40 to 59", "age 60 and over"]


def test_axes_name_their_quantity():
    vague = {"Difference", "Predicted", "Observed", "Share", "Years", "Percent", "SDs", "r"}
    for figure in (figure for figure in FIGURES if figure.chart):
        titles = set(re.findall(r'"title": "([^"]*)"', json.dumps(figure.spec)))
        assert not titles & vague, figure.title


@pytest.mark.whole
def test_a_saved_chart_has_whole_labels_marks_what_it_clips_and_lists_no_absent_level():
    long = "Docosapentaenoic acid, 22:5 n-3, as a share of all the fatty acids in fasting serum"
    rows = pl.DataFrame({"name": [long, "b"], "r2": [0.4, -7.0], "test": "kept"})
    colors = {"kept": "red", "dropped": "grey"}
    chart = partial(dots, "name", "r2", "R²", color="test", colors=colors, has_interval=False)
    figure = Figure("Title", "", "", partial(chart, floor=-0.5))
    spec = figure.standalone(figure.views(rows, Labels())[0], [])
    drawn = ElementTree.fromstring(vl_convert.vegalite_to_svg(spec))
    words = [text for text in drawn.itertext() if text.strip()]
    assert long in words and "kept" in words and "dropped" not in words and "−7" not in words
    assert "Triangles lie below −0.5" in words
    points = [p.get("d") for p in drawn.iterfind(".//*[@aria-roledescription='point']")]
    assert ["A" in outline for outline in points] == [True, False], "a circle, then a triangle"
    unclipped = figure.standalone(figure.views(rows.head(1), Labels())[0], [])
    assert "Triangles" not in vl_convert.vegalite_to_svg(unclipped)
    assert vl_convert.vegalite_to_png(unclipped).startswith(b"\x89PNG")


@pytest.mark.whole
@pytest.mark.parametrize("colours", [1, 2, 7])
def test_dodged_points_are_centred_on_a_row_that_has_room_for_its_label(colours):
    rows = pl.DataFrame(
        {"name": name, "arm": str(arm), "c": 0.7, "ci_low": 0.6, "ci_high": 0.8}
        for name in "ab"
        for arm in range(colours)
    )
    figure = Figure("Title", "", "", partial(dots, "name", "c", "C", color="arm"))
    svg = vl_convert.vegalite_to_svg(figure.standalone(figure.views(rows, Labels())[0], []))
    points = ElementTree.fromstring(svg).iterfind(".//*[@aria-roledescription='point']")
    heights = [float(re.search(r",([\d.]+)", point.get("transform"))[1]) for point in points]
    row = heights[colours] - heights[0]
    assert row >= 20 and sum(heights[:colours]) / colours == pytest.approx(row / 2, abs=1)
    assert heights[colours - 1] < row - 5


@pytest.mark.whole
@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_every_column_of_the_verdicts_reaches_the_paper(report, paper):
    with browser_page() as page:
        page.goto(report.as_uri())
        table = page.locator("figure", has_text="The figures behind each verdict")
        cells = table.locator("thead th, tbody tr:first-child td").all_text_contents()
        page.evaluate(
            "figure => document.querySelector('main').replaceChildren(figure)",
            table.element_handle(),
        )
        margin = dict.fromkeys(("left", "right"), "1in")
        printed = PdfReader(io.BytesIO(page.pdf(format=paper, margin=margin))).pages[0]
    text = "".join(unicodedata.normalize("NFKC", printed.extract_text()).split())
    assert len(cells) > 16 and [cell for cell in cells if "".join(cell.split()) not in text] == []


def test_the_sql_that_is_shown_runs_as_it_stands(whole, report):
    queries = lxml.html.parse(report).xpath("//figure//pre/text()")
    with Warehouse(whole.data).connect() as connection:
        assert all(connection.sql(query).fetchall() for query in queries)
    assert len(queries) >= len(FIGURES)


def test_no_participant_is_in_the_page(report):
    assert SECRET not in report.read_text(encoding="utf-8")
    read = {table for figure in FIGURES for table in Query.of(figure.sql, "carry-over").tables}
    of_people = {t for t in read if not t.startswith("marts.") and t not in DECLARED}
    assert of_people == {CURVES.name}
    assert not any(DECLARED[table].is_person_level for table in read & set(DECLARED))


def test_risk_curves_of_a_few_people_are_not_drawn(tmp_path):
    curves = invent(CURVES, participant_id=list("abcdef")).with_columns(risk_1y=0.1)
    assert not written(published(tmp_path, {CURVES.name: curves})).xpath("//figure")


def test_key_figures_read_their_own_table_alone():
    assert {len(f.tables) for section in SECTIONS for f in section.key_figures} == {1}


def test_only_what_is_simulated_is_marked(report):
    page = lxml.html.parse(report).getroot()
    assert set(map(tuple, marks(page, "classes"))) == {("Simulated data",)}
    assert not any(marks(page, "future"))
    assert "classes, invented" in page.find_class("banner")[0].text_content()


def test_stale_rows_mark_their_own_study_and_figures_but_quote_no_error(tmp_path):
    associations = DECLARED["survival.associations"]
    failed = {"asset": "studies/scan/scan", "partition": "x", "state": "failed", "reason": SECRET}
    frames = {
        METRICS.name: pl.concat(
            [invent(METRICS, study=["scan"], is_stale=[True]), invent(METRICS, study=["usual"])]
        ),
        associations.name: invent(associations, study=["scan"]),
        meta.STATUS.name: meta.STATUS.from_rows([failed]),
    }
    page = written(published(tmp_path, frames))
    assert marks(page, "scan") == [["Out of date"], ["Out of date"], []]
    assert marks(page, "usual") == [[], []]
    assert "studies/scan/scan" in page.text_content() and SECRET not in page.text_content()


def test_600_diseases_are_cut_to_what_can_be_read_and_the_page_says_so(tmp_path):
    words = {"disease": [f"disease_{n}" for n in range(600)], "analyte": list(map(str, range(40)))}
    names = ("survival.metrics", "survival.comparisons", "survival.associations")
    project = published(tmp_path, {name: invent(DECLARED[name], **words) for name in names})
    page = written(project)
    text = page.text_content()
    assert "The first 30 of 600 are shown." in text and "The first 60 of 600 choices" in text
    assert len(page.xpath("//figure[.//*[text()='Verdicts']]//tbody/tr")) == 600
    assert sum(map(len, page.xpath("//figure/script/text()"))) < 500_000


def test_an_analysts_lock_and_tables_make_no_difference(tmp_path):
    project = published(tmp_path, {METRICS.name: invent(METRICS, study=["scan"])})
    before = written(project).xpath("//figure/script/text()")
    with connect(project.warehouse.resolve()) as analyst:
        analyst.execute(f"CREATE TABLE mine AS SELECT '{SECRET}' AS id")
        assert written(project).xpath("//figure/script/text()") == before != []


def test_a_mart_that_was_replaced_is_named(tmp_path):
    project = published(tmp_path, {"marts.verdicts": pl.DataFrame({"study": ["carry-over"]})})
    with pytest.raises(BiobankError, match=r"cannot read marts\.verdicts .* keep its columns"):
        written(project)


def test_the_command_marks_what_has_changed_since_the_run(build, tmp_path):
    rows = "".join(f"{SECRET}-{n},{40 + n % 30},{20 + n % 7}\n" for n in range(50))
    (tmp_path / "clinical.csv").write_text(f"id,age,bmi\n{rows}")
    cohort = {"id": "id", "modalities": {"clinical": {"path": "clinical.csv"}}}
    build(tmp_path, {"cohorts": {"clinic": cohort, "other": cohort}})
    changed = (tmp_path / "biobank.yaml").read_text().replace("other: *id001", "")
    new = "  other: {id: id, modalities: {clinical: {path: clinical.csv, columns: age}}}\nsources:"
    (tmp_path / "biobank.yaml").write_text(changed.replace("sources:", new))

    page = tmp_path / "for sharing" / "results.html"
    assert "out of date: other." in biobank("report", "-p", tmp_path, "-o", page)
    text = lxml.html.parse(page).getroot().text_content()
    assert "50 samples are studied." in text and "have changed for other." in text
    assert SECRET not in text and page.with_name("results-tables.xlsx").exists()


def test_bad_requests_are_refused_in_a_line(whole, tmp_path):
    with pytest.raises(BiobankError, match=r"ends in \.html"):
        write_report(whole, tmp_path / "tables.xlsx")
    empty = type(whole)(tmp_path, whole.config)
    with pytest.raises(BiobankError, match="`biobank run` builds it"):
        write_report(empty, empty.report)
    assert list(tmp_path.iterdir()) == []
