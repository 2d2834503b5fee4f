import numpy as np
import polars as pl
import pytest
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from biobank_assets.app.scoring import Scorer
from biobank_assets.studies.classify import demo as microbiome
from biobank_assets.studies.classify import tables
from biobank_assets.studies.classify.classifier import Classifier
from biobank_assets.studies.classify.counts import depth_auroc
from biobank_assets_tests.open_cohorts import open_cohort
from biobank_assets_tests.stored import stored_model
from biobank_assets_tests.studies.classify.stools import cohort_of, evaluate, samples_of, study_of

MARKERS = {marker for markers in microbiome.PLANTED.values() for marker in markers}


@pytest.fixture(scope="module")
def demo(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("microbiome")
    return build(folder, microbiome.write(folder))


def test_every_model_finds_the_diseases_on_either_panel(demo):
    means = demo.sql("from classify.metrics where split = 'mean'")
    assert set(means.select("model", "panel").rows()) == {
        (model, panel) for model in ("ensemble", "xgboost") for panel in ("all", "reduced")
    }
    assert means["kappa_ci_low"].min() > 0.3
    assert means["is_simulated"].all()
    assert demo.sql("from classify.left_out")["kappa_ci_low"].min() > 0.3


def test_the_figures_follow_from_the_stored_predictions(demo):
    predictions = demo.sql("from classify.predictions")
    own = "where model = 'ensemble' and panel = 'all'"
    kappas = dict(demo.sql(f"select split, kappa from classify.metrics {own}").rows())
    mean = kappas.pop("mean")
    for split, kappa in kappas.items():
        held_out = predictions.filter(split=split)
        assert kappa == pytest.approx(cohen_kappa_score(held_out["actual"], held_out["predicted"]))
    assert mean == pytest.approx(np.mean(list(kappas.values())))
    cells = demo.sql(f"select actual, predicted, n from classify.confusion {own} and n > 0")
    assert set(cells.rows()) == set(predictions.group_by("actual", "predicted").len().rows())
    assert demo.sql(f"from classify.calibration {own}")["n"].sum() == 3 * predictions.height


def test_the_markers_lead_the_importances_and_the_panel(demo):
    for model in ("ensemble", "xgboost"):
        leading = demo.sql(f"from classify.importances where model = '{model}' and rank <= 6")
        assert set(leading["input"]) == MARKERS
    assert set(demo.sql("from classify.abundance where split_share = 1")["taxon"]) == MARKERS
    curve = dict(demo.sql("select taxa, kappa from classify.panel_curve").rows())
    assert curve[3] + 0.1 < min(curve[15], curve[40])


def test_the_stored_model_scores_new_people(demo):
    model = stored_model(demo, "microbiome", Classifier)
    labels, counts = microbiome.simulate()
    scores = model.score(pl.concat([counts, counts.clear(1)]))
    assert scores.row(-1) == (None,) * 4
    assert scores.head(-1).drop("predicted_class").sum_horizontal().to_numpy() == pytest.approx(1)
    assert (scores["predicted_class"].head(-1) == labels["diagnosis"]).mean() > 0.7
    assert model.score(counts.head(1)).row(0)[1:] == pytest.approx(scores.row(0)[1:], abs=1e-5)
    assert model.score(counts.head(1) * 0).row(0) == (None,) * 4
    drivers = model.drivers(counts.head(50))
    assert max(drivers.columns, key=lambda name: drivers[name].mean()) in MARKERS
    assert demo.sql("select claim, is_simulated from meta.models").rows() == [("association", True)]


def test_a_sample_without_reads_gets_a_reason_and_no_class(demo):
    scorer = Scorer.load(demo.run.project, "microbiome", promoted=False)
    taxa = [item.name for item in scorer.manifest.asked]
    scores = scorer.score_records([dict.fromkeys(taxa, reads) for reads in (0, 50)]).results
    assert scores["why_no_score"].to_list() == ["the sample has no reads", None]
    assert scores["predicted_class"].is_null().to_list() == [True, False]


def test_a_group_that_holds_most_of_a_class_abstains_and_names_are_only_text():
    labels, counts = microbiome.simulate(200, 8)
    labels = labels.with_columns(
        pl.col("diagnosis").replace("adenoma", "^a.*$"),
        site=pl.when(diagnosis="adenoma").then(pl.lit("north")).otherwise("site"),
    )
    study = study_of(splits=1, leave_out="site", comparators=["hist_gradient_boosting"])
    samples = samples_of(cohort_of(labels, counts), leave_out="site")
    found = evaluate(samples, study)
    statuses = dict(found[tables.LEFT_OUT].select("left_out", "status").rows())
    assert statuses["north"] == "too few people in '^a.*$': 0, and 20 are needed"
    assert statuses["south"] == "ok"
    model, _ = Classifier.fit(samples, study, found[tables.METRICS], data_fingerprint="")
    assert model.drivers(counts).columns == counts.columns
    assert "probability_^a.*$" in model.score(counts).columns


def test_depth_alone_earns_nothing_where_no_taxon_is_missed_and_is_pointed_out():
    random = np.random.default_rng(0)
    is_deep = np.arange(600) % 2 == 0
    shares = random.dirichlet(np.full(30, 2), 600)
    reads = random.poisson(shares * random.lognormal(np.where(is_deep, 12.3, 11.7), 0.4)[:, None])
    samples = samples_of(cohort_of(pl.DataFrame({"diagnosis": is_deep}), pl.DataFrame(reads)))
    mean = evaluate(samples, study_of(splits=3))[tables.METRICS].row(0, named=True)
    assert mean["auroc"] < 0.6
    assert depth_auroc(reads, is_deep) == pytest.approx(roc_auc_score(is_deep, reads.sum(axis=1)))
    assert depth_auroc(reads, random.permutation(is_deep)) is None


def test_inputs_that_the_model_ignores_have_no_rank():
    inputs, labels = {"x": [0.0, 1.0] * 50}, {"diagnosis": [True, True, False, False] * 25}
    samples = samples_of(cohort_of(pl.DataFrame(labels), pl.DataFrame(inputs), is_counts=False))
    study = study_of(splits=1)
    _, found = Classifier.fit(samples, study, evaluate(samples, study)[tables.METRICS], "")
    assert found["importance", "rank"].rows() == [(None, None)]


def test_jacobs_ibd_runs_once_its_rare_class_is_merged(build, shared_data, tmp_path):
    study = {"kind": "classify", "cohort": "jacobs", "inputs": "genera", "label": "diagnosis"}
    quick = {"splits": 2, "comparators": [], "panel_sizes": []}
    merged = study | quick | {"classes": {"ibd": ["CD", "UC"], "healthy": "Normal"}}
    cohorts = {"jacobs": open_cohort("jacobs_ibd", shared_data)}
    config = {"cohorts": cohorts, "studies": {"three": study, "two": merged}}
    built = build(tmp_path, config, "three", "two", may_fail=True)
    assert "too few people in 'UC': 10" in built.failures["studies/three/samples"]
    assert built.sql("from classify.metrics where split = 'mean'")["auroc"].min() > 0.6
