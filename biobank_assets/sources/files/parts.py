"""A use of a file by a cohort, with its rows identified by sample or by person."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import polars as pl

from biobank_assets.settings.file import File
from biobank_assets.sources.files import descriptions, spreadsheets
from biobank_assets.sources.files.cells import MISSING, Cells, as_text
from biobank_assets.sources.files.formats.layout import SUMMARY_ROWS, fold
from biobank_assets.sources.files.table import DataFile, Folder, Rows


@dataclass(frozen=True)
class Identified:
    """The rows that have an id, without repeats, and what was left out."""

    rows: Rows
    ids: pl.Series
    repeated: pl.Series
    """The id of each row that was left out as a duplicate."""
    without_id: int
    disputed: Cells | None = None
    """The ids of rows that repeat one with other values, where that must stop the reading."""

    def refuse_disputes(self, has_left: Callable[[pl.Series], pl.Series] | None = None) -> None:
        """The rows of people who have withdrawn are left out anyway, and may not be named."""
        if (cells := self.disputed) is not None:
            cells.refuse(
                ~has_left(cells.values) if has_left else cells.values.is_not_null(),
                "repeats an id, with other values. Set `visit` if people were measured again, "
                "or `duplicates` to first, last or drop.",
            )


@dataclass
class Part:
    """Say what it needs with `expect` before any part is read, and each file is read once."""

    name: str
    settings: File
    folder: Folder
    file: DataFile
    key: tuple[str, ...]
    is_per_person: bool = False
    repeats_by: tuple[str, ...] | None = ()
    """The columns that tell an id's rows apart. None for records, which may repeat freely."""
    text: list[str] = field(default_factory=list)
    numbers: list[str] = field(default_factory=list)

    def expect(self, text: Iterable[str] = (), numbers: Iterable[str] = ()) -> "Part":
        text, numbers = list(text), list(numbers)
        self.file.expect([*self.key, *text, *self.settings.keep, *self.settings.drop], numbers)
        self.text += text
        self.numbers += numbers
        return self

    @cached_property
    def identified(self) -> Identified:
        rows = self.folder.rows(self.file, self.settings, [*self.key, *self.text], self.numbers)
        rows = self._without_descriptions(rows)
        ids = joined_ids([rows[column].values for column in self.key])
        for column in self.key:
            spreadsheets.refuse_rounded_ids(rows[column])
        has_id = ids.is_not_null()
        without_id = len(rows.filter(~has_id).without_blanks()) if ids.has_nulls() else 0
        rows, ids = rows.filter(has_id), ids.filter(has_id)
        is_kept, conflicts = self._without_repeats(rows, ids)
        disputed = None
        if conflicts and self.settings.duplicates == "stop":
            disputed = Cells("/".join(self.key), ids[conflicts], rows.lines[conflicts], rows.origin)
        return Identified(
            rows.filter(is_kept), ids.filter(is_kept), ids.filter(~is_kept), without_id, disputed
        )

    def _without_descriptions(self, rows: Rows) -> Rows:
        """Rows of units or types under the header are no samples."""
        if self.file.analytes or not (count := descriptions.count_rows(rows.frame, self.key[0])):
            return rows
        self.folder.notice(f"{self.file.name}: {count} rows under the header describe its columns.")
        descriptions.note(self.file, rows.frame.head(count), self.key[0])
        return replace(rows, frame=rows.frame[count:], lines=rows.lines[count:])

    def _without_repeats(self, rows: Rows, ids: pl.Series) -> tuple[pl.Series, list[int]]:
        """Which rows are kept, and the places of those that differ from an earlier one's."""
        is_kept = ids.is_not_null()
        if self.repeats_by is None:
            return is_kept, []
        apart = [
            as_text(rows[column].values).alias(str(at)) for at, column in enumerate(self.repeats_by)
        ]
        keys = pl.DataFrame([ids, *apart]).to_struct() if apart else ids
        if not (is_repeated := keys.is_duplicated()).any():
            return is_kept, []
        rule = self.settings.duplicates
        if rule == "last":
            return keys.is_last_distinct(), []
        repeats = rows.frame.filter(is_repeated).to_struct().is_first_distinct()
        is_conflict = is_kept.scatter(is_repeated.arg_true(), repeats) & ~keys.is_first_distinct()
        is_dropped = keys.is_in(keys.filter(is_conflict).implode()) & (rule == "drop")
        return keys.is_first_distinct() & ~is_dropped, is_conflict.arg_true().to_list()


