"""Finds what selected the people of a subsample, and weights them to stand for everyone.

Whatever is known of everyone is a candidate: baseline columns, the release and the outcomes. The
one in which the subsample differs most is added to a calibration of its weights, until none differs
by more than chance (forward selection, with covariate-balancing propensity scores).
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import chdtri

from biobank_assets.errors import some
from biobank_assets.stats.preprocess import is_gap
from biobank_assets.survival.skew import log_if_skewed
from biobank_assets.survival.stratifying import is_batch

_ALPHA = 0.01
"""The chance that a random sample is reweighted, over all the candidates."""
_MOST_SELECTORS = 30
_FEWEST = 30
_MOST_SD = 4
_NEWTON_STEPS, _TOLERANCE = 100, 1e-7
_EXPLAINED = 1e-4
"""With less of its variance left, a candidate only repeats those that were chosen."""

_FEWEST_TO_NAME = 20
"""Results are shared, and the name of a rarer level could be one person's value."""


class _Candidate(NamedTuple):
    source: str
    levels: tuple[str, str] | None = None
    """For a yes-or-no fact at baseline, who has its low value and who its high one."""


@dataclass(frozen=True)
class Balanced:
    """The weights under which a subsample stands for its cohort."""

    weights: np.ndarray
    """Everyone's. Zero for a group in which hardly anybody was measured."""
    assay_weights: np.ndarray
    selected_by: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    refusal: str | None = None


class Selectors:
    """What might have decided who was measured."""

    def __init__(
        self,
        baseline: pl.DataFrame,
        events: pl.DataFrame,
        *,
        curved: Collection[str] = (),
        known: Collection[str] = (),
        labile: Collection[str] = (),
    ) -> None:
        """`events` are as `Cohort.events` gives them. The `curved` columns of `baseline` may have
        selected either end of their range, and the `known` ones are allowed for without a test.

        A design may change the `labile` ones, as fasting changes a blood test. So they are not
        held against its weights.
        """
        dense = [pair for c in baseline for pair in _of_column(c, c.name in curved)]
        self._dense = np.empty((baseline.height, len(dense)), np.float32, order="F")
        for index, (_, values) in enumerate(dense):
            self._dense[:, index] = values
        of_outcomes, self._sparse = _of_outcomes(events, baseline.height)
        self._candidates = [*(candidate for candidate, _ in dense), *of_outcomes]
        self._known = [index for index, (each, _) in enumerate(dense) if each.source in known]
        self._labile = [index for index, (each, _) in enumerate(dense) if each.source in labile]

    def balance(
        self, weights: np.ndarray, is_measured: np.ndarray, stated: np.ndarray | None = None
    ) -> Balanced:
        """`stated` has the weights of the subsample's own design, if it has one."""
        is_measured = is_measured & (weights > 0) & (stated is None or stated > 0)
        found = Balanced(weights, (weights if stated is None else stated) * is_measured)
        chosen, limit = list(self._known), chdtri(1, _ALPHA / max(len(self._candidates), 1))
        found = self._without_the_unmeasured(found, chosen, is_measured, 1)
        for _ in range(_MOST_SELECTORS):
            is_measured = is_measured & (found.weights > 0)
            found = replace(found, assay_weights=found.assay_weights * is_measured)
            if stated is None and not found.weights[~is_measured].any():
                return replace(found, assay_weights=found.weights, selected_by=())
            basis = np.column_stack([np.ones(len(weights)), *map(self._standardised, chosen)])
            names = tuple(dict.fromkeys(self._candidates[index].source for index in chosen))
            if chosen:
                calibrated = _calibrated(basis, found.weights, is_measured, stated)
                if calibrated is None:
                    break
                found = replace(found, assay_weights=calibrated, selected_by=names)
            imbalance = self._imbalance(basis, found)
            imbalance[[] if stated is None else self._labile] = 0
            if not (differing := np.flatnonzero(imbalance > limit).tolist()):
                return found
            narrowed = self._without_the_unmeasured(found, differing, is_measured, _FEWEST)
            chosen += [int(imbalance.argmax())] * (narrowed is found)
            found = narrowed
        refusal = (
            f"not a random sample: no weights make the measured like everyone in {some(names)}"
        )
        return replace(found, refusal=refusal)

    def _column(self, index: int) -> np.ndarray:
        width = self._dense.shape[1]
        if index < width:
            return self._dense[:, index].astype(np.float64)
        return self._sparse[:, [index - width]].toarray()[:, 0]

    def _standardised(self, index: int) -> np.ndarray:
        return _standardised(self._column(index))

    def _without_the_unmeasured(
        self, found: Balanced, among: list[int], is_measured: np.ndarray, fewest: int
    ) -> Balanced:
        """A group that was passed over, such as one sex, leaves if too few can stand for it."""
        for index in among:
            if levels := self._candidates[index].levels:
                is_high = (column := self._column(index)) > column.min()
                for is_in, level in zip((~is_high, is_high), levels, strict=True):
                    is_left = found.weights > 0
                    own = is_in[is_left & is_measured]
                    if own.sum() < fewest and own.mean() < is_in[is_left].mean() / 2:
                        is_rare = min(is_in.sum(), (~is_in).sum()) < _FEWEST_TO_NAME
                        unnamed = f"a level of {self._candidates[index].source}"
                        left_out = *found.left_out, unnamed if is_rare else level
                        found = replace(found, weights=found.weights * ~is_in, left_out=left_out)
        return found

    def _imbalance(self, basis: np.ndarray, found: Balanced) -> np.ndarray:
        """Each candidate's score test, given the basis, as a chi-squared.

        It takes the larger of two variances. The robust one is too small for a rare event that the
        subsample missed, and the other one if the weights go with the candidate.
        """
        shares = found.weights / found.weights.sum()
        gaps = found.assay_weights / found.assay_weights.sum() - shares
        variances = []
        for spread in (gaps**2, shares**2 * (gaps @ gaps) / (shares @ shares)):
            dense = np.einsum("ij,ij,i->j", self._dense, self._dense, spread.astype(np.float32))
            whole = np.append(dense, self._sparse.power(2).T @ spread)
            shared = self._totals(basis * spread[:, None])
            inverse = np.linalg.pinv((basis.T * spread) @ basis, 1e-9, hermitian=True)
            variances.append(whole - np.vecdot(shared @ inverse, shared))
        variance = np.where(variances[1] > _EXPLAINED * whole, np.maximum(*variances), np.inf)
        return self._totals(gaps[:, None])[:, 0] ** 2 / variance

    def _totals(self, by_person: np.ndarray) -> np.ndarray:
        return np.vstack([self._dense.T @ by_person.astype(np.float32), self._sparse.T @ by_person])


