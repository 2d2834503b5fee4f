"""From records of what happened and when, to each sample's time at risk."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import polars as pl

from biobank_assets.cohort.cohort import DAYS_PER_YEAR, OUTCOMES, ROW
from biobank_assets.cohort.info import OutcomeFacts

_ROUNDING_YEARS = 0.5 / DAYS_PER_YEAR
_TIME = pl.col("time_years")


@dataclass(frozen=True)
class CohortOutcomes:
    """A cohort's outcomes, as `Cohort` holds them."""

    outcomes: pl.DataFrame
    follow_up: pl.DataFrame
    death: str | None
    facts: dict[str, OutcomeFacts] = field(default_factory=dict)
    sexes: dict[str, str] = field(default_factory=dict)
    """By disease, the `sex` that was declared."""
    coded_sexes: dict[str, str] = field(default_factory=dict)
    """By disease, the sex that its codes apply to."""
    conditions: dict[str, str] = field(default_factory=dict)
    """By disease, its own `where`."""

    @classmethod
    def of(cls, outcomes: pl.DataFrame, ends: pl.Series, death: str | None) -> "CohortOutcomes":
        """With `ends`, a value for each `ROW`, as the time of each outcome that has no row."""
        follow_up = ends.to_frame("follow_up_years").with_row_index(ROW).drop_nulls()
        return cls(outcomes.sort("disease", ROW), follow_up, death)


def first_events(records: pl.DataFrame) -> pl.DataFrame:
    """Each sample's first record of each disease. Its time is null if none of them has one.

    A related condition before the sample counts as the disease would, and a later one not at all.
    """
    counted = records.filter(~pl.col("is_related") | pl.col("is_prevalent"))
    first = counted.group_by(ROW, "disease").agg(_TIME.min(), pl.col("is_prevalent").any())
    return as_outcomes(first.with_columns(is_event=True))


def as_outcomes(rows: pl.DataFrame) -> pl.DataFrame:
    """Casts records to `OUTCOMES`. A prevalent case, or one with no time, is no event."""
    is_prevalent = pl.col("is_prevalent").fill_null(False)
    time = pl.when((_TIME >= 0) & pl.col("is_event").is_not_null()).then(_TIME)
    is_event = (pl.col("is_event") & time.is_not_null() & ~is_prevalent).fill_null(False)
    settled = rows.with_columns(time_years=time, is_event=is_event, is_prevalent=is_prevalent)
    return settled.select(pl.col(name).cast(dtype) for name, dtype in OUTCOMES.items())


def not_followed(row: pl.Series, diseases: Sequence[str] | pl.Series) -> pl.DataFrame:
    """Rows that keep samples from being censored at the end of the cohort's follow-up."""
    pairs = row.to_frame(ROW).join(
        pl.DataFrame({"disease": diseases}, {"disease": pl.String}), how="cross"
    )
    return as_outcomes(pairs.with_columns(time_years=None, is_event=False, is_prevalent=False))


def censor(
    events: pl.DataFrame,
    diseases: Sequence[str],
    ends: pl.Series,
    deaths: Sequence[str],
    notice: Callable[[str], None],
) -> tuple[pl.DataFrame, pl.Series]:
    """The events within follow-up, and each sample's end of it, brought forward by death.

    `ends` has a value for each `ROW`. Each of `diseases` keeps a row, even if it has no event.
    """
    ends = ended_by_death(ends, events, deaths)
    end = pl.lit(ends).gather(pl.col(ROW))
    is_late = (pl.col("is_event") & (end + _ROUNDING_YEARS < _TIME)).fill_null(False)
    died_before = pl.col("is_prevalent") & pl.col("disease").is_in(deaths)
    is_unfollowed = pl.col("is_event") & end.is_null()
    for mask, text in [
        (died_before, "samples are dated after the person's death, and are not followed."),
        (is_late, "events came after death or the end of follow-up, and are censored there."),
        (is_unfollowed, "events are in people with no end of follow-up, who are left out."),
        (_TIME.is_null() & ~pl.col("is_prevalent"), "events have no time, and are left out."),
    ]:
        if count := events.select(mask.sum()).item():
            notice(f"{count:,} {text}")
    kept = events.filter(~is_late & ~is_unfollowed)
    eventless = sorted(set(diseases) - set(kept["disease"].unique()))
    placeholders = not_followed(pl.Series([0]), eventless).with_columns(
        time_years=pl.lit(ends[0], pl.Float64)
    )
    return pl.concat([kept, placeholders]), ends


def ended_by_death(ends: pl.Series, outcomes: pl.DataFrame, deaths: Sequence[str]) -> pl.Series:
    """The ends of follow-up, with the time of death where that is earlier, or all that is known."""
    rows = outcomes.filter(pl.col("disease").is_in(deaths))
    died = rows.filter("is_event").group_by(ROW).agg(_TIME.min())
    at_death = ends.clear(len(ends)).scatter(died[ROW], died["time_years"])
    ends = pl.select(pl.min_horizontal(ends, at_death)).to_series()
    return ends.set((ends < 0).fill_null(False), None).scatter(
        rows.filter("is_prevalent")[ROW], None
    )
