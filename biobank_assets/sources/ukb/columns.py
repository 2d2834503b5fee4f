"""The named columns that an export's fields give at each visit."""

import calendar
from collections.abc import Mapping
from functools import partial

import polars as pl

from biobank_assets.ordering import natural_order
from biobank_assets.sources.files.cells import Cells
from biobank_assets.sources.files.dates import read_dates
from biobank_assets.sources.files.roster import Roster
from biobank_assets.sources.files.visits import years_between
from biobank_assets.sources.ukb import answers, fields
from biobank_assets.sources.ukb.answers import Codings
from biobank_assets.sources.ukb.fields import Field
from biobank_assets.sources.ukb.participants import Participants
from biobank_assets.sources.ukb.settings import UkbCohort

_LISTS = range(20001, 20005)
_MONTHS = {calendar.month_name[number]: str(number) for number in range(1, 13)}
_AGE_FIELDS = fields.AGE_AT_RECRUITMENT, fields.BIRTH_YEAR, fields.BIRTH_MONTH


def modality_fields(settings: UkbCohort) -> dict[str, dict[str, Field]]:
    """The fields that are always looked for, and the user's."""
    usual = fields.modalities()
    return {
        modality: usual.get(modality, {})
        | {name: Field(id) for name, id in settings.fields.get(modality, {}).items()}
        for modality in usual | settings.fields
    }


def expect_columns(
    participants: Participants, wanted: Mapping[str, Field], settings: UkbCohort
) -> None:
    """Plans the reading of these columns, and of the fields that date a visit and give an age."""
    for column, field in wanted.items():
        is_coded = column in settings.categories or fields.categories(field.id) is not None
        participants.expect(
            field.id, is_text=is_coded or fields.is_multiple_choice(field.id), is_by_visit=True
        )
    participants.expect(fields.VISIT_DATE, is_text=True, is_by_visit=True)
    if fields.AGE_AT_VISIT not in participants:
        for field_id in (fields.VISIT_DATE, *_AGE_FIELDS):
            participants.expect(field_id, is_text=True)


def read_columns(
    participants: Participants, roster: Roster, wanted: Mapping[str, Field], settings: UkbCohort
) -> dict[str, pl.Series]:
    """Those of the columns that the export has, with a value for each sample."""
    codings = answers.read_codings(participants.folder, settings.codings)
    read: dict[str, pl.Series] = {}
    for name, field in wanted.items():
        if fields.is_multiple_choice(field.id):
            read |= _indicators(participants, roster, name, field, codings)
        elif (values := _column(participants, roster, name, field, settings, codings)) is not None:
            read[name] = values
    return read


def source_of(column: str, named: Mapping[str, Field]) -> str | None:
    """The name that a column was read under: its own, or that of the question that it answers."""
    asked = (
        n
        for n, f in named.items()
        if column.startswith(f"{n}_") and fields.is_multiple_choice(f.id)
    )
    return column if column in named else max(asked, key=len, default=None)


def _column(
    participants: Participants,
    roster: Roster,
    name: str,
    field: Field,
    settings: UkbCohort,
    codings: Codings,
) -> pl.Series | None:
    if fields.categories(field.id) is not None or name in settings.categories:
        return participants.at_visit(field.id, partial(answers.category, field.id, codings))
    if field.id == fields.AGE_AT_VISIT and field.id not in participants:
        return _age(participants, roster)
    read = Cells.numbers if field.title else partial(answers.number, field.id, codings)
    return participants.at_visit(field.id, read)


def _indicators(
    participants: Participants, roster: Roster, name: str, field: Field, codings: Codings
) -> dict[str, pl.Series]:
    """1 or 0 for each answer, as `name_4`, and `name_none`. Null for whoever gave none."""
    given = [
        found.filter(roster.samples["instance"].gather(found["row"]) == instance)
        for instance in participants.instances
        for slot in participants.slots(field.id, instance)
        for found in [answers.choices(field.id, codings, *participants.cells(slot))]
    ]
    if not given:
        return {}
    answer = pl.col("answer").replace(answers.NONE_OF_THE_ABOVE, "none")
    chosen = pl.concat(given).with_columns(answer).filter(~pl.col("answer").str.starts_with("-"))
    chosen = chosen.with_columns(pl.col("answer").str.replace_all(r"\W+", "_").str.strip_chars("_"))
    # The nurse's lists of illnesses, operations and drugs have no code for "none".
    empty = pl.repeat(
        0.0 if field.id in _LISTS else None, len(roster), dtype=pl.Float64, eager=True
    )
    answered = empty.scatter(chosen["row"].unique(), 0.0)
    groups = {str(key): rows["row"] for (key,), rows in chosen.group_by("answer")}
    return {
        f"{name}_{key}": answered.clone().scatter(groups[key].unique(), 1.0)
        for key in sorted(groups, key=natural_order)
    }


def _age(participants: Participants, roster: Roster) -> pl.Series | None:
    """Whole years, as field 21003 has them, from the age at recruitment or the month of birth."""
    recruited, year, month = (
        next((participants.column(slot, _whole) for slot in participants.slots(field)), None)
        for field in _AGE_FIELDS
    )
    baseline = [
        participants.column(s, read_dates) for s in participants.slots(fields.VISIT_DATE, 0)
    ]
    ages: list[pl.Expr] = []
    if recruited is not None:
        ages.append(pl.when(instance=0).then(recruited))
    if year is not None and baseline:
        birth = pl.date(pl.lit(year), 7 if month is None else pl.lit(month), 15)
        ages.append(years_between(birth, pl.col("date")))
    if recruited is not None and baseline:
        ages.append(pl.lit(recruited) + 0.5 + years_between(pl.lit(baseline[0]), pl.col("date")))
    return roster.samples.select(pl.coalesce(ages).floor()).to_series() if ages else None


def _whole(cells: Cells) -> pl.Series:
    return cells.recoded(_MONTHS).numbers()