def _of_column(column: pl.Series, is_curved: bool) -> Iterator[tuple[_Candidate, np.ndarray]]:
    name, gaps = column.name, is_gap(column)
    present = column.filter(~gaps)
    if 0 < len(present) < len(column):
        levels = f"those who have {name}", f"those who lack {name}"
        yield _Candidate(name, levels), gaps.to_numpy()
    if (distinct := present.n_unique()) < 2 or is_batch(column):
        return
    if distinct == 2 or not column.dtype.is_numeric():
        values = present.unique().sort()
        for index, value in enumerate(values[: 1 if distinct == 2 else None]):
            others = f"{name} = {values[1]}" if distinct == 2 else f"{name} other than {value}"
            is_level = column.eq_missing(values[index : index + 1]).to_numpy()
            yield _Candidate(name, (others, f"{name} = {value}")), is_level
        return
    logged = log_if_skewed(column)
    numbers = (column if logged is None else logged).cast(pl.Float64).fill_nan(None)
    scores = _standardised(numbers.fill_null(strategy="mean").to_numpy()).clip(-_MOST_SD, _MOST_SD)
    yield _Candidate(name), scores
    if is_curved:
        yield _Candidate(name), _standardised(scores**2)


def _of_outcomes(events: pl.DataFrame, people: int) -> tuple[list[_Candidate], sparse.csc_array]:
    """For each disease: being a case, how late, and having had it at baseline."""
    diseases = events["disease"].unique().sort()
    candidates = [
        candidate
        for name in diseases
        for candidate in (
            *[_Candidate(f"the outcome {name}")] * 2,
            _Candidate(f"prevalent {name}", (f"those without {name}", f"those with {name}")),
        )
    ]
    had = events["is_prevalent"].fill_null(False).to_numpy()
    is_case = events["is_event"].fill_null(False).to_numpy() & ~had
    values = np.concatenate([is_case, is_case * events["time_years"].fill_null(0).to_numpy(), had])
    first = 3 * (events["disease"].rank("dense").to_numpy().astype(np.int64) - 1)
    cells = np.tile(events["position"], 3), np.concatenate([first, first + 1, first + 2])
    return candidates, sparse.csc_array((values, cells), (people, len(candidates)), np.float64)


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() or 1)


def _calibrated(
    basis: np.ndarray, weights: np.ndarray, is_measured: np.ndarray, stated: np.ndarray | None
) -> np.ndarray | None:
    """Weights that give the measured everyone's totals of the basis. None if there are none.

    Stated weights are raked. Otherwise they are the inverse of a logistic chance of being measured,
    which may be 1, as for the cases of a case-cohort sample.
    """
    shares, own = weights / weights.sum(), basis[is_measured]
    themselves = shares[is_measured] * (stated is None)
    others = (weights if stated is None else stated)[is_measured]
    others = others * (1 - themselves.sum()) / others.sum()
    target = shares @ basis - themselves @ own
    for _ in range(_NEWTON_STEPS):
        gradient = others @ own - target
        if np.abs(gradient).max() < _TOLERANCE:
            calibrated = np.zeros(len(weights))
            calibrated[is_measured] = (themselves + others) * weights.sum()
            return calibrated
        change = -own @ np.linalg.lstsq((own.T * others) @ own, gradient, rcond=1e-12)[0]
        others = others * np.exp(change / max(1, change.max()))
    return None
