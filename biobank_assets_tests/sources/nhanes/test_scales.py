"""Assay bridges, and the scale on which studies read them."""

import polars as pl
import pytest
from pytest import approx
from typer.testing import CliRunner

import biobank_assets as ba
from biobank_assets.cli import app
from biobank_assets.cohort.assay_scale import on_scale
from biobank_assets.project.reporting import sections
from biobank_assets.report.methods import methods
from biobank_assets.report.results import read_results
from biobank_assets.sources.nhanes import recode
from biobank_assets.sources.nhanes.mapping import bridges_of, load_mapping, read_yaml
from biobank_assets.sources.nhanes.releases import RELEASES
from biobank_assets.sources.xpt import read_xpt
from biobank_assets_tests.real_nhanes import harmonised, nhanes_cohort, nhanes_paths
from biobank_assets_tests.small_nhanes import mortality_line, write_mortality, write_release

BRIDGED = {n: v for n, v in load_mapping({}).items() if any(b.back for b in v.bridges)}


@pytest.mark.parametrize("name", BRIDGED)
def test_a_bridge_and_its_way_back_nearly_cancel(name):
    """A mistyped coefficient would not. CDC fitted some pairs apart, so they differ a little."""
    typical = pl.DataFrame({"x": [5.0, 40, 90, 300][name.startswith("fasting_") * 2 :]})
    for bridge in (bridge for bridge in BRIDGED[name].bridges if bridge.back):
        values = typical.filter(pl.col("x") < 60) if name == "insulin_uu_ml" else typical
        there = values.select(x=recode.sql(bridge.apply))
        back = there.select(x=recode.sql(bridge.back))
        is_loose = name in ("insulin_uu_ml", "fasting_glucose_mg_dl")
        assert back["x"].to_list() == approx(values["x"].to_list(), rel=0.2 if is_loose else 0.003)


def test_a_release_on_its_own_scale_is_as_measured(shared_data):
    for release in ("2003-2004", "2009-2010", "2017-2018", "2021-2023"):
        cohort = on_scale(nhanes_cohort(shared_data, release), release)
        read = harmonised(shared_data, release)
        for name in (name for name in BRIDGED if read.status[name] == "ok"):
            ours, raw = cohort.select([name, f"{name}_raw"])
            assert (ours == raw).all(), (name, release)
            assert ours.count() == raw.count() or BRIDGED[name].modality == "fasting"


def test_earlier_releases_move_forward_with_what_is_derived_from_them(shared_data):
    cohort = nhanes_cohort(shared_data, "2009-2010", "2017-2018")
    names = ["serum_triglycerides_mg_dl", "methylxanthine_7_umol_l", "fasting_glucose_mg_dl"]
    rows = on_scale(cohort, "2017-2018").select(
        ["cycle", *names, *(f"{name}_raw" for name in names), "insulin_uu_ml", "homa_ir"]
    )
    early = rows.filter(cycle="2009-2010").drop_nulls()
    for name, (slope, shift) in zip(
        names, [(1.036, 7.271), (1.183, 0.203), (1.023, -0.5108)], strict=True
    ):
        assert early[name].to_list() == approx((slope * early[f"{name}_raw"] + shift).to_list())
    own = on_scale(cohort, "2009-2010").select([names[2], "insulin_uu_ml", "homa_ir"]).drop_nulls()
    assert own["homa_ir"].to_list() == approx(
        (own[names[2]] * own["insulin_uu_ml"] / 405).to_list()
    )


def test_the_tables_hold_serum_triglycerides_on_one_scale_and_lose_no_caffeine(shared_data):
    late = harmonised(shared_data, "2017-2018").people.drop_nulls("serum_triglycerides_mg_dl")
    expected = 0.9655 * late["serum_triglycerides_mg_dl_raw"] - 7.02
    assert late["serum_triglycerides_mg_dl"].to_list() == approx(expected.to_list())
    early = harmonised(shared_data, "2009-2010").people
    for name in (name for name, variable in BRIDGED.items() if variable.modality == "caffeine"):
        assert early[name].count() == early[f"{name}_raw"].count()


def test_an_added_variable_takes_cdc_s_bridges_but_is_not_rounded():
    assert [len(bridges_of({name})) for name in ("LBXGLT", "LBXSCR", "BMXBMI")] == [1, 3, 0]


def test_a_copy_in_si_units_is_bridged_like_its_original(shared_data):
    paths, unseen = nhanes_paths(shared_data), dict(read_yaml("si_units"))
    for file in (
        "L10AM_B",
        "GLU_G",
        "OGTT_H",
        "BIOPRO_H",
        "TRIGLY_H",
        "ALB_CR_H",
        "L45VIT_C",
        "VITAEC_D",
    ):
        rows = read_xpt(paths[file])
        for name, (usual, factor) in list(unseen.items()):
            if name in rows and usual in rows:
                assert (rows[name] / rows[usual]).median() == approx(factor, rel=0.02), name
                del unseen[name]
    assert not unseen
    [*_, bridge] = bridges_of({"LBDGLUSI"})
    bridged = pl.DataFrame({"x": [5.551]}).select(recode.sql(bridge.apply)).item()
    assert bridged == approx((1.023 * 100 - 0.5108) * 0.05551)


