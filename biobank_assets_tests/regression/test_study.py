"""Responses, who is analysed, what is refused, and what is shared."""

import json
import re
from dataclasses import replace

import altair
import docx
import lxml.html
import numpy as np
import polars as pl
import pyreadstat
import pytest

from biobank_assets.cohort.syntax import conditions_of
from biobank_assets.errors import BiobankError
from biobank_assets.project.build import Build
from biobank_assets.project.names import wrong_names
from biobank_assets.project.reporting import write_rows
from biobank_assets.regression import tables
from biobank_assets.regression.levels import categories, quantiles
from biobank_assets.regression.settings import Regression
from biobank_assets.regression.study import regress
from biobank_assets.report.methods import methods
from biobank_assets.report.results import read_results
from biobank_assets.stats.glm import fit_glm
from biobank_assets.studies.regression.figures import FIGURES
from biobank_assets.studies.regression.report import SECTION
from biobank_assets.survival import fit_cox
from biobank_assets_tests.real_nhanes import nhanes_cohort
from biobank_assets_tests.regression.simulated import DESIGN, N, cohort, people, studied

ESTIMATES = "regression.estimates"


@pytest.mark.parametrize(
    "conditions",
    [
        ["a > 1", "b BETWEEN 1 AND 2", "NOT c", "(d OR e AND f)"],
        ["é = 'x AND y'", '"and" > 0', "CASE WHEN a AND b THEN 1 END = 1", "band"],
        ["a AND b OR c"],
    ],
)
def test_where_is_split_into_its_conditions(conditions):
    assert conditions_of(" and ".join(conditions)) == conditions


