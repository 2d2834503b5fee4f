"""Every form, test and table of a regression, against R on a simulated survey."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats

from biobank_assets.stats.wald import Estimates
from biobank_assets_tests.regression.simulated import DESIGN, N, cohort, people, studied

R = json.loads(Path(__file__).with_name("reference.json").read_bytes())
FREEDOM = R["degrees_of_freedom"]
MEASURES = {"ill": "odds_ratio", "pressure": "difference", "death": "hazard_ratio"}
pytestmark = pytest.mark.whole


@pytest.fixture(scope="module")
def results():
    settings = {
        "responses": list(MEASURES),
        "exposures": ["x", "crp", "site"],
        "adjustments": {"full": ["age", "sex", "income"]},
        "quantiles": 3,
        "splines": True,
        "subgroups": "sex",
        "table_one": {"by": "smoking", "columns": "income_told"},
    }
    designs = {"survey": DESIGN, "plain": {}}
    return {name: studied(cohort(**design), **settings) for name, design in designs.items()}


def assert_as_in_r(rows, expected):
    for column in ("coefficient", "se"):
        assert rows[column].to_list() == pytest.approx(expected[column], rel=1e-6)


def adjusted_wald(chi_squared, k):
    return stats.f.sf(chi_squared / k * (FREEDOM - k + 1) / FREEDOM, k, FREEDOM - k + 1)


@pytest.mark.parametrize("design", ["survey", "plain"])
@pytest.mark.parametrize("response", MEASURES)
class TestAgainstR:
    def test_contrasts(self, results, design, response):
        rows = results[design]["regression.estimates"].filter(response=response)
        expected = R[design][response]
        assert set(rows["measure"]) == {MEASURES[response]} and set(rows["status"]) == {"ok"}
        forms = {"unit": "x", "sd": "crp", "category": "site", "quantile": "x", "trend": "x"}
        for form, exposure in forms.items():
            assert_as_in_r(
                rows.filter(subgroup="all", form=form, exposure=exposure), expected[form]
            )
        assert_as_in_r(rows.filter(subgroup="sex=male", form="unit", exposure="x"), expected["men"])
        assert rows.filter(form="sd").unique(["exposure", "sd"]).height == 2

    def test_tests(self, results, design, response):
        tests = results[design]["regression.tests"].filter(response=response)
        for name, (exposure, form, test) in {
            "category": ("site", "category", "overall"),
            "trend": ("x", "trend", "trend"),
            "non_linearity": ("x", "spline", "non_linearity"),
            "interaction": ("x", "sd", "interaction"),
            "interaction_by_level": ("site", "category", "interaction"),
        }.items():
            [row] = tests.filter(exposure=exposure, form=form, test=test).to_dicts()
            statistic, k = R[design][response][name]["chi_squared"], row["parameters"]
            assert row["chi_squared"] == pytest.approx(statistic, rel=1e-6)
            if design == "survey":
                assert row["p_value"] == pytest.approx(adjusted_wald(statistic, k), rel=1e-5)
            elif response != "pressure":
                assert row["p_value"] == pytest.approx(stats.chi2.sf(statistic, k), rel=1e-4)

    def test_the_spline_s_curve(self, results, design, response):
        curve = results[design]["regression.splines"].filter(response=response, exposure="x")
        expected = R[design][response]
        assert list(map(float, curve["knots"][0].split(", "))) == expected["knots"]
        figures = curve.filter(pl.col("value").is_in([-1.0, 2.0]))["estimate", "ci_high"].to_numpy()
        value, high = (figures if response == "pressure" else np.log(figures)).T
        freedom = FREEDOM if design == "survey" else N - 7 if response == "pressure" else np.inf
        assert set(curve["reference"]) == {0.15}
        assert value == pytest.approx(expected["spline"]["coefficient"], rel=1e-6)
        se = (high - value) / stats.t.ppf(0.975, freedom)
        assert se == pytest.approx(expected["spline"]["se"], rel=1e-6)
        assert people()["x"].sort()[50] < curve["value"].min()

    def test_p_values_follow_the_degrees_of_freedom(self, results, design, response):
        rows = results[design]["regression.estimates"]
        [row] = rows.filter(response=response, subgroup="all", contrast="york").to_dicts()
        z = abs(row["coefficient"] / row["se"])
        if design == "survey":
            assert row["p_value"] == pytest.approx(2 * stats.t.sf(z, FREEDOM))
        else:
            assert row["p_value"] == pytest.approx(R[design][response]["p_value"], rel=1e-5)


def test_table_one_matches_r(results):
    def p_values(design):
        rows = results[design]["regression.baseline"].filter(response="ill")
        return dict(rows.drop_nulls("p_value").select("variable", "p_value").rows())

    survey, expected = p_values("survey"), R["table_one"]["survey"]
    assert survey["site"] == pytest.approx(expected["site"], rel=1e-6)
    for name in ("income", "crp"):
        assert survey[name] == pytest.approx(adjusted_wald(expected[name], 2), rel=1e-6)
    for name, p_value in R["table_one"]["plain"].items():
        assert p_values("plain")[name] == pytest.approx(p_value, rel=1e-6)

    rows = results["survey"]["regression.baseline"].filter(
        response="ill", exposure="crp", level="never"
    )
    crp = rows.filter(variable="crp").select("shown_as", "quartile_1", "median", "quartile_3")
    assert crp.row(0) == pytest.approx(("median", *R["table_one"]["quartiles"]))
    never = people().filter(smoking="never")
    sizes = dict(rows.select("variable", "n").rows())
    assert (sizes["(people)"], sizes["income_told"]) == (len(never), never["income_told"].count())


def test_a_survival_curve_matches_r_and_ends_before_its_people_do(results):
    curves = results["survey"]["regression.survival"].filter(exposure="site")
    [point] = curves.filter(level="york", years=5).to_dicts()
    assert {name: point[name] for name in R["kaplan_meier"]} == pytest.approx(R["kaplan_meier"])
    york = people().filter(site="york")
    assert point["at_risk"] == (york["years"] >= 5).sum()
    assert point["events"] == york.filter(pl.col("years") <= 5)["died"].sum()
    assert point["ci_low"] < point["survival"] < point["ci_high"]
    assert curves["at_risk"].min() >= 10


def test_quantiles_are_named_by_rounded_cuts_and_open_ends(results):
    rows = results["plain"]["regression.estimates"].filter(
        response="ill", exposure="crp", subgroup="all", form="quantile"
    )
    low, high = people()["crp"].sort().gather([N // 3 - 1, 2 * N // 3 - 1])
    assert rows["reference", "contrast", "above", "up_to", "level_n"].rows() == [
        (f"Q1 (up to {low:.3g})", f"Q2 (over {low:.3g} to {high:.3g})", low, high, N / 3),
        (f"Q1 (up to {low:.3g})", f"Q3 (over {high:.3g})", high, None, N / 3),
    ]


def test_pooled_imputations_are_within_monte_carlo_error_of_mice():
    adjustments = {"full": ["age", "sex", "income_told", "smoking_told"]}
    settings = {"responses": list(MEASURES), "exposures": "x", "adjustments": adjustments}
    imputed = studied(cohort(**DESIGN), **settings, missing="impute", imputations=30)
    complete = studied(cohort(**DESIGN), **settings)["regression.estimates"].filter(form="unit")
    for row in imputed["regression.estimates"].filter(form="unit").to_dicts():
        mice = R["imputed"][row["response"]]
        error = (mice["between"] * (1 / mice["imputations"] + 1 / row["imputations"])) ** 0.5
        assert row["coefficient"] == pytest.approx(mice["coefficient"], abs=3 * error)
        assert row["se"] == pytest.approx(mice["se"], rel=0.07)
        assert (row["n"], row["imputed"]) == (N, "income_told, smoking_told")
        assert row["degrees_of_freedom"] < FREEDOM
        if row["response"] == "pressure":  # its gaps depend on it, so complete cases are biased
            biased = complete.filter(response="pressure")["coefficient"].item()
            assert abs(biased - mice["coefficient"]) > 20 * error


def test_rubin_s_rules_match_mice():
    five = R["imputed"]["ill"]["five"]
    fits = zip(five["coefficients"], five["variances"], strict=True)
    pooled = Estimates.pooled([Estimates(np.array([b]), np.array([[v]]), FREEDOM) for b, v in fits])
    contrast = pooled.contrasts(np.eye(1))
    assert contrast.se.item() == pytest.approx(five["se"])
    assert contrast.degrees_of_freedom.item() == pytest.approx(five["degrees_of_freedom"])
    assert pooled.test([0]).p_value == pytest.approx(contrast.p_value.item(), rel=0.05)
