"""Longitudinal summaries of a person's visits so far: the inputs of the temporal model."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.storable import Storable

PERSON = "person_id"

_TREND_PRIOR = 1.0
"""A ridge penalty on the least-squares slope, for visits that lie close together."""


class History(Storable):
    """Gives each tracked input its mean and its trend, over a person's visits up to each one."""

    clock: str
    """The column that times a person's visits: `visit_years`, or else the order of `visit`."""
    tracked: tuple[str, ...]

    @property
    def sources(self) -> dict[str, str]:
        """The input behind each added column."""
        return {f"{name} ({what})": name for name in self.tracked for what in ("mean", "trend")}

    def extend(self, people: pl.DataFrame, *, reverse: bool = False) -> pl.DataFrame:
        """The rows, with the added columns. None of them reads a later visit.

        With `reverse`, each history runs backwards: its first visit becomes its latest.
        """
        value, time = pl.col("value"), pl.when(pl.col("value").is_not_null()).then("time")
        count = value.cum_count()

        def so_far(term: pl.Expr) -> pl.Expr:
            return term.fill_null(0).cum_sum()

        spread = so_far(time**2) - so_far(time) ** 2 / count
        trend = (so_far(time * value) - so_far(time) * so_far(value) / count) / (
            spread + _TREND_PRIOR
        )
        summaries = [so_far(value) / count, -trend if reverse else trend]
        summaries += [value.first()] if reverse else []

        visits, added = self._visits(people), []
        for name in self.tracked:
            rows = visits.with_columns(value=people[name].cast(pl.Float64).fill_nan(None))
            for label, summary in zip(
                (f"{name} (mean)", f"{name} (trend)", name), summaries, strict=False
            ):
                column = rows.select(summary.over("person", order_by="time").fill_nan(None))
                added.append(column.to_series().alias(label))
        return people.with_columns(added)

    def visits_so_far(self, people: pl.DataFrame) -> pl.Series:
        rank = pl.col("time").rank("ordinal").over("person").cast(pl.Int64)
        return self._visits(people).select(visits_used=rank).to_series()

    def _visits(self, people: pl.DataFrame) -> pl.DataFrame:
        """Without the person's id, each row is someone's first visit."""
        if PERSON not in people.schema or people[PERSON].is_unique().all():
            return pl.DataFrame(
                {"person": np.arange(people.height), "time": np.zeros(people.height)}
            )
        visits = people.select(person=PERSON, time=people.get_column(self.clock, default=None))
        visits = visits.with_columns(pl.col("time").cast(pl.Float64).fill_nan(None))
        if any(column.has_nulls() for column in visits) or visits.is_duplicated().any():
            raise BiobankError(
                f"This model reads each person's history, so every row needs a {PERSON!r}, and a "
                f"{self.clock!r} that differs between that person's visits."
            )
        time = pl.col("time").rank() if self.clock == "visit" else pl.col("time")
        return visits.with_columns((time - time.min()).over("person"))


def history_of(samples: pl.DataFrame, tracked: Sequence[str], minimum: int) -> History | None:
    """None unless at least `minimum` people have repeated visits."""
    returning = samples.filter(pl.col(PERSON).is_duplicated())[PERSON].n_unique()
    if returning < minimum or not tracked:
        return None
    clock = (
        "visit"
        if samples["visit_years"].has_nulls()
        or samples.select(PERSON, "visit_years").is_duplicated().any()
        else "visit_years"
    )
    return History(clock=clock, tracked=tuple(tracked))
