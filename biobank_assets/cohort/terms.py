"""A study's `terms`: named formulas and weighted sums that become columns of its cohort."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.cohort import ROW
from biobank_assets.cohort.expressions import (
    check_expression,
    columns_in,
    evaluate,
    has_window,
    measurements_in,
    refuse_absent_levels,
)
from biobank_assets.cohort.guard import check_inputs, model_inputs
from biobank_assets.cohort.values import as_levels, is_number, with_null_gaps
from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.settings.terms import Addend, Term, WeightedSum

_BASES = {"log": math.e, "log2": 2, "log10": 10}


@dataclass(frozen=True)
class Terms:
    """A term may use other terms, in any order."""

    definitions: Mapping[str, Term]

    def measurements(self, names: Iterable[str]) -> list[str]:
        """The cohort's own columns that these terms and columns are computed from."""
        return [name for name in self._behind(names) if name not in self.definitions]

    def have_window(self, names: Iterable[str]) -> bool:
        terms = map(self.definitions.get, self._behind(names))
        return any(isinstance(term, str) and has_window(term) for term in terms)

    def check(self, cohort: Cohort) -> None:
        """Refuses wrong names, circles and syntax. The cohort must have all its releases."""
        cohort.locate(self.measurements(self.definitions))
        for term in self.definitions.values():
            if isinstance(term, str) and self.definitions.keys().isdisjoint(_reads(term)):
                check_expression(cohort, term)

    def added(self, cohort: Cohort, names: Iterable[str], *, allow_windows: bool = False) -> Cohort:
        """The cohort with the terms among `names`, each as a modality of one column.

        A window runs over the samples that have every column that it reads.
        """
        taken = {*cohort.info.roles, *cohort.columns, *cohort.holders}
        for name in (name for name in self.definitions if name in taken):
            raise BiobankError(f"The term {name!r} is already a column. Give it another name.")
        terms = [name for name in self._behind(names) if name in self.definitions]
        read, added = _guarded(cohort, self.measurements(terms)), dict(cohort.modalities)
        for name in terms:
            if isinstance(term := self.definitions[name], str):
                people, values = _formula(read, term, allow_windows)
            else:
                people, values = read, _weighted_sum(read, term)
            added[name] = people.samples.select(ROW, values.alias(name)).lazy()
            read = replace(read, modalities={**read.modalities, name: added[name]})
        return replace(cohort, modalities=added)

    def added_and_checked(self, cohort: Cohort, names: Sequence[str]) -> Cohort:
        """Like `added`, but refuses a term that is infinite or undefined for anyone."""
        cohort = self.added(cohort, names)
        for term in cohort.select(name for name in names if name in self.definitions):
            defined(term)
        return cohort

    def _behind(self, names: Iterable[str], users: tuple[str, ...] = ()) -> list[str]:
        """The names and all that they depend on, in topological order."""
        return list(dict.fromkeys(found for name in names for found in self._walk(name, users)))

    def _walk(self, name: str, users: tuple[str, ...]) -> Iterator[str]:
        if name in users:
            circle = " uses ".join(map(repr, [*users[users.index(name) :], name]))
            raise BiobankError(f"The term {circle}. A term cannot be computed from itself.")
        if name in self.definitions:
            yield from self._behind(_reads(self.definitions[name]), (*users, name))
        yield name


def defined(column: pl.Series) -> pl.Series:
    """The column, unless a value of it is infinite or not a number."""
    if column.dtype.is_float() and (count := (~column.is_finite()).sum()):
        raise BiobankError(
            f"{column.name!r} is undefined for {count:,} people, as ln(0) is. Correct it, or leave "
            "them out with `where`."
        )
    return column


def _reads(term: Term) -> list[str]:
    return measurements_in(term) if isinstance(term, str) else term.columns


def _formula(cohort: Cohort, sql: str, allow_windows: bool) -> tuple[Cohort, pl.Series]:
    """The samples that it has a value for, and those values."""
    refuse_absent_levels(cohort, sql)
    if has_window(sql) and (columns := columns_in(cohort, sql)):
        gaps = pl.DataFrame({key: column.is_null() for key, column in columns.items()})
        cohort = cohort.filter(~gaps.max_horizontal())
    return cohort, evaluate(cohort, sql, allow_windows=allow_windows)


def _weighted_sum(cohort: Cohort, score: WeightedSum) -> pl.Series:
    """Null for someone who lacks a column that has no `fill`."""
    columns, total = cohort.select(score.columns), pl.zeros(len(cohort), eager=True)
    for row in score.addends:
        if row.column is None:
            total += row.weight
            continue
        located = {row.column: None} if row.column in columns else cohort.locate(row.column)
        try:
            if len(located) != 1:
                raise BiobankError(f"{row.column!r} is a modality. Name one of its columns.")
            values = _as_number(cohort, with_null_gaps(columns[next(iter(located))]), row)
        except BiobankError as error:
            raise BiobankError(f"In {score.weights.path}, {error}") from None
        total += row.weight * (values - row.center) / row.sd
    return total


def _as_number(cohort: Cohort, column: pl.Series, row: Addend) -> pl.Series:
    if row.is_gap:
        column = column.is_null()
    if row.level is not None:
        column = _has_level(cohort, column, row.level)
    if not is_number(column):
        raise BiobankError(f"{row.column!r} is text. Weigh each level, as {row.column}=LEVEL.")
    values = column.cast(pl.Float64)
    values = values if row.floor is None else values.clip(lower_bound=row.floor)
    values = values.log(_BASES[row.transform]) if row.transform else values
    return values if row.fill is None else values.fill_null(row.fill)


def _has_level(cohort: Cohort, column: pl.Series, level: str) -> pl.Series:
    """A misspelt level would silently count as 0 for everyone."""

    def as_text(values: pl.Series) -> pl.Series:
        is_counted = values.dtype == pl.Boolean and level.isdigit()
        return as_levels(values.cast(pl.Int8) if is_counted else values)

    known = as_text(cohort.unfiltered(column.name)[0])
    if level not in known:
        close = [other for other in known.drop_nulls().unique() if other.lower() == level.lower()]
        advice = did_you_mean(level, close) if close else "Check its spelling, or remove the row."
        raise BiobankError(f"{column.name!r} is never {level!r} in the releases studied. {advice}")
    return as_text(column) == level


def _guarded(cohort: Cohort, names: list[str]) -> Cohort:
    """Terms read what a model would: no column that leaks, and counts per million."""
    check_inputs(cohort, names, ())
    counts = set(cohort.locate(names).values()) & set(cohort.info.counts)
    rows = cohort.samples.select(ROW)
    scaled = {name: rows.hstack(model_inputs(cohort, name)).lazy() for name in counts if name}
    return replace(cohort, modalities={**cohort.modalities, **scaled})
