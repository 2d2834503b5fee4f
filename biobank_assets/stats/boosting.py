"""Boosted trees for any LightGBM objective: stopped on validation rows, and stored as text."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from biobank_assets.storable import Storable

if TYPE_CHECKING:
    from lightgbm import Booster, Dataset

Fold = tuple[np.ndarray, np.ndarray]
"""The positions of the training rows, and of the validation rows."""

_MAX_ROUNDS = 1000
_PATIENCE = 20
_REPRODUCIBLE = {"deterministic": True, "force_col_wise": True, "num_threads": 1, "verbose": -1}


class BoostedTrees(Storable):
    """Trees that add up to a raw score, which leaves out any offset that they were fitted with."""

    text: str
    rounds: int

    @classmethod
    def fit(
        cls, parameters: Mapping[str, Any], matrix: np.ndarray, target: np.ndarray, rounds: int
    ) -> Self:
        from lightgbm import train

        booster = train({**parameters, **_REPRODUCIBLE}, _dataset(matrix, target, None), rounds)
        return cls(text=booster.model_to_string(), rounds=rounds)

    @classmethod
    def cross_validate(
        cls,
        parameters: Mapping[str, Any],
        matrix: np.ndarray,
        target: np.ndarray,
        folds: Sequence[Fold],
        offset: np.ndarray | None = None,
    ) -> list[Self]:
        """Each fold's trees, all stopped at the round with the least mean validation loss."""
        from lightgbm import cv, early_stopping

        found: Any = cv(
            {**parameters, **_REPRODUCIBLE},
            _dataset(matrix, target, offset),
            _MAX_ROUNDS,
            folds=folds,
            callbacks=[early_stopping(_PATIENCE, verbose=False)],
            return_cvbooster=True,
        )["cvbooster"]
        rounds = found.best_iteration
        return [cls(text=each.model_to_string(rounds), rounds=rounds) for each in found.boosters]

    def scores(self, matrix: np.ndarray) -> np.ndarray:
        """Shape (rows, outputs)."""
        return self._predict(matrix, raw_score=True).reshape(len(matrix), -1)

    def contributions(self, matrix: np.ndarray) -> np.ndarray:
        """SHAP values of shape (rows, features, outputs)."""
        values = self._predict(matrix, pred_contrib=True)
        return values.reshape(len(matrix), -1, matrix.shape[1] + 1)[:, :, :-1].swapaxes(1, 2)

    def _predict(self, matrix: np.ndarray, **kind: Any) -> np.ndarray:
        return np.asarray(_booster(self.text).predict(matrix, num_threads=1, **kind))


def _dataset(matrix: np.ndarray, target: np.ndarray, offset: np.ndarray | None) -> "Dataset":
    from lightgbm import Dataset

    return Dataset(matrix, target, init_score=offset)


@lru_cache(maxsize=32)
def _booster(text: str) -> "Booster":
    from lightgbm import Booster

    return Booster(model_str=text)
