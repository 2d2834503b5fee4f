"""The two LightGBM methods. Each is fitted without each fold in turn, and then on everyone."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.stats.preprocess import Preprocessor
from biobank_assets.storable import Storable
from biobank_assets.studies.transfer.forest import Forest
from biobank_assets.studies.transfer.groups import groups
from biobank_assets.studies.transfer.linear import LinearStart, principal_axes
from biobank_assets.studies.transfer.method import (
    FOLDS,
    NO_FOLD,
    Carried,
    FitContext,
    FittedMethod,
    Matrix,
    Pairs,
)
from biobank_assets.studies.transfer.settings import Objective
from biobank_assets.studies.transfer.spread import InputDistribution

if TYPE_CHECKING:
    from lightgbm import Dataset

_REPEATABLE = {
    "verbose": -1,
    "num_threads": 1,
    "force_col_wise": True,
    "feature_pre_filter": False,
}
_SMALL_TREES = _REPEATABLE | {
    "max_bin": 31,
    "num_leaves": 6,
    "learning_rate": 0.1,
    "min_data_in_leaf": 30,
}
_FEATURE_SHARE, _FEWEST_FEATURES = 0.3, 12  # that each tree may split on
_MOST_ROUNDS, _PATIENCE, _STOPPING_SHARE = 400, 10, 0.2
_LUCK = 4  # a gain worth fewer of the set-aside rows' errors than this is taken for chance
_SHARED_FACTORS = 8
_FEWEST_TO_BOOST = 300


class BoostedRidge(Storable):
    """A linear start, then trees on its residuals: first on what they share, then on each."""

    kind: Literal["lightgbm"] = "lightgbm"
    spread: InputDistribution
    start: LinearStart
    shared: Forest
    loadings: np.ndarray
    own: Forest

    @classmethod
    def fit(cls, pairs: Pairs, seed: int) -> Self:
        spread = InputDistribution.fit(pairs.inputs, indicators=True)
        features = spread.filled(pairs.inputs)
        start, residuals = LinearStart.fit(features, pairs.panel)
        draws = np.random.default_rng(seed).random(pairs.person.max() + 1)
        boost = _StoppedEarly(features, draws[pairs.person] < _STOPPING_SHARE, seed)
        filled = np.nan_to_num(residuals)
        # With few analytes there is little to share.
        loadings = principal_axes(filled)[1][:, : min(_SHARED_FACTORS, filled.shape[1] // 3)].T
        shared = boost(filled @ loadings.T)
        own = boost(residuals - shared.predict(features) @ loadings)
        return cls(spread=spread, start=start, shared=shared, loadings=loadings, own=own)

    def predict(self, inputs: pl.DataFrame) -> Matrix:
        features = self.spread.filled(inputs)
        trees = self.shared.predict(features) @ self.loadings + self.own.predict(features)
        return self.start.predict(features) + trees


class TreesBySex(Storable):
    """LightGBM with its default settings, for each analyte and sex."""

    kind: Literal["lightgbm_by_sex"] = "lightgbm_by_sex"
    sex: str
    preprocessor: Preprocessor
    forests: dict[str, Forest]

    @classmethod
    def fit(cls, pairs: Pairs, seed: int, objective: Objective = "mse") -> Self:
        if pairs.sex is None or pairs.inputs[pairs.sex].is_null().all():
            raise BiobankError(
                "The method lightgbm_by_sex needs sex among the inputs or covariates of both "
                "cohorts. Add it, or name its column under the cohort's `roles`."
            )
        preprocessor = Preprocessor.fit(pairs.inputs.drop(pairs.sex), log=False, indicators=False)
        features = preprocessor.transform(pairs.inputs, keep_gaps=True)
        forests = {
            sex: _default_trees(features[rows], pairs.panel[rows], objective, seed)
            for sex, rows in groups(pairs.inputs[pairs.sex]).items()
        }
        return cls(sex=pairs.sex, preprocessor=preprocessor, forests=forests)

    def predict(self, inputs: pl.DataFrame) -> Matrix:
        """NaN for people whose sex is unknown, or was not seen in training."""
        features = self.preprocessor.transform(inputs, keep_gaps=True)
        panel = np.full((inputs.height, next(iter(self.forests.values())).outputs), np.nan)
        for sex, rows in groups(inputs[self.sex]).items():
            if sex in self.forests:
                panel[rows] = self.forests[sex].predict(features[rows])
        return panel


Regressor = BoostedRidge | TreesBySex


class CrossFitted(FittedMethod):
    """A regressor without each fold, and lastly one on everyone."""

    kind: Literal["cross_fitted"] = "cross_fitted"
    regressors: tuple[Regressor, ...]

    @classmethod
    def fit(
        cls, learn: Callable[[Pairs, int], Regressor], pairs: Pairs, context: FitContext
    ) -> Self:
        held_out = tuple(range(FOLDS)) if context.cross_fit else ()
        regressors: list[Regressor] = []
        for regressor in context.map(
            partial(_without, learn, pairs, context.seed), (*held_out, NO_FOLD)
        ):
            regressors.append(regressor)
            context.progress(len(regressors) / (len(held_out) + 1))
        return cls(held_out=held_out, regressors=tuple(regressors))

    def apply(self, inputs: pl.DataFrame, fold: int | None = None) -> Carried:
        return Carried(self.regressors[-1 if fold is None else fold].predict(inputs))


def _without(
    learn: Callable[[Pairs, int], Regressor], pairs: Pairs, seed: int, fold: int
) -> Regressor:
    return learn(pairs.take(pairs.fold != fold), seed)


class _StoppedEarly:
    """Boosts each target for as long as the error falls on the rows that are set aside."""

    def __init__(self, features: Matrix, is_set_aside: np.ndarray, seed: int) -> None:
        share = np.clip(_FEWEST_FEATURES / features.shape[1], _FEATURE_SHARE, 1)
        self.settings = _SMALL_TREES | {"seed": seed, "feature_fraction": float(share)}
        self.binned = _binned(features, self.settings)
        self.is_set_aside = is_set_aside

    def __call__(self, targets: Matrix) -> Forest:
        return Forest.parse([self._boost(t) for t in targets.T], self.binned.num_feature())

    def _boost(self, target: Matrix) -> str:
        from lightgbm import Booster

        is_measured = ~np.isnan(target)
        judges = is_measured & self.is_set_aside
        if is_measured.sum() < _FEWEST_TO_BOOST or not judges.any():
            return ""
        booster = Booster(self.settings, _labelled(self.binned, target, is_measured & ~judges))
        booster.add_valid(_labelled(self.binned, target, judges), "set aside")
        errors = [np.mean(target[judges] ** 2)]
        while len(errors) <= min(_MOST_ROUNDS, int(np.argmin(errors)) + _PATIENCE):
            booster.update()
            errors.append(booster.eval_valid()[0][2])
        is_better = min(errors) < errors[0] * (1 - _LUCK / judges.sum())
        return booster.model_to_string(int(np.argmin(errors))) if is_better else ""


def _default_trees(features: Matrix, panel: Matrix, objective: Objective, seed: int) -> Forest:
    import lightgbm

    settings = _REPEATABLE | {"seed": seed}
    binned = _binned(features, settings)

    def boost(target: Matrix) -> str:
        is_measured = ~np.isnan(target)
        if not is_measured.any():
            return ""
        rows = _labelled(binned, target, is_measured)
        if objective == "r2":  # 1 - R² is the squared error over the variance
            rows.set_weight(np.full(is_measured.sum(), 1 / (np.nanvar(target) or 1)))
        return lightgbm.train(settings, rows, keep_training_booster=True).model_to_string()

    return Forest.parse([boost(target) for target in panel.T], features.shape[1])


def _binned(features: Matrix, settings: dict[str, Any]) -> "Dataset":
    from lightgbm import Dataset

    return Dataset(features, np.zeros(len(features)), params=settings).construct()


def _labelled(binned: "Dataset", target: Matrix, rows: np.ndarray) -> "Dataset":
    """Some rows of a dataset, which keep its bins, with a target of their own."""
    return binned.subset(np.flatnonzero(rows).tolist()).construct().set_label(target[rows])
