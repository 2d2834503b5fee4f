"""One file of new people, read as the cohort's own files are."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from biobank_assets.cohort.cohort import ROW
from biobank_assets.errors import BiobankError
from biobank_assets.sources.files.adapting import adapted
from biobank_assets.sources.files.batches import without_batch_effects
from biobank_assets.sources.files.file_settings import Modality
from biobank_assets.sources.files.formats.layout import find_name
from biobank_assets.sources.files.formats.typed import Typed
from biobank_assets.sources.files.modalities import expect_modality, measurements, read_modality
from biobank_assets.sources.files.parts import joined_ids, open_part
from biobank_assets.sources.files.roles import role_of, with_usual_sexes
from biobank_assets.sources.files.roster import Joined
from biobank_assets.sources.files.settings import FilesCohort
from biobank_assets.sources.files.table import DataFile, Folder
from biobank_assets.sources.files.vendors.nightingale import biomarker_names
from biobank_assets.sources.files.visits import describe_samples, describing_columns

USUAL_IDS = ("sample_id", "participant_id", "id", "eid", "SEQN", "SampleID", "sample", "person_id")

NUMBERED = "has no column of ids, so its rows are numbered from 1"

_NAMES_PEOPLE = re.compile(
    r"(?i)(patient|subject|record|participant|person|sample|study|case|donor|individual|specimen)"
    r"[\W_]*(id|identifier|no|nr|number|code|key)|patient|subject|participant|pid|iid|mrn|u?subjid"
)
_ENDS_IN_ID = re.compile(r".*([\W_][Ii]|[a-z]I)[Dd]")
_OF_VISITS = "person_id", "visit", "visit_years"
_FEWEST_FOR_LIMIT = 20
_CARRIED_OVER = {
    "missing",
    "undetected",
    "below_limit",
    "rename",
    "recode",
    "categories",
    "convert",
    "vendor",
    "adjust_for",
}


@dataclass(frozen=True)
class NewPeople:
    """A row for each row of the file, in its order."""

    ids: pl.Series
    """The file's ids, or else the numbers of its rows."""
    values: pl.DataFrame
    missing: list[str]
    """The columns that were asked for, and that the file lacks."""
    notices: list[str]


def read_people(
    path: Path,
    columns: Sequence[str],
    settings: object = None,
    categories: Collection[str] | None = None,
) -> NewPeople:
    """Reads these columns, with the renames, recodes and conversions of a cohort's `settings`.

    The file may be wide, have its samples in columns, or be long as a modality of the cohort is.
    If `categories` is given, every other column must hold numbers.
    """
    cohort = settings if isinstance(settings, FilesCohort) else None
    folder, ids = Folder(path.parent), [*(cohort.key if cohort else ()), *USUAL_IDS]
    modalities = list(cohort.modalities.values()) if cohort else []
    owners = {column: _owner(column, modalities, path.name) for column in columns}
    file = folder.open(Modality(path=path.name), ids)
    if long := next((m for m in modalities if _is_long(m, file)), None):
        names, values = _read_long(
            folder, long.model_copy(update={"path": path.name, "stacked": ()}), cohort
        )
    else:
        if owners and not _find(file, owners):
            turned = {c: m.model_copy(update={"samples": "columns"}) for c, m in owners.items()}
            with suppress(BiobankError):
                other = folder.open(Modality(path=path.name, samples="columns"))
                file, owners = (other, turned) if _find(other, owners) else (file, owners)
        key = _key(file, cohort) or _other_key(folder, file, _find(file, owners).values())
        names, values = _read_wide(folder, file, owners, key, categories)
        if cohort and (wanted := [c for c in _OF_VISITS if c in columns and c not in values]):
            values = values.with_columns(_visits(folder, file, cohort, names, wanted))
    for batch in dict.fromkeys(o.adjust_for for o in owners.values() if o.adjust_for):
        own = [c for c, o in owners.items() if o.adjust_for == batch and c in values.columns]
        values = values.with_columns(
            _adjusted(folder, file, names, values.select(own), batch, cohort)
        )
    sex = cohort.roles.get("sex") if cohort else None
    found = [values[column] for column in columns if column in values.columns]
    found = [with_usual_sexes(s) if s.name == sex or role_of(s.name) == "sex" else s for s in found]
    missing = [column for column in columns if column not in values.columns]
    return NewPeople(names, pl.DataFrame(found), missing, folder.notices)


