import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

from biobank_assets.studies.profile import demo as clusters
from biobank_assets.studies.profile.profile_model import ProfileModel
from biobank_assets_tests.stored import stored_model
from biobank_assets_tests.studies.profile import planted

TRUTH = clusters.simulate()


@pytest.fixture(scope="module")
def demo(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkups")
    return build(folder, clusters.write(folder))


def test_the_phenotypes_are_found_and_the_laboratories_are_not(demo):
    verdicts = demo.sql("from profile.clusterings where analysis = 'all' order by study")
    assert verdicts["status"].to_list() == ["no stable clusters", "ok"]
    assert "follows column laboratory" in verdicts["reason"][0]
    members = demo.sql("from profile.members where analysis = 'all' order by sample_id")
    assert adjusted_rand_score(TRUTH["phenotype"], members["cluster"]) > 0.95
    described = demo.sql("from profile.cluster_labels where analysis = 'all' order by cluster")
    assert described["percent"].to_list() == pytest.approx([30, 70, 45], abs=8)


def test_the_odd_people_are_flagged_for_their_marker_and_die_sooner(demo):
    odd = demo.sql("from profiles.phenotypes order by person_id").filter(TRUTH["is_odd"])
    assert odd["percentile"].median() > 90
    assert (odd["driver_1"] == clusters.ODD_MARKER).mean() > 0.9
    leading = demo.sql("from profile.drivers where study = 'phenotypes' order by leads desc")
    assert leading["input"][0] == clusters.ODD_MARKER
    assert demo.sql("from survival.associations where analyte = 'deviation'")["ci_low"].item() > 1
    assert set(demo.sql("from survival.metrics").select("study", "status").rows()) == {
        ("phenotypes", "ok")
    }


def test_the_stored_model_gives_the_published_scores(demo):
    model = stored_model(demo, "phenotypes", ProfileModel)
    published = demo.sql("from profiles.phenotypes order by person_id")
    is_new = published["split"] != "training"
    scores = model.score(TRUTH).filter(is_new)
    assert scores.equals(published.filter(is_new).select(scores.columns))
    flagged = published.filter(split="holdout")["is_unusual"].sum()
    own = "where study = 'phenotypes' and detector = 'autoencoder'"
    assert demo.sql(f"from profile.detectors {own}")["flagged"].item() == flagged
    card = demo.sql("select card from meta.models where study = 'phenotypes'").item()
    assert "An association" in card and "trained on simulated data" in card
    assert model.card.metrics["fatty_liver: AUROC of the embedding"] > 0.6


def test_new_labels_retrain_nothing_and_move_no_cluster(demo, build):
    folder = demo.run.project.folder
    path = folder / "checkups.csv"
    pl.read_csv(path).with_columns(~pl.col("fatty_liver")).write_csv(path)
    computed = {name.rpartition("/")[2] for name in build(folder).computed if "studies/" in name}
    assert {"evaluation", "cluster_labels"} <= computed
    assert not {"encoder", "clusters"} & computed


def test_a_small_cohort_needs_no_labels_or_outcomes(build, tmp_path):
    values = planted.frame_of(planted.correlated(60, np.random.default_rng(0), columns=3))
    values.insert_column(0, pl.int_range(60, eager=True).alias("id"))
    values.with_columns(pl.when(pl.col("id") > 0).then(pl.exclude("id"))).write_csv(
        tmp_path / "a.csv"
    )
    cohort = {"id": "id", "modalities": {"panel": {"path": "a.csv"}}}
    study = {"kind": "profile", "cohort": "small", "inputs": "panel"}
    built = build(tmp_path, {"cohorts": {"small": cohort}, "studies": {"probes": study}})
    scores = built.sql("from profiles.probes")
    assert (scores.height, scores["deviation"].count()) == (60, 59)
    assert built.sql("from profile.probes").is_empty()
    statuses = set(built.sql("from profile.clusterings")["status"])
    assert statuses == {"too few people: 59, and 100 are needed"}


@pytest.mark.parametrize(
    "study",
    [
        {"kind": "profile", "cohort": "a"},
        {"kind": "transfer", "source": "a", "target": "a", "panel": "x3"},
    ],
)
def test_nothing_is_trained_on_a_column_with_an_outcomes_name(build, tmp_path, study):
    values = planted.frame_of(planted.correlated(200, np.random.default_rng(0), columns=4))
    values.rename({"x0": "Stroke"}).with_row_index("id").write_csv(tmp_path / "a.csv")
    pl.DataFrame({"id": range(200), "years": 3, "event": [0, 1] * 100}).write_csv(
        tmp_path / "b.csv"
    )
    stroke = {"path": "b.csv", "time": "years", "unit": "years", "event": "event"}
    cohort = {"id": "id", "modalities": {"lab": {"path": "a.csv"}}, "outcomes": {"stroke": stroke}}
    study = study | {"inputs": ["Stroke", "x1", "x2"]}
    built = build(tmp_path, {"cohorts": {"a": cohort}, "studies": {"leak": study}}, may_fail=True)
    assert "it has the name of an outcome" in " ".join(built.failures.values())
    assert all(name in built.failures for name in built.computed if "studies/" in name)
