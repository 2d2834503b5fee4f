"""The cohorts that a folder's files suggest."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from biobank_assets.errors import BiobankError, some
from biobank_assets.sources.files.drafting import guesses
from biobank_assets.sources.files.drafting.grouping import group_by_ids
from biobank_assets.sources.files.drafting.previews import Preview, looks_like_id, oriented
from biobank_assets.sources.files.formats.layout import find_name, fold, words
from biobank_assets.sources.files.roles import role_of
from biobank_assets.sources.files.sentinels import find_codes
from biobank_assets.sources.files.taxa import rank_of
from biobank_assets.sources.files.vendors.nightingale import biomarker_names

_PERSON = r"^(person|subject|patient|participant|donor)( ?(id|name))?$"
_VISIT = r"^(visit|time ?point|wave)( n\w*)?$"
_HANDLING = r"^(plate|batch|box|well|row|column|run|injection)( (id|number|order|day))?$|^eth$"
_LONG_NAMES = ("analyte", "assay", "test", "taxon", "metabolite", "protein", "gene", "variable")
_LONG_VALUES = ("value", "result", "reads", "count", "abundance", "concentration", "intensity")
_LINEAGE = r"^(?:[kdpcofgs]__|Bacteria[;|])"
_FEW_COLUMNS, _MANY_BIOMARKERS = 30, 20


@dataclass
class Draft:
    """A cohort's settings, and the guesses among them that the user should check."""

    settings: dict[str, Any]
    checks: list[str] = field(default_factory=list)
    implied: dict[str, Any] = field(default_factory=dict)
    """The `modalities` and `outcomes` that its kind brings without their being listed."""

    classes: dict[str, dict[str, int]] = field(default_factory=dict)
    """For a label, the people in each of its classes, once the cohort has been read."""

    @property
    def contents(self) -> dict[str, Any]:
        return self.settings | self.implied


def draft(previews: list[Preview], cohorts: dict[str, Draft]) -> list[Preview]:
    """Adds a cohort for each group of files that share ids. Returns the files that fit none."""
    tables, unused = oriented(previews)
    groups = group_by_ids(tables)
    has_others = bool(cohorts) or len(groups) > 1
    for group in groups:
        first = group[0]
        is_named = looks_like_id(first.id) or first.roles or first.file.analytes
        is_wide = len(first.file.columns) > _FEW_COLUMNS
        if not first.id:
            first.reason = "has no column that names its samples, other than by row number"
        elif len(group) == 1 and has_others and not (is_named or is_wide):
            first.reason = "shares no ids with another file, and has no column named as an id is"
        elif (found := _files(group, unused)).settings["modalities"]:
            cohorts[unique_name("cohort", cohorts)] = found
            continue
        else:
            for preview in group:
                preview.reason = "holds no measurements"
        unused += [
            part for preview in group for part in (preview, *preview.stacked) if part not in unused
        ]
    return unused


def _files(group: list[Preview], unused: list[Preview]) -> Draft:
    ids = Counter(
        preview.id for preview in group if not (preview.is_transposed or preview.id == "column 1")
    )
    draft = Draft({"id": ids.most_common(1)[0][0] if ids else group[0].id})
    used = _with_repeats_settled(group, draft)
    unused += [preview for preview in group if preview not in used]
    sections: dict[str, dict[str, Any]] = {"modalities": {}, "outcomes": {}, "labels": {}}
    roles: set[str] = set()
    for preview in used:
        paths = [part.path for part in (preview, *preview.stacked)]
        file: dict[str, Any] = {"path": paths if preview.stacked else preview.path}
        file |= {"samples": "columns"} if preview.is_transposed else {}
        is_implied = (
            preview.file.is_transposed or preview.file.has_row_names
        ) and preview.id == preview.file.columns[0]
        if (
            isinstance(draft.settings["id"], str)
            and preview.id != draft.settings["id"]
            and not is_implied
        ):
            file["id"] = preview.id
        taken = [preview.id, *preview.named(_PERSON), *preview.named(_VISIT)]
        for name, (outcome, check) in guesses.outcomes(preview).items():
            taken += [outcome[key] for key in ("time", "age", "event") if key in outcome]
            if name not in sections["outcomes"]:
                sections["outcomes"][name] = file | outcome
                draft.checks.append(check)
        for column in (c for c in guesses.labels(preview) if c not in taken):
            taken.append(column)
            if not sections["labels"] or _is_sound(preview, column):
                label = (
                    file
                    | {"column": column}
                    | ({} if _is_sound(preview, column) else {"categories": True})
                )
                if sections["labels"].setdefault(words(column).replace(" ", "_"), label) != label:
                    draft.checks.append(
                        f"{preview.path} has {column!r} too. Is the right file used?"
                    )
        taken += [column for column in preview.file.columns if role_of(column) in roles]
        roles |= preview.roles.keys()
        for name, modality in _modalities(preview, taken, draft).items():
            sections["modalities"][unique_name(name, sections["modalities"])] = file | modality
    draft.settings |= {
        name: found for name, found in sections.items() if found or name == "modalities"
    }
    return draft


