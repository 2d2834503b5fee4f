"""Reads the user's own tables, which join on the participant's id."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

import polars as pl

from biobank_assets.errors import BiobankError, some
from biobank_assets.sources.files.file_settings import Modality
from biobank_assets.sources.files.formats.layout import is_saved_index
from biobank_assets.sources.files.modalities import measurements
from biobank_assets.sources.files.sentinels import find_codes
from biobank_assets.sources.files.table import DataFile, Folder, Rows
from biobank_assets.sources.nhanes.mapping import ID, Variable, holds
from biobank_assets.sources.nhanes.settings import OwnTable
from biobank_assets.sources.nhanes.weighting import is_weight

_IDS = (ID, "participant_id", "id")
_KEPT = {"first": "first", "last": "last", "drop": "none"}


def read_table(
    root: Path, name: str, settings: OwnTable, ids: pl.DataFrame, notice: Callable[[str], None]
) -> tuple[pl.DataFrame, dict[str, list[Variable]]]:
    """Its rows, each with the `release` that `ids` has for it, and its columns in each release."""
    folder = Folder(root)
    file = folder.open(settings, _IDS)
    key = file.column(next((n for n in settings.id or _IDS if n in file), (settings.id or _IDS)[0]))
    weight = file.column(settings.weight) if settings.weight and settings.weight in file else None
    chosen = _chosen(file, settings, (key, weight))
    text = [old for new, old in chosen.items() if {new, old} & {*settings.categories}]
    numbers = [old for old in (*chosen.values(), weight) if old and old not in text]
    rows = folder.rows(file, settings, [key, *text], numbers).without_blanks()
    typed = Modality(path=settings.path, missing=settings.missing, undetected=settings.undetected)
    categories = tuple(new for new, old in chosen.items() if old in text or old in file.categorical)
    typed = typed.model_copy(update={"categories": categories, "recode": settings.recode})
    values = measurements(rows, typed, chosen)
    is_nameless = re.compile(r"column \d+").fullmatch  # from a trailing separator
    values = values.drop(c.name for c in values if is_nameless(chosen[c.name]) and not c.count())
    _refuse_codes(rows, values, chosen, settings)
    columns = [_ids(rows, key), *(c.alias(_source(c.name)) for c in values)]
    weight_name = settings.weight and settings.weight.upper()
    if weight and weight_name:
        weight_name = weight_name if is_weight(weight_name) else f"WT_{name.upper()}_TABLE"
        rows[weight].refuse(rows[weight].numbers() < 0, "is negative, and cannot be a weight.")
        columns.append(rows[weight].numbers().cast(pl.Float64).alias(weight_name))
    people = _each_once(pl.DataFrame(columns), rows, key, settings)
    matched = people.join(ids, ID, maintain_order="left")
    if matched.is_empty():
        raise BiobankError(f"No {key} of {file.name} is a participant's. It must be CDC's {ID}.")
    if lost := people.height - matched.height:
        folder.notice(
            f"{file.name}: {lost:,} of {people.height:,} ids are no participant's, "
            "and are left out."
        )
    for text_of_notice in folder.notices:
        notice(text_of_notice)
    held = set(matched["release"])
    return matched, {
        release: [
            _variable(name, column, settings, weight_name, release if release in held else None)
            for column in values
        ]
        for release in ids["release"].unique()
    }


def _source(name: str) -> str:
    return f"{name} of table"


def _chosen(file: DataFile, settings: OwnTable, others: tuple[str | None, ...]) -> dict[str, str]:
    """The file's name for each column, by its name in the cohort."""
    renamed = {file.column(old): new for old, new in settings.rename.items()}
    every = [c for c in file.columns if c not in others and not is_saved_index(c)]
    chosen: dict[str, str] = {}
    for old in map(file.column, settings.columns) if settings.columns else every:
        new = renamed.get(old) or re.sub(r"[^a-z0-9]+", "_", old.lower()).strip("_")
        if chosen.setdefault(new, old) != old or not re.fullmatch(r"[a-z]\w*", new):
            raise BiobankError(
                f"The column {old!r} of {file.name} needs a `rename`, to a new name."
            )
    if not chosen:
        raise BiobankError(f"{file.name} has no column beside its id.")
    return chosen


def _ids(rows: Rows, key: str) -> pl.Series:
    numbers = rows[key].text().cast(pl.Float64, strict=False)
    is_id = (numbers == numbers.round()) & numbers.is_between(1, 1e15)
    rows[key].refuse(~is_id.fill_null(False), f"is not one of CDC's ids, {ID}. Correct it.")
    return numbers.cast(pl.Int64).alias(ID)


def _each_once(people: pl.DataFrame, rows: Rows, key: str, settings: OwnTable) -> pl.DataFrame:
    if settings.duplicates == "stop":
        is_new = people.select(pl.struct(pl.all()).is_first_distinct()).to_series()
        problem = "is in an earlier row too. Give each person one row, or set `duplicates`."
        rows[key].refuse(is_new & ~people[ID].is_first_distinct(), problem)
    keep = _KEPT.get(settings.duplicates, "first")
    return people.unique(maintain_order=True).unique(ID, keep=keep, maintain_order=True)  # type: ignore[arg-type]


def _refuse_codes(
    rows: Rows, values: pl.DataFrame, chosen: Mapping[str, str], settings: OwnTable
) -> None:
    for column in values:
        if column.dtype.is_numeric() and column.name not in settings.plausible:
            codes = find_codes(column)
            rows[chosen[column.name]].refuse(
                column.cast(pl.Float64).is_in(codes).fill_null(False),
                "lies far outside the column's other values, as a code for a missing one would. "
                "List it under `missing`; if it is real, give its range under `plausible`.",
            )
    if unknown := (settings.plausible.keys() | settings.recode.keys()) - chosen.keys():
        raise BiobankError(f"{settings.path} gives no column {some(sorted(unknown))}.")


def _variable(
    table: str, column: pl.Series, settings: OwnTable, weight: str | None, release: str | None
) -> Variable:
    return Variable.model_validate(
        {
            "name": column.name,
            "about": f"From {settings.path}",
            "modality": table,
            "files": {release: settings.path} if release else {},
            "from": f'"{_source(column.name)}"',
            "holds": holds(column),
            "plausible": settings.plausible.get(column.name),
            "weight_variable": {"-": weight} if weight else {},
            "why": "A table in biobank.yaml.",
            "is_added": True,
            "is_of_table": True,
        }
    )