def open_part(
    folder: Folder, name: str, settings: File, key: Sequence[str], person: str | None = None
) -> Part:
    """Finds which of a file's columns are its id: the sample's, the person's, or its row names."""
    people = [person] if person else []
    file = folder.open(settings, [*key, *people])
    if settings.id:
        key, is_persons = settings.id, list(map(fold, settings.id)) == list(map(fold, people))
        is_per_person = is_persons and (settings.per is None)
    elif settings.per != "person" and all(column in file for column in key):
        is_per_person = False
    elif person and person in file:
        key, is_per_person = people, True
    else:
        has_row_names = file.is_transposed or file.has_row_names
        key, is_per_person = file.columns[:1] if has_row_names else key, False
    part = Part(name, settings, folder, file, tuple(key), is_per_person or settings.per == "person")
    return part.expect()


def joined_ids(columns: Sequence[pl.Series]) -> pl.Series:
    """Ids as text. Those made of several columns are joined by a slash."""
    texts = [_half_width(as_text(column)).alias(str(at)) for at, column in enumerate(columns)]
    known = pl.when(~pl.all().str.to_lowercase().is_in([*MISSING, *SUMMARY_ROWS])).then(pl.all())
    whole = pl.DataFrame(list(map(_as_whole, pl.DataFrame(texts).select(known))))
    return whole.select(id=pl.concat_str(pl.all(), separator="/"))["id"]


def _half_width(ids: pl.Series) -> pl.Series:
    """East Asian keyboards type digits and letters in full width."""
    is_wide = ids.str.contains("[\uff01-\uff5e]").fill_null(False)
    return ids.str.normalize("NFKC").zip_with(is_wide, ids) if is_wide.any() else ids


def _as_whole(ids: pl.Series) -> pl.Series:
    """pandas writes whole numbers as `1001.0` if their column has a gap."""
    is_float = ids.str.ends_with(".0").all() and ids.str.contains(r"^\d+\.0$").all()
    return ids.str.strip_suffix(".0") if is_float else ids


def respelled(ids: pl.Series, known: pl.Series) -> pl.Series:
    """Ids as `known` spells them, where leading zeros or letter case are all that differ.

    An id is left alone if either side has two that differ only so.
    """
    if known.is_empty() or ids.is_in(known.implode()).all():
        return ids
    own = ids.unique().to_frame("own")
    sides = [
        side.with_columns(plain=plain_ids(pl.first())).filter(pl.col("plain").is_unique())
        for side in (own, known.unique().to_frame("known"))
    ]
    pairs = sides[0].join(sides[1], on="plain").filter(pl.col("own") != pl.col("known"))
    return ids.replace(pairs["own"], pairs["known"])


def plain_ids(ids: pl.Expr) -> pl.Expr:
    """Normalises what a spreadsheet may change in an id: letter case and width, marks between
    thousands, leading zeros and a trailing `.0`."""
    text = ids.str.normalize("NFKC").str.to_lowercase()
    is_grouped = text.str.contains(r"^\d{1,3}(([, '’]\d{3})+|(\.\d{3}){2,})$")
    text = pl.when(is_grouped).then(text.str.replace_all(r"\D", "")).otherwise(text)
    whole = text.str.replace_all(r"(^|/)(\d+)[.,]0+($|/)", "${1}${2}${3}")
    return whole.str.replace_all(r"(^|/)0+(\d)", "${1}${2}")
