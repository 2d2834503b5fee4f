"""A classifier, or a score, against a cohort's label."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import polars as pl

from biobank_assets.cohort.subgroups import groups
from biobank_assets.errors import BiobankError, some
from biobank_assets.stats.gate import OK, gate
from biobank_assets.studies.classify.ensemble import Answers, kappa_handicaps
from biobank_assets.studies.classify.metrics import figures
from biobank_assets.studies.predictions import Classes, Score
from biobank_assets.studies.risk.metrics import Estimate, calibration
from biobank_assets.studies.validate import risks, tables
from biobank_assets.studies.validate.recalibration import Recalibration, cross_fitted
from biobank_assets.studies.validate.validation_set import (
    Row,
    Rows,
    ValidationSet,
    bootstrapped,
    metric_rows,
)

NO_CLASS = -1
_OVERALL = "auroc", "kappa", "accuracy", "log_loss"
_YES_OR_NO = {"1": "true", "0": "false"}
_MOST_CLASSES = 30


def class_numbers(label: pl.Series, members: Mapping[str, Sequence[str]]) -> np.ndarray:
    """Each sample's position among the classes. Letter case does not matter."""

    def plain(value: str) -> str:
        value = value.casefold().removesuffix(".0")
        return _YES_OR_NO.get(value, value)

    listed = [(value, at) for at, values in enumerate(members.values()) for value in values]
    exact, loose = dict(listed), {plain(value): at for value, at in listed}
    numbers, levels = np.full(len(label), NO_CLASS), groups(label)
    for level, mask in levels.items():
        numbers[mask] = exact.get(level, loose.get(plain(level), NO_CLASS))
    if len(set(numbers) - {NO_CLASS}) < 2:
        raise BiobankError(
            f"Label {label.name!r} has {some(levels) or 'no values'} here, and the model's classes "
            f"are {some(members)}. Say which values belong to each with the study's `classes`."
        )
    return numbers


def evaluate(
    predicted: Classes, label: str, target: np.ndarray, sample: ValidationSet, min_events: int
) -> Rows:
    """Metrics of the whole label and, if it has over two classes, one-vs-rest metrics."""
    names, frozen = list(predicted.members), predicted.probabilities
    recalibrated = cross_fitted(frozen, target, sample.weight, sample.fold)
    chosen = (recalibrated - kappa_handicaps(recalibrated, sample.weight)).argmax(axis=1)
    answers = Answers(frozen, predicted.predicted), Answers(recalibrated, chosen)

    def overall(rows: np.ndarray) -> Iterator[Row]:
        own, part = target[rows], sample[rows]
        sizes = sorted(part.people(own == index) for index in range(len(names)))
        counted = {"n": part.people(), "events": part.people(own == 1) if len(names) == 2 else None}
        if (status := gate({"people in a second class": sizes[-2]}, min_events)) != OK:
            yield counted | {"metric": "auroc", "status": status}
            return
        first, second = (_estimates(own, Answers(*(a[rows] for a in x)), part) for x in answers)
        del second["auroc"]
        yield from metric_rows(first, second, **counted)

    yield from sample.overall_and_by_subgroup(overall, target=label)
    line = Recalibration.fit(frozen, target, sample.weight)
    for index, name in list(enumerate(names))[len(names) == 2 :]:
        key = {"target": label if len(names) == 2 else f"{label}={name}"}
        if len(names) > 2:
            both = frozen[:, index], recalibrated[:, index]
            yield from sample.overall_and_by_subgroup(
                partial(_against_rest, target == index, sample, min_events, *both), **key
            )
        if min(sample.people(target == index), sample.people(target != index)) >= min_events:
            outcome = risks.membership(sample, target == index)
            yield from risks.calibration_curve(outcome, frozen[:, index], min_events, **key)
            scale = "logit" if len(names) == 2 else "log probability"
            fitted = {"scale": scale, "intercept": line.intercepts[index], "slope": line.slope}
            yield tables.RECALIBRATION, key | fitted


def evaluate_score(score: Score, label: pl.Series, sample: ValidationSet, min_events: int) -> Rows:
    """A score's AUROC for a binary label, or else one-vs-rest for each class."""
    rows = np.flatnonzero(label.is_not_null().to_numpy() & ~np.isnan(score.values))
    levels = groups(label[rows])
    if len(levels) > _MOST_CLASSES:
        raise BiobankError(f"Label {label.name!r} has over {_MOST_CLASSES} values, so no classes.")
    targets = {
        f"{label.name}={level}": mask for level, mask in levels.items() if mask.sum() >= min_events
    }
    if set(levels) <= {"false", "true"} or set(levels) <= set(_YES_OR_NO):
        targets = {label.name: label[rows].cast(pl.Boolean).to_numpy()}
    for target, is_case in targets.items():
        figures = partial(
            _against_rest, is_case, sample[rows], min_events, score.values[rows], None
        )
        yield from sample[rows].overall_and_by_subgroup(figures, target=target, arm=score.name)


def _estimates(target: np.ndarray, answers: Answers, sample: ValidationSet) -> dict[str, Estimate]:
    overall, _ = figures(target, answers, sample.counts, sample.weight)
    found = {metric: bootstrapped(overall[metric]) for metric in _OVERALL}
    if answers.probabilities.shape[1] == 2:
        outcome = risks.membership(sample, target == 1)
        found |= calibration(outcome, answers.probabilities[:, 1])
    return found


def _against_rest(
    is_case: np.ndarray,
    sample: ValidationSet,
    min_events: int,
    values: np.ndarray,
    recalibrated: np.ndarray | None,
    rows: np.ndarray,
) -> Iterator[Row]:
    """One-vs-rest metrics. If `recalibrated` is given, the values are probabilities."""
    part, own = sample[rows], is_case[rows]
    counted = {"n": part.people(), "events": part.people(own)}
    sizes = {"people in the class": counted["events"], "people outside it": part.people(~own)}
    if (status := gate(sizes, min_events)) != OK:
        yield counted | {"metric": "auroc", "status": status}
        return
    outcome = risks.membership(part, own)
    frozen, beside = {"auroc": risks.auroc(outcome, values[rows], part.counts)}, {}
    if recalibrated is not None:
        frozen |= calibration(outcome, values[rows])
        beside = calibration(outcome, recalibrated[rows])
    yield from metric_rows(frozen, beside, **counted)
