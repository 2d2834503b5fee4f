"""A control that learns interactions, by adding products and trees to an additive Cox model.

Every pair of columns is screened by its score test on the additive model's martingale residuals,
and the best few enter with a prior that pays for the whole search. Interactions that are spread
over many columns enter whole: with sex, and between the leading principal axes. Boosted trees
then take up whatever is no product of two columns.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from biobank_assets.stats.boosting import Boosting
from biobank_assets.survival.design import Design
from biobank_assets.survival.features import ArmDesign, Block
from biobank_assets.survival.likelihood import Likelihood
from biobank_assets.survival.risk_sets import RiskSets
from biobank_assets.survival.solver import Solution

_SCREENED_PAIRS = 24
_AXES = 8
_MOST_SDS = 4
"""A factor is clipped here, since products have heavy tails."""

_CLEAR_Z = 4
"""A column with this z-score is as likely to interact as a covariate is."""

_SMALLEST_HALF = 0.25
"""A two-valued covariate splits people, as sex does, if its rarer value has this share."""

_CONTROLS_PER_CASE, _FEWEST_CONTROLS = 20, 20_000

_TREES = {
    **{"objective": "poisson", "learning_rate": 0.3, "num_leaves": 8, "max_bin": 15, "seed": 0},
    **{"min_sum_hessian_in_leaf": 10, "lambda_l2": 20, "feature_pre_filter": False},
}
_INNER_FOLDS, _PATIENCE, _MOST_ROUNDS = 3, 5, 200


def fit_interactions(
    blocks: Sequence[Block], interacting: int, additive: np.ndarray, disease: RiskSets
) -> tuple[Solution, np.ndarray]:
    """One disease's fit, and the risks of the scored rows.

    The first `interacting` blocks give the factors, and the very first holds the covariates.
    `additive` has the coefficients of a model of the blocks alone. The matrices here have the
    training rows and then the scored ones.
    """
    rows, disease = _case_cohort(disease)
    blocks = [replace(block, training=block.training[rows]) for block in blocks]
    columns = np.hstack([block.in_columns() for block in blocks])
    is_value = np.concatenate([block.is_value for block in blocks[:interacting]])
    chosen, covariates = np.flatnonzero(is_value), int(blocks[0].is_value.sum())
    importance = np.minimum(disease.events * np.square(additive[chosen] / _CLEAR_Z), 1)
    importance[:covariates] = 1

    factors, risk = columns[:, chosen], columns @ additive.astype(np.float32)
    products = _products(factors, covariates, importance, risk, disease)
    [solution], _ = ArmDesign([*blocks, *products]).fit([disease])
    if solution.model is None:
        return solution, risk[len(rows) :]
    columns = np.hstack([columns, *(block.in_columns() for block in products)])
    risk = columns @ solution.model.coef.astype(np.float32)
    boosted = _boosted_residuals(factors, risk, disease)
    return replace(solution, model=None), risk[len(rows) :] + boosted


def _case_cohort(disease: RiskSets) -> tuple[np.ndarray, RiskSets]:
    """Every case and enough of the others, with inverse-probability weights."""
    is_other = disease.slots > 0
    is_other[disease.event_rows] = False
    wanted = max(_CONTROLS_PER_CASE * disease.events, _FEWEST_CONTROLS)
    chance = np.where(is_other, min(wanted / max(is_other.sum(), 1), 1), 0.0)
    chance[disease.event_rows] = 1
    rows = np.flatnonzero(np.random.default_rng(0).random(len(chance)) < chance)
    sample = disease.of_people(rows)
    weights = 1.0 if sample.weights is None else sample.weights
    return rows, replace(sample, weights=weights / chance[rows])


def _products(
    factors: np.ndarray,
    covariates: int,
    importance: np.ndarray,
    risk: np.ndarray,
    disease: RiskSets,
) -> list[Block]:
    """The screened pairs, in which the additive risk is a term too; the axes'; and those of sex."""
    trained = len(disease.slots)
    observed, expected = _observed_and_expected(risk[:trained], disease)
    lines = _clipped(factors, trained)
    steps = _standardised((factors > np.median(factors[:trained], axis=0)).astype("f4"), trained)
    terms = np.hstack([lines, steps, _clipped(risk[:, None], trained)])
    importance = np.concatenate([importance, importance, [1]])
    first, second, shares = _screened(terms[:trained], observed - expected, expected, importance)
    halves = [column for column in range(covariates) if _is_split(factors[:trained, column])]
    return [
        _block(_standardised(terms[:, first] * terms[:, second], trained), trained, shares),
        _block(_products_of_axes(factors, trained), trained),
        *(_block(lines * lines[:, [half]], trained) for half in halves[:1]),
    ]


