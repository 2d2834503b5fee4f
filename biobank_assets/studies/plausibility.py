"""Judges new values by what a model's card says of those in training."""

from math import inf, log, sqrt
from statistics import NormalDist

import polars as pl

from biobank_assets.cohort.matching import MOST_CODES, SPREAD_FOLD, UNIT_FOLD, UNSEEN_SHARE
from biobank_assets.cohort.values import with_null_gaps
from biobank_assets.stats.summaries import NORMAL_IQR
from biobank_assets.studies.card import Input
from biobank_assets.studies.manifest import expected_values

OLDEST, _ADULT = 120, 18
FEWEST_FOR_SHIFT = 3

_SDS_TO_USUAL_END, _MEDIAN_SE = 2.326, 1.253
_SKEWED_FOLD, _FAILING_FOLD = 10.0, 15.0
_TAIL_SDS = 1.645
_FALSE_ALARM = 0.005


def usual_range(item: Input) -> tuple[float, float, float] | None:
    """The 1st percentile, median and 99th. A shared card has narrower ends, which are widened."""
    if item.usual is None or item.tail <= 0.01:
        return item.usual
    low, median, high = item.usual
    fold = _SDS_TO_USUAL_END / -NormalDist().inv_cdf(min(item.tail, 0.4))
    if low > 0:
        return median * (low / median) ** fold, median, median * (high / median) ** fold
    return low and median + (low - median) * fold, median, median + (high - median) * fold


def plausible_range(item: Input) -> tuple[float, float]:
    """Seven SDs from the median, on the linear and the log scale, and twofold at least."""
    if (usual := usual_range(item)) is None or usual[0] == usual[2]:
        return -inf, inf
    low, median, high = usual
    width = high - low
    if low < 0:
        return low - 2 * width, high + 2 * width
    if low == 0:  # often undetected, so it may have any tail
        return -median, 20 * high
    greatest = max(UNIT_FOLD * median, high + 2 * width, median * (high / median) ** 3)
    if high > _SKEWED_FOLD * low:  # zero is then below detection
        return min(2 * low - median, 0), greatest
    # A failing organ can take a measure nearly to zero, so the linear scale counts too.
    linear = max(median - 3 * (median - low), median / _FAILING_FOLD)
    return min(median / UNIT_FOLD, median * (low / median) ** 3, linear), greatest


def plausible_ages(item: Input) -> tuple[float, float]:
    """A model of adults says nothing of children."""
    low, _, high = item.usual or (0, 0, OLDEST)
    return min(0.75 * low * (low > 1), _ADULT), min(max(2 * high - low, 1.25 * high), OLDEST)


def shift_in_sds(values: pl.Series, item: Input) -> float | None:
    """The shift of the median from training, in SDs, on the log scale for a positive input.

    The SD is estimated from the IQR or, where that is zero, from the usual range.
    """
    if (usual := usual_range(item)) is None or not values.dtype.is_numeric():
        return None
    (low, trained, high), median, sds = usual, _quantile(values, 0.5), 2 * _SDS_TO_USUAL_END
    if item.quartiles and item.quartiles[0] < item.quartiles[1]:
        (low, high), sds = item.quartiles, NORMAL_IQR
    if median is None or low == high:
        return None
    if usual[0] >= 0 and low > 0 and median > 0:
        low, trained, high, median = map(log, (low, trained, high, median))
    return sds * (median - trained) / (high - low)


def other_unit(values: pl.Series, item: Input, inputs: int = 1) -> str | None:
    """Why some people's values look like another unit, if they do. `inputs` are being tested.

    Their median lies in the outer twentieth of the training values, twofold from the training
    median, and further than chance would take the median of so few.
    """
    values = values.cast(pl.Float64).drop_nans().drop_nulls()
    if (usual := usual_range(item)) is None or len(values) < FEWEST_FOR_SHIFT:
        return None
    (low, trained, high), median = usual, _quantile(values, 0.5) or 0.0
    by_chance = NormalDist().inv_cdf(1 - _FALSE_ALARM / inputs) * _MEDIAN_SE / sqrt(len(values))
    shift = shift_in_sds(values, item)
    is_far = not low <= median <= high if shift is None else abs(shift) > max(_TAIL_SDS, by_chance)
    is_twofold = not trained / UNIT_FOLD <= median <= trained * UNIT_FOLD
    if low > 0 and is_far and is_twofold:
        unit = f" {item.unit}" if item.unit else ""
        return f"its median is {median:.3g}, against {trained:g}{unit} in training"
    spread = (_quantile(values, 0.75) or 0) - (_quantile(values, 0.25) or 0)
    middle_half = NORMAL_IQR * (high - low) / (2 * _SDS_TO_USUAL_END)
    if low < 0 < middle_half and spread > SPREAD_FOLD * middle_half:
        return f"its middle half spans {spread:.3g}, and in training it was {expected_values(item)}"
    return None


def other_coding(values: pl.Series, item: Input) -> str | None:
    """Why the values look like another coding: they have new codes, and lack some old ones."""
    values = with_null_gaps(values).drop_nulls()
    if values.is_empty():
        return None
    if item.categories is not None:
        text = values.cast(pl.String)
        is_unseen = ~text.is_in(item.categories)
        lacks_some = not {*text.unique()} >= {*item.categories}
    elif (codes := _codes(values, item)) is not None:
        numbers = values.cast(pl.Float64)
        is_unseen, lacks_some = ~numbers.is_between(*codes), not {*numbers.unique()} >= {*codes}
    else:
        return None
    is_other = is_unseen.sum() > UNSEEN_SHARE * len(values) and (lacks_some or item.is_boolean)
    return f"in training it was {expected_values(item)}" if is_other else None


def _codes(values: pl.Series, item: Input) -> tuple[float, float] | None:
    """The first and last code, if both the training values and these are a few whole numbers."""
    if item.is_boolean:
        return 0.0, 1.0
    if item.usual is None or not 0 < item.usual[2] - item.usual[0] < MOST_CODES:
        return None
    ends = item.usual[0], item.usual[2]
    are_whole = all(float(value).is_integer() for value in (*ends, *values.unique().head(99)))
    return ends if are_whole and values.n_unique() <= MOST_CODES else None


def _quantile(values: pl.Series, share: float) -> float | None:
    return values.cast(pl.Float64).drop_nans().quantile(share, "linear")
