"""Boosted trees for any LightGBM objective: stopped on validation rows, and stored as text."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from biobank_assets.storable import Storable

if TYPE_CHECKING:
    from lightgbm import Booster, Dataset

Fold = tuple[np.ndarray, np.ndarray]
"""The positions of the training rows, and of the validation rows."""

_REPRODUCIBLE = {"deterministic": True, "force_col_wise": True, "num_threads": 1, "verbose": -1}


class BoostedTrees(Storable):
    """Trees that add up to a raw score, which leaves out any offset that they were fitted with."""

    text: str
    rounds: int

    def scores(self, matrix: np.ndarray) -> np.ndarray:
        """Shape (rows, outputs), or one column of zeros if there are no trees."""
        if not self.text:
            return np.zeros((len(matrix), 1))
        return self._predict(matrix, raw_score=True).reshape(len(matrix), -1)

    def contributions(self, matrix: np.ndarray) -> np.ndarray:
        """SHAP values of shape (rows, features, outputs)."""
        values = self._predict(matrix, pred_contrib=True)
        return values.reshape(len(matrix), -1, matrix.shape[1] + 1)[:, :, :-1].swapaxes(1, 2)

    def exported(self, smallest: int) -> Self:
        """LightGBM's text has each feature's minimum and maximum, and each leaf's count of rows."""
        if not self.text:
            return self
        header, *trees = self.text.partition("end of trees")[0].split("\nTree=")
        header = re.sub(r"\[\S+:\S+\]", "none", re.sub(r"tree_sizes=.*\n", "", header))
        text = (
            "\nTree=".join([header, *(_without_counts(t, max(smallest, 10)) for t in trees)])
            + "end of trees\n"
        )
        return self.model_copy(update={"text": text})

    def _predict(self, matrix: np.ndarray, **kind: Any) -> np.ndarray:
        return np.asarray(_booster(self.text).predict(matrix, num_threads=1, **kind))


class Boosting:
    """Trains trees for any number of targets on one matrix, which is binned once."""

    def __init__(self, parameters: Mapping[str, Any], matrix: np.ndarray) -> None:
        from lightgbm import Dataset

        self._parameters = {**parameters, **_REPRODUCIBLE}
        self._binned = Dataset(matrix, np.zeros(len(matrix)), params=self._parameters).construct()

    def fit(self, target: np.ndarray, rounds: int, weight: float | None = None) -> BoostedTrees:
        """On the rows whose target is not NaN, which all have the same weight."""
        from lightgbm import train

        rows = self._rows(np.flatnonzero(~np.isnan(target)), target)
        rows.set_weight(weight and np.full(rows.num_data(), weight))
        booster = train(self._parameters, rows, rounds, keep_training_booster=True)
        return BoostedTrees(text=booster.model_to_string(), rounds=rounds)

    def stop_early(
        self,
        target: np.ndarray,
        folds: Sequence[Fold],
        offset: np.ndarray | None = None,
        *,
        most: int = 1000,
        patience: int = 20,
        null_loss: float = np.inf,
    ) -> tuple[list[BoostedTrees], float]:
        """Each fold's trees, stopped at the round of least mean validation loss, and that loss.

        There are none unless it is under `null_loss`, the loss without trees.
        """
        from lightgbm import Booster

        boosters, losses = [], [null_loss]
        for training, validation in folds:
            boosters.append(Booster(self._parameters, self._rows(training, target, offset)))
            boosters[-1].add_valid(self._rows(validation, target, offset), "validation")
        while len(losses) <= min(most, int(np.argmin(losses)) + patience):
            for booster in boosters:
                booster.update()
            losses.append(sum(each.eval_valid()[0][2] for each in boosters) / len(boosters))
        best = int(np.argmin(losses))
        texts = [booster.model_to_string(best) if best else "" for booster in boosters]
        return [BoostedTrees(text=text, rounds=best) for text in texts], losses[best]

    def _rows(
        self, rows: np.ndarray, target: np.ndarray, offset: np.ndarray | None = None
    ) -> "Dataset":
        subset = self._binned.subset(rows.tolist()).construct().set_label(target[rows])
        return subset if offset is None else subset.set_init_score(offset[rows])


def _without_counts(tree: str, step: int) -> str:
    """SHAP values weigh each branch by its rows, so those stay, rounded up in steps."""
    lines = dict(line.split("=", 1) for line in tree.splitlines() if "=" in line)
    leaves = [step * (int(count) // step + 1) for count in lines["leaf_count"].split()]
    children = zip(*(map(int, lines[f"{s}_child"].split()) for s in ("left", "right")), strict=True)
    nodes: dict[int, int] = {}
    for node, pair in reversed(list(enumerate(children))):
        nodes[node] = sum(leaves[~child] if child < 0 else nodes[child] for child in pair)
    lines["leaf_count"] = " ".join(map(str, leaves))
    lines["internal_count"] = " ".join(str(nodes[node]) for node in sorted(nodes))
    kept = (f"{key}={value}\n" for key, value in lines.items() if not key.endswith("_weight"))
    return f"{tree.splitlines()[0]}\n{''.join(kept)}\n"


@lru_cache(maxsize=32)
def _booster(text: str) -> "Booster":
    from lightgbm import Booster

    return Booster(model_str=text)