def test_quantiles_are_equal_parts_and_keep_ties_together():
    for count in (3, 5, 7, 10):
        levels = quantiles(np.arange(210.0), np.full(210, 0.1), count)
        assert set(np.bincount(levels.of_row)) == {210 // count}
    tied = quantiles(np.array([0, 0, 0, 0, 0, 1001, 1002, 1003.0]), np.ones(8), 4)
    assert tied.names == ("Q1-Q2 (up to 0)", "Q3 (over 0 to 1000)", "Q4 (over 1000)")


def test_only_ranges_have_a_trend_and_in_their_own_order():
    ranges = categories(pl.Series(["100+", "<10", "10-99", "10-99"]))
    assert ranges.names == ("10-99", "<10", "100+")
    assert ranges.ranks[ranges.of_row].tolist() == [2, 0, 1, 1]
    assert categories(pl.Series(["1", "2", "3"])).ranks is None


def test_separation_leaves_the_ratios_that_exist():
    """Of a table of counts, whose odds ratios are known."""
    counts = {(0, 0): 40, (0, 1): 10, (1, 0): 20, (1, 1): 15, (2, 0): 30}
    level, y = np.repeat(np.array(list(counts)), list(counts.values()), axis=0).T

    def fitted(*levels):
        X = (level[:, None] == levels).astype(float)
        return fit_glm(X, y.astype(float), np.ones(len(y)), is_logistic=True)

    fit = fitted(1, 2)
    assert fit.status == "separation"
    assert fit.estimates.coef == pytest.approx([np.log(3), np.nan], nan_ok=True)
    assert fit.estimates.covariance[0, 0] == pytest.approx(1 / 40 + 1 / 10 + 1 / 20 + 1 / 15)
    assert np.isnan(fitted(0, 1).estimates.coef).all()


@pytest.mark.whole
def test_a_level_without_cases_loses_only_its_own_ratio():
    frame = people().with_columns(pl.col("ill", "died") * (pl.col("site") != "hull"))
    rows = studied(cohort(frame), responses=["ill", "death"], exposures="site")[ESTIMATES]
    assert set(rows.filter(contrast="york")["status"]) == {"ok"}
    assert set(rows.filter(contrast="hull")["status"]) == {"separation", "no events at this level"}
    others = frame.filter(pl.col("site") != "hull")
    fit = fit_cox((others["site"] == "york").to_numpy()[:, None], others["years"], others["died"])
    [crude] = rows.filter(response="death", contrast="york", adjustment="unadjusted").to_dicts()
    assert (crude["coefficient"], crude["se"]) == pytest.approx((*fit.coef, *fit.standard_errors))


@pytest.mark.whole
def test_a_level_in_one_cluster_gets_no_interval_and_sways_no_test():
    """Its residuals add up to zero there, so its mean would seem to be known exactly."""
    place = pl.when(town=0).then(pl.lit("isle")).otherwise("site")
    clinic = cohort(people().with_columns(place=place), **DESIGN)
    settings = {"responses": "pressure", "exposures": "place", "adjustments": {"age": "age"}}
    result = studied(clinic, **settings)
    statuses = dict(result[ESTIMATES]["contrast", "status"].rows())
    assert statuses == {"hull": "ok", "isle": "a level lies in one cluster", "york": "ok"}
    assert result["regression.tests"]["parameters"].item() == 2
    assert result["regression.baseline"].filter(variable="age")["p_value"].min() > 0.05
    against = studied(clinic, **settings, reference_levels={"place": "isle"})[ESTIMATES]
    assert against["estimate"].is_null().all()


@pytest.mark.whole
def test_an_order_gives_a_category_its_reference_and_its_trend():
    order = ["never", "former", "current"]
    frame = people().with_columns(rank=pl.col("smoking").replace_strict(order, [3, 4, 5]))
    settings = {"responses": "ill", "exposures": ["smoking", "rank"], "adjustments": {"a": "age"}}
    result = studied(cohort(frame), **settings, ordered={"smoking": order})
    rows = result[ESTIMATES].filter(exposure="smoking")
    assert rows["reference", "contrast"].rows() == [("never", "former"), ("never", "current")]
    trend = result["regression.tests"].filter(test="trend")["p_value"].item()
    assert trend == pytest.approx(result[ESTIMATES].filter(contrast="per unit")["p_value"].item())


def test_a_pair_without_a_weight_leaves_the_others_and_no_release_is_imputed(shared_data):
    nhanes = nhanes_cohort(shared_data, "2011-2012")
    study = Regression(
        cohort="nhanes", responses="insulin_uu_ml", exposures=["caffeine_umol_l", "waist_cm"]
    )
    statuses = dict(regress(nhanes, study).tables()[tables.ESTIMATES]["exposure", "status"].rows())
    assert statuses["waist_cm"] == "ok" and "No valid weight" in statuses["caffeine_umol_l"]
    changes = {"exposures": ("waist_cm",), "covariates": ("crp_mg_l",), "missing": "impute"}
    both = nhanes_cohort(shared_data, "2009-2010", "2011-2012")
    found = regress(both, study.model_copy(update=changes | {"imputations": 2})).tables()
    assert set(found[tables.ESTIMATES]["releases"]) == {"2009-2010"}
    assert "in a release without crp_mg_l" in found[tables.EXCLUSIONS]["reason"]


@pytest.mark.whole
def test_composites_an_end_of_follow_up_and_prevalent_disease():
    onset = np.random.default_rng(3).exponential(25, N) - 2
    frame = people().select("id", "age", "x", "years", "died", onset=onset)
    frame = frame.with_columns(
        gout_years=pl.min_horizontal("onset", "years"), has_gout=pl.col("onset") <= pl.col("years")
    )
    given = {"frame": frame, "unit": "years"}
    outcomes = {
        "death": given | {"time": "years", "event": "died"},
        "gout": given | {"time": "gout_years", "event": "has_gout"},
    }
    clinical = {"clinical": {"frame": frame, "columns": ["age", "x"]}}
    result = studied(
        cohort(frame, modalities=clinical, outcomes=outcomes),
        responses=["either", "prevalent"],
        composites={"either": ["gout", "death"]},
        endpoints={"cap_years": 5},
        exposures="x",
        adjustments={"none": []},
    )
    rows = {row["response"]: row for row in result[ESTIMATES].filter(form="unit").to_dicts()}
    free = frame.filter(pl.col("onset") > 0)
    event = (free["has_gout"] | (free["died"] == 1)) & (free["gout_years"] <= 5)
    fit = fit_cox(free[["x"]], free["gout_years"].clip(upper_bound=5), event)
    expected = len(free), event.sum(), pytest.approx(fit.coef[0])
    assert tuple(rows["either"][name] for name in ("n", "events", "coefficient")) == expected
    had = rows["prevalent_gout"]
    assert (had["measure"], had["n"], had["events"]) == ("odds_ratio", N, N - len(free))


@pytest.mark.whole
def test_a_modality_s_analytes_are_responses_to_a_label():
    frame = people().with_columns(group=pl.col("ill").replace_strict({0: "control", 1: "case"}))
    modalities = {"clinical": ["age", "sex"], "panel": ["crp", "pressure", "site"]}
    clinic = cohort(
        frame,
        modalities={name: {"frame": frame, "columns": c} for name, c in modalities.items()},
        labels={"group": {"frame": frame, "column": "group"}},
    )
    result = studied(clinic, responses=["panel", "group"], exposures=["group", "age"])
    crude = result[ESTIMATES].filter(adjustment="unadjusted")
    [crp] = crude.filter(response="crp", exposure="group").to_dicts()
    means = dict(frame.group_by("group").agg(pl.col("crp").log().mean()).rows())
    assert crp["estimate"] == pytest.approx(means[crp["contrast"]] - means[crp["reference"]])
    modelled = dict(crude.select("response", "modelled").rows())
    assert modelled == {"crp": "log", "pressure": None, "group": "case"}
    named = {"reference_levels": {"group": "case"}, "responses": ["group", "death"]}
    assert "control" in studied(clinic, exposures="age", **named)[ESTIMATES]["modelled"]
    assert any("'site' cannot be responses" in notice for notice in result.notices)


@pytest.mark.whole
def test_the_default_covariates_leave_out_what_defines_the_response():
    clinic = cohort(people().rename({"pressure": "bmi"}))
    rows = studied(clinic, terms={"heavy": "bmi > 125"}, responses="heavy", exposures="x")
    assert set(rows[ESTIMATES]["adjusted_for"]) == {"", "age, sex"}
    index = {"terms": {"index": "age * x / bmi"}, "responses": "ill", "exposures": "index"}
    for named, kept in (({}, "age, sex"), ({"covariates": ["age", "bmi"]}, "age, bmi")):
        assert set(studied(clinic, **index, **named)[ESTIMATES]["adjusted_for"]) == {"", kept}


@pytest.mark.whole
def test_codes_of_1_and_2_are_categories_and_a_label_is_not_its_outcome():
    frame = people().with_columns(coded=(pl.col("x") > 0) + 1, told=pl.col("ill"))
    clinic = cohort(
        frame,
        modalities={"clinical": {"frame": frame, "columns": ["age", "coded"]}},
        labels={"death": {"frame": frame, "column": "told"}},
    )
    result = studied(clinic, responses="labels.death", outcomes="death", exposures="coded")
    rows = result[ESTIMATES].select("response", "measure", "contrast", "reference").unique()
    expected = {("death", "hazard_ratio", "2", "1"), ("labels.death", "odds_ratio", "2", "1")}
    assert set(rows.rows()) == expected
    assert result["meta.analyses"]["n"].item() == N


@pytest.fixture(scope="module")
def clinic():
    return cohort(people()[:400].with_columns(coded=pl.col("ill") + 1))


@pytest.mark.whole
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"responses": "site"}, "has 3 classes"),
        ({"responses": "sex"}, "which class .* is not a case"),
        ({"responses": "coded"}, "which class .* is not a case"),
        ({"responses": "presure"}, "Did you mean 'pressure'"),
        ({"responses": "death", "terms": {"death": "ill"}}, "both an outcome and a column"),
        ({"responses": "ill", "strata": "site"}, "are for Cox models"),
        ({"responses": "ill", "subgroups": "age"}, "is a number"),
        (
            {"where": "income_told IS NULL", "covariates": "income_told", "missing": "impute"},
            "cannot be imputed",
        ),
        (
            {"terms": {"births": "if(sex = 'male', NULL, age)"}, "missing": "impute"}
            | {"covariates": ["sex", "births"]},
            "whose sex is male has 'births'",
        ),
        ({"covariates": "site", "ordered": {"site": ["hull", "york"]}}, "lacks .* 'leeds'"),
        ({"composites": {"any": ["death", "gout"]}}, "no outcome 'gout'"),
        ({"adjustments": {"a": "age"}, "covariates": "sex"}, "give only one"),
    ],
)
def test_settings_that_could_mislead_are_refused(clinic, settings, message):
    with pytest.raises(BiobankError, match=message):
        studied(clinic, exposures="x", **settings)


