"""The named columns that an export's fields give at each visit."""

import calendar
from collections.abc import Mapping
from functools import partial

import polars as pl

from biobank_assets.sources.files.cells import Cells, comparable
from biobank_assets.sources.files.dates import read_dates
from biobank_assets.sources.files.roster import Roster
from biobank_assets.sources.files.visits import years_between
from biobank_assets.sources.ukb import fields
from biobank_assets.sources.ukb.fields import Field
from biobank_assets.sources.ukb.participants import Participants
from biobank_assets.sources.ukb.settings import UkbCohort

_NO_ANSWER_CODES = (-1.0, -2.0, -3.0, -7.0, -10.0, -121.0, -818.0)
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
        participants.expect(field.id, is_text=is_coded, is_by_visit=True)
    participants.expect(fields.VISIT_DATE, is_text=True, is_by_visit=True)
    if fields.AGE_AT_VISIT not in participants:
        for field_id in (fields.VISIT_DATE, *_AGE_FIELDS):
            participants.expect(field_id, is_text=True)


def read_columns(
    participants: Participants, roster: Roster, wanted: Mapping[str, Field], settings: UkbCohort
) -> dict[str, pl.Series]:
    """Those of the columns that the export has, with a value for each sample."""
    read = {c: _column(participants, roster, c, field, settings) for c, field in wanted.items()}
    return {column: values for column, values in read.items() if values is not None}


def _column(
    participants: Participants, roster: Roster, name: str, field: Field, settings: UkbCohort
) -> pl.Series | None:
    categories = fields.categories(field.id)
    if categories is not None or name in settings.categories:
        return participants.at_visit(field.id, partial(_category, categories or {}))
    if field.id == fields.AGE_AT_VISIT and field.id not in participants:
        return _age(participants, roster)
    return participants.at_visit(field.id, Cells.numbers if field.title else _answer)


def _category(categories: dict[str, str], cells: Cells) -> pl.Series:
    """Negative codes stand for no answer."""
    text = comparable(cells.recoded(categories).text())
    text = text.set(text.str.starts_with("-").fill_null(False), None)
    if categories:
        cells.refuse(~text.is_in(list(categories.values())), "is not a code of this field.")
    return text


def _answer(cells: Cells) -> pl.Series:
    """Numbers, without the codes for no answer, unless the field has other negative values."""
    numbers = cells.numbers()
    is_code = numbers.is_in(_NO_ANSWER_CODES).fill_null(False)
    if ((numbers < 0) & ~is_code).any():
        return numbers
    cells.origin.tally("are codes for no answer, and are missing", cells.name, int(is_code.sum()))
    return numbers.set(is_code, None)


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