def _with_repeats_settled(group: list[Preview], draft: Draft) -> list[Preview]:
    """Sets `person` and `visit`. Gives the files that then have one row for each sample."""
    repeating = [preview for preview in group if _repeats_ids(preview) and not _long(preview)]
    single = [preview for preview in group if preview not in repeating]
    first, settings = (single or group)[0], draft.settings
    visits = [c for preview in repeating for c in preview.named(_VISIT)]
    if people := [c for c in first.named(_PERSON) if first.values(c).n_unique() < len(first.ids)]:
        settings["person"] = people[0]
    elif _has_visit_suffix(first.ids):
        settings["person"] = {"column": settings["id"], "pattern": "^[^-]+"}
        draft.checks.append("Do ids that differ only after their hyphen belong to one person?")
    keys = list(dict.fromkeys([first.file.columns[0], first.id]))
    if (
        [first] == group == repeating
        and keys[0] not in visits
        and not first.is_counter(keys[0])
        and _are_unique(first, keys)
    ):
        settings["id"] = keys
        return group
    if repeating and visits and len(single) < 2:
        settings["visit"] = visits[0]
        settings.pop("person", None)
        return [preview for preview in group if preview in single or visits[0] in preview.file]
    for preview in repeating:
        remedy = (
            "set `visit`, or `keep` one"
            if preview.named(_VISIT)
            else "add it under `outcomes` if they are records"
        )
        preview.reason = f"has several rows for an id ({remedy})"
    return single or group


def _repeats_ids(preview: Preview) -> bool:
    return len(preview.ids) < len(preview.values(preview.id))


def _are_unique(preview: Preview, columns: list[str]) -> bool:
    return not pl.DataFrame({c: preview.cells[c].text() for c in columns}).is_duplicated().any()


def _has_visit_suffix(ids: pl.Series) -> bool:
    """As in `P1-BL` and `P1-M6`."""
    parts = ids.str.extract_groups(r"^([^-]*\d)-([A-Za-z]\w{0,5})$").struct.unnest().drop_nulls()
    return 2 * parts["1"].is_duplicated().sum() > len(ids) and parts["2"].n_unique() <= 6


def _long(preview: Preview) -> dict[str, Any]:
    if find_name(preview.file.columns, "OlinkID"):
        return {"vendor": "olink"}
    name, value = (
        find_name(preview.file.columns, *_LONG_NAMES),
        find_name(preview.file.columns, *_LONG_VALUES),
    )
    if not (name and value and _repeats_ids(preview)):
        return {}
    counts = {"values": "counts"} if fold(value) in ("reads", "count", "abundance") else {}
    return {"long": {"name": name, "value": value}} | counts


def _is_sound(preview: Preview, column: str) -> bool:
    """Whether the column would be read without a question."""
    try:
        values = preview.cells[column].inferred()
    except BiobankError:
        return False
    return not (values.dtype.is_numeric() and find_codes(values))


