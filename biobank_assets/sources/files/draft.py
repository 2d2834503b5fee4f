"""The cohorts that a folder's files suggest."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from biobank_assets.errors import BiobankError, some
from biobank_assets.sources.files import guesses
from biobank_assets.sources.files.delivery import find
from biobank_assets.sources.files.grouping import group_by_ids
from biobank_assets.sources.files.layout import fold, words
from biobank_assets.sources.files.looks import Look, is_id_name, oriented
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


def draft(looks: list[Look], cohorts: dict[str, Draft]) -> list[Look]:
    """Adds a cohort for each group of files that share ids. Returns the files that fit none."""
    tables, unused = oriented(looks)
    groups = group_by_ids(tables)
    has_others = bool(cohorts) or len(groups) > 1
    for group in groups:
        first = group[0]
        is_named = is_id_name(first.id) or first.roles or first.file.analytes
        is_wide = len(first.file.columns) > _FEW_COLUMNS
        if not first.id:
            first.reason = "has no column that names its samples, other than by row number"
        elif len(group) == 1 and has_others and not (is_named or is_wide):
            first.reason = "shares no ids with another file, and has no column named as an id is"
        elif (found := _files(group, unused)).settings["modalities"]:
            cohorts[unique_name("cohort", cohorts)] = found
            continue
        else:
            for look in group:
                look.reason = "holds no measurements"
        unused += [part for look in group for part in (look, *look.stacked) if part not in unused]
    return unused


def _files(group: list[Look], unused: list[Look]) -> Draft:
    ids = Counter(look.id for look in group if not (look.is_transposed or look.id == "column 1"))
    draft = Draft({"id": ids.most_common(1)[0][0] if ids else group[0].id})
    used = _with_repeats_settled(group, draft)
    unused += [look for look in group if look not in used]
    sections: dict[str, dict[str, Any]] = {"modalities": {}, "outcomes": {}, "labels": {}}
    roles: set[str] = set()
    for look in used:
        paths = [part.path for part in (look, *look.stacked)]
        file: dict[str, Any] = {"path": paths if look.stacked else look.path}
        file |= {"samples": "columns"} if look.is_transposed else {}
        is_implied = (
            look.file.is_transposed or look.file.has_row_names
        ) and look.id == look.file.columns[0]
        if (
            isinstance(draft.settings["id"], str)
            and look.id != draft.settings["id"]
            and not is_implied
        ):
            file["id"] = look.id
        taken = [look.id, *look.named(_PERSON), *look.named(_VISIT)]
        for name, (outcome, check) in guesses.outcomes(look).items():
            taken += [outcome[key] for key in ("time", "age", "event") if key in outcome]
            if name not in sections["outcomes"]:
                sections["outcomes"][name] = file | outcome
                draft.checks.append(check)
        for column in (c for c in guesses.labels(look) if c not in taken):
            taken.append(column)
            if not sections["labels"] or _is_sound(look, column):
                label = (
                    file
                    | {"column": column}
                    | ({} if _is_sound(look, column) else {"categories": True})
                )
                if sections["labels"].setdefault(words(column).replace(" ", "_"), label) != label:
                    draft.checks.append(f"{look.path} has {column!r} too. Is the right file used?")
        taken += [column for column in look.file.columns if role_of(column) in roles]
        roles |= look.roles.keys()
        for name, modality in _modalities(look, taken, draft).items():
            sections["modalities"][unique_name(name, sections["modalities"])] = file | modality
    draft.settings |= {
        name: found for name, found in sections.items() if found or name == "modalities"
    }
    return draft


def _with_repeats_settled(group: list[Look], draft: Draft) -> list[Look]:
    """Sets `person` and `visit`. Gives the files that then have one row for each sample."""
    repeating = [look for look in group if _repeats_ids(look) and not _long(look)]
    single = [look for look in group if look not in repeating]
    first, settings = (single or group)[0], draft.settings
    visits = [c for look in repeating for c in look.named(_VISIT)]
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
        return [look for look in group if look in single or visits[0] in look.file]
    for look in repeating:
        remedy = (
            "set `visit`, or `keep` one"
            if look.named(_VISIT)
            else "add it under `outcomes` if they are records"
        )
        look.reason = f"has several rows for an id ({remedy})"
    return single or group


def _repeats_ids(look: Look) -> bool:
    return len(look.ids) < len(look.values(look.id))


def _are_unique(look: Look, columns: list[str]) -> bool:
    return not pl.DataFrame({c: look.cells[c].text() for c in columns}).is_duplicated().any()


def _has_visit_suffix(ids: pl.Series) -> bool:
    """As in `P1-BL` and `P1-M6`."""
    parts = ids.str.extract_groups(r"^([^-]*\d)-([A-Za-z]\w{0,5})$").struct.unnest().drop_nulls()
    return 2 * parts["1"].is_duplicated().sum() > len(ids) and parts["2"].n_unique() <= 6


def _long(look: Look) -> dict[str, Any]:
    if find(look.file.columns, "OlinkID"):
        return {"vendor": "olink"}
    name, value = find(look.file.columns, *_LONG_NAMES), find(look.file.columns, *_LONG_VALUES)
    if not (name and value and _repeats_ids(look)):
        return {}
    counts = {"values": "counts"} if fold(value) in ("reads", "count", "abundance") else {}
    return {"long": {"name": name, "value": value}} | counts


def _is_sound(look: Look, column: str) -> bool:
    """Whether the column would be read without a question."""
    try:
        values = look.cells[column].inferred()
    except BiobankError:
        return False
    return not (values.dtype.is_numeric() and find_codes(values))


def _modalities(look: Look, taken: list[str], draft: Draft) -> dict[str, dict[str, Any]]:
    """A file's measurements, with age, sex and BMI apart if there are many."""
    if vendor := look.file.vendor:
        return {_stem(look): {"vendor": vendor}}
    if long := _long(look):
        return {"proteins" if "vendor" in long else _stem(look): long}
    roles = [c for c in look.roles.values() if c not in taken and _is_sound(look, c)]
    roles.sort(key=look.file.positions.__getitem__)
    clinical: dict[str, dict[str, Any]] = {"clinical": {"columns": roles}} if roles else {}
    taxa = [column for column in look.file.columns if re.search(_LINEAGE, column)]
    if len(taxa) > 1 and len(look.file.columns) > len(taxa) + 1:
        return clinical | {_stem(look): {"matching": _LINEAGE, "values": "counts"}}
    left_out = _left_out(look, taken, draft)
    columns = [column for column in look.file.columns if column not in left_out]
    is_counts = _holds_counts(look, columns)
    if not roles and not any(map(look.is_number, look.cells.keys() & columns)):
        return {}
    if len(look.file.columns) <= _FEW_COLUMNS and not (look.is_transposed or is_counts):
        return {"clinical" if roles else _stem(look): {"columns": columns}} if columns else {}
    if len(biomarker_names(columns)) >= max(_MANY_BIOMARKERS, 0.8 * len(columns)):
        return clinical | {"nmr": {"vendor": "nightingale"}}
    exclude = [c for c in dict.fromkeys([*left_out, *roles]) if c != look.id]
    settings = ({"exclude": exclude} if exclude else {}) | (
        {"values": "counts"} if is_counts else {}
    )
    return clinical | ({_stem(look): settings} if len(columns) > len(roles) else {})


