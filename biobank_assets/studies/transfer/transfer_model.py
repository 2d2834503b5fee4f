"""A transfer study's stored model, for scoring new people."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from biobank_assets.stats.aggregates import middle
from biobank_assets.stats.preprocess import is_gap
from biobank_assets.storable import Storable
from biobank_assets.studies.card import Input, ModelCard, StudyModel, describe_inputs
from biobank_assets.studies.predictions import Analytes, Prediction
from biobank_assets.studies.transfer.alignment.aligned import Aligned
from biobank_assets.studies.transfer.boosting import CrossFitted
from biobank_assets.studies.transfer.imputer import Imputer
from biobank_assets.studies.transfer.training import TrainingSet
from biobank_assets.studies.transfer.weights import linear_weights

_ACCURACY = "analyte", "scale", "n", "r2", "correlation", "is_kept", "p_value", "q_value"


class Fit(Storable):
    """What a transfer study in another project needs of one method."""

    method: str
    imputer: Imputer | None
    """None for the first, which is the model's own."""
    control: CrossFitted | Aligned
    """The method, trained on mismatched pairs."""
    accuracy: dict[str, list[Any]]
    """Columns of `imputation.scores`, for all the training people while they were held out."""

    @classmethod
    def of(cls, method: str, real: Imputer | None, control: Imputer, scores: pl.DataFrame) -> Self:
        return cls(
            method=method,
            imputer=real,
            control=control.model,
            accuracy=scores.filter(sex="all").select(_ACCURACY).to_dict(as_series=False),
        )


class TransferModel(StudyModel):
    """Imputes the kept analytes, with their 90% intervals, and gives any representation."""

    driver_unit: ClassVar[str] = "SDs of the panel"

    imputer: Imputer
    typical: dict[str, bool | float | str]
    """Each input's median in training, or its commonest value."""
    fits: tuple[Fit, ...] = ()
    panel: tuple[Input, ...] = ()
    """The analytes, as they were in training."""

    @classmethod
    def of(
        cls, card: ModelCard, imputer: Imputer, training: TrainingSet, fits: Sequence[Fit]
    ) -> Self:
        present = {column.name: column.filter(~is_gap(column)) for column in training.inputs}
        used = set(imputer.typicality.spread.preprocessor.sources)
        typical: dict[str, Any] = {
            name: middle(values.to_numpy()) if values.dtype.is_numeric() else values.mode().min()
            for name, values in present.items()
            if name in used
        }
        panel = describe_inputs(training.panel, training.schema.panel_units)
        return cls(card=card, imputer=imputer, typical=typical, fits=tuple(fits), panel=panel)

    def score(self, people: pl.DataFrame) -> pl.DataFrame:
        imputer, inputs = self.imputer, people.select(self.imputer.inputs)
        imputed = imputer.impute(inputs)
        columns = [imputer.is_unlike(inputs), *imputed, *imputer.intervals(imputed)]
        if isinstance(imputer.model, Aligned):
            columns.extend(imputer.features(inputs))
        return pl.DataFrame(columns)

    def drivers(self, people: pl.DataFrame) -> pl.DataFrame:
        """How far the panel moves, as a root mean square of SDs, if one input is made typical."""
        inputs = people.select(self.imputer.inputs)
        actual = self.imputer.standardised(inputs).to_numpy()

        def move(typical: pl.Expr) -> np.ndarray:
            changed = self.imputer.standardised(inputs.with_columns(typical)).to_numpy()
            return np.sqrt(np.mean((actual - changed) ** 2, axis=1))

        moves = {name: move(pl.lit(value).alias(name)) for name, value in self.typical.items()}
        unused = dict.fromkeys(self.imputer.inputs, 0 * actual[:, 0])
        return pl.DataFrame(unused | moves, nan_to_null=True)

    def predictions(self, people: pl.DataFrame) -> list[Prediction]:
        imputer, kept = self.imputer, set(self.imputer.kept)
        is_kept = np.array([name in kept for name in imputer.analytes])
        values = imputer.standardised(people.select(imputer.inputs)).to_numpy()
        scales = {scale.name: scale for scale in imputer.scales.scales if scale.name in kept}
        return [Analytes(scales, values[:, is_kept], imputer.errors[:, is_kept])]

    def weights(self) -> pl.DataFrame | None:
        return linear_weights(self.imputer)

    def abstentions(self) -> dict[str, str]:
        dropped = (name for name in self.imputer.analytes if name not in self.imputer.kept)
        return dict.fromkeys(dropped, "the inputs do not predict it in held-out people")
