"""The participant tables of an export: who came to which visit, and each field's values."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import polars as pl

from biobank_assets.errors import BiobankError, some
from biobank_assets.settings.file import File
from biobank_assets.sources.files.cells import Cells
from biobank_assets.sources.files.dates import read_dates
from biobank_assets.sources.files.parts import Part, open_part, respelled
from biobank_assets.sources.files.roster import Joined, Roster, sample_ids
from biobank_assets.sources.files.table import Folder
from biobank_assets.sources.files.visits import number_visits, years_between
from biobank_assets.sources.ukb import fields
from biobank_assets.sources.ukb.fields import Slot

_NO_ANSWER = ("Prefer not to answer", "Do not know")
_UNCHANGING = (fields.SEX, fields.ETHNICITY)


def open_table(folder: Folder, name: str, settings: File) -> Part:
    """A table whose rows belong to participants."""
    file = folder.open(settings, fields.ID_COLUMNS)
    id_column = next((column for column in fields.ID_COLUMNS if column in file), "eid")
    usual = {
        "id": settings.id or (id_column,),
        "per": "person",
        "date_format": settings.date_format or "%d/%m/%Y",
    }
    return open_part(folder, name, settings.model_copy(update=usual), ())


class Participants:
    """Call `expect` for every field that will be read, then `samples`, then `join`."""

    def __init__(
        self,
        folder: Folder,
        tables: Sequence[File],
        instances: Sequence[int],
        others: Sequence[str] = (),
    ) -> None:
        self.folder = folder
        self.instances = sorted(set(instances))
        self._parts = [open_table(folder, f"participants.{at}", t) for at, t in enumerate(tables)]
        self._columns: dict[int, dict[Slot, tuple[int, str]]] = defaultdict(dict)
        self._visit_columns: dict[int, set[tuple[int, str]]] = defaultdict(set)
        self._joined: list[Joined] = []
        for at, part in enumerate(self._parts):
            part.expect(column for column in others if column in part.file)
            slots = {column: fields.slot_of(column) for column in part.file.columns}
            if not any(slots.values()) and not any(column in part.file for column in others):
                raise BiobankError(
                    f"{part.file.name} has no column of a UK Biobank field, such as p31 or 31-0.0."
                )
            if titled := [c for c, slot in slots.items() if slot is None and " | Instance " in c]:
                folder.notice(
                    f"{part.file.name}: the titles {some(titled)} are unknown, or belong to "
                    "several fields, and are not read. Export field names instead."
                )
            for column, slot in slots.items():
                if slot:
                    self._columns[slot.field].setdefault(slot, (at, column))

    def __contains__(self, field: int) -> bool:
        return bool(self._columns.get(field))

    def slots(self, field: int, instance: int | None = None) -> list[Slot]:
        """A field's columns: all, or those that describe one visit."""
        slots = sorted(self._columns.get(field, ()), key=lambda s: (s.instance or 0, s.array))
        if instance is None:
            return slots
        own = 0 if field in _UNCHANGING else instance
        return [slot for slot in slots if slot.instance in (None, own)]

    def expect(self, field: int, *, is_text: bool = False, is_by_visit: bool = False) -> None:
        for slot, (at, column) in self._columns.get(field, {}).items():
            if is_by_visit and all(slot not in self.slots(field, i) for i in self.instances):
                continue
            self._parts[at].expect(*([[column], []] if is_text else [[], [column]]))
            if is_by_visit and slot.instance is not None:
                self._visit_columns[slot.instance].add((at, column))

    def other(self, column: str) -> tuple[pl.Series, Cells]:
        """A column that is no field, such as the user's weights, with the `ROW` of each."""
        for joined in self._joined:
            if column in joined.part.file:
                return joined.row, joined.rows[column]
        raise BiobankError(f"No table of `participants` has the column {column!r}.")

    def samples(self) -> pl.DataFrame:
        """Everyone at baseline, and at a later visit those who have any of its fields."""
        people = sample_ids(self._parts)
        visits = [self._visit(people, instance) for instance in self.instances]
        person, date = pl.col("person_id"), pl.col("date")
        is_single = len(self.instances) == 1
        samples = pl.concat(visits).with_columns(
            sample_id=person if is_single else pl.concat_str(person, "instance", separator="/"),
            when="instance",
            visit_years=years_between(date.min().over(person), date),
        )
        if samples.is_empty():
            raise BiobankError(
                f"No field of the export has values for `instances` {self.instances}."
            )
        return number_visits(samples)

    def join(self, roster: Roster) -> None:
        self._roster = roster
        self._joined = [roster.join(part) for part in self._parts]

    def cells(self, slot: Slot) -> tuple[pl.Series, Cells]:
        """A column's cells that hold something, with the `ROW` of each."""
        at, column = self._columns[slot.field][slot]
        joined = self._joined[at]
        cells = joined.rows[column]
        settings = cells.origin.settings
        origin = cells.origin
        if cells.values.dtype == pl.String:
            missing = (*settings.missing, *_NO_ANSWER)
            origin = replace(origin, settings=settings.model_copy(update={"missing": missing}))
        is_filled = cells.values.is_not_null()
        filled = Cells(
            column, cells.values.filter(is_filled), cells.lines.filter(is_filled), origin
        )
        return joined.row.filter(is_filled), filled

    def column(self, slot: Slot, read: Callable[[Cells], pl.Series]) -> pl.Series:
        """A column's value for each sample."""
        row, cells = self.cells(slot)
        return self._roster.spread(row, read(cells))

    def at_visit(self, field: int, read: Callable[[Cells], pl.Series]) -> pl.Series | None:
        """Each sample's value at its own visit: the mean of its readings, or the first word."""
        choices = []
        for instance in self.instances:
            if readings := [self.column(slot, read) for slot in self.slots(field, instance)]:
                is_number = len(readings) > 1 and readings[0].dtype.is_numeric()
                value = pl.mean_horizontal(readings) if is_number else pl.coalesce(readings)
                choices.append(pl.when(instance=instance).then(value))
        return self._roster.samples.select(pl.coalesce(choices)).to_series() if choices else None

    def _visit(self, people: pl.Series, instance: int) -> pl.DataFrame:
        visit = pl.DataFrame({"person_id": people}).with_columns(instance=instance)
        dates = pl.DataFrame(schema={"person_id": pl.String, "date": pl.Date})
        for slot in self.slots(fields.VISIT_DATE, instance):
            at, column = self._columns[slot.field][slot]
            found = self._parts[at].identified
            dates = pl.DataFrame(
                [respelled(found.ids, people), read_dates(found.rows[column])], dates.schema
            )
        if instance:
            visit = visit.filter(
                people.is_in(self._attended(self._visit_columns[instance], people))
            )
        return visit.join(dates, "person_id", "left")

    def _attended(self, columns: Collection[tuple[int, str]], people: pl.Series) -> pl.Series:
        came = [people.clear()]
        for at, column in columns:
            found = self._parts[at].identified
            came.append(found.ids.filter(found.rows[column].text().is_not_null()))
        return respelled(pl.concat(came).unique(), people).implode()