GLUCOSE = [90, 95, 100, 105, 110, 120, 130, 150]


@pytest.fixture(scope="module")
def project(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scales")
    for name in ("2005-2006", "2007-2008", "2015-2016", "2021-2023"):
        files = {"GLU": {"LBXGLU": GLUCOSE, "WTSAF2YR": [1] * 8}}
        write_release(
            folder / "cdc", name, files | ({"HCY": {"LBXHCY": GLUCOSE}} if name < "2007" else {})
        )
        first = RELEASES[name].first_year * 100
        cause = 5 if name < "2015" else 10  # later files do not code strokes
        lines = [
            mortality_line(first + i, dead=i % 2, cause=cause * (i % 2), months=20 + 7 * i % 11)
            for i in range(8)
        ]
        if name < "2021":
            write_mortality(folder / "cdc", name, lines)
    base = {"kind": "survival", "cohort": "nhanes", "outcomes": "all_cause", "covariates": []}
    base |= {"exposures": "fasting_glucose_mg_dl", "endpoints": {"min_events": 1}}
    studies = {
        "every": base,
        "early": base | {"releases": "2005-2008"},
        "chosen": base | {"where": "cycle < '2009'"},
        "adjusted": base | {"adjustments": {"a": ["homocysteine_umol_l"]}},
    }
    either = {"vascular": ["heart_disease", "cerebrovascular"]}
    studies["composite"] = base | {"kind": "regression", "outcomes": None, "composites": either}
    variables = {"mine": "LBXGLU", "plain": {"variable": "LBXGLU", "as_published": True}}
    estimates = {"means": {name: {"of": name} for name in variables}}
    cohorts = {"nhanes": {"kind": "nhanes", "variables": variables, "estimates": estimates}}
    return build(folder, {"cohorts": cohorts, "studies": studies, "sources": {"nhanes": "cdc"}})


def test_a_study_is_on_the_scale_of_the_newest_release_that_it_uses(project):
    assert dict(project.sql("SELECT study, release FROM nhanes.study_scales").rows()) == {
        "every": "2015-2016",
        "early": "2007-2008",
        "chosen": "2007-2008",
        "adjusted": "2005-2006",
        "composite": "2007-2008",
    }


def test_its_steps_read_that_scale_also_from_memory(project):
    study = {"kind": "survival", "cohort": "nhanes", "outcomes": "all_cause", "covariates": []}
    study |= {"exposures": "high", "terms": {"high": "fasting_glucose_mg_dl >= 100"}}
    cohort = ba.open_project(project.run.project.folder).cohort("nhanes")
    result = ba.run_study(
        study | {"releases": "2005-2006", "where": "fasting_glucose_mg_dl = 100"},
        cohorts={"nhanes": cohort},
    )
    assert result["survival.exclusions"]["remaining"].min() == 1


def test_the_methods_name_the_scale(project):
    with read_results(project.run.project) as results:
        text = methods(results, "early", sections(results.project)["study", "early"])
    assert "on the assay scale of 2007-2008" in text and "adults aged 20 and over" in text


def test_an_added_variable_is_as_published_in_tables_and_bridged_in_analyses(project):
    assert (
        project.sql("SELECT DISTINCT mine FROM nhanes.harmonised ORDER BY 1")["mine"].to_list()
        == GLUCOSE
    )
    rows = project.sql("""
        SELECT measure, mean, mean_today FROM nhanes.means
        WHERE cycle = '2007-2008' AND sex = 'all' ORDER BY 1
    """).rows()
    assert rows == [("mine", 112.5, approx(1.023 * 112.5 - 0.5108)), ("plain", 112.5, 112.5)]


def test_a_frozen_model_is_given_its_inputs_on_the_scale_of_its_training(build, tmp_path):
    glucose = [80 + 7 * i % 60 for i in range(600)]
    files = {"GLU": {"LBXGLU": glucose, "WTSAF2YR": [1] * 600}}
    for name in ("2007-2008", "2015-2016"):
        write_release(tmp_path / "cdc", name, files)
        first = RELEASES[name].first_year * 100
        is_dead = [value + i % 23 > 125 for i, value in enumerate(glucose)]
        lines = [
            mortality_line(first + i, dead=int(dead), months=5 + i % 53 if dead else 100)
            for i, dead in enumerate(is_dead)
        ]
        write_mortality(tmp_path / "cdc", name, lines)
    shared = {"cohort": "nhanes", "outcomes": "all_cause"}
    risk = {"kind": "risk", "inputs": "fasting_glucose_mg_dl", "covariates": [], "horizons": [3]}
    later = shared | {"kind": "validate", "releases": "2015-2016"}
    studies = {
        "risk": shared | risk | {"releases": "2007-2008"},
        "named": later | {"model": "risk"},
    }
    config = {"cohorts": {"nhanes": {"kind": "nhanes"}}, "sources": {"nhanes": "cdc"}}
    build(tmp_path, config | {"studies": studies})
    CliRunner().invoke(app, ["export", "risk", "-o", tmp_path / "a.model", "-p", tmp_path])
    studies["filed"] = later | {"model": "a.model"}
    built = build(tmp_path, config | {"studies": studies})
    scales = built.sql("SELECT study, release FROM nhanes.study_scales").rows()
    assert dict(scales) == dict.fromkeys(studies, "2007-2008")
