import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.metrics import cohen_kappa_score

from biobank_assets.engine.store.npz import read_record, write_record
from biobank_assets.studies.classify.ensemble import Ensemble, kappa_handicaps
from biobank_assets.studies.classify.features import FeatureEncoder
from biobank_assets.studies.classify.network import Network
from biobank_assets.studies.classify.tables import METRICS
from biobank_assets_tests.studies.classify.stools import cohort_of, evaluate, samples_of, study_of


def rare_disease(rows, seed):
    """Inputs, the true chance of a disease that one in eight has, and who has it."""
    random = np.random.default_rng(seed)
    inputs = random.normal(size=(rows, 4))
    chance = expit(-2.8 + 0.8 * inputs[:, 0] + 0.8 * np.abs(inputs[:, 1]))
    return pl.DataFrame(inputs), chance, random.random(rows) < chance


@pytest.fixture(scope="module")
def fitted():
    inputs, _, is_case = rare_disease(2000, 0)
    samples = samples_of(cohort_of(pl.DataFrame({"diagnosis": is_case}), inputs, is_counts=False))
    features = FeatureEncoder.fit(samples)
    return features, Ensemble.fit(features.transform(inputs), samples, 0)[0]


def test_probabilities_are_close_to_the_true_ones(fitted):
    features, ensemble = fitted
    inputs, chance, _ = rare_disease(5000, 1)
    predicted = ensemble.answer(features.transform(inputs)).probabilities[:, 1]
    assert np.abs(predicted - chance).mean() < 0.03
    for tenth in np.array_split(np.argsort(predicted), 10):
        assert predicted[tenth].mean() == pytest.approx(chance[tenth].mean(), abs=0.05)


def test_a_rare_class_is_given_although_it_is_seldom_the_likeliest(fitted):
    features, ensemble = fitted
    inputs, _, is_case = rare_disease(5000, 1)
    probabilities, predicted = ensemble.answer(features.transform(inputs))
    likeliest = cohen_kappa_score(is_case, probabilities.argmax(axis=1))
    assert cohen_kappa_score(is_case, predicted) > likeliest + 0.08


def test_balanced_classes_get_no_handicap():
    assert not kappa_handicaps(np.random.default_rng(0).dirichlet([1, 1, 1], 500)).any()


def test_each_members_contributions_add_up_to_its_scores(fitted):
    features, ensemble = fitted
    matrix = features.transform(rare_disease(20, 2)[0])
    assert isinstance(ensemble.members[-1], Network)
    for member in ensemble.members:
        remainder = member.scores(matrix) - member.contributions(matrix).sum(axis=1)
        assert np.ptp(remainder, axis=0).max() < 0.01 * np.ptp(member.scores(matrix))


def test_the_network_credits_a_taxon_whose_presence_matters_however_few_its_reads():
    random = np.random.default_rng(0)
    is_found = random.random((1000, 8)) < 0.5
    reads = pl.DataFrame(is_found * np.ceil(random.lognormal(0, 3, is_found.shape)))
    samples = samples_of(cohort_of(pl.DataFrame({"diagnosis": is_found[:, 3]}), reads))
    features = FeatureEncoder.fit(samples)
    matrix = features.transform(samples.inputs)
    network, new = Network.fit(matrix[:800], samples.target[:800], 2, 0), matrix[800:]
    assert (network.scores(new).argmax(axis=1) == samples.target[800:]).all()
    parts = network.contributions(new)
    assert np.ptp(network.scores(new) - parts.sum(axis=1), axis=0).max() < 1e-3
    assert features.sources[np.abs(parts).mean(axis=(0, 2)).argmax()] == reads.columns[3]


def test_it_is_stored_whole(fitted, tmp_path):
    features, ensemble = fitted
    matrix = features.transform(rare_disease(20, 2)[0])
    write_record(ensemble, tmp_path / "model")
    restored = read_record(tmp_path / "model", Ensemble)
    assert (restored.answer(matrix).probabilities == ensemble.answer(matrix).probabilities).all()


def test_the_folds_models_have_not_seen_the_rows_that_importances_are_measured_on():
    random = np.random.default_rng(0)
    inputs, is_case = pl.DataFrame(random.normal(size=(200, 30))), random.random(200) < 0.5
    samples = samples_of(cohort_of(pl.DataFrame({"diagnosis": is_case}), inputs, is_counts=False))
    matrix = FeatureEncoder.fit(samples).transform(inputs)
    ensemble, validated = Ensemble.fit(matrix, samples, 0)

    def recalled(model, rows):
        return model.members[-1].scores(matrix[rows]).argmax(axis=1) == samples.target[rows]

    assert recalled(ensemble, np.arange(200)).all()
    assert np.concatenate([recalled(*fold) for fold in validated]).mean() < 0.6


def test_recognising_people_earns_nothing():
    """Each person gives five nearly equal samples, and has a label that means nothing."""
    random, people = np.random.default_rng(0), np.repeat(np.arange(150), 5)
    inputs = pl.DataFrame(random.normal(size=(150, 10))[people] + random.normal(0, 0.01, (750, 10)))
    labels = pl.DataFrame({"diagnosis": people % 2 == 0})
    samples = samples_of(cohort_of(labels, inputs, people, is_counts=False))
    mean = evaluate(samples, study_of(splits=3))[METRICS].row(0, named=True)
    assert mean["kappa_ci_low"] <= 0 <= mean["kappa_ci_high"]
    assert mean["log_loss"] == pytest.approx(np.log(2), abs=0.05)


def test_a_fold_that_fills_a_kernel_gives_the_final_one_and_threads_change_nothing(monkeypatch):
    inputs, _, is_case = rare_disease(300, 0)
    samples = samples_of(cohort_of(pl.DataFrame({"diagnosis": is_case}), inputs, is_counts=False))
    matrix = FeatureEncoder.fit(samples).transform(inputs)
    one, two = (Ensemble.fit(matrix, samples, 0, threads)[0] for threads in (1, 2))
    assert (one.answer(matrix).probabilities == two.answer(matrix).probabilities).all()
    assert len(one.members[-1].directions) == 300

    for module in ("kernel", "ensemble"):
        monkeypatch.setattr(f"biobank_assets.studies.classify.{module}.KERNEL_ROWS", 200)
    ensemble, validated = Ensemble.fit(matrix, samples, 0)
    assert ensemble.members[-1] is validated[0][0].members[-1]