def _left_out(look: Look, taken: list[str], draft: Draft) -> list[str]:
    is_narrow = len(look.file.columns) <= _FEW_COLUMNS
    later = [
        c
        for c in look.named(guesses.LATER)
        if c not in taken and (is_narrow or len(words(c).split()) < 5)
    ]
    later = [c for c in later if not re.search("cell death|death (receptor|domain)", words(c))]
    unfit: list[str] = []
    unclear = []
    for column, cells in look.cells.items():
        is_number = look.is_number(column)
        if column in taken or column in later:
            continue
        if (
            is_id_name(column)
            or re.search(_HANDLING, words(column))
            or (len(unfit) < 3 and look.is_counter(column))
        ):
            unfit.append(column)
        elif is_narrow or not is_number or role_of(column):
            levels = look.values(column).n_unique()
            is_usable = is_number or (
                (is_narrow or role_of(column)) and levels <= guesses.FEW_CLASSES
            )
            if levels < (1 if is_number else 2) or not is_usable:
                unfit.append(column)
        is_plain = cells.values.dtype.is_numeric() and not is_narrow
        if column not in unfit and not is_plain and not _is_sound(look, column):
            unclear.append(column)
    if later:
        draft.checks.append(f"{look.path}: left out, as they may tell the outcome: {some(later)}.")
    if unclear:
        draft.checks.append(
            f"{look.path}: left out for odd values, which need `missing`: {some(unclear)}."
        )
    return list(dict.fromkeys([*later, *unfit, *unclear, *taken]))


def _holds_counts(look: Look, columns: list[str]) -> bool:
    is_named = re.search(
        r"\b(counts?|abundances?|species|genera|otus?|asvs?|taxa)\b", words(look.path)
    )
    is_wide = look.is_transposed or len(columns) > _FEW_COLUMNS
    has_taxa = bool(columns) and all(
        rank_of(c) or re.match(r"(?i)bacteria|otu|asv", c) for c in columns[-5:]
    )
    return has_taxa or bool(is_wide and is_named and "blood" not in words(look.path))


def _stem(look: Look) -> str:
    stem = look.path.rpartition("/")[2].partition(".")[0]
    stem = re.sub(r"(?i)train(ing)?|test|\d+", "", stem) if look.stacked else stem
    return (
        re.sub(r"[^a-z0-9]+", "_", stem.lower()).lstrip("_0123456789")[:50].rstrip("_") or "assay"
    )


def unique_name(name: str, taken: dict[str, Any]) -> str:
    numbered = (f"{name}_{number}" for number in range(2, len(taken) + 3))
    return name if name not in taken else next(n for n in numbered if n not in taken)
