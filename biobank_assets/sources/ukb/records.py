"""Outcomes from hospitals, the registers of deaths and cancers, and participants themselves."""

import datetime
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from biobank_assets.cohort.cohort import FOLLOW_UP, OUTCOMES, ROW
from biobank_assets.cohort.info import OutcomeFacts
from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.sources.files.cells import Cells, comparable
from biobank_assets.sources.files.dates import read_dates
from biobank_assets.sources.files.outcomes import follow_up
from biobank_assets.sources.files.outcomes.code_lists import read_diseases
from biobank_assets.sources.files.outcomes.diagnoses import check_icd_10, read_codes, roll_up
from biobank_assets.sources.files.outcomes.follow_up import CohortOutcomes
from biobank_assets.sources.files.outcomes.reading import with_code_lists
from biobank_assets.sources.files.parts import Part
from biobank_assets.sources.files.roster import Roster
from biobank_assets.sources.files.table import Folder
from biobank_assets.sources.files.visits import years_between
from biobank_assets.sources.ukb import fields, nations
from biobank_assets.sources.ukb.participants import Participants, open_table
from biobank_assets.sources.ukb.self_report import self_reports
from biobank_assets.sources.ukb.settings import Nations, UkbCohort

DEATH = "death"

_RECORDS = pl.Schema({ROW: pl.UInt32(), "code": pl.String(), "date": pl.Date()})
_NOT_DATES = {
    "1900-01-01": "Code has no event date",
    "1901-01-01": "Code has event date before participant's date of birth",
    "1909-09-09": "Code has event date in the future and is presumed to be a place-holder or "
    "other system default",
    "2037-07-07": "",
}
_AT_BIRTH = {  # as dates these precede every visit, so they make the disease prevalent
    "1902-02-02": "Code has event date matching participant's date of birth",
    "1903-03-03": "Code has event date after participant's date of birth and falls in the same "
    "calendar year as date of birth",
}
_EPISODE_DATES = ("epistart", "admidate", "epiend", "disdate")
_COLUMNS = {
    "hesin": ["ins_index"],
    "hesin_diag": ["ins_index", "diag_icd10"],
    "death": ["date_of_death"],
    "death_cause": ["cause_icd10"],
}