@pytest.fixture(scope="module")
def built(build, tmp_path_factory):
    """One person lives in Zennor, and has an extreme CRP. `where` empties a PSU."""
    folder, is_first = tmp_path_factory.mktemp("regression"), pl.col("id") == 0
    frame = people().with_columns(
        pl.when(is_first).then(pl.lit("Zennor")).otherwise("site").alias("site"),
        pl.when(is_first).then(987.6).otherwise("crp").alias("crp"),
        pl.col("income").alias("=1+1 <b>"),
        is_listed=pl.col("town") != 3,
        **{f"m{number}": pl.col("x").shuffle(number) for number in range(9)},
    )
    frame.write_csv(folder / "people.csv")
    columns = ["age", "sex", "site", "x", "crp", "ill", "pressure", "is_listed", "=1+1 <b>"]
    modalities = {"clinical": columns, "panel": [f"m{number}" for number in range(9)]}
    settings = DESIGN | {
        "id": "id",
        "modalities": {m: {"path": "people.csv", "columns": c} for m, c in modalities.items()},
        "outcomes": {"death": {"path": "people.csv", "time": "years", "event": "died"}},
    }
    settings["outcomes"]["death"]["unit"] = "years"
    study = {"kind": "regression", "cohort": "c", "responses": ["ill", "pressure", "death"]}
    paper = {"exposures": ["crp", "site"], "adjustments": {"full": ["age", "=1+1 <b>"]}}
    paper |= {
        "quantiles": 4,
        "splines": True,
        "subgroups": ["sex", "site"],
        "where": "is_listed = 1",
    }
    studies = {"paper": study | paper, "scan": study | {"exposures": "panel"}}
    built = build(folder, {"cohorts": {"c": settings}, "studies": studies})
    built.run.write_report()
    return built


