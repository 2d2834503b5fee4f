"""A cohort: samples, with the modalities, labels and outcomes measured on them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any

import polars as pl

from biobank_assets.cohort.info import CohortInfo
from biobank_assets.cohort.values import with_null_gaps
from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.merging import deep_merge
from biobank_assets.tables import Column, common

ONLY_RELEASE = "all"
"""The release of a cohort that does not come in releases."""

DAYS_PER_YEAR = 365.25
"""Every time in a cohort is in years of this length."""

CYCLES = "cycles"
"""In a cohort that has cycles, the modality whose one column, `cycle`, names the release."""

ROW = "__row__"
"""The column that ties modalities, labels and outcomes to `Cohort.samples`."""

SAMPLES = pl.Schema(
    {
        ROW: pl.UInt32(),  # unique, and less than the number of samples as the source gave them
        "sample_id": pl.String(),  # unique within a release
        "person_id": pl.String(),
        "visit": pl.Int32(),  # a person's visits in time order, from 0
        "visit_years": pl.Float64(),  # since the person's first visit; null if unknown
        "release": pl.String(),
        "is_studied": pl.Boolean(),  # in the population that studies draw from
        "is_in_pooled": pl.Boolean(),  # in the set that holds each person's sample once
    }
)
OUTCOMES = pl.Schema(
    {
        ROW: pl.UInt32(),
        "disease": pl.String(),
        "time_years": pl.Float64(),  # from the sample; null if not followed for this disease
        "is_event": pl.Boolean(),
        "is_prevalent": pl.Boolean(),
    }
)
FOLLOW_UP = pl.Schema({ROW: pl.UInt32(), "follow_up_years": pl.Float64()})

_KEPT_COLUMNS, _KEPT_CELLS = 300, 15_000_000


@dataclass(frozen=True)
class Cohort:
    """Every frame has a `ROW` column. A modality needs rows only for the samples it measured.

    Modality columns are numbers, booleans or text (categories). Outcomes may be sparse: a sample
    with no row for a disease is censored at its `follow_up_years`, or else was not followed.
    """

    name: str
    samples: pl.DataFrame
    modalities: Mapping[str, pl.LazyFrame]
    labels: pl.LazyFrame = field(default_factory=lambda: pl.LazyFrame(schema={ROW: pl.UInt32}))
    outcomes: pl.LazyFrame = field(default_factory=lambda: pl.LazyFrame(schema=OUTCOMES))
    follow_up: pl.LazyFrame = field(default_factory=lambda: pl.LazyFrame(schema=FOLLOW_UP))
    info: CohortInfo = field(default_factory=CohortInfo)
    on_scales: pl.LazyFrame | None = None
    """The columns whose assay has changed, on each of their scales. See `cohort.assay_scale`."""
    _filtered_from: "Cohort | None" = field(default=None, init=False, repr=False)
    """It reads and keeps the columns of all its subsets. A copy with other changes has none."""

    def __len__(self) -> int:
        return self.samples.height

    @cached_property
    def columns(self) -> dict[str, list[str]]:
        """Each modality's column names."""
        if whole := self._filtered_from:
            return whole.columns
        return {name: _names(frame) for name, frame in self.modalities.items()}

    @cached_property
    def holders(self) -> dict[str, list[str]]:
        """For each column, the modalities that have it."""
        holders: dict[str, list[str]] = {}
        for modality, columns in self.columns.items():
            for column in columns:
                holders.setdefault(column, []).append(modality)
        return holders

    @cached_property
    def _selected(self) -> dict[tuple[str, str | None], pl.Series]:
        """The first columns read. Covariates and the design are asked for again and again."""
        return {}

    @cached_property
    def label_names(self) -> list[str]:
        return _names(self.labels)

    @cached_property
    def outcome_names(self) -> list[str]:
        """In alphabetical order."""
        return (
            self.outcomes.select(pl.col("disease").unique().sort()).collect()["disease"].to_list()
        )

    def has(self, name: str) -> bool:
        """Whether `select` knows the name."""
        return self._find(name) is not None

    def filter(self, keep: pl.Expr | pl.Series) -> "Cohort":
        """The samples for which a mask, or an expression on `samples`, holds."""
        subset = replace(self, samples=self.samples.filter(keep))
        object.__setattr__(subset, "_filtered_from", self._filtered_from or self)
        return subset

    def select(self, names: str | Iterable[str]) -> pl.DataFrame:
        """The named modalities and columns, one row for each sample, in order.

        A name is a modality, a column, `modality.column`, a role such as `age`, or a label.
        """
        located, whole = self.locate(names), self._filtered_from
        if located and whole and whole._can_keep(located):
            is_member = whole.samples[ROW].is_in(self.samples[ROW].implode())
            return whole._read(located).filter(is_member)
        return self._read(located)

    def unfiltered(self, names: str | Iterable[str]) -> list[pl.Series]:
        """The named columns of everyone in the releases that were read, whatever was filtered."""
        return [
            with_null_gaps(self._frame(modality).select(pl.selectors.by_name(c)).collect()[c])
            for c, modality in self.locate(names).items()
        ]

    def releases_with(self, name: str) -> set[str]:
        """The releases in which a column, or any column of a modality, has a value."""
        has_value = self.select(name).select(pl.any_horizontal(pl.all().is_not_null()))
        return set(self.samples["release"].filter(has_value.to_series()).unique())

    def role(self, name: str) -> pl.Series | None:
        """The column that plays a role, whatever else is named `age`, say. None if none does."""
        column = self.info.roles.get(name, "")
        return self.select(self.selector(column)).to_series() if column in self.holders else None

    def selector(self, column: str, preferred: str | None = None) -> str:
        """The name by which `select` gives just this column: with a modality, if one is needed."""
        holders = self.holders.get(column, [])
        if len(holders) > 1 and preferred in holders:
            return f"{preferred}.{column}"
        return f"{holders[0]}.{column}" if holders and column in self.columns else column

    def label(self, name: str) -> pl.Series:
        """A label's value for each sample, in order."""
        if name not in self.label_names:
            advice = did_you_mean(name, self.label_names)
            raise BiobankError(f"Cohort {self.name!r} has no label {name!r}. {advice}")
        return self._aligned(self.labels, [name]).to_series()

    def locate(self, names: str | Iterable[str]) -> dict[str, str | None]:
        """The columns that `select` would give, each with its modality (None for a label)."""
        located: dict[str, str | None] = {}
        for name in [names] if isinstance(names, str) else names:
            if (found := self._find(name)) is None:
                advice = did_you_mean(name, [*self.columns, *self.holders, *self.label_names])
                raise BiobankError(
                    f"Cohort {self.name!r} has no modality or column {name!r}. {advice}"
                )
            for column, modality in found:
                if not self._is_same(column, located.setdefault(column, modality), modality):
                    raise BiobankError(
                        f"In cohort {self.name!r}, {located[column]!r} and {modality!r} both have "
                        f"a column {column!r}, with different values. Rename one of them."
                    )
        return located

    def with_companions(self, names: str | Iterable[str]) -> list[str]:
        """The names, followed by the indicators of those that are top-coded."""
        names = [names] if isinstance(names, str) else list(names)
        capped = self.info.top_codes
        return names + [capped[c].indicator for c in self.locate(names) if c in capped]

    def events(self) -> pl.DataFrame:
        """The outcomes of these samples, with `position` in `samples` in place of `ROW`."""
        positions = self.samples.lazy().select(ROW).with_row_index("position")
        joined = self.outcomes.join(positions, on=ROW, maintain_order="left")
        return joined.drop(ROW).collect()

    def follow_up_years(self) -> pl.Series:
        """For each sample, the censoring time of the diseases that it has no outcome row for."""
        return self._aligned(self.follow_up, ["follow_up_years"]).to_series()

    def identity(self) -> pl.DataFrame:
        """The columns that name each sample in a published table; see `identity_columns`."""
        sample_id = pl.col("sample_id")
        return self.samples.with_columns(
            participant_id=sample_id.cast(pl.Int64) if self.info.has_cycles else sample_id,
            cycle="release",
        ).select(column.name for column in identity_columns(self.info.has_cycles))

    def _read(self, located: Mapping[str, str | None]) -> pl.DataFrame:
        unread: dict[str | None, list[str]] = {}
        found = dict(self._selected)
        for column, modality in located.items():
            if (column, modality) not in found:
                unread.setdefault(modality, []).append(column)
        for modality, columns in unread.items():
            found |= {(c.name, modality): c for c in self._aligned(self._frame(modality), columns)}
        if self._can_keep(located):
            self._selected.update(found)
        return pl.DataFrame([found[key] for key in located.items()])

    def _can_keep(self, located: Mapping[str, str | None]) -> bool:
        columns = len({*self._selected, *located.items()})
        return columns <= min(_KEPT_COLUMNS, _KEPT_CELLS // max(len(self), 1))

    def _frame(self, modality: str | None) -> pl.LazyFrame:
        return self.labels if modality is None else self.modalities[modality]

    def _aligned(self, frame: pl.LazyFrame, columns: Sequence[str]) -> pl.DataFrame:
        values = frame.select(pl.selectors.by_name(ROW, *columns)).collect()
        if not values[ROW].equals(self.samples[ROW]):
            values = self.samples.select(ROW).join(values, ROW, "left", maintain_order="left")
        return values.drop(ROW)

    def _is_same(self, column: str, first: str | None, second: str | None) -> bool:
        if first == second:
            return True
        one, other = (self._aligned(self._frame(m), [column]) for m in (first, second))
        return one.equals(other)

    def _find(self, name: str) -> list[tuple[str, str | None]] | None:
        if name in self.columns:
            return [
                (column, name)
                for column in self.columns[name]
                if column not in self.info.identifiers
            ]
        if holders := self.holders.get(name):
            return [(name, modality) for modality in holders]
        modality, _, column = name.partition(".")
        if modality in self.holders.get(column, ()):
            return [(column, modality)]
        if name in self.label_names:
            return [(name, None)]
        if self.info.roles.get(name, name) != name:
            return self._find(self.info.roles[name])
        return None


def identity_columns(has_cycles: bool) -> tuple[Column, ...]:
    """The first columns of a table that has a row for each sample."""
    if has_cycles:
        return common.PARTICIPANT_ID, common.CYCLE, common.IS_IN_POOLED
    return common.PARTICIPANT_ID, common.PERSON_ID, common.VISIT, common.RELEASE


def make_samples(sample_id: Iterable[Any], **columns: Any) -> pl.DataFrame:
    """A `samples` frame. Unless `columns` say otherwise, each sample is one studied person."""
    defaults: dict[str, Any] = {
        ROW: pl.int_range(pl.len()),
        "person_id": pl.col("sample_id"),
        "visit": 0,
        "visit_years": None,
        "release": pl.lit(ONLY_RELEASE),
        "is_studied": True,
        "is_in_pooled": True,
    }
    given = pl.DataFrame({"sample_id": sample_id, **columns})
    filled = given.with_columns(**{k: v for k, v in defaults.items() if k not in columns})
    return filled.select(pl.col(name).cast(dtype) for name, dtype in SAMPLES.items())


def concat_releases(releases: Sequence[Cohort]) -> Cohort:
    """Whole releases of a cohort as one. A column that a release lacks is null there.

    Where a later release repeats a sample, only that one is in the pooled set.
    """
    if len(releases) == 1:
        return releases[0]
    offsets = [sum(map(len, releases[:index])) for index in range(len(releases))]

    def stack(frames: Iterable[pl.LazyFrame | None]) -> pl.LazyFrame:
        pairs = zip(frames, offsets, strict=True)
        moved = [f.with_columns(pl.col(ROW) + offset) for f, offset in pairs if f is not None]
        return pl.concat(moved, how="diagonal_relaxed")

    modalities = dict.fromkeys(name for release in releases for name in release.modalities)
    is_in_pooled = pl.col("is_in_pooled") & pl.col("sample_id").is_last_distinct()
    on_scales = [release.on_scales for release in releases]
    return Cohort(
        name=releases[0].name,
        samples=stack(r.samples.lazy() for r in releases).with_columns(is_in_pooled).collect(),
        modalities={m: stack(r.modalities.get(m) for r in releases) for m in modalities},
        labels=stack(r.labels for r in releases),
        outcomes=stack(r.outcomes for r in releases),
        follow_up=stack(r.follow_up for r in releases),
        info=CohortInfo.model_validate(reduce(deep_merge, (r.info.model_dump() for r in releases))),
        on_scales=stack(on_scales) if any(f is not None for f in on_scales) else None,
    )


def _names(frame: pl.LazyFrame) -> list[str]:
    return [name for name in frame.collect_schema() if name != ROW]
