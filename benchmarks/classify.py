"""One split of `classify` against the same analysis in scikit-learn: CPU time and accuracy.

    python benchmarks/classify.py [--people 6000] [--taxa 70]

Each fits a calibrated blend on 80% of a simulated cohort, and gives held-out kappa, F1, AUROC and
AUPRC with 1,000 bootstrap replicates. The peer stacks LightGBM, a support vector machine and
logistic regression. Its bootstrap is timed on 50 replicates and scaled.
"""

import argparse

import numpy as np
import polars as pl
from lightgbm import LGBMClassifier
from sklearn import metrics
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits
from timing import timed

from biobank_assets.stats.bootstrap import resampling_counts
from biobank_assets.studies.classify.demo import CLASS_SHARES, simulate
from biobank_assets.studies.classify.ensemble import Answers, Ensemble
from biobank_assets.studies.classify.features import FeatureEncoder
from biobank_assets.studies.classify.metrics import figures
from biobank_assets.studies.classify.samples import LabelledSamples, LabelSchema

REPLICATES, PEER_REPLICATES = 1000, 50


def simulated(people: int, taxa: int) -> LabelledSamples:
    labels, counts = simulate(people, taxa)
    classes = tuple(CLASS_SHARES)
    target = labels["diagnosis"].cast(pl.Enum(classes)).to_physical().cast(pl.Int64)
    gut = {"gut": tuple(counts.columns)}
    layout = LabelSchema(classes=classes, counts=gut, studied=people, required=(), units={})
    return LabelledSamples(labels.select(person_id="sample", target=target), counts, layout)


def fit(training: LabelledSamples, held_out: LabelledSamples) -> Answers:
    features = FeatureEncoder.fit(training)
    ensemble, _ = Ensemble.fit(features.transform(training.inputs), training, seed=0)
    return ensemble.answer(features.transform(held_out.inputs))


def fit_peer(training: LabelledSamples, held_out: LabelledSamples) -> Answers:
    features = FeatureEncoder.fit(training)
    known, new = (features.transform(part.inputs).standardised for part in (training, held_out))
    members = {
        "trees": LGBMClassifier(verbose=-1, n_jobs=1),
        "svm": SVC(),
        "linear": LogisticRegression(max_iter=1000),
    }
    stack = StackingClassifier(list(members.items())).fit(known, training.target)
    probabilities = stack.predict_proba(new)
    return Answers(probabilities, probabilities.argmax(axis=1))


def bootstrap(target: np.ndarray, answers: Answers) -> None:
    figures(target, answers, resampling_counts(len(target), REPLICATES, strata=target))


def bootstrap_peer(target: np.ndarray, answers: Answers) -> None:
    for counts in resampling_counts(len(target), PEER_REPLICATES, strata=target).T:
        actual, probabilities, predicted = (np.repeat(v, counts, 0) for v in (target, *answers))
        metrics.cohen_kappa_score(actual, predicted)
        metrics.f1_score(actual, predicted, average="weighted")
        metrics.f1_score(actual, predicted, average="macro")
        metrics.roc_auc_score(actual, probabilities, multi_class="ovr")
        metrics.average_precision_score(actual, probabilities)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=6000)
    parser.add_argument("--taxa", type=int, default=70)
    samples = simulated(**vars(parser.parse_args()))
    is_held_out = samples.random_split(0)
    training, held_out = samples.filter(~is_held_out), samples.filter(is_held_out)
    sides = {
        "biobank-assets": (fit, bootstrap, 1),
        "scikit-learn": (fit_peer, bootstrap_peer, REPLICATES / PEER_REPLICATES),
    }
    totals = []
    for name, (fitter, resampler, scale) in sides.items():
        with threadpool_limits(1):
            fitting, answers = timed(fitter, training, held_out)
            resampling = scale * timed(resampler, held_out.target, answers)[0]
        kappa = metrics.cohen_kappa_score(held_out.target, answers.predicted)
        loss = metrics.log_loss(held_out.target, answers.probabilities)
        print(
            f"{name:15} fit {fitting:6.1f} s   intervals {resampling:6.2f} s   "
            f"kappa {kappa:.3f}   log loss {loss:.3f}"
        )
        totals.append(fitting + resampling)
    print(f"scikit-learn takes {totals[1] / totals[0]:.1f} times as long.")


if __name__ == "__main__":
    main()
