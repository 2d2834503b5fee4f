import gzip
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from biobank_assets.errors import BiobankError
from biobank_assets.studies.transfer.alignment import demo as paired
from biobank_assets_tests.open_cohorts import open_cohort

SIZE = paired.Size(people=7000, paired=3500, inputs=40, proteins=30, events=(900,))


def write_external(folder):
    """People of the same population, whose `faint` disease is known but not its date."""
    people, nmr = (pl.read_parquet(folder / f"paired_{name}.parquet") for name in ("people", "nmr"))
    labels = {"ill": "faint_900_event", "rare": (pl.col("id") > 6996).cast(pl.Int8)}
    rows = people.select("id", "age", "sex", "bmi", **labels).join(nmr, "id").tail(900)
    rows.write_csv(folder / "clinic.csv")
    return {
        "id": "id",
        "modalities": {
            "demographics": {"path": "clinic.csv", "columns": ["age", "sex", "bmi"]},
            "nmr": {"path": "clinic.csv", "matching": "^nmr"},
        },
        "labels": {name: {"path": "clinic.csv", "column": name} for name in labels},
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("paired")


@pytest.fixture(scope="module")
def built(folder, build):
    config = paired.write(folder, size=SIZE)
    config["cohorts"]["clinic"] = write_external(folder)
    proteins = [f"PROTEIN_{i:04}" for i in range(SIZE.proteins)]
    sets = [["all", "every protein", *proteins], ["first", "", *proteins[:9]]]
    (folder / "sets.gmt.gz").write_bytes(gzip.compress("\n".join(map("\t".join, sets)).encode()))
    config["studies"]["proteome"] |= {
        "methods": ["auto", "cca"],
        "replicates": 100,
        "alignment": {"cross_fit": False, "candidates": ["ridge", "mlp"], "epochs": 40},
        "analyses": {
            "ablations": ["temperature", "covariates"],
            "gene_sets": "sets.gmt.gz",
            "external": {"cohort": "clinic", "labels": ["ill", "rare"], "repeats": 10},
        },
    }
    return build(folder, config)


def by_first(frame):
    return dict(frame.iter_rows())


def test_auto_says_what_it_chose_and_retrieves_far_above_chance(built):
    row = built.sql("FROM imputation.alignment WHERE method = 'auto'").row(0, named=True)
    assert row["fitted_method"] == "mlp"
    assert any("auto chose mlp" in notice for notice in built.notices)
    assert row["top_5"] > 5 * 5 / row["candidates"]
    assert row["neighbour_overlap"] > row["inputs_neighbour_overlap"]


def test_diseases_that_the_panel_drives_are_panel_advantaged(built):
    sets = by_first(built.sql("SELECT disease, disease_set FROM alignment.diseases"))
    assert sets["curved_900"] == sets["panel_only_900"] == "panel_advantaged"
    assert sets["inputs_900"] == sets["null_900"] == "remaining"


@pytest.mark.parametrize("setting", ["paired", "target"])
def test_only_signal_that_the_inputs_hold_is_carried(built, setting):
    gains = by_first(
        built.sql(
            f"SELECT disease, delta FROM alignment.gains WHERE setting = '{setting}' "
            "AND method = 'auto' AND arm = 'inputs_imputed' AND metric = 'c_index'"
        )
    )
    assert gains["curved_900"] > 0.03
    assert max(gains[f"{d}_900"] for d in ("panel_only", "null", "inputs")) < 0.005


def test_the_pairs_that_are_scored_do_not_choose_the_disease_sets(built):
    chose = built.sql("SELECT n FROM alignment.diseases WHERE disease = 'null_900'").item()
    assert chose == pytest.approx(0.8 * SIZE.paired, rel=0.05)
    sets = built.sql("SELECT DISTINCT disease_set FROM alignment.gains WHERE setting = 'paired'")
    assert set(sets["disease_set"]) == {"panel_advantaged", "remaining"}


def test_where_every_pair_is_scored_the_paired_gains_are_one_family(build, tmp_path):
    config = paired.write(tmp_path, size=replace(SIZE, people=4000, paired=600, events=(900,)))
    config["studies"]["proteome"] |= {"methods": ["ridge"], "replicates": 100, "alignment": {}}
    config["studies"]["proteome"]["outcomes"] = ["panel_only_900"]
    sets = build(tmp_path, config).sql("SELECT DISTINCT setting, disease_set FROM alignment.gains")
    assert by_first(sets) == {"paired": "all", "target": "panel_advantaged"}


def test_the_benchmark_counts_every_disease_once(built):
    for table, where in [
        ("benchmark", "metric = 'c_index'"),
        ("thresholds", "threshold = 0.75"),
        ("gain_by_baseline", "true"),
    ]:
        totals = built.sql(
            f"SELECT sum(diseases) AS n FROM alignment.{table} WHERE {where} "
            "GROUP BY setting, method, arm"
        )
        assert totals["n"].to_list() == [5] * 8


def test_shap_leads_back_to_the_inputs_that_hold_the_diseases_factors(built, folder):
    shap = built.sql(
        "SELECT mean_abs_shap * direction AS signed FROM alignment.shap WHERE method = 'cca' "
        "AND disease = 'faint_900' AND kind = 'input' ORDER BY feature"
    )
    cohort = paired.simulate(SIZE)
    design = np.column_stack([cohort.inputs / cohort.inputs.std(0), cohort.covariates])
    slopes = np.linalg.lstsq(design - design.mean(0), cohort.is_event[:, 0])[0][: SIZE.inputs]
    assert np.corrcoef(shap["signed"], slopes)[0, 1] > 0.7


def test_the_covariate_ablation_sees_what_each_part_holds(built):
    rows = built.sql("FROM alignment.covariate_ablation WHERE method = 'auto'")
    adjusted = rows.filter(model="covariates + representation")
    assert adjusted.filter(reference="representation")["rank_biserial"].to_list() == [1, 1]
    beyond = adjusted.filter(reference="covariates", disease_set="panel_advantaged")
    assert beyond["mean_delta"].item() > 0.02


def test_a_high_temperature_weakens_retrieval(built):
    rows = built.sql("FROM alignment.temperature_ablation ORDER BY temperature")
    assert rows["temperature"].unique().to_list() == [0.01, 0.1, 1, 10, 100]
    assert rows.filter(temperature=0.1)["top_5"][0] > rows.filter(temperature=100)["top_5"][0]
    assert rows.filter(temperature=0.01)["mean_delta"].to_list() == [0, 0]


def test_external_validation_gains_where_cases_are_few_and_abstains_where_they_are_too_few(built):
    rows = built.sql("FROM alignment.external WHERE method = 'cca' AND arm = 'imputed'")
    assert rows.filter(label="ill")["delta"].item() > 0.01
    assert rows.filter(label="rare").select("status", "auroc").row(0) == (
        "too few cases: 3, and 10 are needed",
        None,
    )


def test_new_gene_sets_redo_the_enrichment_alone(built, folder, build):
    everything = built.sql("FROM alignment.enrichment WHERE gene_set = 'all'")
    assert everything.select("fold_enrichment", "p_value").rows() == [(1, 1)] * 2
    text = "three\t\tprotein_0001\tprotein_0002\tprotein_0003\r\n"
    (folder / "sets.gmt.gz").write_bytes(gzip.compress(text.encode("utf-8-sig")))
    again = build(folder)
    assert again.sql("SELECT DISTINCT gene_set FROM alignment.enrichment").item() == "three"
    assert not any("methods" in step or "ablation" in step for step in again.computed)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"analyses": {"external": {"cohort": "paird", "labels": "ill"}}}, "Did you mean 'paired'"),
        ({"analyses": {"ablations": ["covariates"]}, "outcomes": []}, "but no outcomes"),
    ],
)
def test_analyses_that_cannot_run_are_refused(tmp_path, build, changes, message):
    config = paired.write(tmp_path)
    config["studies"]["proteome"] |= changes
    with pytest.raises(BiobankError, match=message):
        build(tmp_path, config)


