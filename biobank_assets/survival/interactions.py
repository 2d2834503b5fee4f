"""A control that learns interactions, by adding products and trees to an additive Cox model.

Products of two terms, and rules such as "male, with two inputs above the median", are screened by
score tests on the additive model's martingale residuals. The best few enter with a prior that pays
for the whole search. Interactions that are spread over many columns enter whole: with sex, and
between the leading principal axes. Boosted trees then take up what is left.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from biobank_assets.stats.boosting import Boosting
from biobank_assets.survival.block_matrix import BlockMatrix
from biobank_assets.survival.features import ArmDesign, Block
from biobank_assets.survival.likelihood import at_log_ratios
from biobank_assets.survival.risk_sets import RiskSets
from biobank_assets.survival.solver import Solution

_PAIRS, _RULES, _BEAM = 24, 8, 96
_AXES = 8
_MOST_FACTORS = 256
"""Of wide inputs, only the columns that matter most alone may interact."""

_MOST_SDS = 4
"""A factor is clipped here, since products have heavy tails."""

_CLEAR_Z = 4
"""A column with this z-score is as likely to interact as a covariate is."""

_SMALLEST_HALF = 0.25
"""A two-valued covariate splits people, as sex does, if its rarer value has this share."""

_CONTROLS_PER_CASE, _FEWEST_CONTROLS = 20, 20_000
_BYTES_A_CELL = 16

_TREES = {
    **{"objective": "poisson", "learning_rate": 0.3, "num_leaves": 8, "max_bin": 15, "seed": 0},
    **{"min_sum_hessian_in_leaf": 10, "lambda_l2": 20, "feature_pre_filter": False},
    "bin_construct_sample_cnt": 4000,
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
    blocks = [replace(b, training=b.training.T.take(rows, axis=1).T) for b in blocks]  # by column
    is_value = np.concatenate([~block.is_gap_indicator for block in blocks[:interacting]])
    chosen, covariates = np.flatnonzero(is_value), int((~blocks[0].is_gap_indicator).sum())
    strongest = np.argsort(-np.abs(additive[chosen[covariates:]]))[:_MOST_FACTORS]
    chosen = np.append(chosen[:covariates], np.sort(chosen[covariates:][strongest]))
    importance = np.minimum(disease.events * np.square(additive[chosen] / _CLEAR_Z), 1)
    importance[:covariates] = 1

    factors = np.hstack([block.all_rows() for block in blocks[:interacting]])[:, chosen]
    risk = _risks(blocks, additive)
    products = _products(factors, covariates, importance, risk, disease)
    [solution], _ = ArmDesign([*blocks, *products]).fit([disease])
    if solution.model is None:
        return solution, risk[len(rows) :]
    risk = _risks([*blocks, *products], solution.model.coef)
    boosted = _boosted_residuals(factors, risk, disease)
    return replace(solution, model=None), risk[len(rows) :] + boosted


def most_bytes(blocks: Sequence[Block], disease: RiskSets) -> int:
    """About how much memory `fit_interactions` takes."""
    rows = min(disease.events + _controls(disease), len(disease.slots)) + len(blocks[0].scored)
    return _BYTES_A_CELL * rows * sum(block.training.shape[1] for block in blocks)


def _risks(blocks: Sequence[Block], coef: np.ndarray) -> np.ndarray:
    parts = zip(*((block.training, block.scored) for block in blocks), strict=True)
    return np.concatenate([BlockMatrix(part).times(coef[None])[0] for part in parts])


def _controls(disease: RiskSets) -> int:
    return max(_CONTROLS_PER_CASE * disease.events, _FEWEST_CONTROLS)


def _case_cohort(disease: RiskSets) -> tuple[np.ndarray, RiskSets]:
    """Every case and enough of the others, with inverse-probability weights."""
    is_other = disease.slots > 0
    is_other[disease.event_rows] = False
    chance = np.where(is_other, min(_controls(disease) / max(is_other.sum(), 1), 1), 0.0)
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
    """Screened pairs and rules, then the products of the axes, and those with sex."""
    trained = len(disease.slots)
    screen = _Screen(*_observed_and_expected(risk[:trained], disease))
    lines = _clipped(factors, trained)
    middle = (trained - 1) // 2
    steps = (factors > np.partition(factors[:trained], middle, axis=0)[middle]).astype(np.float32)
    terms = np.hstack([lines, _standardised(steps, trained), _clipped(risk[:, None], trained)])
    pairs, pair_shares = screen.pairs(terms, _prior(np.r_[importance, importance, 1]))
    sides, side_prior = np.hstack([steps, 1 - steps]), _prior(np.r_[importance, importance])
    rules, rule_shares = screen.rules(sides, side_prior)
    halves = [column for column in range(covariates) if _is_split(factors[:trained, column])]
    return [
        _block(_standardised(pairs, trained), trained, pair_shares),
        _block(_standardised(rules, trained), trained, rule_shares),
        _block(_products_of_axes(factors, trained), trained),
        *(_block(lines * lines[:, [half]], trained) for half in halves[:1]),
    ]


def _prior(importance: np.ndarray) -> np.ndarray:
    """Weak heredity: half of the chance to interact goes to the terms that matter alone."""
    return (1 / max(len(importance), 1) + importance / (importance.sum() or 1)) / 2


class _Screen:
    """Ranks products of terms by their score tests and priors. It gives the best, with those."""

    def __init__(self, observed: np.ndarray, expected: np.ndarray) -> None:
        self._cases = np.flatnonzero(observed)
        self._observed = observed[self._cases, None].astype(np.float32)
        self._expected = expected.astype(np.float32)
        self._roots = np.sqrt(self._expected.clip(min=0))[:, None]

    def pairs(self, terms: np.ndarray, prior: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        training = terms[: len(self._expected)]
        centred = training - self._expected @ training / self._expected.sum()
        shares = np.triu(2 * np.outer(prior, prior), 1)
        first, second = self._best(centred, centred, shares, _PAIRS, squares=centred**2)
        return terms[:, first] * terms[:, second], shares[first, second]

    def rules(self, sides: np.ndarray, prior: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Conjunctions of three indicators, by beam search."""
        training = sides[: len(self._expected)]
        shares = np.triu(2 * np.outer(prior, prior), 1)
        first, second = self._best(training, training, shares, _BEAM)
        both = sides[:, first] * sides[:, second]
        shares = 3 * np.outer(shares[first, second], prior)
        pair, third = self._best(both[: len(training)], training, shares, _RULES)
        return both[:, pair] * sides[:, third], shares[pair, third]

    def _best(
        self,
        left: np.ndarray,
        right: np.ndarray,
        shares: np.ndarray,
        count: int,
        squares: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Terms other than indicators are paired with themselves, and need their `squares`."""
        mean = self._expected_totals(left, right)
        score = (left[self._cases] * self._observed).T @ right[self._cases] - mean
        moment = mean if squares is None else self._expected_totals(squares, squares)
        variance = moment - mean**2 / self._expected.sum()
        first, second = candidates = np.nonzero(shares * (variance > 1))
        log_odds = score[candidates] ** 2 / (2 * variance[candidates]) + np.log(shares[candidates])
        best = np.argsort(-log_odds)[:count]
        return first[best], second[best]

    def _expected_totals(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Of each product over the expected events. A symmetric table takes half the time."""
        if left is right:
            scaled = left * self._roots
            return scaled.T @ scaled
        return (left * self._expected[:, None]).T @ right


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
    observed = np.zeros(len(risk))
    observed[disease.event_rows] = disease.weights[disease.event_rows]
    return observed, at_log_ratios(disease, risk.astype(np.float64)).expected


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
