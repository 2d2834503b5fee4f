"""A study's `terms`: named SQL expressions that become columns of its cohort."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.cohort import ROW
from biobank_assets.cohort.expressions import (
    columns_in,
    evaluate,
    has_window,
    measurements_in,
    refuse_absent_levels,
)
from biobank_assets.cohort.guard import check_inputs, model_inputs
from biobank_assets.errors import BiobankError


@dataclass(frozen=True)
class Terms:
    """A term may use other terms, in any order."""

    sql: Mapping[str, str]

    def measurements(self, names: Iterable[str]) -> list[str]:
        """The cohort's own columns behind these."""
        return [name for name in self._behind(names) if name not in self.sql]

    def have_window(self, names: Iterable[str]) -> bool:
        return any(has_window(self.sql[n]) for n in self._behind(names) if n in self.sql)

    def added(self, cohort: Cohort, names: Iterable[str], *, allow_windows: bool = False) -> Cohort:
        """The cohort with the terms among `names`, each as a modality of one column.

        A window runs over the samples that have every column that it reads.
        """
        taken = {*cohort.info.roles, *cohort.columns}.union(*cohort.columns.values())
        for name in (name for name in self.sql if name in taken):
            raise BiobankError(f"The term {name!r} is already a column. Give it another name.")
        terms = [name for name in self._behind(names) if name in self.sql]
        read, added = _as_inputs(cohort, self.measurements(terms)), dict(cohort.modalities)
        for name in terms:
            sql, people = self.sql[name], read
            refuse_absent_levels(read, sql)
            if has_window(sql) and (columns := columns_in(read, sql)):
                gaps = pl.DataFrame({key: column.is_null() for key, column in columns.items()})
                people = read.filter(~gaps.max_horizontal())
            values = evaluate(people, sql, allow_windows=allow_windows).alias(name)
            added[name] = people.samples.select(ROW, values).lazy()
            read = replace(read, modalities={**read.modalities, name: added[name]})
        return replace(cohort, modalities=added)

    def _behind(self, names: Iterable[str], users: tuple[str, ...] = ()) -> list[str]:
        """The names, each after those that it is computed from."""
        return list(dict.fromkeys(found for name in names for found in self._walk(name, users)))

    def _walk(self, name: str, users: tuple[str, ...]) -> Iterator[str]:
        if name in users:
            circle = " uses ".join(map(repr, [*users[users.index(name) :], name]))
            raise BiobankError(f"The term {circle}. A term cannot be computed from itself.")
        if name in self.sql:
            yield from self._behind(measurements_in(self.sql[name]), (*users, name))
        yield name


def defined(column: pl.Series) -> pl.Series:
    """The column, unless a value of it is infinite or not a number."""
    if column.dtype.is_float() and (count := (~column.is_finite()).sum()):
        raise BiobankError(
            f"{column.name!r} is undefined for {count:,} people, as ln(0) is. Correct it, or leave "
            "them out with `where`."
        )
    return column


def _as_inputs(cohort: Cohort, names: list[str]) -> Cohort:
    """A term reads what a model would: nothing that leaks, and counts per million."""
    check_inputs(cohort, names, ())
    counts = set(cohort.locate(names).values()) & set(cohort.info.counts)
    rows = cohort.samples.select(ROW)
    scaled = {name: rows.hstack(model_inputs(cohort, name)).lazy() for name in counts if name}
    return replace(cohort, modalities={**cohort.modalities, **scaled})
