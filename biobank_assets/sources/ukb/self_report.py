"""The illnesses that participants told the nurse of, as records with ICD-10 codes."""

from collections.abc import Iterator

import polars as pl

from biobank_assets.cohort.cohort import DAYS_PER_YEAR, ROW
from biobank_assets.settings.file import File
from biobank_assets.sources.files.cells import Cells, comparable
from biobank_assets.sources.files.dates import read_dates
from biobank_assets.sources.files.roster import Roster
from biobank_assets.sources.files.table import Folder
from biobank_assets.sources.ukb import answers, fields
from biobank_assets.sources.ukb.fields import Slot
from biobank_assets.sources.ukb.participants import Participants
from biobank_assets.sources.ukb.settings import UkbCohort

_NON_CANCER = 20002


def self_reports(
    folder: Folder, settings: UkbCohort, participants: Participants, roster: Roster
) -> Iterator[pl.DataFrame]:
    """`ROW`, `code` and `date`: the year that was told, and at the latest the day of telling.

    Without a year, only what was told at the first visit has a date.
    """
    codings = answers.read_codings(folder, settings.codings)
    visits = {s.instance: s for s in participants.slots(fields.VISIT_DATE)}
    unknown = pl.Series(dtype=pl.Date).clear(len(roster))
    told_on = {at: participants.column(slot, read_dates) for at, slot in visits.items()}
    for field, year_field in fields.SELF_REPORTS.items():
        diseases = fields.self_reported_diseases(field)
        if field == _NON_CANCER and settings.self_report_coding:
            diseases |= _coding(folder, settings.self_report_coding)
        years, unread = set(participants.slots(year_field)), 0
        for slot in participants.slots(field):
            given = answers.choices(field, codings, *participants.cells(slot))
            given = given.with_columns(at=slot.array + pl.int_range(pl.len()).over("row"))
            unread += given.filter(~pl.col("answer").is_in([*diseases, "99999"])).height
            for (at,), rows in given.filter(pl.col("answer").is_in(list(diseases))).group_by("at"):
                year = Slot(year_field, slot.instance, at)
                began = participants.column(year, _days) if year in years else unknown
                visit = told_on.get(slot.instance, unknown)
                latest = pl.when(began.is_not_null() | (not slot.instance)).then(visit)
                dates = pl.select(pl.min_horizontal(began, latest)).to_series()
                code = pl.col("answer").replace(diseases)
                yield rows.select(
                    pl.col("row").alias(ROW), code=code, date=dates.gather(rows["row"])
                )
        if unread:
            remedy = " Set `self_report_coding` to coding 609." * (
                field == _NON_CANCER and not settings.self_report_coding
            )
            roster.notice(f"{unread:,} reports in field {field} have no ICD-10 code here.{remedy}")


def _days(cells: Cells) -> pl.Series:
    """From years such as 2003.5. Codes and words mean that it is not known."""
    years = cells.text().cast(pl.Float64, strict=False)
    days = ((years.set((years < 1900).fill_null(False), None) - 1970) * DAYS_PER_YEAR).floor()
    return days.cast(pl.Int32, strict=False).cast(pl.Date)


def _coding(folder: Folder, settings: File) -> dict[str, str]:
    rows = folder.rows(folder.open(settings, ["coding"]), settings, ["coding", "meaning"])
    codes = rows["meaning"].text().str.replace(".", "", literal=True).str.extract(r"^([A-Z]\d\d+)")
    return {
        k: code for k, code in zip(comparable(rows["coding"].text()), codes, strict=True) if code
    }
