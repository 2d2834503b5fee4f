"""A transfer study's stored model, for scoring new people."""

from typing import Self

import numpy as np
import polars as pl

from biobank_assets.learning.model import ModelCard, StudyModel
from biobank_assets.learning.preprocess import is_gap
from biobank_assets.transfer.imputer import Imputer


class TransferModel(StudyModel):
    """Imputes the kept analytes, with their 90% prediction intervals."""

    imputer: Imputer
    typical: dict[str, bool | float | str]
    """Each input's median in training, or its commonest value."""

    @classmethod
    def of(cls, card: ModelCard, imputer: Imputer, training: pl.DataFrame) -> Self:
        present = (column.filter(~is_gap(column)) for column in training)
        typical = {c.name: c.median() if c.dtype.is_numeric() else c.mode().min() for c in present}
        return cls.model_validate({"card": card, "imputer": imputer, "typical": typical})

    def score(self, people: pl.DataFrame) -> pl.DataFrame:
        inputs = people[self.imputer.inputs]
        imputed = self.imputer.impute(inputs)
        return pl.DataFrame(
            [self.imputer.is_unlike(inputs), *imputed, *self.imputer.intervals(imputed)]
        )

    def drivers(self, people: pl.DataFrame) -> pl.DataFrame:
        """How far the kept analytes move, as a root mean square of SDs, if an input is typical."""
        inputs = people[self.imputer.inputs]

        def panel(frame: pl.DataFrame) -> np.ndarray:
            return self.imputer.standardised(frame).select(self.imputer.kept).to_numpy()

        actual = panel(inputs)
        moves = {
            name: np.sqrt(
                np.mean(
                    (actual - panel(inputs.with_columns(pl.lit(value).alias(name)))) ** 2, axis=1
                )
            )
            for name, value in self.typical.items()
            if self.imputer.kept
        }
        return pl.DataFrame(moves, nan_to_null=True)

    def abstentions(self) -> dict[str, str]:
        dropped = (name for name in self.imputer.analytes if name not in self.imputer.kept)
        return dict.fromkeys(dropped, "the inputs do not predict it in held-out people")