class Records:
    """Plans the reading of every record of disease and death that an export has."""

    def __init__(self, folder: Folder, settings: UkbCohort, participants: Participants) -> None:
        self._folder, self._settings, self._participants = folder, settings, participants
        self._tables: dict[str, Part] = {}
        dated = [
            fields.DIAGNOSIS_DATES,
            fields.DEATH_DATE,
            fields.CANCER_DATES,
            *fields.first_occurrences(),
        ]
        if settings.follow_up_until is None:
            if any(field in participants for field in dated):
                folder.notice("Diagnoses and deaths are not read until `follow_up_until` is set.")
            return
        if fields.VISIT_DATE not in participants:
            raise BiobankError("Outcomes need field 53, the date of the visit. Export it too.")
        if (fields.DIAGNOSES in participants) != (fields.DIAGNOSIS_DATES in participants):
            raise BiobankError("Fields 41270 and 41280 go together. Export both, or neither.")
        if (fields.CANCERS in participants) != (fields.CANCER_DATES in participants):
            raise BiobankError("Fields 40005 and 40006 go together. Export both, or neither.")
        if isinstance(settings.follow_up_until, Nations) and fields.CENTRE not in participants:
            raise BiobankError("A date for each nation needs field 54, the centre. Export it too.")
        told = [*fields.SELF_REPORTS, *fields.SELF_REPORTS.values(), fields.VISIT_DATE]
        others = [fields.DIAGNOSES, fields.CANCERS, fields.CENTRE, fields.LOST_DATE]
        for field in [*dated, *others, *told, *fields.DEATH_CAUSES]:
            participants.expect(field, is_text=True)
        for name, columns in _COLUMNS.items():
            if file := getattr(settings, name):
                part = self._tables[name] = open_table(folder, name, file)
                part.repeats_by = None
                extra = (c for c in (*_EPISODE_DATES, "diag_icd9") if c in part.file)
                part.expect([*columns, *extra])

    def read(self, roster: Roster) -> CohortOutcomes:
        """The first record of each disease. Follow-up ends at death, loss or the censoring date."""
        if self._settings.follow_up_until is None:
            return CohortOutcomes(OUTCOMES.to_frame(), FOLLOW_UP.to_frame(), None)
        deaths = self._deaths(roster)
        hospital = [_RECORDS.to_frame(), *self._summary(), *self._episodes(roster)]
        admitted = pl.concat(frame.select(_RECORDS.names()) for frame in hospital)
        last_days = nations.last_days(
            self._settings.follow_up_until, self._participants, roster, admitted
        )
        told = self_reports(self._folder, self._settings, self._participants, roster)
        records = [admitted, *self._first_occurrences(), *self._cancers(), *told]
        if deaths is not None:
            records += self._causes(roster, deaths)
        coded = pl.concat(frame.select(_RECORDS.names()) for frame in records).drop_nulls("code")
        diseases, codes = read_diseases(self._folder, self._settings.codes), self._settings.codes
        dated = [roll_up(coded.with_columns(is_icd_9=False), diseases, "The export")]
        names = list(codes if isinstance(codes, dict) else dated[0]["disease"].unique())
        if DEATH in names:
            raise BiobankError(f"{DEATH!r} is an outcome already. Rename that list of `codes`.")
        if deaths is None:
            roster.notice(
                "The export has no deaths, so the dead count as followed. Add field 40000."
            )
        else:
            dated.append(deaths.with_columns(disease=pl.lit(DEATH), is_related=False))
            names.append(DEATH)
        start = pl.lit(roster.samples["date"]).gather(pl.col(ROW))
        years = years_between(start, pl.col("date"))
        is_prevalent = (years < 0) | ((years == 0) & (pl.col("disease") != DEATH))
        timed = pl.concat(dated).with_columns(time_years=years, is_prevalent=is_prevalent)
        death = None if deaths is None else DEATH
        events = follow_up.first_events(timed)
        censored = follow_up.censor(
            events, names, self._ends(roster, last_days), [DEATH], roster.notice
        )
        facts = {DEATH: OutcomeFacts(label="Death from any cause", is_death=True)} if death else {}
        sexes = dict(self._settings.sex)
        if unknown := sorted({*sexes, *self._settings.where} - set(names)):
            advice = did_you_mean(unknown[0], names)
            raise BiobankError(f"`sex` or `where` names {unknown[0]!r}, no outcome. {advice}")
        followed = with_code_lists(
            replace(CohortOutcomes.of(*censored, death), facts=facts), diseases
        )
        return replace(followed, sexes=followed.sexes | sexes, conditions=self._settings.where)

    def _ends(self, roster: Roster, last_days: pl.Series) -> pl.Series:
        participants = self._participants
        lost = [participants.column(slot, _dates) for slot in participants.slots(fields.LOST_DATE)]
        end = pl.min_horizontal(pl.lit(last_days), *lost)
        return roster.samples.select(years_between(pl.col("date"), end)).to_series()

    def _deaths(self, roster: Roster) -> pl.DataFrame | None:
        """The earliest date on any certificate, or None if the export has no deaths."""
        found = [self._participants.cells(s) for s in self._participants.slots(fields.DEATH_DATE)]
        if part := self._tables.get("death"):
            joined = roster.join(part)
            found.append((joined.row, joined.rows["date_of_death"]))
        if not found:
            return None
        dates = pl.concat(pl.DataFrame({ROW: row, "date": _dates(cells)}) for row, cells in found)
        return dates.drop_nulls().group_by(ROW).min()

    def _causes(self, roster: Roster, deaths: pl.DataFrame) -> Iterator[pl.DataFrame]:
        slots = (slot for field in fields.DEATH_CAUSES for slot in self._participants.slots(field))
        found = [self._participants.cells(slot) for slot in slots]
        if part := self._tables.get("death_cause"):
            joined = roster.join(part)
            found.append((joined.row, joined.rows["cause_icd10"]))
        for row, cells in found:
            yield _coded(row, cells).join(deaths, ROW, "left")

    def _summary(self) -> Iterator[pl.DataFrame]:
        """The code at each position of 41270 has its date at that position of 41280."""
        participants = self._participants
        dates = [pl.DataFrame(schema={ROW: pl.UInt32, "date": pl.Date, "at": pl.Int64})]
        for slot in participants.slots(fields.DIAGNOSIS_DATES):
            row, cells = participants.cells(slot)
            dated = pl.DataFrame({ROW: row, "date": _dates(cells)})
            dates.append(dated.with_columns(at=pl.lit(slot.array, pl.Int64)))
        codes = [
            _coded(*participants.cells(slot)).with_columns(
                at=slot.array + pl.int_range(pl.len()).over(ROW)
            )
            for slot in participants.slots(fields.DIAGNOSES)
        ]
        if codes:
            yield pl.concat(codes).join(pl.concat(dates), [ROW, "at"], "left")

    def _cancers(self) -> Iterator[pl.DataFrame]:
        """The register's instances number a person's cancers, and are no visits."""
        participants = self._participants
        dates = {slot.instance: slot for slot in participants.slots(fields.CANCER_DATES)}
        for slot in participants.slots(fields.CANCERS):
            coded = _coded(*participants.cells(slot)).with_columns(date=pl.lit(None, pl.Date))
            if slot.instance in dates:
                days = participants.column(dates[slot.instance], _dates)
                coded = coded.with_columns(date=days.gather(coded[ROW]))
            yield coded

    def _first_occurrences(self) -> Iterator[pl.DataFrame]:
        for field, code in fields.first_occurrences().items():
            for slot in self._participants.slots(field):
                row, cells = self._participants.cells(slot)
                dated = pl.DataFrame({ROW: row, "date": _dates(cells)})
                yield dated.filter(cells.text().is_not_null()).with_columns(code=pl.lit(code))

    def _episodes(self, roster: Roster) -> Iterator[pl.DataFrame]:
        """A diagnosis is dated by the start of its episode, or else by the stay's other dates."""
        if "hesin" not in self._tables:
            return
        episodes, diagnoses = (roster.join(self._tables[name]) for name in ("hesin", "hesin_diag"))
        columns = [c for c in _EPISODE_DATES if c in episodes.part.file] or [
            episodes.part.file.column("epistart")
        ]
        dates = pl.select(
            episodes.row,
            episode=comparable(episodes.rows["ins_index"].text()),
            date=pl.coalesce(_dates(episodes.rows[column]) for column in columns),
        )
        if "diag_icd9" in diagnoses.part.file and (
            old := diagnoses.rows["diag_icd9"].text().count()
        ):
            roster.notice(f"{diagnoses.part.file.name}: {old:,} diagnoses in ICD-9 are not read.")
        episode = comparable(diagnoses.rows["ins_index"].text())
        coded = _coded(diagnoses.row, diagnoses.rows["diag_icd10"], episode=episode)
        yield coded.join(dates, [ROW, "episode"], "left")


def _coded(row: pl.Series, cells: Cells, **columns: pl.Series) -> pl.DataFrame:
    """A row for each code in each cell."""
    codes = read_codes(cells)
    check_icd_10(cells, codes, "List it under `missing`, or correct it.")
    return pl.DataFrame({ROW: row, "code": codes, **columns}).explode("code").drop_nulls("code")


def _dates(cells: Cells) -> pl.Series:
    """Null for a date that is a code for an unknown one, whether spelled as a date or in words."""
    if cells.values.dtype == pl.String and cells.values.str.starts_with("Code has").any():
        cells = cells.recoded(
            {words: day for day, words in (_NOT_DATES | _AT_BIRTH).items() if words}
        )
    dates = read_dates(cells, codes=[datetime.date.fromisoformat(day) for day in _NOT_DATES])
    is_code = dates.is_in([datetime.date.fromisoformat(day) for day in _NOT_DATES])
    return dates.set(is_code.fill_null(False), None)