def _adjusted(
    folder: Folder,
    file: DataFile,
    ids: pl.Series,
    values: pl.DataFrame,
    batch: str,
    cohort: FilesCohort | None,
) -> pl.DataFrame:
    """New people's batches are adjusted as the cohort's were, which takes several of them."""
    if not values.width:
        return values
    if batch in file and len(ids) >= _FEWEST_FOR_LIMIT:
        key = _key(file, cohort)
        rows = folder.rows(file, Modality(path=file.name), [*key, batch])
        batches = rows[batch].text()
        if len(batches) != len(ids) and key:
            by_id = dict(zip(joined_ids([rows[c].values for c in key]), batches, strict=True))
            batches = pl.Series([by_id.get(name) for name in ids], dtype=pl.String)
        if len(batches) == len(ids) and batches.drop_nulls().n_unique() > 1:
            return without_batch_effects(values.with_row_index(ROW), batches.alias(batch)).drop(ROW)
    raise BiobankError(
        f"The model's inputs were adjusted for {batch!r}, so {file.name} needs that column, with "
        f"at least two levels and {_FEWEST_FOR_LIMIT} people."
    )


def _owner(column: str, modalities: Sequence[Modality], name: str) -> Modality:
    """The value settings of the modality that names a column, or else of one that takes it."""
    naming = (
        m
        for m in modalities
        if column in {*(m.columns or ()), *m.rename.values(), *m.recode, *m.convert, *m.categories}
    )
    taking = (m for m in modalities if m.columns is None and re.search(m.matching or "", column))
    owner = next(naming, None) or next(taking, None)
    return Modality(path=name, **(owner.model_dump(include=_CARRIED_OVER) if owner else {}))


def _find(file: DataFile, owners: dict[str, Modality]) -> dict[str, str]:
    """The file's column for each: by its former name, its name, its vendor's name or its role."""
    is_delivery = any(owner.vendor == "nightingale" for owner in owners.values())
    spelled = biomarker_names(file.columns) if is_delivery else {}
    biomarkers = {new: old for old, new in spelled.items()}
    by_role = {_role(c): c for c in sorted(file.columns, key=len, reverse=True) if role_of(c)}
    found = {}
    for column, owner in owners.items():
        former = [old for old, new in owner.rename.items() if new == column]
        others = [biomarkers.get(column), by_role.get(_role(column))]
        if spellings := [name for name in [*former, column, *others] if name and name in file]:
            found[column] = file.column(spellings[0])
    return found


def _role(column: str) -> tuple[str | None, bool]:
    """A column that marks women cannot stand in for one that may mark men."""
    return role_of(column), "female" in column.casefold()


def _key(file: DataFile, cohort: FilesCohort | None) -> Sequence[str]:
    own = [cohort.key, cohort.id, *(m.id for m in cohort.modalities.values())] if cohort else []
    keys = [*filter(None, own), *([name] for name in USUAL_IDS)]
    first = file.columns[:1] if file.has_row_names or file.is_transposed else []
    return next((key for key in keys if all(column in file for column in key)), first)


def is_id_name(column: str) -> bool:
    is_usual = column.casefold() in map(str.casefold, USUAL_IDS)
    return is_usual or _NAMES_PEOPLE.fullmatch(column.strip()) is not None