def _modalities(preview: Preview, taken: list[str], draft: Draft) -> dict[str, dict[str, Any]]:
    """A file's measurements, with age, sex and BMI apart if there are many."""
    if vendor := preview.file.vendor:
        return {_stem(preview): {"vendor": vendor}}
    if long := _long(preview):
        return {"proteins" if "vendor" in long else _stem(preview): long}
    roles = [c for c in preview.roles.values() if c not in taken and _is_sound(preview, c)]
    roles.sort(key=preview.file.positions.__getitem__)
    clinical: dict[str, dict[str, Any]] = {"clinical": {"columns": roles}} if roles else {}
    taxa = [column for column in preview.file.columns if re.search(_LINEAGE, column)]
    if len(taxa) > 1 and len(preview.file.columns) > len(taxa) + 1:
        return clinical | {_stem(preview): {"matching": _LINEAGE, "values": "counts"}}
    left_out = _left_out(preview, taken, draft)
    columns = [column for column in preview.file.columns if column not in left_out]
    is_counts = _holds_counts(preview, columns)
    if not roles and not any(map(preview.is_number, preview.cells.keys() & columns)):
        return {}
    if len(preview.file.columns) <= _FEW_COLUMNS and not (preview.is_transposed or is_counts):
        return {"clinical" if roles else _stem(preview): {"columns": columns}} if columns else {}
    if len(biomarker_names(columns)) >= max(_MANY_BIOMARKERS, 0.8 * len(columns)):
        return clinical | {"nmr": {"vendor": "nightingale"}}
    exclude = [c for c in dict.fromkeys([*left_out, *roles]) if c != preview.id]
    settings = ({"exclude": exclude} if exclude else {}) | (
        {"values": "counts"} if is_counts else {}
    )
    return clinical | ({_stem(preview): settings} if len(columns) > len(roles) else {})


def _left_out(preview: Preview, taken: list[str], draft: Draft) -> list[str]:
    is_narrow = len(preview.file.columns) <= _FEW_COLUMNS
    later = [
        c
        for c in preview.named(guesses.LATER)
        if c not in taken and (is_narrow or len(words(c).split()) < 5)
    ]
    later = [c for c in later if not re.search("cell death|death (receptor|domain)", words(c))]
    unfit: list[str] = []
    unclear = []
    for column, cells in preview.cells.items():
        is_number = preview.is_number(column)
        if column in taken or column in later:
            continue
        if (
            looks_like_id(column)
            or re.search(_HANDLING, words(column))
            or (len(unfit) < 3 and preview.is_counter(column))
        ):
            unfit.append(column)
        elif is_narrow or not is_number or role_of(column):
            levels = preview.values(column).n_unique()
            is_usable = is_number or (
                (is_narrow or role_of(column)) and levels <= guesses.FEW_CLASSES
            )
            if levels < (1 if is_number else 2) or not is_usable:
                unfit.append(column)
        is_plain = cells.values.dtype.is_numeric() and not is_narrow
        if column not in unfit and not is_plain and not _is_sound(preview, column):
            unclear.append(column)
    if later:
        draft.checks.append(
            f"{preview.path}: left out, as they may tell the outcome: {some(later)}."
        )
    if unclear:
        draft.checks.append(
            f"{preview.path}: left out for odd values, which need `missing`: {some(unclear)}."
        )
    return list(dict.fromkeys([*later, *unfit, *unclear, *taken]))


def _holds_counts(preview: Preview, columns: list[str]) -> bool:
    is_named = re.search(
        r"\b(counts?|abundances?|species|genera|otus?|asvs?|taxa)\b", words(preview.path)
    )
    is_wide = preview.is_transposed or len(columns) > _FEW_COLUMNS
    has_taxa = bool(columns) and all(
        rank_of(c) or re.match(r"(?i)bacteria|otu|asv", c) for c in columns[-5:]
    )
    return has_taxa or bool(is_wide and is_named and "blood" not in words(preview.path))


def _stem(preview: Preview) -> str:
    stem = preview.path.rpartition("/")[2].partition(".")[0]
    stem = re.sub(r"(?i)train(ing)?|test|\d+", "", stem) if preview.stacked else stem
    return (
        re.sub(r"[^a-z0-9]+", "_", stem.lower()).lstrip("_0123456789")[:50].rstrip("_") or "assay"
    )


def unique_name(name: str, taken: dict[str, Any]) -> str:
    numbered = (f"{name}_{number}" for number in range(2, len(taken) + 3))
    return name if name not in taken else next(n for n in numbered if n not in taken)
