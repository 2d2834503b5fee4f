"""A scan gives the numbers of its models fitted one at a time."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import false_discovery_control

import biobank_assets as ba
from biobank_assets.regression import analysis, scan
from biobank_assets.regression.settings import Regression
from biobank_assets.regression.study import regress
from biobank_assets.regression.tables import ESTIMATES
from biobank_assets.stats import glm_scan
from biobank_assets.stats.glm import fit_glm
from biobank_assets_tests.real_nhanes import nhanes_cohort
from biobank_assets_tests.regression.simulated import DESIGN, N, cohort, people, studied

KEY = ["response", "exposure", "adjustment", "contrast"]
pytestmark = pytest.mark.whole


def with_panel():
    """Two analytes that act, several that do not, and several that make trouble."""
    random, frame = np.random.default_rng(1), people()
    gappy = np.where(random.random((4, N)) < 0.2, np.nan, random.normal(size=(4, N)))
    panel = {f"null_{number}": values for number, values in enumerate(gappy)} | {
        "acts": pl.col("x") * 3 + 100,
        "skewed": pl.col("crp") * 2,
        "yes_or_no": pl.when(pl.col("id") % 9 > 0).then(pl.col("crp") > 2),
        "coded": (pl.col("crp") > 1) + 1,
        "of_men": pl.when(sex="male").then("x"),
        "months": pl.col("age") * 12,
        "gives_away": pl.when(pl.col("ill") == 1).then("crp").otherwise(-pl.col("crp")),
        "rare": pl.when(pl.col("id") < 15).then("x"),
    }
    return frame.with_columns(**panel), list(panel)


def assert_same(together, alone, tolerance=1e-6):
    columns = [c for c in together.columns if c not in ("position", "ph_p_value")]
    frames = (rows.sort(KEY).select(columns) for rows in (together, alone))
    assert_frame_equal(*frames, rel_tol=tolerance, abs_tol=1e-9)


@pytest.fixture
def alone(monkeypatch):
    """Calls a function with every exposure of a scan fitted by itself."""

    def call(function, *arguments, **settings):
        with monkeypatch.context() as patch:
            patch.setattr(scan.Scan, "_is_plain", lambda self, name: False)
            return function(*arguments, **settings)

    return call


@pytest.mark.parametrize("design", [{}, DESIGN], ids=["plain", "survey"])
def test_a_panel_s_models_are_those_of_each_analyte(design, alone, monkeypatch):
    frame, panel = with_panel()
    settings = {"responses": ["ill", "pressure", "death"], "exposures": "panel"}
    settings["adjustments"] = {"none": [], "full": ["age", "sex", "site", "income_told"]}
    clinic = cohort(frame, panel, **design)
    expected = alone(studied, clinic, **settings)["regression.estimates"]
    singly, results = set(), analysis.Analysis.results
    monkeypatch.setattr(
        analysis.Analysis, "results", lambda a: singly.add(a.exposure) or results(a)
    )
    found = studied(clinic, **settings)["regression.estimates"]
    assert singly == {"of_men", "months", "gives_away", "rare"}
    is_cox = pl.col("response") == "death"
    assert_same(found.filter(~is_cox), expected.filter(~is_cox))
    assert_same(found.filter(is_cox), expected.filter(is_cox), 1e-3)

    full = found.filter(pl.col("form").ne_missing("unit"), adjustment="full")
    statuses = dict(full.filter(response="ill").select("exposure", "status").rows())
    assert statuses["months"] == "the adjustments determine the exposure"
    assert statuses["gives_away"] == "separation" and statuses["rare"].startswith("too few")
    assert set(full.filter(exposure="of_men")["adjusted_for"]) == {"age, site, income_told"}
    tested = full.drop_nulls("p_value")
    assert tested["q_value"].to_numpy() == pytest.approx(false_discovery_control(tested["p_value"]))
    assert tested.filter(pl.col("exposure").str.starts_with("null"))["q_value"].min() > 0.05
    assert tested.filter(exposure="acts")["q_value"].max() < 0.001


def test_a_person_counts_once_with_their_first_sample_of_each_analyte(alone):
    frame, panel = with_panel()
    frame = frame.with_columns(person=pl.col("id") % 1500, visit=pl.col("id") // 1500)
    frame = frame.drop("id").select("person", "visit", "age", "ill", "pressure", *panel[:7], "x")
    modalities = {"clinical": ["age", "ill", "pressure", "x"], "panel": panel[:7]}
    clinic = ba.Cohort.from_frames(
        id="person",
        visit="visit",
        modalities={name: {"frame": frame, "columns": c} for name, c in modalities.items()},
    )
    terms = {f"over_{limit}": f"pressure > {limit}" for limit in (120, 125)}
    settings = {"responses": ["ill", "pressure", *terms], "exposures": "panel", "terms": terms}
    found = studied(clinic, **settings)["regression.estimates"]
    assert_same(found, alone(studied, clinic, **settings)["regression.estimates"])
    people_with = frame.filter(pl.col("null_0").is_not_nan())["person"].n_unique()
    assert set(found.filter(exposure="null_0")["n"]) == {people_with}


def test_each_exposure_of_an_exposome_has_its_own_weight(shared_data, alone):
    nhanes = nhanes_cohort(shared_data, "2009-2010", "2011-2012")
    study = Regression(
        cohort="nhanes",
        responses="has_diagnosed_diabetes",
        exposures=[
            "caffeine",
            "fasting",
            "hba1c_pct",
            "age",
            "ethnicity",
            "arachidonic_acid_umol_l",
        ],
        adjustments={"basic": ["age", "sex"]},
    )
    found = regress(nhanes, study).tables()[ESTIMATES]
    assert_same(found, alone(regress, nhanes, study).tables()[ESTIMATES])
    rows = {row["exposure"]: row for row in found.to_dicts()}
    assert len({rows[e]["weight"] for e in ("hba1c_pct", "insulin_uu_ml", "caffeine_umol_l")}) == 3
    assert rows["arachidonic_acid_umol_l"]["releases"] == "2011-2012"
    assert rows["age_years"]["adjusted_for"] == "sex, is_age_capped"


@pytest.mark.parametrize("is_logistic", [True, False])
def test_single_precision_keeps_to_double(monkeypatch, is_logistic):
    """One level of a covariate has no cases."""
    monkeypatch.setattr(glm_scan, "_SINGLE_PRECISION_FROM", 0)
    random, n = np.random.default_rng(2), 20_000
    covariates = np.column_stack([random.normal(size=(n, 3)), np.arange(n) % 7 == 0])
    X = random.normal(size=(6, n)) + covariates[:, 0] * np.arange(6)[:, None] / 3
    y = (X[:3].T @ [1, 0.2, -0.5] + random.logistic(size=n) > 3.5) & (covariates[:, 3] == 0)
    X[random.random(X.shape) < 0.1] = np.nan
    panel = glm_scan.Panel(X * 50 + 1e4, *X.shape)
    found = panel.regress(np.arange(n), covariates, y * 1.0, np.ones(n), is_logistic=is_logistic)
    assert panel.values.dtype == np.float32
    for x, value, se in zip(X * 50, found.value, found.se, strict=True):
        has = ~np.isnan(x)
        given = np.column_stack([covariates, x])[has], y[has] * 1.0, np.ones(has.sum())
        exact = fit_glm(*given, is_logistic=is_logistic).estimates
        assert se == pytest.approx(exact.covariance[-1, -1] ** 0.5, rel=5e-4)
        assert value == pytest.approx(exact.coef[-1], abs=1e-4 * se)
