"""Studies of the open cohorts, from their files to the warehouse."""

import polars as pl
import pytest

from biobank_assets_tests.open_cohorts import open_cohort

QUICK = {"explaining": {"genetics": False}}


def test_race_sepsis_runs_a_survival_study(tmp_path, build, shared_data):
    arms = {"base": ["clinical"], "full": ["clinical", "nmr", "acylcarnitines"]}
    config = {
        "cohorts": {"race": open_cohort("race_sepsis", shared_data)},
        "studies": {"scan": {"kind": "survival", "cohort": "race", "arms": arms}},
    }
    metrics = build(tmp_path, config).sql("FROM survival.metrics ORDER BY arm")
    assert metrics.select("status", "n", "events").rows() == [("ok", 228, 132)] * 2
    assert 0.65 < metrics["c_index"][0] < metrics["c_index"][1]


def transfer(shared_data, source, target, **study):
    return {
        "cohorts": {"a": open_cohort(source, shared_data), "b": open_cohort(target, shared_data)},
        "studies": {"carry": {"kind": "transfer", "source": "a", "target": "b", **study, **QUICK}},
    }


def correlation(built, analyte):
    """Of the imputed ranks with those that the target measured, and that no model saw."""
    imputed = built.sql("FROM imputed.carry").select("participant_id", imputed=analyte)
    both = imputed.join(built.sql("FROM measured.b__metabolome"), "participant_id")
    return both.select(pl.corr("imputed", analyte, method="spearman")).item()


def test_franzosa_metabolites_are_carried_from_the_us_to_the_dutch_cohort(
    tmp_path, build, shared_data
):
    study = {"inputs": "species", "panel": "urobilin"}
    built = build(tmp_path, transfer(shared_data, "franzosa_ibd/us", "franzosa_ibd/dutch", **study))
    assert built.sql("FROM imputed.carry").height == 65
    assert correlation(built, "urobilin") > 0.4


def test_lung_intensities_stop_the_transfer_until_they_are_on_one_scale(
    tmp_path, build, shared_data
):
    study = {"inputs": ["valine", "isoleucine", "Gender"], "panel": "leucine"}
    config = transfer(shared_data, "lung_adc/training", "lung_adc/test", **study)
    failures = build(tmp_path, config, may_fail=True).failures
    assert "'valine' looks like another unit" in failures["studies/carry/pairs"]
    config["cohorts"]["b"]["modalities"]["metabolome"]["convert"] = {"valine": 2}
    built = build(tmp_path, config)
    assert built.sql("FROM imputed.carry").height == 86
    assert correlation(built, "leucine") > 0.6


def test_tcga_gives_the_authors_log_hazard_ratios_for_stage(tmp_path, build, shared_data):
    published = {"ACC": 2.0807, "BLCA": 0.8044, "COAD": 1.0636, "ESCA": 1.1561}
    workbook = shared_data / "cohorts/tcga_cdr/TCGA-CDR-SupplementalTableS1.xlsx"
    study = {"kind": "survival", "cohort": "tcga", "outcomes": "OS", "exposures": "is_late_stage"}
    config = {
        "cohorts": {"tcga": {"kind": "tcga_cdr", "path": str(workbook)}},
        "studies": {name: study | {"where": f"cancer_type = '{name}'"} for name in published},
    }
    query = (
        "SELECT study, ln(hazard_ratio) FROM survival.hazard_ratios WHERE adjustment = 'unadjusted'"
    )
    assert dict(build(tmp_path, config).sql(query).rows()) == pytest.approx(published, abs=0.001)
