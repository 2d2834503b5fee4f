"""A transfer study's stored model, for scoring new people."""

from typing import Self

import numpy as np
import polars as pl

from biobank_assets.stats.preprocess import is_gap
from biobank_assets.studies.card import ModelCard, StudyModel
from biobank_assets.studies.transfer.alignment.aligned import Aligned
from biobank_assets.studies.transfer.imputer import Imputer


class TransferModel(StudyModel):
    """Imputes the kept analytes, with their 90% intervals, and gives any representation."""

    imputer: Imputer
    typical: dict[str, bool | float | str]
    """Each input's median in training, or its commonest value."""

    @classmethod
    def of(cls, card: ModelCard, imputer: Imputer, training: pl.DataFrame) -> Self:
        present = (column.filter(~is_gap(column)) for column in training)
        typical = {c.name: c.median() if c.dtype.is_numeric() else c.mode().min() for c in present}
        return cls.model_validate({"card": card, "imputer": imputer, "typical": typical})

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
        return pl.DataFrame(moves, nan_to_null=True)

    def abstentions(self) -> dict[str, str]:
        dropped = (name for name in self.imputer.analytes if name not in self.imputer.kept)
        return dict.fromkeys(dropped, "the inputs do not predict it in held-out people")
