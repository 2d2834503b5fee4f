"""A scan's signatures as one stored model: a log hazard ratio for each disease and size."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
import polars as pl

from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.stats.preprocess import Preprocessor, has_enough_inputs
from biobank_assets.storable import Storable
from biobank_assets.studies.card import StudyModel
from biobank_assets.studies.predictions import Prediction, Score
from biobank_assets.studies.weights import weight_rows


class Signature(Storable):
    disease: str
    size: int
    preprocessor: Preprocessor
    coef: np.ndarray
    analytes: tuple[str, ...]
    """The inputs that were chosen from the panel. A person needs half of them."""
    only_sex: tuple[str, str] | None = None
    """The input that holds sex, and the one that is at risk."""

    @property
    def arm(self) -> str:
        return f"signature_{self.size}"

    @property
    def metric(self) -> str:
        """Its figure's name on the card."""
        return f"{self.disease}, {self.arm}: C"

    @property
    def inputs(self) -> list[str]:
        return [*self.preprocessor.inputs, *(self.only_sex or ())[:1]]

    def contributions(self, people: pl.DataFrame) -> np.ndarray:
        """Of each feature, against the average person. NaN for those who get no result."""
        needed = self.analytes or self.preprocessor.inputs
        is_scored = has_enough_inputs(pl.DataFrame([people[name] for name in needed]))
        if self.only_sex:
            is_scored &= people[self.only_sex[0]].cast(pl.String).eq_missing(self.only_sex[1])
        parts = self.preprocessor.transform(people) * self.coef
        return np.where(is_scored.to_numpy()[:, None], parts, np.nan)


class SignatureModel(StudyModel):
    driver_unit: ClassVar[str] = "log hazard ratio"

    signatures: tuple[Signature, ...]
    """The first is the one that `drivers` explains."""

    def score(self, people: pl.DataFrame) -> pl.DataFrame:
        scores = {
            f"{each.disease}_{each.arm}": each.contributions(people).sum(axis=1)
            for each in self.signatures
        }
        return pl.DataFrame(scores, nan_to_null=True)

    def drivers(self, people: pl.DataFrame) -> pl.DataFrame:
        first = self.signatures[0]
        parts = first.contributions(people)
        totals = dict.fromkeys((item.name for item in self.card.inputs), 0 * parts[:, 0])
        for source, part in zip(first.preprocessor.sources, parts.T, strict=True):
            totals[source] = totals[source] + part
        return pl.DataFrame(totals, nan_to_null=True)

    def refusals(self, disease: str | None, horizon_years: float | None) -> dict[str, str]:
        if horizon_years is not None:
            return {
                f"{horizon_years:g} years": "a signature ranks people, and gives no absolute risk"
            }
        names = [each.disease for each in self.signatures]
        is_unknown = disease is not None and disease not in names
        return (
            {str(disease): f"it has no signature. {did_you_mean(str(disease), names)}"}
            if is_unknown
            else {}
        )

    def predictions(self, people: pl.DataFrame) -> list[Prediction]:
        return [
            Score(s.contributions(people).sum(axis=1), s.disease, s.arm) for s in self.signatures
        ]

    def weights(self) -> pl.DataFrame | None:
        return pl.concat(
            weight_rows(s.preprocessor, s.coef, target=s.disease, arm=s.arm)
            for s in self.signatures
        )

    def narrowed(self, outcomes: Sequence[str], size: int | None) -> Self:
        names, sizes = [s.disease for s in self.signatures], {s.size for s in self.signatures}
        for name in (name for name in outcomes if name not in names):
            raise BiobankError(f"{name!r} has no signature. {did_you_mean(name, names)}")
        kept = [
            s
            for s in self.signatures
            if s.disease in (outcomes or names) and size in (None, s.size)
        ]
        if not kept:
            raise BiobankError(
                f"There is no signature of size {size}. Choose from {sorted(sizes)}."
            )
        used, metrics = {name for s in kept for name in s.inputs}, {s.metric for s in kept}
        changes = {
            "summary": summary(kept),
            "inputs": tuple(item for item in self.card.inputs if item.name in used),
            "libraries": tuple(taxa for taxa in self.card.libraries if used.intersection(taxa)),
            "metrics": {k: value for k, value in self.card.metrics.items() if k in metrics},
        }
        return type(self)(card=self.card.model_copy(update=changes), signatures=tuple(kept))


def summary(signatures: Sequence[Signature]) -> str:
    if not signatures:
        return "No outcome had enough events for a signature."
    first = signatures[0]
    return (
        "For each outcome and size of signature, a log hazard ratio against the average training "
        f"person. Its drivers are those of {first.arm} for {first.disease}."
    )
