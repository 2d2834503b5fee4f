"""Whose each sample is, and when it was taken."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import polars as pl

from biobank_assets.cohort.cohort import DAYS_PER_YEAR
from biobank_assets.ordering import natural_order
from biobank_assets.sources.files.cells import Cells, comparable
from biobank_assets.sources.files.dates import read_dates
from biobank_assets.sources.files.file_settings import Extract
from biobank_assets.sources.files.parts import Part, joined_ids, respelled
from biobank_assets.sources.files.settings import FilesCohort

PER_YEAR = {
    "hours": 24 * DAYS_PER_YEAR,
    "days": DAYS_PER_YEAR,
    "weeks": DAYS_PER_YEAR / 7,
    "months": 12,
    "years": 1,
}


def describing_columns(settings: FilesCohort) -> list[str]:
    """The columns that say whose a sample is and when it was taken."""
    extracts = filter(None, [settings.person_column, settings.visit])
    return [extract.column for extract in extracts] + ([settings.date] if settings.date else [])


def describe_samples(ids: pl.Series, parts: Sequence[Part], settings: FilesCohort) -> pl.DataFrame:
    """The person, visit and date of each sample, from whichever of the files have them."""
    samples = pl.DataFrame({"sample_id": ids, "person_id": ids})
    order: pl.Expr = pl.lit(0)
    years: pl.Expr = pl.lit(None, pl.Float64)
    if person := settings.person_column:
        people = _gather(ids, parts, person, lambda cells: joined_ids([cells.values]))
        samples = samples.with_columns(person_id=people.fill_null(ids))
        if people.has_nulls():
            parts[0].folder.notice(
                f"{people.null_count():,} samples have no {person.column!r}. Each counts as a "
                "person of its own."
            )
    if settings.date:
        samples = samples.with_columns(
            date=_gather(ids, parts, Extract(column=settings.date), read_dates)
        )
        order = pl.col("date")
        years = years_between(order.min().over("person_id"), order)
    if settings.visit:
        when = _gather(ids, parts, settings.visit, lambda cells: _visit_times(cells, settings))
        samples = samples.with_columns(when=when if when.dtype != pl.String else _ranked(when))
        order = pl.col("when")
        if when.dtype == pl.Date:
            years = years_between(order.min().over("person_id"), order)
        elif settings.visit_unit:
            years = (order - order.min().over("person_id")) / PER_YEAR[settings.visit_unit]
    return number_visits(samples.with_columns(when=order, visit_years=years))


def number_visits(samples: pl.DataFrame) -> pl.DataFrame:
    """Counts each person's visits from 0 in the order of `when`. An unknown one comes last."""
    if not samples["person_id"].is_duplicated().any():
        return samples.with_columns(visit=0).drop("when")
    when = pl.col("when").to_physical().cast(pl.Float64).fill_null(float("inf"))
    return samples.with_columns(visit=when.rank("dense").over("person_id") - 1).drop("when")


def years_between(start: pl.Expr, end: pl.Expr) -> pl.Expr:
    return (end - start).dt.total_days() / DAYS_PER_YEAR


def _gather(
    ids: pl.Series, parts: Sequence[Part], wanted: Extract, read: Callable[[Cells], pl.Series]
) -> pl.Series:
    """A column's value for each sample, from the first file that has one."""
    found: list[pl.DataFrame] = []
    for part in parts:
        if wanted.column in part.text:
            cells = part.identified.rows[wanted.column].extracted(wanted.pattern)
            values = read(cells)
            if found and values.dtype == found[0]["value"].dtype == pl.String:
                values = respelled(values, found[0]["value"])
            found.append(pl.DataFrame({"id": respelled(part.identified.ids, ids), "value": values}))
    if not found:
        parts[0].file.column(wanted.column)
    known = pl.concat(found, how="vertical_relaxed").drop_nulls().unique("id", keep="first")
    return ids.to_frame("id").join(known, "id", "left", maintain_order="left")["value"]


def _visit_times(cells: Cells, settings: FilesCohort) -> pl.Series:
    """Numbers, dates, or words that sort by the number in them, such as T0 and T24."""
    text = cells.text()
    if order := settings.visit_order or cells.order:
        places = {word: float(at) for at, word in enumerate(comparable(pl.Series(order)))}
        when = comparable(text).replace_strict(places, default=None, return_dtype=pl.Float64)
        cells.refuse(text.is_not_null() & when.is_null(), "is not in `visit_order`.")
        return when
    if settings.visit_unit or text.str.contains(r"^[-+]?[\d.,]{1,7}$|^[-+]?\d+[.,]\d+$").all():
        return cells.numbers()
    if text.str.contains(r"\d{4}").all() and text.str.contains(r"\d\D+\d").all():
        return read_dates(cells)
    forms = text.str.replace_all(r"\d+", "0").str.to_lowercase()
    replace(cells, values=text).refuse(
        forms != forms.drop_nulls().first(),
        "cannot be put in order with the other visits. List them in `visit_order`.",
    )
    return text


def _ranked(words: pl.Series) -> pl.Series:
    lowered = words.str.to_lowercase()
    ordered = sorted(lowered.drop_nulls().unique(), key=natural_order)
    return lowered.replace_strict(ordered, range(len(ordered)), default=None, return_dtype=pl.Int32)