def study_of(cohort, shared_data, methods):
    study = {"source": cohort, "target": cohort, "inputs": "metabolome", "panel": "proteins"}
    study["explaining"] = {"genetics": False}
    return {
        "cohorts": {cohort: open_cohort(cohort, shared_data)},
        "studies": {"carry": {"kind": "transfer", **study, "methods": methods}},
    }


def test_ccle_retrieval_reaches_its_targets(tmp_path, build, shared_data):
    built = build(tmp_path, study_of("ccle", shared_data, ["cca", "clip"]))
    rows = built.sql("FROM imputation.alignment ORDER BY method")
    assert rows.select("n", "folds").rows() == [(888, 5)] * 2
    assert (rows["top_5"] >= pl.Series([0.55, 0.50])).all()


def test_su_covid_runs_with_each_person_in_one_fold(tmp_path, build, shared_data):
    built = build(tmp_path, study_of("su_covid", shared_data, ["cca"]))
    row = built.sql("FROM imputation.alignment").row(0, named=True)
    [stored] = tmp_path.glob("data/store/**/*pairs*/**/*samples*.parquet")
    assert row["n"] == 265
    assert pl.read_parquet(stored).n_unique(["person_id", "fold"]) == 145
    assert row["top_5"] > 2 * 5 / row["candidates"]
