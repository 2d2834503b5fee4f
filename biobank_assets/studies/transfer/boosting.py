"""The two LightGBM methods. Each is fitted without each fold in turn, and then on everyone."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, Self

import numpy as np
import polars as pl

from biobank_assets.cohort.subgroups import groups
from biobank_assets.errors import BiobankError
from biobank_assets.stats.aggregates import FEWEST
from biobank_assets.stats.boosting import Boosting
from biobank_assets.stats.forest import Forest
from biobank_assets.stats.pca import PrincipalAxes
from biobank_assets.stats.preprocess import Preprocessor
from biobank_assets.storable import Storable
from biobank_assets.studies.transfer import method
from biobank_assets.studies.transfer.hellinger import Hellinger
from biobank_assets.studies.transfer.linear import LinearStart
from biobank_assets.studies.transfer.settings import Objective
from biobank_assets.studies.transfer.spread import InputDistribution

_SMALL_TREES = {"max_bin": 31, "num_leaves": 6, "learning_rate": 0.1, "min_data_in_leaf": 30}
_DEFAULT_ROUNDS = 100
_FEATURE_SHARE, _FEWEST_FEATURES = 0.3, 12  # that each tree may split on
_MOST_ROUNDS, _PATIENCE, _STOPPING_SHARE = 400, 10, 0.2
_LUCK = 4  # a gain worth fewer of the set-aside rows' errors than this is taken for chance
_SHARED_FACTORS = 8
_FEWEST_TO_BOOST = 300
_FRUITLESS = 64  # analytes in a row that gain nothing from trees, after which no more are tried


class BoostedRidge(Storable):
    """A linear start, then trees on its residuals: first on what they share, then on each."""

    kind: Literal["lightgbm"] = "lightgbm"
    spread: InputDistribution
    start: LinearStart
    shared: Forest
    loadings: np.ndarray
    own: Forest
    roots: Hellinger | None = None
    """Further terms of the linear start, for inputs that are counts."""

    @classmethod
    def fit(cls, pairs: method.Pairs, seed: int) -> Self:
        spread = InputDistribution.fit(pairs.inputs, indicators=True)
        features = spread.filled(pairs.inputs)
        roots = Hellinger.fit(pairs.inputs, pairs.taxa)
        start, residuals = LinearStart.fit(_terms(features, roots, pairs.inputs), pairs.panel)
        draws = np.random.default_rng(seed).random(pairs.person.max() + 1)
        share = float(np.clip(_FEWEST_FEATURES / features.shape[1], _FEATURE_SHARE, 1))
        boosting = _boosting(features, seed, **_SMALL_TREES, feature_fraction=share)
        is_set_aside = draws[pairs.person] < _STOPPING_SHARE
        stopped = partial(_stopped_early, boosting, is_set_aside)
        is_gap = np.isnan(residuals)
        residuals[is_gap] = 0
        # With few analytes there is little to share.
        factors = min(_SHARED_FACTORS, residuals.shape[1] // 3)
        axes = PrincipalAxes.fit(residuals, max(factors, 1), is_centred=True)
        loadings = axes.directions.T[:factors]
        shared = _forest(stopped, residuals @ loadings.T, features)
        residuals -= shared.predict(features).astype(residuals.dtype) @ loadings
        residuals[is_gap] = np.nan
        own = _screened_forest(stopped, residuals, features, ~is_set_aside)
        return cls(
            spread=spread, start=start, shared=shared, loadings=loadings, own=own, roots=roots
        )

    def predict(self, inputs: pl.DataFrame) -> method.Matrix:
        features = self.spread.filled(inputs)
        panel = self.start.predict(_terms(features, self.roots, inputs))
        for forest, loadings in ((self.shared, self.loadings), (self.own, None)):
            if len(forest.trees):
                trees = forest.predict(features).astype(panel.dtype, copy=False)
                panel += trees if loadings is None else trees @ loadings
        return panel


class TreesBySex(Storable):
    """LightGBM with its default settings, for each analyte and sex."""

    kind: Literal["lightgbm_by_sex"] = "lightgbm_by_sex"
    sex: str
    preprocessor: Preprocessor
    forests: dict[str, Forest]

    @classmethod
    def fit(cls, pairs: method.Pairs, seed: int, objective: Objective = "mse") -> Self:
        if pairs.sex is None or pairs.inputs[pairs.sex].is_null().all():
            raise BiobankError(
                "The method lightgbm_by_sex needs sex among the inputs or covariates of both "
                "cohorts. Add it, or name its column under the cohort's `roles`."
            )
        preprocessor = Preprocessor.fit(
            pairs.inputs.drop(pairs.sex), log=False, indicators=False, shareable=True
        )
        features = preprocessor.transform(pairs.inputs, keep_gaps=True)
        forests = {
            sex: _default_trees(features[rows], pairs.panel[rows], objective, seed)
            for sex, rows in groups(pairs.inputs[pairs.sex]).items()
            if rows.sum() >= FEWEST
        }
        return cls(sex=pairs.sex, preprocessor=preprocessor, forests=forests)

    def predict(self, inputs: pl.DataFrame) -> method.Matrix:
        """NaN for people whose sex is unknown, or was not seen in training."""
        features = self.preprocessor.transform(inputs, keep_gaps=True)
        panel = np.full((inputs.height, next(iter(self.forests.values())).outputs), np.nan)
        for sex, rows in groups(inputs[self.sex]).items():
            if sex in self.forests:
                panel[rows] = self.forests[sex].predict(features[rows])
        return panel


Regressor = BoostedRidge | TreesBySex


class CrossFitted(method.FittedMethod):
    """A regressor without each fold, and lastly one on everyone."""

    kind: Literal["cross_fitted"] = "cross_fitted"
    regressors: tuple[Regressor, ...]

    @classmethod
    def fit(
        cls,
        learn: Callable[[method.Pairs, int], Regressor],
        pairs: method.Pairs,
        context: method.FitContext,
    ) -> Self:
        held_out = tuple(range(method.FOLDS)) if context.cross_fit else ()
        regressors: list[Regressor] = []
        for regressor in context.map(
            partial(_without, learn, pairs, context.seed), (*held_out, method.NO_FOLD)
        ):
            regressors.append(regressor)
            context.progress(len(regressors) / (len(held_out) + 1))
        return cls(held_out=held_out, regressors=tuple(regressors))

    def knows(self, inputs: pl.DataFrame, fold: int | None = None) -> np.ndarray:
        regressor = self.regressors[-1 if fold is None else fold]
        if not isinstance(regressor, TreesBySex):
            return super().knows(inputs)
        known = [
            rows for sex, rows in groups(inputs[regressor.sex]).items() if sex in regressor.forests
        ]
        return np.any([np.zeros(inputs.height, bool), *known], axis=0)

    def apply(self, inputs: pl.DataFrame, fold: int | None = None) -> method.Carried:
        return method.Carried(self.regressors[-1 if fold is None else fold].predict(inputs))

    def exported(self, smallest: int) -> Self:
        return self.model_copy(update={"regressors": self.regressors[-1:], "held_out": ()})


def _without(
    learn: Callable[[method.Pairs, int], Regressor], pairs: method.Pairs, seed: int, fold: int
) -> Regressor:
    return learn(pairs.take(pairs.fold != fold), seed)


def _terms(features: method.Matrix, roots: Hellinger | None, inputs: pl.DataFrame) -> method.Matrix:
    return np.hstack([features, roots.transform(inputs)]) if roots else features


def _boosting(features: method.Matrix, seed: int, **parameters: Any) -> Boosting:
    return Boosting({"seed": seed, "feature_pre_filter": False, **parameters}, features)


def _forest(
    boost: Callable[[method.Matrix], str], targets: method.Matrix, features: method.Matrix
) -> Forest:
    return Forest.parse([boost(target) for target in targets.T], features.shape[1])


def _screened_forest(
    boost: Callable[[method.Matrix], str],
    targets: method.Matrix,
    features: method.Matrix,
    is_training: np.ndarray,
) -> Forest:
    """Boosts the targets in the order of what a single split gains, for as long as that pays."""
    texts, fruitless = [""] * targets.shape[1], 0
    gains = np.zeros(len(texts))
    if len(texts) > _FRUITLESS:
        gains = _stump_gains(features[is_training], targets[is_training])
    for index in np.argsort(-gains):
        texts[index] = boost(targets[:, index])
        fruitless = 0 if texts[index] else fruitless + 1
        if fruitless == _FRUITLESS:
            break
    return Forest.parse(texts, features.shape[1])


def _stump_gains(features: method.Matrix, targets: method.Matrix) -> np.ndarray:
    """For each target, the largest share of its variance that one split of a feature explains.

    It overwrites their gaps.
    """
    residuals, best = targets.astype(np.float32, copy=False), np.zeros(1)
    residuals[np.isnan(residuals)] = 0
    for threshold in np.quantile(features, [0.1, 0.3, 0.5, 0.7, 0.9], axis=0):
        sides = (features > threshold).astype(np.float32)
        sides = (sides - sides.mean(axis=0)) / sides.std(axis=0).clip(min=1e-3)
        best = np.maximum(best, np.square(sides.T @ residuals).max(axis=0))
    return best / np.einsum("ij,ij->j", residuals, residuals).clip(min=1e-12)


def _stopped_early(boosting: Boosting, is_validation: np.ndarray, target: method.Matrix) -> str:
    """No trees, unless they clearly lower the validation error."""
    is_measured = ~np.isnan(target)
    training, validation = (
        np.flatnonzero(is_measured & s) for s in (~is_validation, is_validation)
    )
    if is_measured.sum() < _FEWEST_TO_BOOST or not len(validation):
        return ""
    null_loss = float(np.mean(target[validation] ** 2))
    [trees], loss = boosting.stop_early(
        target, [(training, validation)], most=_MOST_ROUNDS, patience=_PATIENCE, null_loss=null_loss
    )
    return trees.text if loss < null_loss * (1 - _LUCK / len(validation)) else ""


def _default_trees(
    features: method.Matrix, panel: method.Matrix, objective: Objective, seed: int
) -> Forest:
    boosting = _boosting(features, seed)

    def boost(target: method.Matrix) -> str:
        if (~np.isnan(target)).sum() < FEWEST:
            return ""
        # 1 - R² is the squared error over the variance.
        weight = 1 / (float(np.nanvar(target)) or 1) if objective == "r2" else None
        return boosting.fit(target, _DEFAULT_ROUNDS, weight).text

    return _forest(boost, panel, features)