@pytest.mark.whole
def test_every_figure_has_rows_and_plots_what_it_selects(built):
    page = lxml.html.parse(built.run.project.report)
    captions = set(page.xpath("//figcaption/p/text()"))
    assert [figure.title for figure in FIGURES if figure.caption not in captions] == []
    for figure in (figure for figure in FIGURES if figure.chart):
        altair.Chart.from_dict(figure.spec)
    for script in page.xpath("//section[starts-with(@id, 'study')]//figure/script/text()"):
        figure = json.loads(script)
        fields = set(re.findall(r'"field": "(\w+)"', json.dumps(figure["spec"])))
        assert fields and fields <= set(figure["views"][0]["columns"])


@pytest.mark.whole
def test_nothing_that_is_shared_describes_one_person(built):
    project = built.run.project
    assert "Zennor" in built.sql("FROM regression.baseline")["level"]
    word = docx.Document(project.report.with_name("report-tables.docx")).element.xml
    sections = lxml.html.parse(project.report).xpath("//section[starts-with(@id, 'study')]")
    for text in (word, "".join(section.text_content() for section in sections)):
        assert "zennor" not in text.lower() and "987.6" not in text and "york" in text.lower()
    tests = built.sql("FROM regression.tests WHERE test = 'interaction'")
    assert set(tests["across"]) == {"sex", "site"} and tests["p_value"].min() > 1e-4
    assert not tests["p_value"].has_nulls()
    assert "are suppressed" in word and "=1+1 &lt;b&gt;" in word and "(n = 1)" not in word


@pytest.mark.whole
@pytest.mark.parametrize("smallest", [400, 10_000])
def test_the_paper_can_do_without_its_numbers(built, smallest):
    project = built.run.project
    project = replace(project, config=project.config.model_copy(update={"smallest_cell": smallest}))
    with read_results(project) as results:
        for name in project.config.studies:
            written = [*SECTION.paper(results, name), SECTION.found(results, name)]
            assert "None" not in f"{written} {methods(results, name, SECTION)}"


@pytest.mark.whole
def test_the_rows_keep_a_psu_that_has_nobody(built, tmp_path):
    assert len(write_rows(built.run.project, tmp_path)) == 6
    rows = pl.read_csv(tmp_path / "paper-death-crp.csv")
    empty = rows.filter(is_analysed=0)
    assert empty["design_psu", "design_weight", "crp"].rows() == [(3, 0, None)]
    assert len(rows) - 1 == (people()["town"] != 3).sum() and "'=1+1 <b>" in rows.columns
    for_stata, about = pyreadstat.read_dta(tmp_path / "paper-death-crp.dta")
    assert about.column_names_to_labels["v__1_1__b_"] == "=1+1 <b>"
    assert for_stata["response_value"].sum() == rows["response_value"].sum()


@pytest.mark.whole
def test_a_dry_run_knows_outcomes_from_misspelt_responses(built):
    run: Build = built.run
    selected = {step.name for step in run.graph}
    assert wrong_names(run, selected) == {}
    studies = run.project.config.studies
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(studies, "scan", studies["scan"].model_copy(update={"responses": ("il",)}))
        assert "Did you mean 'ill'" in wrong_names(run, selected)["scan"]
