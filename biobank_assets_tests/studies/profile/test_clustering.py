from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

from biobank_assets.studies.profile import tables
from biobank_assets.studies.profile.clustering import checks
from biobank_assets.studies.profile.clustering.checks import Candidate, ClusteringData
from biobank_assets.studies.profile.clustering.methods import Method
from biobank_assets.studies.profile.clustering.results import describe_by_labels
from biobank_assets_tests.studies.profile import planted

PEOPLE = 500
TWO_MEANS = Method("k_means", 2)


def clustered(cohort, **settings):
    samples = planted.samples_of(cohort, **settings)
    return planted.cluster(samples, planted.fit(samples))


@pytest.fixture(scope="module")
def phenotypes():
    cohort, truth = planted.phenotypes(PEOPLE, seed=1)
    samples = planted.samples_of(cohort)
    return samples, planted.fit(samples), truth


def test_planted_clusters_are_found_from_a_subsample_and_everyone_gets_one(phenotypes, monkeypatch):
    samples, profiler, truth = phenotypes
    monkeypatch.setattr(checks, "JUDGED_ROWS", 400)
    monkeypatch.setattr(checks, "FITTED_ROWS", 250)
    found = planted.cluster(samples, profiler)
    assert found[tables.CLUSTERINGS].select("status", "clusters").row(0) == ("ok", 3)
    assert adjusted_rand_score(truth, found[tables.MEMBERS]["cluster"]) > 0.95
    assert found[tables.CLUSTERS]["n"].to_list() == pytest.approx(np.bincount(truth), abs=5)


@pytest.mark.parametrize("kind", planted.NOISE)
def test_it_abstains_on_noise(kind):
    found = clustered(planted.without_clusters(kind, PEOPLE, seed=0))
    assert found[tables.CLUSTERINGS]["status"].item() == tables.NO_STABLE_CLUSTERS
    assert tables.MEMBERS not in found


@pytest.mark.parametrize("control", planted.ARTEFACTS)
def test_it_abstains_on_groups_that_are_a_control(control):
    found = clustered(planted.without_clusters(control, PEOPLE, seed=0))
    verdict = found[tables.CLUSTERINGS].row(0, named=True)
    assert verdict["status"] == tables.NO_STABLE_CLUSTERS
    assert f"{control} (V = " in verdict["reason"]
    assert "no gap" not in verdict["reason"]


def test_a_control_whose_whole_numbers_all_differ_is_cut_in_fifths():
    rng = np.random.default_rng(0)
    order = rng.permutation(PEOPLE)
    drifted = planted.correlated(PEOPLE, rng) + np.outer(order > PEOPLE / 2, planted.SHIFT)
    cohort = planted.cohort_of(drifted, pl.DataFrame({"run_order": order}))
    verdict = clustered(cohort, controls="run_order")[tables.CLUSTERINGS].row(0, named=True)
    assert "follows column run_order" in str(verdict["reason"])


def test_a_batch_does_not_split_one_of_several_real_clusters():
    rng, people = np.random.default_rng(1), 1500
    truth, release = rng.choice(5, people, p=[0.32, *[0.17] * 4]), rng.integers(10, size=people)
    axes = np.linalg.qr(rng.standard_normal((16, 16)))[0]
    values = (
        rng.standard_normal((people, 16)) + 9 * axes[truth] + np.outer(release > 4, 7 * axes[6])
    )
    found = clustered(planted.cohort_of(values, release=release.astype(str)))
    assert found[tables.CLUSTERINGS]["clusters"].item() == 5
    assert adjusted_rand_score(truth, found[tables.MEMBERS]["cluster"]) > 0.95


def test_complete_cases_are_searched_apart_and_a_person_counts_once(phenotypes):
    samples, profiler, _ = phenotypes
    lacking = samples.inputs.with_columns(pl.when(pl.int_range(PEOPLE) < 150).then("marker_01"))
    rows = samples.rows.with_columns(person_id=pl.int_range(PEOPLE) // 2)
    found = planted.cluster(replace(samples, inputs=lacking, rows=rows), profiler, "complete_cases")
    assert found[tables.CLUSTERINGS]["status"].item() == "too few people: 75, and 100 are needed"


def faults_of(points, method, permuted):
    evidence = ClusteringData(points, np.ones(len(points), bool), [], [permuted] * 19, seed=0)
    return Candidate.fit(method, evidence).refitted(evidence).faults


@pytest.mark.parametrize("method", [TWO_MEANS, Method("mixture", 2), Method("hdbscan")])
def test_each_method_passes_on_two_groups_and_fails_on_one(method):
    noise = np.random.default_rng(0).standard_normal((300, 4))
    assert faults_of(noise + 5 * (np.arange(300) < 100)[:, None], method, noise) == []
    assert faults_of(noise, method, noise[::-1]) != []


def test_each_refit_catches_its_own_fault():
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((600, 2))
    apart = noise + 12 * np.repeat([[0, 0], [1, 0]], 300, axis=0)
    assert faults_of(apart, TWO_MEANS, apart) == ["is no better than on permuted inputs"]
    triangle = noise + 12 * np.repeat([[0, 0], [1, 0], [0.5, 0.75**0.5]], 200, axis=0)
    assert "changes under the bootstrap" in faults_of(triangle, TWO_MEANS, noise)
    noise[:4] += 100
    assert {"changes without the outliers", "has too small a cluster"} <= set(
        faults_of(noise, TWO_MEANS, noise[::-1] * [1, 0])
    )


def test_labels_describe_only_clusters_with_fifty_of_each_class(phenotypes):
    samples, place = phenotypes[0], np.arange(PEOPLE)
    members = samples.rows.with_columns(analysis=pl.lit("all"), cluster=1 + (place >= 250))
    labels = pl.DataFrame({"ill": (place < 50) | (place >= 451)})
    described = describe_by_labels(members, replace(samples, labels=labels))
    assert described.select("n", "cases", "percent").rows() == [(250, 50, 20), (250, None, None)]
    assert "49" not in described["status"][1]
