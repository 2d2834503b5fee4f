"""The stored classifier: the default model, fitted on all the samples."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from biobank_assets.cohort.counts import Libraries, per_million
from biobank_assets.report.wording import in_full
from biobank_assets.stats.preprocess import has_enough_inputs
from biobank_assets.studies.card import ModelCard, StudyModel, describe_inputs
from biobank_assets.studies.classify.comparators import fit_comparator
from biobank_assets.studies.classify.ensemble import Ensemble
from biobank_assets.studies.classify.features import FeatureEncoder, Matrix
from biobank_assets.studies.classify.kernel import Kernel
from biobank_assets.studies.classify.members import Linear, Trees
from biobank_assets.studies.classify.network import Network
from biobank_assets.studies.classify.samples import LabelledSamples, LabelSchema
from biobank_assets.studies.classify.settings import ClassifyStudy
from biobank_assets.studies.classify.tables import ALL, ENSEMBLE, MEAN
from biobank_assets.studies.predictions import Classes, Prediction
from biobank_assets.threads import cores

_IMPORTANCE_SAMPLES = 300
_CARD_METRICS = {
    "kappa": "Cohen's kappa",
    "f1_weighted": "Weighted F1",
    "f1_macro": "Macro F1",
    "auroc": "AUROC",
    "auprc": "AUPRC",
}
_MEMBERS = {
    Trees: "boosted trees",
    Linear: "logistic regression",
    Kernel: "kernel regression",
    Network: "a neural network",
}

_OFFSET = (
    "The predicted class is chosen to maximise kappa, so a rare class can be given although "
    "another is more probable."
)
_KEEPS_ROWS = (
    "The stored model holds the transformed inputs of training samples, without their ids. Protect "
    "it as you do the data. `biobank export` leaves them out."
)


class Classifier(StudyModel):
    driver_unit: ClassVar[str] = "log odds of the predicted class"

    layout: LabelSchema
    features: FeatureEncoder
    ensemble: Ensemble
    exported_metrics: dict[str, float] = {}
    """The held-out figures without the kernel models."""

    @classmethod
    def fit(
        cls,
        samples: LabelledSamples,
        study: ClassifyStudy,
        metrics: pl.DataFrame,
        data_fingerprint: str,
    ) -> tuple[Self, pl.DataFrame]:
        """The model and its importances. `metrics` has the study's rows of `classify.metrics`."""
        features = FeatureEncoder.fit(samples)
        matrix = features.transform(samples.inputs)
        ensemble, validated = Ensemble.fit(matrix, samples, study.seed, cores())
        held_out = metrics.filter(model=ENSEMBLE, panel=ALL, split=MEAN).row(0, named=True)
        card = ModelCard(
            kind=study.kind,
            method=_method(ensemble),
            summary=f"The probability of each class of {study.label!r} at the time of the sample.",
            claim="association",
            cohort=study.cohort,
            inputs=describe_inputs(samples.inputs, samples.layout.units),
            libraries=samples.layout.libraries,
            weight=samples.layout.weight,
            training_rows=len(samples),
            seed=study.seed,
            metrics=_on_card(held_out),
            limits=_limits(samples, study, ensemble),
            data_fingerprint=data_fingerprint,
        )
        model = cls(card=card, layout=samples.layout, features=features, ensemble=ensemble)
        return model, model._importances(matrix, samples.target, validated, study.comparators)

    def with_exported_figures(self, metrics: pl.DataFrame) -> Self:
        return self.model_copy(update={"exported_metrics": _on_card(metrics.row(0, named=True))})

    def exported(self, smallest: int) -> Self:
        model = super().exported(smallest)
        if _KEEPS_ROWS not in self.card.limits:
            return model
        limits = tuple(limit for limit in model.card.limits if limit not in (_KEEPS_ROWS, _OFFSET))
        limits += (_OFFSET,) * bool(model.ensemble.handicaps.any())
        method = _method(model.ensemble)
        changes = {"method": method, "metrics": self.exported_metrics, "limits": limits}
        return model.model_copy(update={"card": model.card.model_copy(update=changes)})

    def count_libraries(self) -> Libraries:
        return *self.card.libraries, *self.layout.counts.values()

    def predictions(self, people: pl.DataFrame) -> list[Prediction]:
        layout, (probabilities, predicted) = (
            self.layout,
            self.ensemble.answer(self.features.transform(people)),
        )
        probabilities[~self._is_measured(people).to_numpy()] = np.nan
        members = {name: (layout.members or {}).get(name, (name,)) for name in layout.classes}
        return [Classes(layout.label, members, probabilities, predicted)]

    def score(self, people: pl.DataFrame) -> pl.DataFrame:
        answers = self.ensemble.answer(self.features.transform(people))
        names = self.layout.classes
        results = pl.DataFrame(
            answers.probabilities, [f"probability_{c}" for c in names], orient="row"
        )
        results.insert_column(0, pl.Series("predicted_class", names).gather(answers.predicted))
        return self._for_those_measured(results, people)

    def drivers(self, people: pl.DataFrame) -> pl.DataFrame:
        """What each input adds to the predicted class's log odds, against the average class."""
        matrix = self.features.transform(people)
        predicted = self.ensemble.answer(matrix).predicted
        by_feature = self.ensemble.contributions(matrix)[np.arange(people.height), :, predicted]
        by_input = self._by_input(by_feature, self.features.sources)
        return self._for_those_measured(pl.DataFrame(by_input, self._names, orient="row"), people)

    def _importances(
        self,
        matrix: Matrix,
        target: np.ndarray,
        validated: Sequence[tuple[Ensemble, np.ndarray]],
        comparators: Sequence[str],
    ) -> pl.DataFrame:
        """The columns of `classify.importances`, but for the study.

        The ensemble's come from validation rows: on its own rows a model shows what it memorised.
        """
        sources, random = self.features.sources, np.random.default_rng(self.card.seed)
        by_feature = [
            ensemble.contributions(
                matrix[random.permutation(rows)[: _IMPORTANCE_SAMPLES // len(validated)]]
            )
            for ensemble, rows in validated
        ]
        contributions = self._by_input(np.vstack(by_feature), sources)
        sizes = {ENSEMBLE: np.abs(contributions).mean(axis=(0, 2))}
        if "xgboost" in comparators:
            published = np.flatnonzero(~self.features.is_log_ratio)
            fitted = fit_comparator(
                "xgboost", matrix.standardised[:, published], target, self.card.seed
            )
            gains = fitted.feature_importances_[None]
            sizes["xgboost"] = self._by_input(gains, [sources[i] for i in published])[0]
        return pl.concat(
            pl.DataFrame({"model": model, "input": self._names, "importance": size})
            .sort("importance", descending=True, maintain_order=True)
            .with_columns((pl.col("importance") / pl.col("importance").sum()).fill_nan(None))
            .with_columns(rank=pl.when(size.any()).then(pl.int_range(1, pl.len() + 1)))
            for model, size in sizes.items()
        )

    @property
    def _names(self) -> list[str]:
        return [item.name for item in self.card.inputs]

    def _by_input(self, by_feature: np.ndarray, sources: Sequence[str]) -> np.ndarray:
        """Totals along the second axis, from features to the inputs behind them."""
        position = {name: index for index, name in enumerate(self._names)}
        totals = np.zeros((len(by_feature), len(position), *by_feature.shape[2:]))
        for feature, source in enumerate(sources):
            totals[:, position[source]] += by_feature[:, feature]
        return totals

    def _for_those_measured(self, results: pl.DataFrame, people: pl.DataFrame) -> pl.DataFrame:
        return results.select(pl.when(self._is_measured(people)).then(pl.all()).name.keep())

    def _is_measured(self, people: pl.DataFrame) -> pl.Series:
        """A sample without reads has no counts at all."""
        scaled = per_million(people, tuple(self.layout.counts.values()))
        return has_enough_inputs(pl.DataFrame([scaled[name] for name in self.layout.required]))


def _method(ensemble: Ensemble) -> str:
    members = dict.fromkeys(_MEMBERS[type(member)] for member in ensemble.members)
    return f"A calibrated blend of {in_full(members)}"


def _on_card(figures: dict[str, Any]) -> dict[str, float]:
    return {title: figures[k] for k, title in _CARD_METRICS.items() if figures[k] is not None}


def _limits(samples: LabelledSamples, study: ClassifyStudy, ensemble: Ensemble) -> tuple[str, ...]:
    layout = samples.layout
    sizes = zip(layout.classes, np.bincount(samples.target, samples.weights), strict=True)
    mix = ", ".join(f"{name} {size / len(samples):.0%}" for name, size in sizes)
    weighted = f"weighted by {layout.weight}" if layout.weight else "without survey weights"
    limits = {
        "It describes the state at the time of the sample: it is neither a diagnosis nor a risk of "
        "future disease.": True,
        f"Its probabilities hold for the training mix of classes ({mix}), {weighted}, and it gives "
        "every sample one of those classes.": True,
        _OFFSET: ensemble.handicaps.any(),
        "The held-out figures come from random splits of one cohort. Another site or batch will "
        "usually do worse.": True,
        _KEEPS_ROWS: True,
        "Counts must come from the same pipeline and taxonomy, at like depth.": bool(layout.counts),
        f"The label {study.label!r} is an unvalidated proxy.": layout.is_unvalidated,
        "Cases were oversampled, so the probabilities describe no population.": layout.is_enriched,
    }
    return tuple(limit for limit, applies in limits.items() if applies)
