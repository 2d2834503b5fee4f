"""A modality's columns: which they are, and their values after renames, recodes and conversions."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import polars as pl
import polars.selectors as cs

from biobank_assets.errors import BiobankError, did_you_mean, some
from biobank_assets.sources.files import sentinels, spreadsheets
from biobank_assets.sources.files.cells import YES_NO, Cells, as_text, comparable, plain_words
from biobank_assets.sources.files.file_settings import Modality, is_reserved
from biobank_assets.sources.files.formats.layout import (
    find_name,
    fold,
    is_row_number,
    is_saved_index,
)
from biobank_assets.sources.files.formats.limits import check_size
from biobank_assets.sources.files.parts import Part
from biobank_assets.sources.files.roster import Joined
from biobank_assets.sources.files.table import Header, Rows
from biobank_assets.sources.files.taxa import RANKS, of_one_rank

_UNITS = ("unit", "units", "valueuom", "result_unit")
_RANKS = ("rank", "taxonomy_lvl", "rank_code", "taxonomic_rank", "tax_rank")


def expect_modality(part: Part, settings: Modality, reserved: Collection[str]) -> dict[str, str]:
    """Plans the reading. Gives a wide file's columns by their final names.

    Unless `columns` lists them, those whose folded names are `reserved` are left out.
    """
    file = part.file
    part.expect(filter(None, [file.plate]))
    if settings.long:
        part.repeats_by = (settings.long.name,)
        beside = find_name(file.columns, *_UNITS), find_name(file.columns, *_RANKS)
        part.expect([settings.long.name, *filter(None, beside)], [settings.long.value])
        return {}
    not_measured = {file.column(column) for column in [*part.key, *settings.keep, *settings.drop]}
    columns = [
        c
        for c in file.analytes or file.columns
        if c not in not_measured and fold(c) not in reserved
    ]
    if not file.analytes:
        header = dict(zip(file.columns, file.source.header, strict=True))
        first = file.columns[:1]
        columns = [
            c for c in columns if not (is_saved_index(header[c]) and (header[c] or [c] == first))
        ]
    chosen = _choose(file, settings, columns)
    as_spelled = {*settings.categories, *settings.recode}
    part.expect([old for new, old in chosen.items() if new in as_spelled], chosen.values())
    if numbered := [column for column in chosen if column in file.repeated]:
        part.folder.notice(f"{file.name} repeats column names. They are now {some(numbered)}.")
    return chosen


def read_modality(
    joined: Joined, settings: Modality, chosen: dict[str, str], trusted: Collection[str] = ()
) -> pl.DataFrame:
    """`ROW` and the modality's columns, for the samples that the file has.

    Codes for missing values are looked for in all but the `trusted` columns.
    """
    file, notice = joined.part.file, joined.part.folder.notice
    if settings.long:
        row, rows, chosen = _widened(joined, settings)
    else:
        row, rows = joined.row, joined.rows
        chosen = _without_row_numbers(joined.part, settings, chosen)
    if damaged := spreadsheets.names_as_dates(list(chosen)):
        notice(
            f"{file.name}: a spreadsheet has damaged {some(damaged)}, by making dates of names "
            "such as MARCH1 and SEPT2. Restore them with `rename`."
        )
    declared = [
        new
        for new, old in chosen.items()
        if old in file.categorical and new not in settings.convert
    ]
    declared = [
        new
        for new in declared
        if not comparable(rows[chosen[new]].text()).is_in(list(YES_NO)).all()
    ]
    settings = settings.model_copy(update={"categories": (*settings.categories, *declared)})
    values = measurements(rows, settings, chosen)
    blank = [s.name for s in values if re.fullmatch(r"column \d+", s.name) and not s.count()]
    values = values.drop(cs.by_name(blank))
    if not values.width:
        raise BiobankError(f"{joined.part.name} has no columns left. Check its `columns`.")
    if settings.values == "counts":
        _check_counts(rows, values, chosen)
        rank = None if settings.long and find_name(file.columns, *_RANKS) else settings.rank
        values = of_one_rank(values, rank, lambda text: notice(f"{file.name} {text}"))
    else:
        _check_codes(
            rows, values, {n: chosen[n] for n in values.columns if n not in trusted}, settings
        )
    return values.insert_column(0, row)


def _without_row_numbers(part: Part, settings: Modality, chosen: dict[str, str]) -> dict[str, str]:
    frame, listed = part.identified.rows.frame, settings.columns or ()
    counters = [
        new for new, old in chosen.items() if new not in listed and is_row_number(old, frame[old])
    ]
    if counters:
        part.folder.notice(
            f"{part.file.name}: {some(counters)} only numbers the rows, and is left out."
        )
    return {new: old for new, old in chosen.items() if new not in counters}


def measurements(rows: Rows, settings: Modality, chosen: dict[str, str]) -> pl.DataFrame:
    """Columns as numbers or categories, under their new names, in their new units."""
    frame = pl.DataFrame({new: rows.frame[old] for new, old in chosen.items()})
    values = (
        {}
        if settings.missing or settings.undetected
        else _plain_numbers(frame, rows.origin.decimal == "point")
    )
    for name in chosen:
        if name not in values or name in settings.categories or name in settings.recode:
            cells = rows[chosen[name]].recoded(settings.recode.get(name, {}))
            values[name] = _typed(cells, name, settings)
        if change := settings.convert.get(name):
            values[name] = values[name].cast(pl.Float64) * change.times + change.plus
    return pl.DataFrame({name: values[name] for name in chosen})


def _typed(cells: Cells, name: str, settings: Modality) -> pl.Series:
    if name in settings.categories:
        return cells.text()
    return cells.numbers() if name in settings.convert else cells.inferred()


def _plain_numbers(frame: pl.DataFrame, has_points: bool) -> dict[str, pl.Series]:
    """The columns that need no second look, found in one pass however many there are."""
    convertible = cs.integer() | cs.boolean() | (cs.string() if has_points else cs.empty())
    numbers = frame.select(convertible.cast(pl.Float64, strict=False), cs.float())
    if not numbers.width:
        return {}
    is_finite = numbers.select(pl.all().is_finite().all()).row(0)
    return {
        series.name: series
        for series, finite in zip(numbers, is_finite, strict=True)
        if finite and series.null_count() == frame[series.name].null_count()
    }


def _choose(file: Header, settings: Modality, available: Sequence[str]) -> dict[str, str]:
    renamed = {file.column(old): new for old, new in settings.rename.items()}
    former = {new: old for old, new in renamed.items()}
    listed = {name: file.column(former.get(name, name)) for name in settings.columns or ()}
    names = [(renamed.get(column, name), column) for name, column in listed.items()]
    if settings.matching or settings.columns is None:
        spelled = _as_configured(file, [*settings.categories, *settings.recode, *settings.convert])
        left_out = set(listed.values()) | {
            file.column(name)
            for name in settings.exclude
            if name in file
            or not (settings.samples == "columns" or getattr(file, "is_transposed", False))
        }
        found = (c for c in available if re.search(settings.matching or "", c))
        names += [((spelled | renamed).get(c, c), c) for c in found if c not in left_out]
    chosen = dict(names)
    if len(chosen) < len(names):
        twice = next(new for new, old in names if chosen[new] != old)
        raise BiobankError(f"{file.name} would have two columns {twice!r}. Check `rename`.")
    if reserved := [name for name in chosen if is_reserved(name)]:
        raise BiobankError(
            f"{file.name}: no column may be named {reserved[0]!r}. Give it a `rename`."
        )
    for name in [*settings.categories, *settings.recode, *settings.convert, *settings.units]:
        if name not in chosen:
            advice = did_you_mean(name, chosen)
            raise BiobankError(f"The modality in {file.name} has no column {name!r}. {advice}")
    return chosen


def _as_configured(file: Header, names: Iterable[str]) -> dict[str, str]:
    return {file.column(name): name for name in names if name in file}


def _widened(joined: Joined, settings: Modality) -> tuple[pl.Series, Rows, dict[str, str]]:
    """A long table with a column for each analyte, whose values are read apart from the others'.

    A count that has no row is zero.
    """
    assert settings.long
    joined = _at_one_rank(joined, settings)
    rows, value = joined.rows, settings.long.value
    names = as_text(rows[settings.long.name].values).replace(settings.long.names)
    rows[settings.long.name].refuse(names.fill_null("") == "", "names no analyte. Correct the row.")
    spellings = names.unique(maintain_order=True)
    if not (is_own := plain_words(spellings).is_first_distinct()).all():
        rows[settings.long.name].refuse(
            names.is_in(spellings.filter(~is_own).implode()),
            "is another spelling of an earlier analyte. Settle it by `names` in `long`.",
        )
    analytes = spellings.sort().to_list()
    header = Header(analytes, rows.origin.name)
    chosen = _choose(header, settings, header.columns)
    _note_units(joined, names, chosen)
    is_first = joined.row.is_first_distinct()
    row = joined.row.filter(is_first)
    check_size(rows.origin.name, "cells when made wide", len(chosen) * len(row))
    is_read = rows.frame[value].dtype.is_numeric() and not (settings.categories or settings.recode)
    long = pl.DataFrame(
        {
            "analyte": names.replace_strict(analytes, range(len(analytes)), return_dtype=pl.UInt32),
            "place": joined.row.replace_strict(row, range(len(row)), return_dtype=pl.UInt32),
            "value": rows[value].numbers() if is_read else rows[value].values,
            "line": rows.lines,
        }
    )
    groups = long.partition_by("analyte", as_dict=True)
    columns = {}
    for name, old in chosen.items():
        group = groups[header.positions[old],]
        values = group["value"]
        if not (is_read or name in settings.categories or name in settings.recode):
            values = _typed(Cells(old, values, group["line"], rows.origin), name, settings)
        absent = values.clear(len(row))
        if settings.values == "counts" and values.dtype.is_numeric():
            absent = absent.fill_null(0)
        columns[old] = absent.scatter(group["place"], values)
    origin = replace(rows.origin, settings=settings.model_copy(update={"missing": ()}))
    return row, Rows(pl.DataFrame(columns), rows.lines.filter(is_first), origin), chosen


def _at_one_rank(joined: Joined, settings: Modality) -> Joined:
    """Keeps one rank of a long table of counts that gives each row's, as Kraken's reports do."""
    column = find_name(joined.part.file.columns, *_RANKS)
    if column is None or settings.values != "counts":
        return joined
    ranks = joined.rows[column].text().str.to_lowercase().replace({"d": "kingdom", **RANKS})
    if not ranks.is_in(list(RANKS.values())).any() or (ranks.n_unique() == 1 and not settings.rank):
        return joined
    is_kept = ranks.eq_missing(settings.rank or "species")
    if not is_kept.any():
        raise BiobankError(
            f"{joined.part.file.name} holds several ranks. Set `rank` to one of them."
        )
    return replace(joined, rows=joined.rows.filter(is_kept), row=joined.row.filter(is_kept))


def _note_units(joined: Joined, names: pl.Series, chosen: dict[str, str]) -> None:
    """Records each analyte's unit in a long table, and refuses one that has two."""
    file = joined.part.file
    if (column := find_name(file.columns, *_UNITS)) is None:
        return
    cells = joined.rows[column]
    pairs = pl.DataFrame({"name": names, "unit": cells.text()})
    unit = pl.col("unit").str.to_lowercase().str.replace_all(r"\s", "").str.replace_all("[µμ]", "u")
    is_other = (unit != unit.drop_nulls().first().over("name")) & pl.col("name").is_in(
        list(chosen.values())
    )
    cells.refuse(
        pairs.select(is_other).to_series(),
        "is not the unit of that analyte's earlier rows. Convert it, or leave it out by `drop`.",
    )
    for name, text in pairs.drop_nulls().unique("name", keep="first").rows():
        file.annotations.setdefault(name, {})["unit"] = text


def _check_codes(
    rows: Rows, values: pl.DataFrame, chosen: dict[str, str], settings: Modality
) -> None:
    for name, old in chosen.items():
        if (numbers := values[name]).dtype.is_numeric():
            if change := settings.convert.get(name):
                numbers = ((numbers - change.plus) / (change.times or 1)).round(6)
            if sentinels.find_codes(numbers):
                sentinels.refuse_codes(rows[old], numbers)


def _check_counts(rows: Rows, values: pl.DataFrame, chosen: dict[str, str]) -> None:
    lowest = values.select(cs.numeric().min()).to_dict(as_series=False)
    for name in values.columns:
        if name not in lowest:
            rows[chosen[name]].refuse(
                values[name].is_not_null(), "is not a count. List its column under `exclude`."
            )
        elif (lowest[name][0] or 0) < 0:
            rows[chosen[name]].refuse(values[name] < 0, "is negative, and `values` is counts.")
