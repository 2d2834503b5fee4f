import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics

from biobank_assets.stats.bootstrap import resampling_counts
from biobank_assets.studies.classify.ensemble import Answers
from biobank_assets.studies.classify.metrics import figures


def answered(classes):
    random = np.random.default_rng(classes)
    target = random.integers(classes, size=200)
    probabilities = softmax(random.normal(size=(200, classes)) + np.eye(classes)[target], axis=1)
    return target, Answers(probabilities, probabilities.argmax(axis=1))


@pytest.mark.parametrize("classes", [2, 4])
def test_a_replicate_equals_scikit_learn_on_the_resampled_rows(classes):
    target, answers = answered(classes)
    counts = resampling_counts(200, 1, strata=target)
    overall, by_class = figures(target, answers, counts)

    drawn = np.repeat(np.arange(200), counts[:, 0])
    actual, probabilities, predicted = (values[drawn] for values in (target, *answers))
    scores = probabilities[:, 1] if classes == 2 else probabilities
    assert {name: values[0] for name, values in overall.items()} == pytest.approx(
        {
            "kappa": metrics.cohen_kappa_score(actual, predicted),
            "f1_weighted": metrics.f1_score(actual, predicted, average="weighted"),
            "f1_macro": metrics.f1_score(actual, predicted, average="macro"),
            "accuracy": metrics.accuracy_score(actual, predicted),
            "log_loss": metrics.log_loss(actual, probabilities),
            "auroc": metrics.roc_auc_score(actual, scores, multi_class="ovr"),
            "auprc": metrics.average_precision_score(actual, scores),
        }
    )
    precision, recall, *_ = metrics.precision_recall_fscore_support(actual, predicted)
    assert by_class["precision"][:, 0] == pytest.approx(precision)
    assert by_class["recall"][:, 0] == pytest.approx(recall)


def test_a_group_of_one_class_has_an_accuracy_but_no_kappa():
    _, answers = answered(2)
    overall, _ = figures(np.zeros(200, int), answers, np.ones((200, 1), np.uint8))
    assert np.isnan([overall["kappa"], overall["auroc"]]).all()
    assert overall["accuracy"][0] == np.mean(answers.predicted == 0)