def _other_key(folder: Folder, file: DataFile, inputs: Collection[str]) -> list[str]:
    """A column named as people's ids are; or else another id, or the first, with no repeats."""
    named = [column for column in file.columns if is_id_name(column) and column not in inputs]
    others = [*filter(_ENDS_IN_ID.fullmatch, file.columns), *file.columns[:1]]
    candidates = [column for column in dict.fromkeys([*named, *others]) if column not in inputs]

    def is_distinct(column: str) -> bool:
        text = folder.rows(file, Modality(path=file.name), candidates)[column].text().drop_nulls()
        is_measured = column not in named and text.str.contains(r"^-?\d+[.,]\d+$").any()
        return len(text) > 0 and text.is_unique().all() and not is_measured

    key = [*filter(is_distinct, named), *named, *filter(is_distinct, candidates)][:1]
    if not key:
        folder.notice(f"{file.name} {NUMBERED}.")
    elif key != named:
        folder.notice(f"{file.name}: the ids are taken from {key[0]!r}.")
    return key


def _visits(
    folder: Folder, file: DataFile, cohort: FilesCohort, ids: pl.Series, wanted: list[str]
) -> list[pl.Series]:
    """Whose each sample is, and when it was taken, if the file says so as the cohort's own did."""
    columns = describing_columns(cohort)
    if not (cohort.person_column and all(column in file for column in [*columns, *cohort.key])):
        return []
    part = open_part(folder, "people", Modality(path=file.name), cohort.key).expect(columns)
    return describe_samples(ids, [part], cohort).select(wanted).get_columns()


def _read_wide(
    folder: Folder,
    file: DataFile,
    owners: dict[str, Modality],
    key: Sequence[str],
    categories: Collection[str] | None,
) -> tuple[pl.Series, pl.DataFrame]:
    found = _find(file, owners)
    words = {c for c, m in owners.items() if c in {*m.categories, *m.recode, *(categories or ())}}
    text = [*key, *(old for new, old in found.items() if new in words)] or file.columns[:1]
    rows = folder.rows(file, Modality(path=file.name), text, found.values())
    is_filled = rows.frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    numbers = pl.int_range(1, len(rows) + 1, eager=True).cast(pl.String)
    if not isinstance(file.source, Typed):  # there, an empty row is a person and no spacing
        rows, numbers = rows.filter(is_filled), numbers.filter(is_filled)
    values = {}
    for column, old in found.items():
        owner = owners[column]
        if categories is not None and column in categories:
            owner = owner.model_copy(update={"categories": (column,)})
        own = replace(
            rows, origin=replace(rows.origin, settings=owner, fewest_for_limit=_FEWEST_FOR_LIMIT)
        )
        values[column] = measurements(own, owner, {column: old}).to_series()
        if (
            categories is not None
            and column not in categories
            and values[column].dtype == pl.String
        ):
            values[column] = own[old].numbers()
    ids = joined_ids([rows[column].values for column in key]) if key else numbers
    return ids.alias("id"), pl.DataFrame(values)


def _is_long(modality: Modality, file: DataFile) -> bool:
    if modality.vendor == "olink":
        return not file.analytes and find_name(file.columns, "OlinkID") is not None
    return modality.long is not None and modality.long.name in file and modality.long.value in file


def _read_long(
    folder: Folder, modality: Modality, cohort: FilesCohort | None
) -> tuple[pl.Series, pl.DataFrame]:
    assert cohort
    modality = adapted(
        folder, modality.model_copy(update={"keep": {}, "drop": {}, "sheet": None}), cohort.key
    )
    part = open_part(folder, "people", modality, cohort.key)
    chosen = expect_modality(part, modality, reserved=())
    found = part.identified
    found.refuse_disputes()
    ids = found.ids.unique(maintain_order=True)
    row = found.ids.replace_strict(ids, range(len(ids)), return_dtype=pl.UInt32).alias(ROW)
    return ids, read_modality(Joined(found.rows, row, part), modality, chosen)
