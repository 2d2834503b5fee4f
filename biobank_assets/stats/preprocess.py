"""Turns a frame of inputs into a standardised matrix, with everything learnt from training rows."""

from typing import Literal, Self

import numpy as np
import polars as pl
from numpy.typing import DTypeLike, NDArray

from biobank_assets.cohort.values import is_number
from biobank_assets.errors import BiobankError
from biobank_assets.stats import aggregates
from biobank_assets.stats.scale import LogZScore, log_floor
from biobank_assets.storable import Storable

MAX_CATEGORIES = 100
"""Text with more values is a batch, such as a plate, or else an id."""
_IDS_ABOVE_SHARE = 0.9


class Feature(LogZScore):
    """One column of the matrix, and how it is made from an input."""

    source: str
    kind: Literal["value", "category", "missing"]
    category: str | None = None
    median: float = 0.0
    """Stands in for a gap, on the logged scale if there is one."""

    @property
    def name(self) -> str:
        suffix = {"value": "", "category": f"={self.category}", "missing": " is missing"}
        return self.source + suffix[self.kind]

    def unscaled(self, column: pl.Series) -> NDArray[np.float64]:
        if self.kind == "missing":
            return is_gap(column).to_numpy().astype(np.float64)
        if self.kind == "category":
            return (column.cast(pl.String) == self.category).cast(pl.Float64).to_numpy()
        return super().unscaled(column)

    def shareable(self, training: pl.Series) -> "Feature | None":
        """With the floor and median of a shareable fit, but its own scale. None if it is rare."""
        own = self
        if self.log_floor is not None:
            floor = log_floor(training.filter(~is_gap(training)), always=True, coarse=True)
            own = self.model_copy(update={"log_floor": floor or self.log_floor})
        refitted = _with_scale(own, training, shareable=True)
        return refitted and refitted.model_copy(update={"mean": self.mean, "sd": self.sd})


class Preprocessor(Storable):
    """Medians and indicators for gaps, indicators for categories, then mean 0 and SD 1.

    Columns that are constant on the training rows, and indicators that repeat another, are left
    out. The commonest category is the reference, and an unseen one counts as it.
    """

    inputs: tuple[str, ...]
    features: tuple[Feature, ...]

    @classmethod
    def fit(
        cls,
        training: pl.DataFrame,
        *,
        log: bool = True,
        indicators: bool = True,
        shareable: bool = False,
    ) -> Self:
        """With `log`, inputs that are never negative and are skewed to the right are logged.

        If `shareable`, it keeps nobody's value, and no column in which only a few rows stand out.
        """
        candidates = [f for column in training for f in _candidates(column, log, shareable)]
        if indicators:
            gaps = {
                is_gap(c).to_numpy().tobytes(): c.name for c in reversed(training.get_columns())
            }
            candidates += [Feature(source=name, kind="missing") for name in reversed(gaps.values())]
        scaled = (_with_scale(f, training[f.source], shareable) for f in candidates)
        return cls(inputs=tuple(training.columns), features=tuple(f for f in scaled if f))

    @property
    def names(self) -> list[str]:
        """The matrix's column names."""
        return [feature.name for feature in self.features]

    @property
    def sources(self) -> list[str]:
        """The input behind each of the matrix's columns."""
        return [feature.source for feature in self.features]

    def transform(
        self,
        frame: pl.DataFrame,
        dtype: DTypeLike = np.float64,
        *,
        keep_gaps: bool = False,
        rows: NDArray[np.integer] | None = None,
    ) -> NDArray[np.floating]:
        """A column-major matrix of the frame's rows, or of some. `keep_gaps` leaves NaN."""
        present = set(frame.columns)
        if absent := [name for name in self.inputs if name not in present]:
            raise BiobankError(f"These inputs are missing: {', '.join(absent)}.")
        height = frame.height if rows is None else len(rows)
        matrix = np.empty((height, len(self.features)), dtype, order="F")
        for index, feature in enumerate(self.features):
            values = feature.unscaled(frame[feature.source])
            values = (values if rows is None else values.take(rows)) - feature.mean
            if not keep_gaps:
                values[np.isnan(values)] = feature.median - feature.mean
            np.divide(values, feature.sd, out=matrix[:, index], casting="same_kind")
        return matrix


def is_gap(column: pl.Series) -> pl.Series:
    """Where a column has no value."""
    if column.dtype.is_float():  # a tenth of the overhead of Polars, for thousands of columns
        return pl.Series(column.name, np.isnan(column.to_numpy()))
    return column.is_null()


def has_enough_inputs(inputs: pl.DataFrame) -> pl.Series:
    """False for people who lack over half the inputs. They are neither modelled nor scored."""
    is_enough = 2 * count_measured(inputs, inputs.height) >= inputs.width
    return is_enough.alias("has_enough_inputs")


def count_measured(columns: pl.DataFrame, samples: int) -> pl.Series:
    """How many values each sample has. There may be no columns at all."""
    measured = np.full(samples, columns.width, np.int32)
    for column in columns:
        measured -= is_gap(column).to_numpy()
    return pl.Series(measured)


def _candidates(column: pl.Series, log: bool, shareable: bool) -> list[Feature]:
    gaps = is_gap(column)
    present = column.filter(~gaps) if gaps.any() else column
    if present.is_empty():
        return []
    if is_number(column):
        floor = log_floor(present, coarse=shareable) if log else None
        return [Feature(source=column.name, kind="value", log_floor=floor)]
    counts = present.cast(pl.String).alias("category").value_counts()
    if counts.height > max(MAX_CATEGORIES, _IDS_ABOVE_SHARE * len(present)):
        raise BiobankError(
            f"Input {column.name!r} is text with {counts.height:,} different values, nearly one "
            "for each person, so it is no category. Leave it out of the inputs."
        )
    others = counts.sort("count", "category", descending=[True, False])["category"][1:]
    return [Feature(source=column.name, kind="category", category=c) for c in others.sort()]


def _with_scale(feature: Feature, column: pl.Series, shareable: bool) -> Feature | None:
    values = feature.unscaled(column)
    if np.isinf(values).any():
        raise BiobankError(f"Input {column.name!r} has an infinite value. Correct or blank it.")
    gaps = np.isnan(values)
    present = values[~gaps] if gaps.any() else values
    middle = aggregates.middle if shareable else _median
    median = middle(present) if feature.kind == "value" else 0.0
    filled = values if present is values else np.where(gaps, median, values)
    if filled.min() == filled.max() or (shareable and aggregates.is_rare(filled)):
        return None
    mean = filled.mean(keepdims=True)
    scale = {"median": median, "mean": mean.item(), "sd": float(filled.std(mean=mean))}
    return feature.model_copy(update=scale)


def _median(values: np.ndarray) -> float:
    """NumPy's asks for several ranks at once, for which its partition is several times slower."""
    half = len(values) // 2
    parted = np.partition(values, half)
    return float(parted[half] if len(values) % 2 else (parted[:half].max() + parted[half]) / 2)