def _boosted_residuals(factors: np.ndarray, risk: np.ndarray, disease: RiskSets) -> np.ndarray:
    """What trees add to the scored rows' risks: Poisson boosting, with the expected events as the
    offset. It is the mean of the inner folds' trees, which stop early, and often before the first.
    """
    trained = len(disease.slots)
    if not factors.shape[1]:
        return np.zeros(len(risk) - trained)
    observed, expected = _observed_and_expected(risk[:trained], disease)
    offset = np.log(np.maximum(expected, 1e-12))
    inner = np.random.default_rng(0).permutation(trained) % _INNER_FOLDS
    folds = [(np.flatnonzero(inner != k), np.flatnonzero(inner == k)) for k in range(_INNER_FOLDS)]
    losses = expected - observed * offset
    null_loss = float(np.mean([losses[validation].mean() for _, validation in folds]))
    forests, _ = Boosting(_TREES, factors[:trained]).stop_early(
        observed, folds, offset, most=_MOST_ROUNDS, patience=_PATIENCE, null_loss=null_loss
    )
    return np.mean([trees.scores(factors[trained:])[:, 0] for trees in forests], axis=0)


def _observed_and_expected(risk: np.ndarray, disease: RiskSets) -> tuple[np.ndarray, np.ndarray]:
    """Each row's weighted events. The difference is its martingale residual."""
    assert disease.weights is not None
    design = Design(risk[:, None], ["risk"], np.zeros(1, bool))
    point = design.from_coef @ np.ones(design.width)
    [evaluation] = Likelihood(design, [disease], disease.weights)([0], point[None], is_double=True)
    observed = np.zeros(len(risk))
    observed[disease.event_rows] = disease.weights[disease.event_rows]
    return observed, evaluation.expected


def _screened(
    terms: np.ndarray, residuals: np.ndarray, expected: np.ndarray, importance: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The likeliest pairs of terms, and their priors, which favour terms that matter alone."""
    residuals, expected = residuals.astype(np.float32), expected.astype(np.float32)
    centred = terms - expected @ terms / expected.sum()
    squares = np.square(centred)
    first, second = pairs = np.triu_indices(len(importance), 1)
    score = ((centred.T * residuals) @ centred)[pairs]
    mean = ((centred.T * expected) @ centred)[pairs]
    variance = ((squares.T * expected) @ squares)[pairs] - mean**2 / expected.sum()
    prior = (1 / len(importance) + importance / importance.sum()) / 2
    shares = 2 * prior[first] * prior[second]
    log_odds = score**2 / (2 * np.maximum(variance, 1)) + np.log(shares)
    best = np.argsort(-log_odds)[:_SCREENED_PAIRS]
    return first[best], second[best], shares[best]


def _products_of_axes(factors: np.ndarray, trained: int) -> np.ndarray:
    """They keep their relative sizes, so that a ridge penalty acts as a quadratic kernel does."""
    training = factors[:trained]
    variances, directions = np.linalg.eigh((training.T @ training / trained).astype(np.float64))
    leading = np.flatnonzero(variances > 1e-3)[-_AXES:]
    sd = np.sqrt(variances[leading] / variances.max(initial=1)).astype(np.float32)
    axes = _clipped(factors @ directions[:, leading].astype(np.float32), trained) * sd
    first, second = np.triu_indices(len(leading))
    return axes[:, first] * axes[:, second]


def _is_split(column: np.ndarray) -> bool:
    counts = np.unique(column, return_counts=True)[1]
    return len(counts) == 2 and counts.min() >= _SMALLEST_HALF * len(column)


def _standardised(matrix: np.ndarray, trained: int) -> np.ndarray:
    training = matrix[:trained]
    return (matrix - training.mean(axis=0)) / np.maximum(training.std(axis=0), 1e-3)


def _clipped(matrix: np.ndarray, trained: int) -> np.ndarray:
    return _standardised(matrix, trained).clip(-_MOST_SDS, _MOST_SDS)


def _block(products: np.ndarray, trained: int, shares: np.ndarray | None = None) -> Block:
    training, scored = np.split(products, [trained])
    return Block(training, scored, np.zeros(products.shape[1], bool), shares=shares)
